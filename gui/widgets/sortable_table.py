"""A table of many columns, which sorts by any of them and copies whole rows."""

import csv
import io
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from PySide6.QtCore import QItemSelectionModel, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QHeaderView, QTableView

from voxlume.compute.io.tables.formulas import escape_formula
from voxlume.compute.io.tables.table_writer import with_sensible_digits
from voxlume.gui.widgets.basics import action, as_tooltip
from voxlume.gui.widgets.table import DISPLAY_ROLE, ROOT, ColumnModel, Index, cell_text, style_table
from voxlume.kernels.interface import Array

TOOLTIP_ROLE = Qt.ItemDataRole.ToolTipRole.value
NUMBER_SAMPLE = "8,888"  # a column of numbers is at least as wide as this
COLUMN_PADDING = 14  # pixels
MOST_TEXT_WIDTH = 170
SAMPLED_ROWS = 50  # whose text sets their column's width


def _in_words(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, np.integer):
        return str(value)
    return cell_text(value)


class _SortedModel(ColumnModel):
    """`rows` has, for each row that shows, its index in the columns."""

    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.rows: Array = np.zeros(0, int)

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.rows)

    def data(self, index: Index, role: int = DISPLAY_ROLE) -> Any:
        if role not in (DISPLAY_ROLE, TOOLTIP_ROLE):
            return None
        value = self.columns[index.column()][self.rows[index.row()]]
        if role == TOOLTIP_ROLE:
            return as_tooltip(value) if isinstance(value, str) else None
        return _in_words(value)


class SortableTable(QTableView):
    """An *index* is a row's place in the columns that were given, however the table is sorted."""

    chosen = Signal(int)  # the index that the user has clicked, or reached with the keys

    def __init__(self, name: str) -> None:
        super().__init__()
        self.contents = _SortedModel(self)
        self.setModel(self.contents)
        style_table(self, name)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)

        self._is_shown: Array | None = None
        self._sorted_by: tuple[str, bool] | None = None  # a title, and whether the order falls
        self._order: tuple[Array, Array] | None = None  # a column with its rising order, which is slow to find
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.sectionClicked.connect(self._sort_by)

        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        action(self, "Copy the rows", self.copy_rows)
        action(self, "Select all", self.selectAll)
        # A click on the row that is already selected changes nothing, and must count too.
        self.clicked.connect(lambda index: self.chosen.emit(int(self.contents.rows[index.row()])))

    def display(self, columns: Mapping[str, Array], is_shown: Array | None = None) -> None:
        """Each column goes by its title. The order and the scrolling stay, but not the selection."""
        has_other_columns = list(columns) != self.contents.names
        self._is_shown = is_shown
        self.contents.beginResetModel()
        self.contents.names = list(columns)
        self.contents.columns = list(columns.values())
        self.contents.rows = self._rows_in_order()
        self.contents.endResetModel()
        if has_other_columns or any(column.dtype.kind == "U" for column in columns.values()):
            self._fit_columns()

    def _fit_columns(self) -> None:
        width_of = self.fontMetrics().horizontalAdvance
        for place, (title, column) in enumerate(zip(self.contents.names, self.contents.columns, strict=True)):
            texts = map(_in_words, column[:: len(column) // SAMPLED_ROWS + 1])
            contents = min(max(map(width_of, (NUMBER_SAMPLE, *texts))), MOST_TEXT_WIDTH)
            self.setColumnWidth(place, max(width_of(title), contents) + COLUMN_PADDING)
        self._mark_sorting()

    # Sorting

    def _rows_in_order(self) -> Array:
        titles, columns = self.contents.names, self.contents.columns
        rows = np.arange(len(columns[0]) if columns else 0)
        if self._sorted_by is not None and self._sorted_by[0] in titles:
            title, falls = self._sorted_by
            column = columns[titles.index(title)]
            if self._order is None or self._order[0] is not column:
                self._order = column, np.argsort(column, kind="stable")
            rows = self._order[1]
            if falls:  # NaN stays last
                missing = np.count_nonzero(np.isnan(column)) if column.dtype.kind == "f" else 0
                rows = np.roll(rows[::-1], -missing)
        return rows if self._is_shown is None else rows.compress(self._is_shown[rows])

    def _sort_by(self, place: int) -> None:
        title = self.contents.names[place]
        self._sorted_by = title, self._sorted_by == (title, False)
        current = self.current_index()
        self.display(dict(zip(self.contents.names, self.contents.columns, strict=True)), self._is_shown)
        self._mark_sorting()
        self.select(current, scroll=False)

    def _mark_sorting(self) -> None:
        title, falls = self._sorted_by or ("", False)
        header = self.horizontalHeader()
        header.setSortIndicatorShown(title in self.contents.names)
        if title in self.contents.names:
            order = Qt.SortOrder.DescendingOrder if falls else Qt.SortOrder.AscendingOrder
            header.setSortIndicator(self.contents.names.index(title), order)

    # The selection

    def current_index(self) -> int | None:
        row = self.currentIndex().row()
        return int(self.contents.rows[row]) if row >= 0 and self.selectionModel().hasSelection() else None

    def select(self, index: int | None, scroll: bool = True) -> None:
        """Without a signal."""
        if index == self.current_index():
            return
        rows = [] if index is None else np.flatnonzero(self.contents.rows == index).tolist()
        if not rows:
            self.clearSelection()
            return
        flags = QItemSelectionModel.SelectionFlag
        cell = self.contents.index(rows[0], max(self.columnAt(0), 0))
        self.setAutoScroll(scroll)
        self.selectionModel().setCurrentIndex(cell, flags.ClearAndSelect | flags.Rows)
        self.setAutoScroll(True)

    def copy_rows(self) -> None:
        """The selected ones under their titles, with tabs between the cells, as a spreadsheet pastes them."""
        selection = self.selectionModel().selection()
        spans = sorted((part.top(), part.bottom() + 1) for part in map(selection.at, range(selection.count())))
        if not spans:
            return
        rows = np.concatenate([self.contents.rows[start:stop] for start, stop in spans])
        text = io.StringIO()
        writer = csv.writer(text, delimiter="\t", lineterminator="\n")
        writer.writerow(map(escape_formula, self.contents.names))
        writer.writerows(zip(*(_for_spreadsheet(column[rows]) for column in self.contents.columns), strict=True))
        QApplication.clipboard().setText(text.getvalue())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_rows()
            return
        before = self.current_index()
        super().keyPressEvent(event)
        after = self.current_index()
        if after is not None and after != before:
            self.chosen.emit(after)


def _for_spreadsheet(values: Array) -> list[Any]:
    if values.dtype.kind == "U":
        return list(map(escape_formula, values.tolist()))
    return ["" if math.isnan(value) else value for value in (with_sensible_digits(values) + 0).tolist()]
