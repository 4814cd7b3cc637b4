"""The list of keys, made from the actions that have one."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QDialog, QWidget

from voxlume.gui.widgets.basics import arrange
from voxlume.gui.widgets.table import Table

WITHOUT_ACTIONS = {
    "Arrows": "In a view: pan, orbit, or move the crosshair",
    "Shift+arrows": "In 3-D: pan. In slices: ten voxels at a time",
    "PgUp, PgDown": "In slices: step along z",
    "Enter": "In 3-D: click the middle of the view",
    "Up, Down": "In a number box: one step. Empty the box to reset it",
}


def show_shortcuts(parent: QWidget, panel_title: str, actions: Iterable[QAction]) -> None:
    meanings = {}
    for action in actions:
        keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        if keys:
            meanings[keys] = action.text().replace("&", "").rstrip("…")
    meanings |= WITHOUT_ACTIONS

    table = Table("Shortcuts")
    table.display({"Keys": list(meanings), f"In {panel_title}": list(meanings.values())})
    table.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    dialog = arrange(QDialog(parent), table, margins=(10, 10))
    dialog.setWindowTitle("Shortcuts")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.resize(520, 560)
    dialog.show()
