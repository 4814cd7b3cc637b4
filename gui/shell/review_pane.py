"""The review of a batch under its panel: the list of files, and the plot by condition."""

from functools import partial

import numpy as np
from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFrame, QWidget

from voxlume.compute.figure.chart_files import CHART_FORMATS, write_chart
from voxlume.compute.runtime.job import Summary
from voxlume.compute.workflow.batch_review import condition_chart, plottable_titles, plotted_rows, review_columns
from voxlume.gui.shell.batch_review import BatchReview
from voxlume.gui.shell.model import WindowModel
from voxlume.gui.views.chart_view import ChartView
from voxlume.gui.widgets import dialogs
from voxlume.gui.widgets.basics import STRETCH, ElidedLabel, action, arrange, button, tool_button
from voxlume.gui.widgets.rows import ChoiceBox
from voxlume.gui.widgets.sortable_table import SortableTable
from voxlume.kernels.interface import Array

PLOT_WIDTH = 400  # pixels
LEAST_HEIGHT = 130


def _as_column(values: list[object]) -> Array:
    """Numbers stay numbers, so that they sort as such."""
    if any(isinstance(value, str) for value in values):
        return np.array(["" if value is None else str(value) for value in values])
    return np.array([np.nan if value is None else value for value in values], float)


class BatchReviewPane(QFrame):
    """It shows while the batch's own panel does."""

    def __init__(self, model: WindowModel, review: BatchReview) -> None:
        super().__init__()
        self.setObjectName("review")
        self.setMinimumHeight(LEAST_HEIGHT)
        self._model = model
        self._review = review
        self._listed: list[Summary] = []
        self._plotted_name = ""
        self._dots: list[int] = []  # the row of each

        self.status = ElidedLabel(style="")
        self.again = button("Run all again with the panel's settings", review.run_again)
        folder = button("Open the folder", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(review.folder)))
        self.table = SortableTable("The batch's files")
        self.table.chosen.connect(review.open)
        heading = arrange(QWidget(), self.status, self.again, folder, margins=(10, 3), grow=self.status)
        files = arrange(QWidget(), heading, self.table, down=True, gap=0)

        self.value = ChoiceBox("What is plotted by condition")
        self.value.chosen.connect(self._plot)
        self.plot = ChartView("By condition")
        self.plot.point_clicked.connect(self._open_dot)
        controls = arrange(
            QWidget(), self.value, button("Export the plot…", self._export_plot), margins=(10, 3), grow=self.value
        )
        self._conditions = arrange(QWidget(), controls, self.plot, down=True, gap=0, grow=self.plot)
        self._conditions.setFixedWidth(PLOT_WIDTH)

        close = tool_button(action(self, "Close the review", review.close, icon_name="close"), size=14)
        corner = arrange(QWidget(), close, STRETCH, down=True, margins=(4, 5))
        arrange(self, files, self._conditions, corner, gap=0, grow=files)
        review.changed.connect(self._display)
        model.current_changed.connect(self._display)
        self.hide()

    def _display(self) -> None:
        review = self._review
        self.setVisible(review.controller is self._model.current)
        if review.controller is None:
            self._listed = []
            self._plotted_name = ""
            return
        self.status.setText(self._status())
        self.again.setVisible(review.panel_has_other_settings and review.is_up_to_date)
        if review.rows != self._listed:
            self._listed = list(review.rows)
            columns = review_columns(review.controller.job, review.rows)
            self.table.display({title: _as_column(values) for title, values in columns.items()})
            self._plot(self._plotted_name)
        if review.open_row is not None or not self.table.hasFocus():
            self.table.select(review.open_row)
        self._mark_open_file()

    def _status(self) -> str:
        review = self._review
        if not review.is_up_to_date:
            return "Updating the tables…"
        if review.panel_has_other_settings:
            return "The panel's settings are not those of the tables."
        failed = sum(row["status"] == "failed" for row in review.rows)
        counts = f"{len(review.rows) - failed} done" + (f", {failed} failed" if failed else "")
        return f"{counts}, in {review.folder.name}. Click a file to check or correct it."

    def _plot(self, name: str) -> None:
        controller = self._review.controller
        assert controller is not None
        titles = plottable_titles(controller.job, self._listed)
        self._conditions.setVisible(bool(titles))
        self._dots = []
        if titles:
            first_choices = (name, "positive_share", *titles)
            self._plotted_name = next(own for own in first_choices if own in titles)
            self.value.offer(titles)
            self.value.display(self._plotted_name)
            self._dots = plotted_rows(controller.job, self._listed, self._plotted_name)
            unplotted = len(self._listed) - len(self._dots)
            self.plot.title = f"{unplotted} of {len(self._listed)} files lack it" if unplotted else ""
            self.plot.display(condition_chart(controller.job, self._listed, self._plotted_name))
            self._mark_open_file()

    def _mark_open_file(self) -> None:
        row = self._review.open_row
        dots = self._dots
        if row is None or row not in dots:
            self.plot.mark_point(None)
        else:
            series = self.plot.chart().series[0]
            self.plot.mark_point(series.x[dots.index(row)], series.y[dots.index(row)])

    def _open_dot(self, series: int, point: int) -> None:
        self._review.open(self._dots[point])

    def _export_plot(self) -> None:
        controller = self._review.controller
        assert controller is not None
        if not self._review.is_up_to_date:
            controller.notices.say("wait", "The tables are still being updated.", "warning")
            return
        chart = self.plot.chart()
        path = dialogs.file_to_save(self, "Export plot", "conditions.svg", CHART_FORMATS)
        if path:
            controller.exporter.write(path, partial(write_chart, path, chart, overwrite=True), as_shown=True)
