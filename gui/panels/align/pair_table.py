"""The table of point pairs, in which they can be typed, pasted and removed, and which shows their residuals."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QEvent, QModelIndex, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from voxlume.compute.io.tables.control_points import COORDINATES
from voxlume.gui.panels.align.controller import AlignController
from voxlume.gui.widgets import dialogs
from voxlume.gui.widgets.basics import STRETCH, arrange, button, format_number
from voxlume.gui.widgets.numbers import typed_number
from voxlume.gui.widgets.table import style_table

HEADINGS = (*(f"{side} {axis}" for side in ("Source", "Target") for axis in "xyz"), "Residual")
NUMBER_KEYS = tuple("0123456789+-.,")
DIGITS = 10  # significant ones: millimetres of a survey coordinate


class PairTable(QTableWidget):
    """Its last row is for a new pair, which counts once it has all its coordinates."""

    def __init__(self, controller: AlignController) -> None:
        super().__init__(0, len(HEADINGS))
        self._controller = controller
        self._shown: tuple[object, ...] | None = None  # the pairs
        style_table(self, "Point pairs")
        self.setShowGrid(True)
        self.verticalHeader().show()
        self.setHorizontalHeaderLabels(HEADINGS)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.cellChanged.connect(self._take_cell)

    def display(self) -> None:
        """What is being typed stays, unless the pairs have changed."""
        pairs = self._controller.settings.pairs
        residuals = self._controller.pair_residuals
        self.blockSignals(True)
        if pairs != self._shown:
            self._shown = pairs
            self.setRowCount(len(pairs) + 1)
            for row, pair in enumerate((*pairs, None)):
                for column in range(COORDINATES):
                    self._cell(row, column).setText("" if pair is None else f"{pair[column]:.{DIGITS}g}")
        for row in range(self.rowCount()):
            cell = self._cell(row, COORDINATES)
            cell.setText("" if residuals is None or row == len(pairs) else format_number(residuals[row], 3))
            cell.setFlags(Qt.ItemFlag.ItemIsEnabled)
        self.blockSignals(False)

    def _cell(self, row: int, column: int) -> QTableWidgetItem:
        cell = self.item(row, column)
        if cell is None:
            cell = QTableWidgetItem()
            self.setItem(row, column, cell)
        return cell

    def _numbers_in(self, texts: Sequence[str]) -> list[float] | None:
        """None, and a notice, if one is no number."""
        numbers = []
        for text in texts:
            number = typed_number(text)
            if not isinstance(number, float) or not math.isfinite(number):
                self._controller.notices.say("setting", f"A coordinate must be a number, not {text!r}.", "warning")
                return None
            numbers.append(number)
        return numbers

    def _take_cell(self, row: int, column: int) -> None:
        pairs = [list(pair) for pair in self._controller.settings.pairs]
        texts = [self._cell(row, each).text() for each in range(COORDINATES)]
        if len(texts[column].split()) > 1:  # it was pasted into the cell
            self._controller.paste_pairs(texts[column])
        elif row == len(pairs):
            if all(map(str.strip, texts)) and (numbers := self._numbers_in(texts)):
                self._controller.set_pairs([*pairs, numbers])
            return
        elif numbers := self._numbers_in([texts[column]]):
            pairs[row][column] = numbers[0]  # the others keep the digits that do not show
            self._controller.set_pairs(pairs)
        self._shown = None
        self.display()

    def remove_selected(self) -> None:
        rows = {index.row() for index in self.selectedIndexes()}
        pairs = self._controller.settings.pairs
        self._controller.set_pairs([pair for row, pair in enumerate(pairs) if row not in rows])

    def moveCursor(self, action: QTableWidget.CursorAction, modifiers: Qt.KeyboardModifier) -> QModelIndex:
        """Tab goes from a pair's last coordinate to the next pair."""
        index = super().moveCursor(action, modifiers)
        if action == QTableWidget.CursorAction.MoveNext and index.column() == COORDINATES:
            return self.model().index(min(index.row() + 1, self.rowCount() - 1), 0)
        return index

    def event(self, event: QEvent) -> bool:
        """A typed character begins an entry, though the panel has it as a shortcut."""
        if (
            event.type() == QEvent.Type.ShortcutOverride
            and isinstance(event, QKeyEvent)
            and event.text() in NUMBER_KEYS
        ):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Paste):
            self._controller.paste_pairs(QApplication.clipboard().text())
        elif event.matches(QKeySequence.StandardKey.Delete):
            self.remove_selected()
        else:
            super().keyPressEvent(event)


class PairEditor(QWidget):
    """The `table`, with its buttons."""

    def __init__(self, controller: AlignController) -> None:
        super().__init__()
        self._controller = controller
        self.table = PairTable(controller)
        load = button("Load…", self._load, "Control points from a table: x, y and z in the source, then in the target.")
        remove = button("Remove", self.table.remove_selected, "The selected pairs.")
        clear = button("Remove all", lambda: controller.set_pairs(()))
        buttons = arrange(QWidget(), load, remove, clear, STRETCH, down=True, margins=(6, 6), gap=4)
        arrange(self, self.table, buttons, gap=0, grow=self.table)

    def _load(self) -> None:
        for path in dialogs.files_to_open(self, "Control points", several=False):
            self._controller.read_pairs(path)
