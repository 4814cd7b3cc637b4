"""A small table of named columns of numbers or text."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QHeaderView, QTableView

from voxlume.gui.widgets.basics import format_number

Index = QModelIndex | QPersistentModelIndex
Columns = Mapping[str, Sequence[Any] | np.ndarray[Any, Any]]

ROOT = QModelIndex()
DISPLAY_ROLE = Qt.ItemDataRole.DisplayRole.value


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return str(value)  # Qt does not know NumPy's subclass of str
    return "–" if np.isnan(value) else format_number(value)


def style_table(table: QTableView, name: str) -> None:
    """Close rows of one line each, with no grid and no row numbers."""
    table.setAccessibleName(name)
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(table.fontMetrics().height() + 7)
    table.horizontalHeader().setStretchLastSection(True)
    table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)


class ColumnModel(QAbstractTableModel):
    """Formats a cell only when Qt asks for it, so that a long table costs no more than a short one.

    Attributes:
        names: The heading of each column.
        columns: The values of each column, all equally many.
    """

    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.names: list[str] = []
        self.columns: list[Any] = []

    def set_columns(self, columns: Columns) -> None:
        self.beginResetModel()
        self.names = list(columns)
        self.columns = list(columns.values())
        self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.columns[0]) if self.columns else 0

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.columns)

    def data(self, index: Index, role: int = DISPLAY_ROLE) -> Any:
        return cell_text(self.columns[index.column()][index.row()]) if role == DISPLAY_ROLE else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = DISPLAY_ROLE) -> Any:
        if role == DISPLAY_ROLE and orientation == Qt.Orientation.Horizontal:
            return self.names[section]
        return None


class Table(QTableView):
    """Its columns fit their contents. It is only to be read, and takes no focus or selection.

    Attributes:
        contents: The model, which holds the columns.
    """

    def __init__(self, name: str) -> None:
        super().__init__()
        self.contents = ColumnModel(self)
        self.setModel(self.contents)
        style_table(self, name)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

        header = self.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setMinimumSectionSize(30)

    def display(self, columns: Columns) -> None:
        """Shows each column under its name. NaN is shown as a dash."""
        self.contents.set_columns(columns)

    def sizeHintForColumn(self, column: int) -> int:
        return super().sizeHintForColumn(column) + 8  # with no grid, a gap sets the columns apart
