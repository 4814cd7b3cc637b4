"""Workspaces: every panel's sources, settings, edits and view, as JSON. docs/workspaces.md describes the format."""

import json
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from voxlume import __version__
from voxlume.compute.io.atomic import write_text
from voxlume.compute.io.guards import Unreadable, reading
from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.read_options import ReadOptions
from voxlume.compute.model.settings import changed_fields, from_values
from voxlume.compute.model.sources import FileSource, JobState, ResultSource, Source
from voxlume.compute.runtime.job import Job
from voxlume.compute.workflow.edits import INPUT_SCOPES, InputEdits, PanelState
from voxlume.compute.workflow.jobs import JOBS
from voxlume.compute.workflow.migrations import Stored, migrated
from voxlume.compute.workflow.stored import Limits, checked_format, parsed_within, relative_path
from voxlume.resources import SAMPLES, is_bundled_sample

FORMAT = 2
WORKSPACE_SUFFIX = ".voxlume"
LIMITS = Limits(size=100_000_000, nesting=200)  # a million centres added by hand; each sending nests two levels
SAMPLE_PREFIX = "sample:"  # before the name of a bundled sample, whose path depends on the installation


class SavedAs(NamedTuple):
    """The workspace file that a window works on."""

    path: str
    checksum: int | None  # of its bytes when they were last read or written, to notice another program's changes

    @classmethod
    def of(cls, name: str | os.PathLike[str]) -> "SavedAs":
        """The file as it is now."""
        path = Path(name).absolute()
        try:
            return cls(str(path), zlib.crc32(path.read_bytes()))
        except (OSError, ValueError):
            return cls(str(path), None)

    def has_changed_on_disk(self) -> bool:
        """A file that has gone has not: saving it again loses nothing."""
        return SavedAs.of(self.path).checksum not in (None, self.checksum)


class Workspace(NamedTuple):
    states: Mapping[str, PanelState]  # by job
    views: Mapping[str, Mapping[str, Any]]
    current: str  # the job whose panel shows
    copy_of: SavedAs | None = None  # in the copies that a window keeps by itself


def _stored_source(source: Source) -> Stored:
    reading_options = changed_fields(source.options)
    if isinstance(source, FileSource):
        return {"file": source.path, "reading": reading_options}
    return {"job": source.job, "output": source.output, **_stored_state(source.state), "reading": reading_options}


def _stored_state(state: JobState) -> Stored:
    """Defaults are stored too, so that the result does not change if they do."""
    return {"sources": [_stored_source(source) for source in state.sources], "settings": vars(state.settings)}


def _stored_edits(edits: InputEdits) -> Stored:
    return {
        "sources": [_stored_source(source) for source in edits.sources],
        "scope": edits.scope,
        "settings": changed_fields(edits.settings),
        "edited_on": edits.edited_on,
    }


def write_workspace(name: str | os.PathLike[str], workspace: Workspace, overwrite: bool) -> None:
    """A file is stored by its path from the workspace and by its full one, so that either of the two may be moved."""
    folder = Path(name).absolute().parent
    full_paths = {}

    def stored_path(path: str) -> str:
        if is_bundled_sample(path):
            return SAMPLE_PREFIX + Path(path).name
        relative = "./" + relative_path(path, folder)
        full_paths[relative] = str(Path(path).absolute())
        return relative

    panels = {}
    for job, state in workspace.states.items():
        state = state.with_files(stored_path)
        panels[job] = {
            **_stored_state(state.job_state),
            "edited_on": state.edited_on,
            "other_inputs": [_stored_edits(edits) for edits in state.other_inputs],
            "view": workspace.views.get(job, {}),
        }
    stored = {
        "format": FORMAT,
        "voxlume": __version__,
        "current": workspace.current,
        "panels": panels,
        "places": full_paths,
    }
    if workspace.copy_of is not None:
        stored["copy_of"] = workspace.copy_of._asdict()
    write_text(name, json.dumps(stored, indent=1) + "\n", overwrite)


def _job_named(name: str) -> Job:
    if name not in JOBS:
        raise Unreadable(f"it names the job {name!r}, which this Voxlume does not have")
    return JOBS[name]


def _source_from(stored: Stored) -> Source:
    options = from_values(ReadOptions, stored.get("reading", {}))
    if "file" in stored:
        return FileSource(stored["file"], options)
    sender = _job_named(stored["job"])
    output = sender.outputs.get(stored["output"])
    state = _state_from(stored, sender)
    if output is None or output.sendable is None or not state.sources:
        raise Unreadable(f"it takes {stored['output']!r} from {sender.name}, which that job cannot send")
    return ResultSource(sender.name, stored["output"], state, options)


def _state_from(stored: Stored, job: Job) -> JobState:
    sources = tuple(_source_from(source) for source in stored.get("sources", []))
    return JobState(sources, from_values(job.settings_type, stored["settings"]))


def _edits_from(stored: Stored, job: Job) -> InputEdits:
    if stored["scope"] not in INPUT_SCOPES:
        raise Unreadable(f"it has edits of the unknown scope {stored['scope']!r}")
    state = _state_from(stored, job)
    return InputEdits(state.sources, stored["scope"], state.settings, stored.get("edited_on"))


def _panel_from(stored: Stored, job: Job) -> PanelState:
    try:
        state = _state_from(stored, job)
        other_inputs = tuple(_edits_from(edits, job) for edits in stored.get("other_inputs", []))
    except SettingError as error:
        raise Unreadable(f"in the panel {job.name}, {error.text.rstrip('.')}") from None
    except KeyError as error:
        raise Unreadable(f"in the panel {job.name}, the key {error} is missing") from None
    return PanelState(state.sources, state.settings, stored.get("edited_on"), other_inputs)


def _workspace_from(stored: Stored, folder: Path) -> Workspace:
    def found_path(stored_path: str) -> str:
        """A file that has gone keeps the place that it had beside the workspace."""
        if stored_path.startswith(SAMPLE_PREFIX):
            return str(SAMPLES / Path(stored_path.removeprefix(SAMPLE_PREFIX)).name)
        beside = os.path.normpath(folder / stored_path.removeprefix("./"))
        full = stored.get("places", {}).get(stored_path)
        return str(full) if full and not Path(beside).exists() and Path(full).exists() else beside

    panels = stored["panels"]
    states = {job: _panel_from(panel, _job_named(job)).with_files(found_path) for job, panel in panels.items()}
    views = {job: panel["view"] for job, panel in panels.items() if isinstance(panel.get("view"), dict)}
    copy_of = stored.get("copy_of")
    saved_as = None if copy_of is None else SavedAs(str(copy_of["path"]), copy_of["checksum"])
    return Workspace(states, views, str(stored.get("current")), saved_as)


def read_workspace(name: str | os.PathLike[str]) -> Workspace:
    """Of any released format."""
    path = Path(name).absolute()
    with reading(path, "workspace"):
        stored = parsed_within(LIMITS, path, json.loads)
        if not isinstance(stored, dict):
            raise Unreadable("it is JSON, but not a workspace")
        checked_format(stored, FORMAT)
        return _workspace_from(migrated(stored), path.parent)
