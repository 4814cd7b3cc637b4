"""A panel's settings on every file of a folder: the request, and how far it has come. It needs no widget."""

from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from voxlume.compute.model.errors import VoxlumeError
from voxlume.compute.model.notes import collecting_notes
from voxlume.compute.model.settings import without_edits
from voxlume.compute.model.sources import FileSource
from voxlume.compute.runtime.job import Summary
from voxlume.compute.workflow.batch import Batch, corrections_in, run_batch
from voxlume.compute.workflow.batch_folder import Values
from voxlume.compute.workflow.batch_inputs import inputs_in, subfolders_of
from voxlume.compute.workflow.batch_summary import warnings_in_words
from voxlume.compute.workflow.edits import PanelState, without_input_settings
from voxlume.compute.workflow.output_paths import places_of
from voxlume.gui.notices import unexpected
from voxlume.gui.panels.controller import Controller
from voxlume.kernels.progress import Cancelled


class BatchOptions(NamedTuple):
    overwrite: bool = False
    rerun: bool = False
    recursive: bool = False
    one_radius: bool = True  # for a job that has one


class FinishedBatch(NamedTuple):
    batch: Batch
    rows: list[Summary]
    warnings: list[str]  # about the whole


class BatchRun(QObject):
    changed = Signal()
    finished = Signal(object)  # the `FinishedBatch`
    problem_found = Signal(str)  # an error, a warning or a doubt about a file

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self.status = ""
        self.counts = Counter[str]()  # of the files with each status
        self.total = 0
        self._passed_over: list[str] = []
        self._controller = controller
        self._worker = controller.worker

    @property
    def is_running(self) -> bool:
        return self._worker.pending(self)

    def start(self, folder: Path, output: Path, options: BatchOptions) -> None:
        job = self._controller.job
        state = self._controller.state
        shared = state.sources[-1:] if job.has_target else ()
        if any(Path(source.first_file.path).is_dir() for source in shared):
            self._say("A folder of frames is no target. First open the scan that all others are to be aligned to.")
            return
        executor = self._worker.executor(cluster=True)

        loaded = self._controller.loader.loaded
        default_channel = None if loaded is None else loaded.default_channel
        settings = without_edits(state.settings)
        if job.batch.common_values is not None:
            settings = replace(settings, one_radius=options.one_radius)

        def work() -> FinishedBatch:
            targets = places_of(source.first_file.path for source in shared)
            found = self._inputs_in(folder, output, options.recursive)
            paths = [path for path, place in zip(found, places_of(found), strict=True) if place not in targets]
            inputs = [FileSource(str(path), state.sources[0].options) for path in paths]
            subfolders = subfolders_of(paths, folder) if options.recursive else {}
            batch = Batch(inputs, settings, str(output), shared, options.overwrite, options.rerun)
            batch = batch._replace(
                subfolders=subfolders, corrections=self._edits_by_hand(state, default_channel, batch)
            )
            with collecting_notes() as collector:
                rows = run_batch(
                    job, batch, executor, lambda row: self._worker.post(partial(self._count, row, len(inputs)))
                )
            return FinishedBatch(batch, rows, [*self._passed_over, *(warning.text for warning in collector.warnings)])

        def done(finished: FinishedBatch) -> None:
            self._say(f"{self._counts_in_words()}.")
            self.finished.emit(finished)

        self.counts.clear()
        self._worker.in_background(self, work, done, self._fail, "Applying to folder")
        self._say("Starting…")

    def stop(self) -> None:
        self._worker.stop(self)

    def _edits_by_hand(self, state: PanelState, default_channel: int | None, batch: Batch) -> dict[str, Values]:
        """On the background thread: those that the panel holds for any of the batch's files."""
        unedited = without_input_settings(state.settings)
        by_path = {}
        for source in batch.inputs:
            own = state.with_sources((source, *batch.shared), unedited, default_channel)
            by_path[source.path] = corrections_in(self._controller.job, self._controller.settings_in_batch(own))
        return {path: edits for path, edits in by_path.items() if edits}

    def _inputs_in(self, folder: Path, output: Path, recursive: bool) -> list[Path]:
        """On the background thread. What is passed over is told also where nothing else is found."""
        with collecting_notes() as collector:
            try:
                return inputs_in(folder, self._controller.job, [output], recursive)
            finally:
                self._passed_over = [warning.text for warning in collector.warnings]
                for text in self._passed_over:
                    self._worker.post(partial(self.problem_found.emit, text))

    def _say(self, status: str) -> None:
        self.status = status
        self.changed.emit()

    def _counts_in_words(self) -> str:
        return ", ".join(f"{count} {status}" for status, count in self.counts.items()) or "Nothing done"

    def _count(self, row: Summary, total: int) -> None:
        self.counts[row["status"]] += 1
        self.total = total
        self._say(f"{self._worker.progress_text(self)}. {self._counts_in_words()}")
        if "error" in row:
            self.problem_found.emit(row["error"])
        if not row.get("trusted", True):
            self.problem_found.emit(f"{row['input']}: {row['message']}")
        if row["warnings"]:
            self.problem_found.emit(warnings_in_words(row))

    def _fail(self, error: Exception) -> None:
        if isinstance(error, Cancelled):
            self._say(f"Cancelled: {self._counts_in_words()}. Start goes on from there.")
        elif isinstance(error, VoxlumeError):
            self._say(error.text)
        else:
            self._say(f"This failed unexpectedly: {error!r}")
            unexpected(error)
