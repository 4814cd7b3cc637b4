"""Where a source came from, in words."""

from collections.abc import Sequence
from pathlib import Path

from voxlume.compute.model.settings import changed_fields, specs
from voxlume.compute.model.sources import FileSource, ResultSource, Source
from voxlume.compute.workflow.jobs import JOBS
from voxlume.compute.workflow.running import sendable_of

MOST_NAMED_FILES = 3


def _settings_in_words(source: ResultSource) -> str:
    """Those of the sender that have one value and are not at their defaults."""
    settings = source.state.settings
    words = []
    for name, value in changed_fields(settings).items():
        spec = specs(type(settings))[name]
        if spec.choices:
            words.append(spec.choices[value])
        elif spec.kind in (int, float) and not (spec.parts or spec.many):
            words.append(f"{spec.label.lower()} {value:g}")
    return ", ".join(words)


def origin_in_words(source: Source) -> str:
    """A file's name, or for a result such as "Samples of scan.ply, from Sample (count 500)"."""
    if isinstance(source, FileSource):
        return source.name
    inputs = " and ".join(map(origin_in_words, source.state.sources))
    text = f"{sendable_of(source).title} of {inputs}, from {JOBS[source.job].title}"
    settings = _settings_in_words(source)
    return f"{text} ({settings})" if settings else text


def origins_in_words(sources: Sequence[Source]) -> str:
    """Many files of one folder go by that."""
    folders = {Path(source.path).parent if isinstance(source, FileSource) else None for source in sources}
    folder = folders.pop()
    if len(sources) > MOST_NAMED_FILES and folder is not None and not folders:
        return f"{len(sources)} files in {folder.name or folder}"
    return "; ".join(map(origin_in_words, sources))
