"""The rows that edit a settings object, and the collapsible sections that hold them."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtWidgets import QToolButton, QWidget

from voxlume.compute.model.settings import Settings, matters, specs
from voxlume.gui.widgets.basics import arrange
from voxlume.gui.widgets.rows import Row, row_for
from voxlume.gui.widgets.theme import icon


class Form(QObject):
    """The rows for the fields of one settings class. It is no widget: its owner lays the rows out.

    `form[name]` is the row of a setting, made when it is first asked for. The form changes no settings itself: it
    emits `edited`, and its owner calls `display` with the outcome.

    Attributes:
        settings: The values that it was last given.
        rows: The rows made so far, by their setting's name.
    """

    edited = Signal(object)  # a dict of one setting's name and its new, unchecked value

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.rows: dict[str, Any] = {}
        self._left_out: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        if name not in self.rows:
            settings_type = type(self.settings)
            spec = specs(settings_type)[name]
            self.use_row(name, row_for(spec, default=getattr(settings_type, name)))
        return self.rows[name]

    def use_row(self, name: str, row: Row) -> None:
        """For a setting that needs a row of a special kind."""
        row.edited.connect(partial(self._emit_edit, name))
        self.rows[name] = row

    def _emit_edit(self, name: str, value: Any) -> None:
        self.edited.emit({name: value})

    def rows_for(self, *names: str) -> list[QWidget]:
        """The rows of these settings, to put in a layout."""
        return [self[name] for name in names]

    def display(self, settings: Settings) -> None:
        """Shows the values, and hides the row of each setting that has no effect with them."""
        self.settings = settings
        for name, row in self.rows.items():
            row.display(getattr(settings, name))
            row.setVisible(name not in self._left_out and matters(settings, name))

    def leave_out(self, names: Iterable[str]) -> None:
        """Hides the rows of settings that mean nothing for the current data, in place of those named before."""
        left_out = set(names)
        if left_out != self._left_out:
            self._left_out = left_out
            self.display(self.settings)


class Section(QWidget):
    """A column of widgets under a title, which folds it away when clicked.

    Attributes:
        head: The button with the title.
        body: The holder of the widgets.
    """

    def __init__(self, title: str, *parts: QWidget, folded: bool = False) -> None:
        super().__init__()
        self.body = arrange(QWidget(), *parts, down=True, gap=7)
        self.head = QToolButton()
        self.head.setObjectName("section")
        self.head.setText(title)
        self.head.setIconSize(QSize(12, 12))
        self.head.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.head.clicked.connect(lambda: self.fold(not self.body.isHidden()))
        arrange(self, self.head, self.body, down=True, gap=3)
        self.fold(folded)

    def fold(self, folded: bool) -> None:
        self.body.setHidden(folded)
        self.head.setIcon(icon("right" if folded else "down"))
