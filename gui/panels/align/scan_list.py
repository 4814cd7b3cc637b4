"""The list of many scans, each with its colour, visibility, residual and group."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from voxlume.gui.panels.align.scan_colours import scan_colour
from voxlume.gui.panels.align.scan_editing import ScanEditing
from voxlume.gui.panels.sidebar import menu_of, pop_up_below
from voxlume.gui.widgets.basics import arrange, as_tooltip, button, format_number
from voxlume.gui.widgets.table import style_table

HEADINGS = ("Scan", "Residual", "Group")
NAME, RESIDUAL, GROUP = range(3)
MOST_ROWS_IN_VIEW = 9
CHECK_STATES = {True: Qt.CheckState.Checked, False: Qt.CheckState.Unchecked}


class ScanList(QWidget):
    def __init__(self, many: ScanEditing) -> None:
        super().__init__()
        self._many = many
        self.table = QTableWidget(0, len(HEADINGS))
        style_table(self.table, "Scans")
        self.table.setHorizontalHeaderLabels(HEADINGS)
        self.table.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # names often differ only at their ends
        self.table.setTabKeyNavigation(False)
        header = self.table.horizontalHeader()
        header.setStretchLastSection(False)
        header.setHighlightSections(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        self.table.itemChanged.connect(self._take_visibility)
        self.table.itemSelectionChanged.connect(self._take_selection)

        self._fix = button(
            "Fix", lambda: many.fix(many.selected[0]), "The selected scan stays where it is in its file."
        )
        self._link = button("Link…", self._open_pair, "Align the selected scan with another, and make that their link.")
        self._only = button("Only", self._show_only, "Show only the selected scans, or with none selected, all.")
        arrange(self, self.table, arrange(QWidget(), self._only, self._fix, self._link), down=True)

    def _cell(self, row: int, column: int) -> QTableWidgetItem:
        cell = self.table.item(row, column)
        if cell is None:
            cell = QTableWidgetItem()
            self.table.setItem(row, column, cell)
        return cell

    def display(self) -> None:
        many = self._many
        names = many.names
        hidden = many.hidden
        labels = many.labels
        self.table.blockSignals(True)
        self.table.setRowCount(len(names))
        for row, (name, figures) in enumerate(zip(names, self._figures(), strict=True)):
            cell = self._cell(row, NAME)
            cell.setText(labels[row])
            cell.setToolTip(as_tooltip(name))
            cell.setData(Qt.ItemDataRole.DecorationRole, QColor(scan_colour(row)))
            cell.setCheckState(CHECK_STATES[row not in hidden])
            for column, text in zip((RESIDUAL, GROUP), figures, strict=True):
                self._cell(row, column).setText(text)
            for column in range(len(HEADINGS)):
                self._cell(row, column).setSelected(row in many.selected)
        self.table.blockSignals(False)
        if len(many.selected) == 1:
            self.table.scrollToItem(self._cell(many.selected[0], NAME))
        rows_height = min(len(names), MOST_ROWS_IN_VIEW) * self.table.verticalHeader().defaultSectionSize()
        self.table.setFixedHeight(
            self.table.horizontalHeader().sizeHint().height() + rows_height + 2 * self.table.frameWidth()
        )
        self._fix.setEnabled(len(many.selected) == 1)
        self._link.setEnabled(len(many.selected) in (1, 2))
        self._only.setText("Show only" if many.selected else "Show all")
        self._only.setEnabled(bool(many.selected or hidden))

    def _figures(self) -> list[tuple[str, str]]:
        """Each scan's residual and group."""
        result = self._many.result
        if result is None:
            return [("", "")] * len(self._many.names)
        groups = result.alignment.groups.tolist()
        is_apart = result.alignment.is_apart
        figures = []
        for scan, (residual, group) in enumerate(zip(result.alignment.residuals.tolist(), groups, strict=True)):
            group_text = "apart" if is_apart[scan] else str(group)
            if scan == result.fixed:
                group_text += ", fixed"
            figures.append((format_number(residual, 3) if residual >= 0 else "–", group_text))
        return figures

    def _take_visibility(self, cell: QTableWidgetItem) -> None:
        self._many.set_visible([cell.row()], cell.checkState() == Qt.CheckState.Checked)

    def _take_selection(self) -> None:
        self._many.select({index.row() for index in self.table.selectedIndexes()})

    def _show_only(self) -> None:
        many = self._many
        many.set_visible(range(len(many.names)), not many.selected)
        many.set_visible(many.selected, True)

    def _open_pair(self) -> None:
        """With one scan selected, a menu asks for the other."""
        many = self._many
        source, *target = many.selected
        if target:
            many.open_pair(source, *target)
            return
        choices = {label: partial(many.open_pair, source, other) for other, label in enumerate(many.labels)}
        del choices[many.labels[source]]
        pop_up_below(self._link, menu_of(self._link, choices))
