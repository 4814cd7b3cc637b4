"""The control for a low and a high limit."""

from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from voxlume.compute.model.settings import Spec
from voxlume.gui.widgets.basics import STRETCH, arrange, label
from voxlume.gui.widgets.colours import BLUE
from voxlume.gui.widgets.numbers import NumberBox, whole_number_text
from voxlume.gui.widgets.range_slider import RangeSlider
from voxlume.gui.widgets.rows import WIDE_BOX_WIDTH, Row


class RangeRow(Row):
    """A `slider` over two `boxes`. The value None, and an emptied box, stand for the automatic limits."""

    def __init__(self, spec: Spec, *beside_label: QWidget) -> None:
        super().__init__(spec, None)
        self._automatic = (0.0, 1.0)
        self.slider = RangeSlider()
        self.slider.moved.connect(lambda low, high: self.edited.emit((low, high)))
        self.boxes = [NumberBox(whole=False, width=WIDE_BOX_WIDTH) for _ in range(2)]
        for index, (box, name) in enumerate(zip(self.boxes, ("low", "high"), strict=True)):
            box.setAccessibleName(f"{spec.label} {name}")
            box.entered.connect(partial(self._edit_from_box, index))
        heading = arrange(QWidget(), label(spec.label), STRETCH, *beside_label, self._new_reset_button(), gap=4)
        arrange(self, heading, self.slider, arrange(QWidget(), *self.boxes), down=True, gap=2)

    def adapt(self, automatic: tuple[float, float]) -> None:
        self._automatic = automatic
        self.display(self.value)

    def display(self, value: Any) -> None:
        self.value = value
        limits = value or self._automatic
        self.slider.display(limits, self._automatic, BLUE)
        for box, limit, automatic in zip(self.boxes, limits, self._automatic, strict=True):
            box.display(None if limit == automatic else limit)
            box.setPlaceholderText(whole_number_text(automatic, max(map(abs, self._automatic))))

    def _edit_from_box(self, index: int, typed: float | str | None) -> None:
        limits: list[float | str] = list(self.value or self._automatic)
        limits[index] = self._automatic[index] if typed is None else typed
        self.edited.emit(None if tuple(limits) == self._automatic else tuple(limits))
        self.display(self.value)  # if the owner refused the edit, this puts the old value back
