"""The dialog of Apply to folder."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog, QFormLayout, QLineEdit, QPlainTextEdit, QProgressBar, QWidget

from voxlume.compute.model.sources import ResultSource
from voxlume.compute.workflow.batch_inputs import has_only_subfolders
from voxlume.compute.workflow.jobs import JOBS
from voxlume.compute.workflow.origins import origin_in_words
from voxlume.gui.panels.controller import Controller
from voxlume.gui.shell.batch_review import BatchReview
from voxlume.gui.shell.batch_run import BatchOptions, BatchRun, FinishedBatch
from voxlume.gui.widgets import dialogs
from voxlume.gui.widgets.basics import STRETCH, arrange, button, label


def _explanation(controller: Controller) -> str:
    sources = controller.state.sources
    sentences = ["Every file gets the panel's settings, with any region or crop. Edits by hand stay with their file."]
    if isinstance(sources[0], ResultSource):
        sentences.append(f"The files are taken as they are: they do not go through {JOBS[sources[0].job].title} first.")
    if controller.job.has_target:
        sentences.append(f"Each is aligned to {origin_in_words(sources[-1])}.")
    return " ".join(
        [
            *sentences,
            "A second run skips what is done. It ends in a list, in which a click opens a file for correction.",
        ]
    )


class BatchDialog(QDialog):
    """The window stays usable beside it, and its sliders go first."""

    def __init__(self, parent: QWidget, controller: Controller, review: BatchReview) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(f"{controller.job.title}: apply to folder")
        self.setMinimumWidth(580)
        self._controller = controller
        self._default_output = f"{controller.job.name}-results"
        self._batch = BatchRun(controller)
        self._batch.changed.connect(self._show_progress)
        self._batch.problem_found.connect(self._show_problem)
        self._batch.finished.connect(partial(self._finish, review))
        controller.worker.changed.connect(self._show_progress)

        self.bar = QProgressBar(textVisible=False)
        self.status = label(wrap=True)
        self.problems = QPlainTextEdit(readOnly=True)
        self.problems.setMinimumHeight(140)
        self.problems.hide()
        self.start = button("Start", self._run)
        self.start.setDefault(True)
        self.stop = button("Close", self.close)

        about = label(_explanation(controller), "dim", wrap=True)
        buttons = arrange(QWidget(), STRETCH, self.stop, self.start)
        parts = about, self._fields(), self.bar, self.status, self.problems, buttons
        arrange(self, *parts, down=True, margins=(16, 14), gap=10)

    def _fields(self) -> QWidget:
        controller = self._controller
        beside_open_file = Path(controller.state.sources[0].first_file.path).parent
        self.inputs = QLineEdit("" if controller.shows_example else str(beside_open_file))
        self.outputs = QLineEdit(placeholderText=f"{self._default_output}, in that folder")
        self.scheduler = QLineEdit(
            controller.worker.scheduler, placeholderText="This machine, or such as tcp://host:8786"
        )
        self.inputs.textChanged.connect(self._suggest_conditions)
        self.recursive = QCheckBox("Take the subfolders too, each as a condition")
        self.one_radius = QCheckBox("One cell radius for all files")
        self.recursive.toggled.connect(self._suggest_one_radius)
        self._suggest_one_radius(has_conditions=False)
        self.overwrite = QCheckBox("Replace results that were made from other data or with other settings")
        self.rerun = QCheckBox("Compute again what is already done")

        fields = QWidget()
        form = QFormLayout(fields)
        form.setContentsMargins(0, 0, 0, 0)
        for name, box in (("Files in", self.inputs), ("Results into", self.outputs)):
            form.addRow(name, arrange(QWidget(), box, button("Choose…", partial(self._choose_folder, name, box))))
        form.addRow("Dask scheduler", self.scheduler)
        form.addRow("", self.recursive)
        form.addRow("", self.one_radius)
        form.setRowVisible(
            self.one_radius, controller.job.batch.common_values is not None and controller.settings.radius is None
        )
        form.addRow("", self.overwrite)
        form.addRow("", self.rerun)
        return fields

    def _choose_folder(self, title: str, box: QLineEdit) -> None:
        box.setText(dialogs.folder_to_use(self, title) or box.text())

    def _suggest_conditions(self, folder: str) -> None:
        """For a folder that has subfolders but no input of its own."""
        if folder.strip():
            work = partial(has_only_subfolders, Path(folder).expanduser(), self._controller.job)
            self._controller.worker.in_background((self, "look"), work, self.recursive.setChecked, lambda _: None)

    def _suggest_one_radius(self, has_conditions: bool) -> None:
        """As on the command line, so that either can go on with a batch that the other began."""
        rule = self._controller.job.batch.common_values
        self.one_radius.setChecked(rule is not None and rule.are_wanted(self._controller.settings, has_conditions))

    def _finish(self, review: BatchReview, finished: FinishedBatch) -> None:
        review.begin(self._controller, finished)
        self.accept()

    def done(self, result: int) -> None:
        self._controller.worker.withdraw((self, "look"))
        super().done(result)

    def _run(self) -> None:
        if not self.inputs.text().strip():
            self._batch.status = "Choose the folder that holds the files."
            self._show_progress()
            return
        folder = Path(self.inputs.text()).expanduser()
        output = Path(self.outputs.text() or folder / self._default_output).expanduser()
        self._controller.worker.scheduler = self.scheduler.text().strip()
        self.problems.clear()
        boxes = self.overwrite, self.rerun, self.recursive, self.one_radius
        self._batch.start(folder, output, BatchOptions(*(box.isChecked() for box in boxes)))

    def _show_progress(self) -> None:
        batch = self._batch
        self.status.setText(batch.status)
        self.bar.setMaximum(max(batch.total, 1))
        self.bar.setValue(batch.counts.total())
        self.start.setEnabled(not batch.is_running)
        self.stop.setText("Cancel" if batch.is_running else "Close")

    def _show_problem(self, text: str) -> None:
        self.problems.show()
        self.resize(self.size().expandedTo(self.sizeHint()))
        self.problems.appendPlainText(text)

    def reject(self) -> None:
        """While it runs, this only cancels."""
        if self._batch.is_running:
            self._batch.stop()
        else:
            super().reject()
