"""The count, or the mean of a column, over time."""

from collections.abc import Mapping

from PySide6.QtWidgets import QWidget

from voxlume.compute.detect.cell_table import CellTable
from voxlume.compute.detect.charts import plottable_names_of, time_chart
from voxlume.compute.detect.column_titles import ColumnTitles
from voxlume.gui.panels.detect.controller import DetectController
from voxlume.gui.views.chart_view import ChartView
from voxlume.gui.widgets.basics import arrange, button
from voxlume.gui.widgets.rows import ChoiceBox

PLOT_HEIGHT = 180  # pixels


class TimePage(QWidget):
    def __init__(self, controller: DetectController) -> None:
        super().__init__()
        self._controller = controller
        self._times: list[int] = []  # of the plot's points
        self.value = ChoiceBox("What is plotted over time")
        self.value.chosen.connect(lambda name: controller.edit(plot_value=name))
        self.start = button("Count all time points", lambda: controller.edit(all_times=True))
        self.plot = ChartView("Over time")
        self.plot.setFixedHeight(PLOT_HEIGHT)
        self.plot.point_clicked.connect(self._go_to_time)
        controls = arrange(QWidget(), self.value, self.start, margins=(12, 5))
        arrange(self, controls, self.plot, down=True, gap=0)

    def display(self, tables: Mapping[int, CellTable], titles: ColumnTitles) -> None:
        """Of the time points that are done."""
        controller = self._controller
        self.start.setVisible(not controller.runs_all_times)
        self.value.setVisible(controller.runs_all_times)
        times = controller.data.volume.times
        self.plot.title = (
            f"{len(tables)} of {times} time points" if controller.runs_all_times and len(tables) < times else ""
        )
        self._times = sorted(tables)
        if not tables:
            self.plot.display(None)
            self.plot.mark_point(None)
            return
        names = plottable_names_of(next(iter(tables.values())))
        name = controller.settings.plot_value if controller.settings.plot_value in names else "count"
        self.value.offer({own: f"{titles.value_title(own)} over time" for own in names})
        self.value.display(name)
        chart = time_chart(tables, name, titles)
        self.plot.display(chart)
        self.plot.title = self.plot.title or f"against {chart.x_title}"
        time = controller.state.sources[0].options.time
        if time in tables:
            line = chart.series[0]
            self.plot.mark_point(line.x[self._times.index(time)], line.y[self._times.index(time)])
        else:
            self.plot.mark_point(None)

    def _go_to_time(self, series: int, point: int) -> None:
        self._controller.inputs.choose_part("time", self._times[point])
