"""The section that shows the pose and its matrix, copies that, and takes one to start from."""

import math
from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QLabel, QWidget

from voxlume.compute.align.pipeline import PairResult
from voxlume.compute.align.result import Alignment
from voxlume.compute.geometry.pose import matrix_text, scale_of
from voxlume.gui.panels.align.controller import AlignController
from voxlume.gui.widgets import dialogs
from voxlume.gui.widgets.basics import arrange, as_tooltip, button, format_number, label
from voxlume.gui.widgets.form import Section
from voxlume.kernels.interface import Array

# Columns of this many characters, with a space between them, fit the sidebar in a font a little smaller than the rest.
MATRIX_WIDTHS = (7, 7, 7, 12)
FIGURE_WIDTHS = (6, 9, 9, 9)  # a name, and x, y and z
FONT_SCALE = 0.9
MOST_DECIMALS = 5
EXPONENT_BELOW_SCALE = 0.01  # there, four decimals would leave hardly a digit
UNCERTAINTY_DIGITS = 2
NEGLIGIBLE_SCALE = 1e-5  # what rounding leaves in a matrix
REPORT_HELP = (
    "How the source's centre moves, and how it turns about x, y and z. ± is one standard deviation, if this is the "
    "right pose. The errors are root mean squares over the points that lie on the target."
)


def _fitted(value: float, width: int) -> str:
    """With as many decimals as fit beside a sign, or with an exponent."""
    for decimals in range(MOST_DECIMALS, -1, -1):
        text = f"{round(value, decimals) + 0.0: .{decimals}f}"  # adding zero turns -0 into 0
        if len(text) <= width:
            return text
    return f"{value:.0e}"


def _uncertainty_text(deviation: float) -> str:
    if math.isnan(deviation):
        return "–"
    return "free" if math.isinf(deviation) else f"{deviation:.{UNCERTAINTY_DIGITS}g}"


def _line(cells: Sequence[str], widths: Sequence[int]) -> str:
    return " ".join(cell.rjust(width) for cell, width in zip(cells, widths, strict=True))


def matrix_lines(transform: Array) -> list[str]:
    rows = [list(map(_fitted, row, MATRIX_WIDTHS)) for row in transform.tolist()]
    if scale_of(transform) < EXPONENT_BELOW_SCALE:
        for cells, row in zip(rows, transform[:3, :3], strict=False):
            cells[:3] = (f"{value:.1e}".replace("e-0", "e-") for value in row)
    return [_line(cells, MATRIX_WIDTHS) for cells in rows]


def _report_lines(alignment: Alignment, with_uncertainty: bool) -> list[str]:
    name_width, width, *_ = FIGURE_WIDTHS
    rows = [["", "x", "y", "z"]]
    for name, values, deviations in (
        ("Shift", alignment.shift, alignment.shift_uncertainty),
        ("Turn °", alignment.turn, alignment.turn_uncertainty),
    ):
        rows.append([name.ljust(name_width), *(_fitted(value, width) for value in values)])
        if with_uncertainty:
            rows.append(["±", *map(_uncertainty_text, deviations)])
    lines = [_line(row, FIGURE_WIDTHS) for row in rows]

    figures = {"Error along the normals": alignment.plane_rmse, "Distance to the target": alignment.rmse}
    texts = {name: format_number(value, 3) if alignment.overlap else "–" for name, value in figures.items()}
    if abs(alignment.scale - 1) > NEGLIGIBLE_SCALE:
        texts = {
            "Scale": f"{format_number(alignment.scale, 6)} ± {_uncertainty_text(alignment.scale_uncertainty)}",
            **texts,
        }
    return lines + [name + text.rjust(len(lines[0]) - len(name)) for name, text in texts.items()]


def _fixed_width_label() -> QLabel:
    widget = label()
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setPointSizeF(FONT_SCALE * QApplication.font().pointSizeF())
    widget.setFont(font)
    widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return widget


class PoseSection(Section):
    def __init__(self, controller: AlignController) -> None:
        report = _fixed_width_label()
        report.setToolTip(as_tooltip(REPORT_HELP))
        matrix = _fixed_width_label()
        matrix.setObjectName("dim")
        copy = button("Copy matrix", self._copy, "At full precision, as CloudCompare and NumPy read it.")
        load = button("Start from matrix…", self._load)
        forget = button(
            "Forget my starting pose",
            controller.forget_start,
            "Find the pose without the pairs, nudge or matrix.",
        )
        super().__init__("Pose", report, matrix, arrange(QWidget(), copy, load), forget)
        self.report = report
        self.matrix = matrix
        self.copy = copy
        self._forget = forget
        self._controller = controller

    def display(self) -> None:
        result = self._controller.result
        alignment = result.alignment if isinstance(result, PairResult) else None
        lines = []
        if alignment is not None:
            # The uncertainty of a pose that is only judged is that of the best fit, from which it may lie far.
            lines = _report_lines(alignment, with_uncertainty=alignment.trusted or self._controller.motion != "none")
        self.report.setText("\n".join(lines))
        self.matrix.setText("" if alignment is None else "\n".join(matrix_lines(alignment.transform)))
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
