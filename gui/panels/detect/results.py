"""The column beside the picture: the count, a page of plots and their controls, and the table of cells."""

from collections.abc import Mapping, Sequence

import numpy as np
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QTabBar, QWidget

from voxlume.compute.detect.cell_table import CellTable, joined_in_time
from voxlume.compute.detect.column_titles import ColumnTitles
from voxlume.compute.detect.gates import UnknownColumnError
from voxlume.compute.figure.charts import Chart
from voxlume.compute.model.settings import specs
from voxlume.gui.panels.detect.controller import DetectController
from voxlume.gui.panels.detect.count_heading import CellCountHeading
from voxlume.gui.panels.detect.measure_page import MeasurePage
from voxlume.gui.panels.detect.scores_page import ScoresPage, scores_chart
from voxlume.gui.panels.detect.time_page import TimePage
from voxlume.gui.panels.detect.view_settings import ViewSettings
from voxlume.gui.widgets.basics import arrange
from voxlume.gui.widgets.scrolled import FittedScrollArea
from voxlume.gui.widgets.sortable_table import SortableTable

TABS = specs(ViewSettings)["tab"].choices or {}
MEASURING_WIDTH = 320  # pixels, at least, beside a plot of measurements
UNMEASURED_COLUMNS = ("id", "z", "y", "x", "score")
TABLE_LINES = 4  # that the table keeps, however little room there is


class Results(QWidget):
    cell_chosen = Signal(int, int)  # its time point and its id

    def __init__(self, controller: DetectController, score_rows: Sequence[QWidget]) -> None:
        super().__init__()
        self._controller = controller
        self._listed: CellTable | None = None  # what the table shows
        self.heading = CellCountHeading()
        self.tabs = QTabBar(drawBase=False, expanding=False)
        for title in TABS.values():
            self.tabs.addTab(title)
        self.tabs.currentChanged.connect(lambda index: controller.view.edit(tab=list(TABS)[index]))

        self.scores = ScoresPage(score_rows, lambda value: controller.edit(threshold=value))
        self.measurements = MeasurePage(controller)
        self.measurements.cell_chosen.connect(self._choose_in_result)
        self.measurements.drag_ended.connect(self.display)
        self.time = TimePage(controller)
        self._pages = dict(zip(TABS, (self.scores, self.measurements, self.time), strict=True))
        self.table = SortableTable("Cells")
        self.table.setMinimumHeight(TABLE_LINES * self.table.verticalHeader().defaultSectionSize())
        self.table.chosen.connect(self._choose_in_table)

        page = FittedScrollArea(arrange(QWidget(), *self._pages.values(), down=True, gap=0))
        arrange(self, self.heading, self.tabs, page, self.table, down=True, gap=0, grow=self.table)
        controller.request_failed.connect(self.heading.stop_counting)

    @property
    def _tab(self) -> str:
        tab: str = self._controller.view.settings.tab
        return "scores" if tab == "time" and self._controller.data.volume.times == 1 else tab

    @property
    def _titles(self) -> ColumnTitles:
        result = self._controller.result
        return ColumnTitles.of(self._controller.data if result is None else result.data, self._controller.settings)

    def clear_results(self, same_files: bool) -> None:
        self.heading.clear_results(same_files)
        self.scores.plot.hide_curves()
        self.measurements.clear_results()
        self.tabs.setTabVisible(list(TABS).index("time"), self._controller.data.volume.times > 1)
        if not same_files or self._tab != "time":
            self._list(None, ())

    def display_state(self) -> None:
        """What does not wait for a result."""
        with QSignalBlocker(self.tabs):
            self.tabs.setCurrentIndex(list(TABS).index(self._tab))
        for name, page in self._pages.items():
            page.setVisible(name == self._tab)
        self.setMinimumWidth(0 if self._tab == "scores" else MEASURING_WIDTH)
        self.measurements.display_gates(self._titles)
        self.display_time_points()

    def display(self) -> None:
        controller = self._controller
        result = controller.result
        if result is None:
            return
        titles = self._titles
        self.heading.display(result, controller.counted_all, controller.box, controller.volume.measured, titles.unit)
        if self._tab == "scores":
            self.scores.display(result)
            self._list(result.cells, UNMEASURED_COLUMNS)
        elif self._tab == "measurements":
            self.measurements.display(result, titles)
            # Painting the table would take as long as all else, so it waits for the end of a drag.
            if (result.cells.is_measured or self._listed is None) and not self.measurements.is_dragged:
                self._list(
                    result.cells,
                    ("id", result.settings.plot_x, result.settings.plot_y, "positive", *result.cells.columns),
                )

    def display_time_points(self) -> None:
        if self._tab != "time":
            return
        try:
            tables = self._controller.time_points.tables(self._controller.settings)
        except UnknownColumnError:  # a banner says so
            tables = {}
        self.time.display(tables, self._titles)
        cells = joined_in_time(tables) if tables else None
        first = ("t", "id", self._controller.settings.plot_value, "positive")
        self._list(cells, (*first, *(() if cells is None else cells.columns)))

    def _list(self, cells: CellTable | None, names: Sequence[str | None]) -> None:
        """Those of the names that the cells have, in their order."""
        self._listed = cells
        if cells is None:
            self.table.display({})
            return
        titles = self._titles
        columns = cells.columns_with_positive()
        listed = [name for name in names if name in columns and not (name == "z" and titles.is_flat)]
        short = {"z": "z", "y": "y", "x": "x"} if self._tab == "scores" else {}  # so that all fit the narrow column
        self.table.display({short.get(name) or titles.title(name): columns[name] for name in listed}, cells.is_kept)

    def charts(self) -> Mapping[str, Chart]:
        result = self._controller.result
        if self._tab == "time":
            chart = self.time.plot.chart()
            is_whole = any(len(series.x) == self._controller.data.volume.times for series in chart.series)
            return {self.time.value.currentText(): chart} if is_whole else {}
        if self._tab == "measurements":
            return {self.measurements.plot.chart().x_title: self.measurements.plot.chart()}
        return {} if result is None else {"the scores": scores_chart(result)}

    # The selected cell

    def mark(self, time: int, cell_id: int | None, row: int | None, scroll: bool) -> None:
        """`row` is the cell's in the result's table."""
        if self._tab == "measurements":  # a hidden page still has the cells of an earlier result
            self.measurements.mark(row)
        if self._listed is not None:
            columns = self._listed.columns
            is_it = (columns["id"] == cell_id) & (columns.get("t", time) == time) if cell_id is not None else []
            self.table.select(next(iter(np.flatnonzero(is_it).tolist()), None), scroll)

    def _choose_in_table(self, row: int) -> None:
        assert self._listed is not None
        columns = self._listed.columns
        time = columns["t"][row] if "t" in columns else self._controller.state.sources[0].options.time
        self.cell_chosen.emit(int(time), int(columns["id"][row]))

    def _choose_in_result(self, row: int) -> None:
        if self._controller.result is not None:
            cell_id = int(self._controller.result.cells.columns["id"][row])
            self.cell_chosen.emit(self._controller.state.sources[0].options.time, cell_id)
