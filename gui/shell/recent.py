"""The files and workspaces that were opened last, kept in the preferences."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from voxlume.compute.model.read_options import ReadOptions
from voxlume.compute.model.settings import changed_fields, from_values
from voxlume.compute.model.sources import FileSource, Source
from voxlume.gui.widgets.dialogs import preferences
from voxlume.resources import is_bundled_sample

MOST_RECENT = 12


class Recent(NamedTuple):
    job: str | None  # that the files were opened for; None for a workspace
    files: list[FileSource]


def recent() -> list[Recent]:
    """The newest first. Damaged preferences give none."""
    try:
        stored = json.loads(str(preferences().value("recent", "[]")))
        return [
            Recent(job, [FileSource(path, from_values(ReadOptions, options)) for path, options in files])
            for job, files in stored
        ]
    except (ValueError, TypeError):
        return []


def remember(job: str | None, sources: Sequence[Source]) -> None:
    """The bundled samples and other panels' results are left out."""
    files = [source for source in sources if isinstance(source, FileSource)]
    if len(files) < len(sources) or is_bundled_sample(files[0].path):
        return
    newest = Recent(job, files)
    entries = [newest, *(entry for entry in recent() if entry != newest)]
    stored = [
        (entry.job, [(file.path, changed_fields(file.options)) for file in entry.files])
        for entry in entries[:MOST_RECENT]
    ]
    preferences().setValue("recent", json.dumps(stored))
