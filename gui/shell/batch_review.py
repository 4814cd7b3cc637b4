"""The review of a finished batch: opening its files, and keeping its tables up with their corrections. It needs no widget."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from voxlume.compute.model.notes import collecting_notes
from voxlume.compute.model.settings import changed_fields, edits_in, reset, values_of, without_edits
from voxlume.compute.model.sources import FileSource, JobState
from voxlume.compute.runtime.job import Summary
from voxlume.compute.workflow.batch import Batch, corrections_in, run_batch, state_in_batch
from voxlume.compute.workflow.batch_summary import SUMMARY_FILE
from voxlume.gui.panels.controller import Controller
from voxlume.gui.shell.batch_run import FinishedBatch
from voxlume.kernels.progress import Cancelled


class BatchReview(QObject):
    """`rows` has one for each of the batch's inputs, and is empty while there is no review."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.controller: Controller | None = None
        self.rows: list[Summary] = []
        self._batch: Batch | None = None
        self._opened: dict[int, JobState] = {}  # by their rows: the state that each file's output was made with
        self._unsaved: dict[int, Mapping[str, Any]] = {}  # likewise, the edits that it is yet to be made with
        self._common_names: set[str] = set()  # of the settings that the batch has found for all files
        self._is_writing = False
        self._must_reopen = False

    def begin(self, controller: Controller, finished: FinishedBatch) -> None:
        self.close()
        self.controller = controller
        self._batch = finished.batch._replace(corrections={})  # its folder has them now
        self.rows = finished.rows
        if finished.warnings:
            controller.notices.say("batch warnings", " ".join(finished.warnings), "warning")
        controller.state_changed.connect(self._follow_panel)
        controller.result_changed.connect(self._follow_panel)
        self.changed.emit()

    def close(self) -> None:
        """A correction that is being written is finished all the same."""
        if self.controller is not None:
            self.controller.state_changed.disconnect(self._follow_panel)
            self.controller.result_changed.disconnect(self._follow_panel)
            self.controller.worker.withdraw((self, "open"))
            self.controller.notices.clear("batch warnings")
            if self._unsaved:
                self._write_corrections()
        self.controller = self._batch = None
        self.rows = []
        self._opened = {}
        self._common_names = set()
        self._is_writing = self._must_reopen = False
        self.changed.emit()

    @property
    def folder(self) -> Path:
        assert self._batch is not None
        return Path(self._batch.folder).absolute()

    @property
    def is_up_to_date(self) -> bool:
        """Whether the tables have all corrections."""
        return not self._is_writing and not self._unsaved

    # The file in the panel

    def open(self, row: int) -> None:
        """With the settings that the batch gave it, but for those that the user has changed in the last file."""
        if row in self._opened:
            self._show_in_panel(self._opened[row], self._changed_in_panel())
        else:
            self._ask_for_state(row)

    def _ask_for_state(self, row: int) -> None:
        controller, batch = self.controller, self._batch
        assert controller is not None and batch is not None

        def done(state: JobState) -> None:
            changed = self._changed_in_panel()
            self._opened[row] = state
            set_in_state = changed_fields(without_edits(state.settings))
            self._common_names |= set_in_state.keys() - changed_fields(batch.settings).keys()
            self._show_in_panel(state, changed)
            self.changed.emit()

        work = partial(state_in_batch, controller.job, batch, batch.inputs[row].path, controller.worker.executor())
        controller.worker.in_background((self, "open"), work, done, partial(controller.notices.report, "open failed"))

    def _show_in_panel(self, state: JobState, changed: Mapping[str, Any]) -> None:
        controller = self.controller
        assert controller is not None
        kept = values_of(controller.settings, controller.job.batch.own_settings)  # such as what is plotted
        kept |= changed
        controller.inputs.open_state(replace(state, settings=replace(state.settings, **kept)), self._common_names)

    @property
    def open_row(self) -> int | None:
        """That of the file which the panel shows, if it was opened from here and is read as the batch read it."""
        if self.controller is None:
            return None
        source = self.controller.state.sources[0]
        for row, state in self._opened.items():
            own = state.sources[0]
            if getattr(state.settings, "all_times", False) and isinstance(source, FileSource):
                own = replace(own, options=replace(own.options, time=source.options.time))
            if own == source:
                return row
        return None

    @property
    def panel_has_other_settings(self) -> bool:
        """Then what it shows of the open file is not what the tables have."""
        return bool(self._changed_in_panel())

    def _changed_in_panel(self) -> dict[str, Any]:
        """The settings that the user has changed since the open file came from the batch, such as a gate to try."""
        row = self.open_row
        if self.controller is None or row is None:
            return {}
        in_panel, in_batch = (
            vars(reset(without_edits(settings), self.controller.job.batch.own_settings))
            for settings in (self.controller.settings, self._opened[row].settings)
        )
        return {name: value for name, value in in_panel.items() if value != in_batch[name]}

    # Corrections

    def _follow_panel(self) -> None:
        controller = self.controller
        assert controller is not None
        row = self.open_row
        if row is not None and controller.loader.has(controller.state.sources):
            state = self._opened[row]
            if getattr(state.settings, "all_times", False) == getattr(controller.settings, "all_times", False):
                edits = corrections_in(controller.job, controller.exported_state.settings)
                if edits != edits_in(state.settings):
                    self._opened[row] = replace(state, settings=replace(without_edits(state.settings), **edits))
                    self._unsaved[row] = edits
                    if not self._is_writing:
                        self._write_corrections()
        self.changed.emit()

    def _write_corrections(self) -> None:
        batch = self._batch
        assert batch is not None
        rows = sorted(self._unsaved)
        corrections = {batch.inputs[row].path: self._unsaved[row] for row in rows}
        self._unsaved = {}
        inputs = [batch.inputs[row] for row in rows]
        self._run(batch._replace(inputs=inputs, overwrite=False, rerun=False, corrections=corrections), rows)

    def run_again(self) -> None:
        """All files, with the panel's settings. Their corrections stay, and so does a table that was changed by hand."""
        controller, batch, row = self.controller, self._batch, self.open_row
        assert controller is not None and batch is not None and row is not None
        in_panel = controller.settings
        opened = self._opened[row]
        # What the batch has found for the open file is no choice of the user's for the others.
        found = [name for name in self._common_names if getattr(in_panel, name) == getattr(opened.settings, name)]
        of_the_batch = values_of(batch.settings, controller.job.batch.own_settings)
        settings = replace(reset(without_edits(in_panel), found), **of_the_batch)

        self._batch = batch._replace(settings=settings, overwrite=False, rerun=False, updates=True)
        self._opened = {row: replace(opened, settings=replace(without_edits(in_panel), **edits_in(opened.settings)))}
        self._common_names = set(found)
        self._must_reopen = True
        self._run(self._batch, list(range(len(self.rows))))
        self.changed.emit()

    def _reopen(self) -> None:
        """After a run with other settings, which may have found another radius."""
        row = self.open_row
        self._must_reopen = False
        if row is not None:
            self._ask_for_state(row)

    def _run(self, batch: Batch, rows: list[int]) -> None:
        controller = self.controller
        assert controller is not None
        own_rows = self.rows  # another review has another list
        executor = controller.worker.executor(cluster=True)

        def work() -> list[Summary]:
            with collecting_notes():  # the batch itself has warned of the same
                return run_batch(controller.job, batch, executor)

        def go_on() -> None:
            if own_rows is self.rows:
                self._is_writing = False
                if self._unsaved:
                    self._write_corrections()
                elif self._must_reopen:
                    self._reopen()
                self.changed.emit()

        def done(new_rows: list[Summary]) -> None:
            for row, new in zip(rows, new_rows, strict=True):
                own_rows[row] = new
            go_on()

        def failed(error: Exception) -> None:
            cause = "It was cancelled." if isinstance(error, Cancelled) else getattr(error, "text", repr(error))
            offers = {"Try again": partial(self._run, batch, rows)} if own_rows is self.rows else {}
            controller.notices.say("batch", f"The batch's tables lack the last change. {cause}", "error", offers)
            go_on()

        self._is_writing = True
        controller.notices.clear("batch")
        controller.worker.write(
            str(Path(batch.folder, SUMMARY_FILE)), work, done, failed, "Updating the batch's tables"
        )
