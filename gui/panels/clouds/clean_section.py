"""The sidebar's section for cleaning."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PySide6.QtWidgets import QWidget

from voxlume.compute.clean.ranges import FieldRange
from voxlume.compute.clean.settings import KEPT_CLASSES
from voxlume.compute.model.settings import Spec
from voxlume.gui.panels.clouds.contents import CloudContents
from voxlume.gui.panels.controller import Controller
from voxlume.gui.widgets.basics import arrange, button, label
from voxlume.gui.widgets.classes_row import ClassesRow
from voxlume.gui.widgets.form import Form, Section
from voxlume.gui.widgets.range_row import RangeRow
from voxlume.gui.widgets.rows import CHOICE_WIDTH, ChoiceBox, Row
from voxlume.kernels.interface import Array

RANGE = Spec(kind=float, label="Keep range", help="Keep the points whose field lies between these. Each can have one.")


class FieldRangesRow(Row):
    """Edits the range of the `field` that is chosen. A limit at the data's own end is stored as no limit."""

    def __init__(self) -> None:
        super().__init__(RANGE, ())
        self._extents: Mapping[str, tuple[float, float]] = {}
        self._field = "z"
        self.field = ChoiceBox("Field")
        self.field.setFixedWidth(CHOICE_WIDTH - 24)  # with the reset button, as wide as other choices
        self.field.chosen.connect(self._choose)
        self.range = RangeRow(RANGE, self.field)
        self.range.edited.connect(self._set_range)
        arrange(self, self.range)

    def offer(self, extents: Mapping[str, tuple[float, float]]) -> None:
        self._extents = extents
        self._choose(next(iter(self._ranges()), "z"))

    def _ranges(self) -> dict[str, FieldRange]:
        return {limits.field: limits for limits in map(FieldRange.parse, self.value)}

    def _extent(self) -> tuple[float, float]:
        return self._extents.get(self._field, (0.0, 1.0))

    def _choose(self, field: str) -> None:
        self._field = field
        self.display(self.value)

    def display(self, value: Any) -> None:
        self.value = value
        ranges = self._ranges()
        self.field.offer({name: f"{name} (set)" if name in ranges else name for name in (*self._extents, *ranges)})
        self.field.display(self._field)
        least, greatest = self._extent()
        self.range.adapt((least, greatest))
        if self._field in ranges:
            _, low, high = ranges[self._field]
            self.range.display((low if math.isfinite(low) else least, high if math.isfinite(high) else greatest))
        else:
            self.range.display(None)

    def _set_range(self, limits: tuple[float, float] | None) -> None:
        others = [text for text in self.value if FieldRange.parse(text).field != self._field]
        if limits is None:
            self.edited.emit(tuple(others))
            return
        (low, high), (least, greatest) = limits, self._extent()
        chosen = FieldRange(self._field, -math.inf if low == least else low, math.inf if high == greatest else high)
        self.edited.emit((*others, str(chosen)))


class CleanSection(Section):
    """`classes` and `lassos` are the names that the panel's settings have for those."""

    def __init__(
        self, controller: Controller, form: Form, view_form: Form, classes: str, lassos: Sequence[str]
    ) -> None:
        form.use_row(classes, ClassesRow(KEPT_CLASSES, None))
        ranges = FieldRangesRow()
        ranges.edited.connect(lambda texts: controller.drag(ranges=texts))
        forget_lassos = button("Undo all lassos", lambda: controller.edit(**dict.fromkeys(lassos, ())))
        summary = label(style="dim", wrap=True)
        outcome = arrange(QWidget(), summary, view_form["removed"], down=True)
        rules = *form.rows_for("strays", "stray_factor", classes), ranges, forget_lassos
        super().__init__("Clean", *rules, outcome, folded=True)
        self.ranges = ranges
        self.forget_lassos = forget_lassos
        self.summary = summary
        self._outcome = outcome
        self._form = form
        self._classes = classes
        self._lassos = lassos
        self._had_rules = False

    def offer(self, contents: CloudContents) -> None:
        self._form[self._classes].offer(contents.classes)
        self._form["stray_factor"].clear_automatic()
        self.ranges.offer(contents.extents)
        self.display_outcome([], {})

    def display(self, settings: Any) -> None:
        """It unfolds when the first rule is set, so that none works unseen."""
        self.ranges.display(settings.ranges)
        has_lassos = any(getattr(settings, name) for name in self._lassos)
        self.forget_lassos.setVisible(has_lassos)
        has_rules = bool(has_lassos or settings.strays or settings.ranges or getattr(settings, self._classes))
        if has_rules and not self._had_rules:
            self.fold(False)
        self._had_rules = has_rules

    def display_outcome(self, stays: Sequence[Array | None], automatic: Mapping[str, Any]) -> None:
        """`stays` has the mask of each cloud that was cleaned."""
        masks = [mask for mask in stays if mask is not None]
        self._outcome.setVisible(bool(masks))
        self._form["stray_factor"].adapt(automatic=automatic.get("stray_factor"))
        if masks:
            total = sum(map(len, masks))
            removed = total - sum(map(np.count_nonzero, masks))
            self.summary.setText(f"{removed:,} points removed, {removed / total:.1%} of all")
