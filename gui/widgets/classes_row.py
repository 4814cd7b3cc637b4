"""The control for a choice of point classes."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtWidgets import QMenu, QPushButton

from voxlume.compute.geometry.classes import class_name
from voxlume.compute.model.settings import Spec
from voxlume.gui.widgets.basics import STRETCH, arrange, label
from voxlume.gui.widgets.rows import CHOICE_WIDTH, Row


class ClassesRow(Row):
    """A `button` whose `menu` has a tick for each class. The value None stands for all."""

    def __init__(self, spec: Spec, default: Any) -> None:
        super().__init__(spec, default)
        self._present: Sequence[int] = ()
        self.menu = QMenu(self)
        self.menu.aboutToShow.connect(self._fill_menu)
        self.button = QPushButton()
        self.button.setFixedWidth(CHOICE_WIDTH)
        self.button.setMenu(self.menu)
        arrange(self, label(spec.label), STRETCH, self.button, gap=2)

    def offer(self, present: Sequence[int]) -> None:
        self._present = present

    def display(self, value: Any) -> None:
        self.value = value
        if value is None:
            self.button.setText(self.spec.unset or "")
        else:
            self.button.setText(class_name(value[0]) if len(value) == 1 else f"{len(value)} classes")

    def _fill_menu(self) -> None:
        chosen = set(self.value or ())
        self.menu.clear()
        self._add_entry(self.spec.unset or "", not chosen, set())
        self.menu.addSeparator()
        for number in sorted(chosen.union(self._present)):
            self._add_entry(class_name(number), number in chosen, chosen ^ {number})

    def _add_entry(self, text: str, is_ticked: bool, leads_to: set[int]) -> None:
        entry = self.menu.addAction(text, partial(self.edited.emit, sorted(leads_to) or None))
        entry.setCheckable(True)
        entry.setChecked(is_ticked)
