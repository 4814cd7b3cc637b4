"""A column's histogram, or two columns against each other, in which the gates are dragged."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from voxlume.compute.detect.cell_table import CellTable
from voxlume.compute.detect.charts import cell_chart, cell_classes
from voxlume.compute.detect.column_titles import ColumnTitles
from voxlume.compute.detect.gates import Gate
from voxlume.compute.detect.pipeline import DetectResult
from voxlume.compute.model.settings import Spec
from voxlume.gui.panels.detect.controller import DetectController
from voxlume.gui.panels.detect.gate_edits import FIRST_COMPARISONS, GATE_KINDS, GateKind, gates_of
from voxlume.gui.panels.detect.gate_list import BORDER_GATE, GateList
from voxlume.gui.views.chart_view import ChartView
from voxlume.gui.views.gestures import GRAB, Gesture, Handler
from voxlume.gui.widgets.basics import arrange
from voxlume.gui.widgets.numbers import decimal_exponent
from voxlume.gui.widgets.rows import ChoiceBox, ChoiceButtonsRow

PLOT_HEIGHT = 160  # pixels
DRAGGED_KIND = Spec(
    kind=str, label="Drag to gate", choices={"positive": "Positive", "leave_out": "Leave out"},
    help="Drag in the plot to set a threshold: for the cells that are positive, or for those that are left out.",
)  # fmt: skip


class DraggedGate(NamedTuple):
    """One that follows the pointer."""

    kind: GateKind
    index_in_kind: int
    gate: Gate
    axis: int  # 0 across, 1 up


class MeasurePage(QWidget):
    cell_chosen = Signal(int)  # its row in the result's table
    drag_ended = Signal()

    def __init__(self, controller: DetectController) -> None:
        super().__init__()
        self._controller = controller
        self.is_dragged = False  # a gate follows the pointer
        self._cells: CellTable | None = None
        self._columns: tuple[str, str | None] = ("", None)  # that are plotted

        self.across = ChoiceBox("The column that is plotted")
        self.across.chosen.connect(lambda name: controller.edit(plot_x=name))
        self.up = ChoiceBox("The column that it is plotted against")
        self.up.chosen.connect(lambda name: controller.edit(plot_y=name))
        self.plot = ChartView("Measurements")
        self.plot.setFixedHeight(PLOT_HEIGHT)
        self.plot.gestures.tool = self._drag_gates
        self.plot.point_clicked.connect(self._choose_cell)

        self.kind = ChoiceButtonsRow(DRAGGED_KIND, "positive")
        self.kind.edited.connect(self.kind.display)
        self.kind.display("positive")
        self.gates = GateList(controller)
        self.border = QCheckBox("Leave out cells on the border")
        self.border.clicked.connect(self._gate_border)

        columns = arrange(QWidget(), self.across, self.up, margins=(12, 5), gap=4)
        controls = arrange(QWidget(), self.kind, self.gates, self.border, down=True, margins=(12, 4), gap=3)
        arrange(self, columns, self.plot, controls, down=True, gap=0)

    def clear_results(self) -> None:
        self._cells = None
        self.plot.display(None)

    def display_gates(self, titles: ColumnTitles) -> None:
        self.gates.display(titles)
        self.border.setChecked(BORDER_GATE in gates_of(self._controller.settings, "leave_out"))

    def display(self, result: DetectResult, titles: ColumnTitles) -> None:
        """Until the cells are measured, the earlier plot stays."""
        cells = result.cells
        if not cells.is_measured:
            self._cells = None
            return
        self._cells = cells
        choices = {
            name: titles.title(name) for name in cells.columns if name != "id" and not (name == "z" and titles.is_flat)
        }
        # Another file may lack a column that was chosen.
        settings = result.settings
        x = settings.plot_x if settings.plot_x in choices else "size"
        y = settings.plot_y if settings.plot_y in choices else None
        self._columns = x, y
        self.across.offer(choices)
        self.across.display(x)
        self.up.offer({None: "Histogram", **{name: f"against {title}" for name, title in choices.items()}})
        self.up.display(y)
        self.plot.display(cell_chart(cells, replace(settings, plot_x=x, plot_y=y), titles))

    def mark(self, row: int | None) -> None:
        x, y = self._columns
        if self._cells is None or row is None:
            self.plot.mark_point(None)
        else:
            self.plot.mark_point(
                float(self._cells.columns[x][row]), 0 if y is None else float(self._cells.columns[y][row])
            )

    def _choose_cell(self, series: int, point: int) -> None:
        if self._cells is not None:
            _, is_in_series, _ = list(cell_classes(self._cells))[series]
            self.cell_chosen.emit(int(np.flatnonzero(is_in_series)[point]))

    def _gate_border(self, is_on: bool) -> None:
        others = [gate for gate in gates_of(self._controller.settings, "leave_out") if gate != BORDER_GATE]
        self._controller.edit(leave_out=list(map(str, [*others, BORDER_GATE] if is_on else others)))

    # Dragging

    def _gates_on(self, axis: int, kind: GateKind) -> list[DraggedGate]:
        gates = enumerate(gates_of(self._controller.settings, kind))
        return [
            DraggedGate(kind, index, gate, axis)
            for index, gate in gates
            if gate.column == self._columns[axis] and gate.comparison != "="
        ]

    def _gates_to_hold(self, press: Gesture) -> list[DraggedGate]:
        """The lines that the press is on. Elsewhere, the gates of the chosen kind on the plotted columns, or new ones."""
        axes = [
            axis for axis, column in enumerate(self._columns) if column and (not axis or column != self._columns[0])
        ]
        values = self.plot.values_at(press.start)
        per_pixel = self.plot.values_per_pixel()

        def distance(held: DraggedGate) -> float:
            return abs(held.gate.limit - values[held.axis]) / per_pixel[held.axis]

        near = (
            [held for kind in GATE_KINDS for held in self._gates_on(axis, kind) if distance(held) <= GRAB]
            for axis in axes
        )
        grabbed = [min(lines, key=distance) for lines in near if lines]
        if grabbed:
            return grabbed
        kind = self.kind.value
        next_index = len(getattr(self._controller.settings, kind))
        for axis in axes:
            new = DraggedGate(kind, next_index, Gate(str(self._columns[axis]), FIRST_COMPARISONS[kind], 0), axis)
            grabbed.append(min(self._gates_on(axis, kind), key=distance, default=new))
            next_index += grabbed[-1] is new
        return grabbed

    def _drag_gates(self, press: Gesture) -> Handler | None:
        return None if self._cells is None else partial(self._move_gates, self._gates_to_hold(press))

    def _move_gates(self, held: list[DraggedGate], now: Gesture) -> None:
        if now.clicked and self._columns[1] is not None:
            self.plot.choose_point(now)
            return
        values = self.plot.values_at(now.at)
        per_pixel = self.plot.values_per_pixel()
        texts = {own.kind: list(getattr(self._controller.settings, own.kind)) for own in held}
        for kind, index, gate, axis in held:
            limit = round(values[axis], -decimal_exponent(per_pixel[axis]))  # to the digits that a pixel resolves
            texts[kind][index : index + 1] = [str(gate._replace(limit=limit))]
        self.is_dragged = not now.ended
        self._controller.drag(**texts)
        if now.ended:
            self.drag_ended.emit()
