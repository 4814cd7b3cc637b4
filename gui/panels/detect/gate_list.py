"""The gates, each as a row in which its limit can be typed."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QVBoxLayout, QWidget

from voxlume.compute.detect.column_titles import ColumnTitles
from voxlume.compute.detect.gates import Gate
from voxlume.gui.panels.detect.controller import DetectController
from voxlume.gui.panels.detect.gate_edits import GATE_KINDS, GateKind, gates_of, with_gate
from voxlume.gui.widgets.basics import ElidedLabel, action, arrange, button, tool_button
from voxlume.gui.widgets.numbers import NumberBox

KIND_WORDS = {"positive": "Positive", "leave_out": "Left out"}
OPPOSITES = {">": "<", "<": ">", ">=": "<=", "<=": ">=", "=": "="}
BORDER_GATE = Gate.parse("border")  # it has a check box of its own
COMPARISON_WIDTH = 36  # pixels


class GateRow(QWidget):
    def __init__(self, change: Callable[[Gate | None], object]) -> None:
        super().__init__()
        self._change = change
        self._gate = BORDER_GATE
        self.name = ElidedLabel(style="")
        self.comparison = button("", self._turn_round, "Click for the other side of the limit.")
        self.comparison.setFixedWidth(COMPARISON_WIDTH)
        self.boxes = [NumberBox(whole=False)]
        self.boxes[0].entered.connect(self._enter_limit)
        self.remove = tool_button(action(self, "Remove the gate", partial(change, None), icon_name="close"), size=13)
        arrange(self, self.name, self.comparison, *self.boxes, self.remove, gap=3, grow=self.name)

    def display(self, kind: GateKind, gate: Gate, titles: ColumnTitles) -> None:
        self._gate = gate
        self.name.setText(f"{KIND_WORDS[kind]}: {titles.title(gate.column)}")
        self.comparison.setText(gate.comparison.replace(">=", "≥").replace("<=", "≤"))
        self.boxes[0].setAccessibleName(self.name.text())
        self.boxes[0].display(gate.limit)

    def _turn_round(self) -> None:
        self._change(self._gate._replace(comparison=OPPOSITES[self._gate.comparison]))

    def _enter_limit(self, typed: float | str | None) -> None:
        if isinstance(typed, float):
            self._change(self._gate._replace(limit=typed))
        self.boxes[0].display(self._gate.limit)


class GateList(QWidget):
    def __init__(self, controller: DetectController) -> None:
        super().__init__()
        self.rows: list[GateRow] = []
        self._controller = controller
        self._listed: list[tuple[GateKind, int]] = []  # each row's kind, and its index among the gates of that kind
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(3)

    def display(self, titles: ColumnTitles) -> None:
        gates = {
            (kind, index): gate
            for kind in GATE_KINDS
            for index, gate in enumerate(gates_of(self._controller.settings, kind))
            if (kind, gate) != ("leave_out", BORDER_GATE)
        }
        self._listed = list(gates)
        while len(self.rows) < len(gates):
            self.rows.append(GateRow(partial(self._change, len(self.rows))))
            self._layout.addWidget(self.rows[-1])
        for place, row in enumerate(self.rows):
            row.setVisible(place < len(gates))
        for row, ((kind, _), gate) in zip(self.rows, gates.items(), strict=False):
            row.display(kind, gate, titles)
        self.setVisible(bool(gates))

    def _change(self, place: int, gate: Gate | None) -> None:
        if place < len(self._listed):  # a box that is hidden with its row reports what was typed into it
            self._controller.edit(**with_gate(self._controller.settings, *self._listed[place], gate))
