"""From paths to the panels that fit them."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from voxlume.compute.align.scan_folder import scan_files_in
from voxlume.compute.io.formats import readable_suffixes
from voxlume.compute.io.volumes.file_names import visible_files
from voxlume.compute.model.errors import AmbiguousFileError
from voxlume.compute.model.notes import NO_NOTES, Notes, collecting_notes
from voxlume.compute.model.sources import FileSource
from voxlume.compute.runtime.job import InputKind, Job
from voxlume.compute.workflow.jobs import JOBS
from voxlume.compute.workflow.kinds import holds_several_scans, is_plain_folder, kind_of
from voxlume.compute.workflow.recipes import RECIPE_SUFFIX
from voxlume.compute.workflow.workspace import WORKSPACE_SUFFIX
from voxlume.gui.shell.model import WindowModel
from voxlume.gui.shell.workspaces import WorkspaceManager
from voxlume.gui.widgets import dialogs
from voxlume.gui.widgets.reading_dialog import ask_how_to_read

PIXEL_SUFFIXES = readable_suffixes(cloud=False)
CLOUD_SUFFIXES = readable_suffixes(cloud=True)
FORMATS = {
    "All that Voxlume opens": sorted({*PIXEL_SUFFIXES, *CLOUD_SUFFIXES, WORKSPACE_SUFFIX, RECIPE_SUFFIX}),
    "Images and volumes": PIXEL_SUFFIXES,
    "Point clouds": CLOUD_SUFFIXES,
}


class _ExaminedSource(NamedTuple):
    source: FileSource
    kind: InputKind
    scans: int = 1  # that it stands for in choosing a panel


@dataclass
class _Opening:
    """Files that were chosen or dropped together."""

    preferred: Job | None
    waiting: list[FileSource] = field(default_factory=list)
    examined: list[_ExaminedSource] = field(default_factory=list)
    notes: Notes = NO_NOTES
    named_files: dict[str, str] = field(default_factory=dict)  # by the setting that gets each


def _scans_in(source: FileSource, preferred: Job | None) -> list[FileSource]:
    """Of a folder. Unless the Align panel is to get it, they must be most of its files, as they are not among slices."""
    if not is_plain_folder(source):
        return []
    files = scan_files_in(Path(source.path))
    is_wanted = preferred is not None and preferred.together is not None
    if not is_wanted and 2 * len(files) <= len(visible_files(Path(source.path))):
        return []
    return [replace(source, path=str(file)) for file in files]


def _examine(source: FileSource, preferred: Job | None) -> tuple[list[_ExaminedSource], Notes]:
    with collecting_notes() as collector:
        scans = _scans_in(source, preferred)
    if scans:
        return [_ExaminedSource(scan, "cloud") for scan in scans], collector.notes()
    # A folder of depth frames may be far too large to be described as a volume.
    if preferred is not None and preferred.has_target and is_plain_folder(source):
        return [_ExaminedSource(source, "folder")], NO_NOTES
    return [_ExaminedSource(source, kind_of(source), 2 if holds_several_scans(source) else 1)], NO_NOTES


def _job_for(kind: InputKind, count: int, preferred: Job | None) -> Job:
    """For `count` files of that kind. Two are taken for a source and its target, and more clouds for scans of one thing."""
    takers = [job for job in JOBS.values() if kind in job.takes]
    if preferred in takers:
        return preferred
    if (count == 2 and kind != "folder") or (count > 2 and kind == "cloud"):
        for job in takers:
            if job.has_target:
                return job
    return next(job for job in takers if kind in job.first_choice_for)


class Opener:
    def __init__(self, window: QWidget, model: WindowModel, workspaces: WorkspaceManager) -> None:
        self._window = window
        self._model = model
        self._workspaces = workspaces
        self._queue: deque[_Opening] = deque()  # the first is being examined

    def ask_for_files(self) -> None:
        paths = dialogs.files_to_open(self._window, "Open", FORMATS)
        self.open([FileSource(path) for path in paths], self._model.current.job.name)

    def ask_for_folder(self) -> None:
        path = dialogs.folder_to_use(self._window, "Open a folder of slices, frames or scans")
        if path:
            self.open([FileSource(path)], self._model.current.job.name)

    def open(self, sources: Sequence[FileSource], job: str | None = None) -> None:
        """`job` is that of the panel which gets what it can take."""
        opening = _Opening(JOBS[job] if job else None)
        for source in sources:
            name = source.name.lower()
            setting = self._model.controllers[job].setting_for_file(source.path) if job else None
            if name.endswith(WORKSPACE_SUFFIX):
                self._workspaces.open(source.path)
            elif name.endswith(RECIPE_SUFFIX):
                self._model.open_recipe(source.path)
            elif setting is not None:
                opening.named_files[setting] = str(Path(source.path).absolute())
            else:
                opening.waiting.append(source)
        self._model.current.notices.clear("open failed")
        self._queue.append(opening)
        if len(self._queue) == 1:
            self._examine_next()

    def _examine_next(self) -> None:
        """One file after another, since any may need a question, and a slow one must not end after a later one."""
        while self._queue and not self._queue[0].waiting:
            self._hand_out(self._queue.popleft())
        if not self._queue:
            return
        opening = self._queue[0]
        source = opening.waiting.pop(0)

        def done(outcome: tuple[list[_ExaminedSource], Notes]) -> None:
            examined, notes = outcome
            opening.examined += examined
            opening.notes = opening.notes.joined(notes)
            self._examine_next()

        def failed(error: Exception) -> None:
            answer = None
            if isinstance(error, AmbiguousFileError):
                answer = ask_how_to_read(self._window, source, error)
            else:
                self._model.current.notices.report("open failed", error)
            if answer is None:
                opening.named_files.clear()  # they were for this file, not for the one that stays open
            else:
                opening.waiting.insert(0, answer)
            self._examine_next()

        work = partial(_examine, source, opening.preferred)
        self._model.worker.in_background(object(), work, done, failed, f"Reading {source.name}")

    def _hand_out(self, opening: _Opening) -> None:
        counts = Counter(each.kind for each in opening.examined for _ in range(each.scans))
        by_job: dict[str, list[FileSource]] = {}
        for source, kind, _ in opening.examined:
            by_job.setdefault(_job_for(kind, counts[kind], opening.preferred).name, []).append(source)
        for job, sources in by_job.items():
            self._model.offer(job, sources)
        if opening.notes.warnings:
            self._model.current.notices.say("open", " ".join(each.text for each in opening.notes.warnings), "warning")
        if opening.preferred is not None and opening.named_files:
            controller = self._model.controllers[opening.preferred.name]
            controller.inputs.when_opened(partial(controller.edit, **opening.named_files))
