"""The section that shows the matrix, copies it, and takes one to start from."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QWidget

from voxlume.compute.align.pipeline import PairResult
from voxlume.compute.geometry.pose import matrix_text
from voxlume.gui.panels.align.controller import AlignController
from voxlume.gui.widgets import dialogs
from voxlume.gui.widgets.basics import arrange, button, label
from voxlume.gui.widgets.form import Section

# Four columns of this many characters fit the sidebar, in a font a little smaller than the rest.
COLUMN_WIDTH = 9
FONT_SCALE = 0.9
EXPONENT_FROM = 1e5


def _column(value: float) -> str:
    if abs(value) >= EXPONENT_FROM:
        return f"{value:{COLUMN_WIDTH}.1e}"
    return f"{round(value, 5) + 0.0:{COLUMN_WIDTH}.5f}"[:COLUMN_WIDTH]  # adding zero turns -0 into 0


class PoseSection(Section):
    def __init__(self, controller: AlignController) -> None:
        matrix = label()
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setPointSizeF(FONT_SCALE * QApplication.font().pointSizeF())
        matrix.setFont(font)
        matrix.setAlignment(Qt.AlignmentFlag.AlignCenter)
        copy = button("Copy matrix", self._copy, "At full precision, as CloudCompare and NumPy read it.")
        load = button("Start from matrix…", self._load)
        forget = button(
            "Forget my starting pose",
            controller.forget_start,
            "Find the pose without the pairs, nudge or matrix.",
        )
        super().__init__("Pose", matrix, arrange(QWidget(), copy, load), forget)
        self.matrix = matrix
        self.copy = copy
        self._forget = forget
        self._controller = controller

    def display(self) -> None:
        result = self._controller.result
        rows = result.alignment.transform.tolist() if isinstance(result, PairResult) else []
        self.matrix.setText("\n".join("".join(map(_column, row)) for row in rows))
        settings = self._controller.settings
        self._forget.setVisible(bool(settings.pose or settings.pairs))

    def _load(self) -> None:
        for path in dialogs.files_to_open(self, "4×4 matrix", several=False):
            self._controller.start_from_file(path)

    def _copy(self) -> None:
        controller = self._controller
        if not isinstance(controller.result, PairResult):
            return
        QApplication.clipboard().setText(matrix_text(controller.result.alignment.transform))
        if controller.is_current:
            controller.notices.say("saved", "Copied the matrix.", "good")
        else:
            controller.notices.say("saved", "Copied the matrix on screen, which is of earlier settings.", "warning")
