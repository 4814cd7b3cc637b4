"""The histogram of scores with the threshold."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtWidgets import QWidget

from voxlume.compute.detect.pipeline import DetectResult
from voxlume.compute.figure.charts import Chart, ChartSeries
from voxlume.compute.model.settings import tidy_number
from voxlume.gui.views.plot import Plot
from voxlume.gui.widgets.basics import arrange
from voxlume.gui.widgets.colours import BLUE, GRAY
from voxlume.kernels.interface import Array

SCORE_BINS = 40
PLOT_HEIGHT = 112  # pixels

# The histogram ends at three times the 90th percentile, so that a few bright specks do not squeeze the cells together.
TYPICAL_QUANTILE = 0.9
MOST_ABOVE_TYPICAL = 3
END_MARGIN = 1.05


def highest_plotted(scores: Array) -> float:
    if not len(scores):
        return 1.0
    return END_MARGIN * float(min(scores.max(), MOST_ABOVE_TYPICAL * np.quantile(scores, TYPICAL_QUANTILE)))


def scores_chart(result: DetectResult) -> Chart:
    scores = result.candidates.scores
    threshold = result.detection.threshold
    end = highest_plotted(scores)
    edges = np.linspace(0, end or 1, SCORE_BINS + 1)
    is_kept = scores >= threshold
    series = [
        ChartSeries(name, "histogram", edges, np.histogram(scores[chosen].clip(max=end), edges)[0], colour)
        for name, chosen, colour in (("too low", ~is_kept, GRAY), ("kept", is_kept, BLUE))
    ]
    return Chart("score", "candidates", series, [min(threshold, end)])


class ScoresPage(QWidget):
    def __init__(self, rows: Sequence[QWidget], set_threshold: Callable[[float], object]) -> None:
        super().__init__()
        self.plot = Plot("Scores", left_axis=False)
        self.plot.title = ""  # its tab says it
        self.plot.setFixedHeight(PLOT_HEIGHT)
        self._threshold_line = self.plot.marker(lambda value: set_threshold(tidy_number(max(value, 0))))
        arrange(self, self.plot, arrange(QWidget(), *rows, down=True, margins=(12, 6)), down=True, gap=0)

    def display(self, result: DetectResult) -> None:
        """The heights are square roots, since the chance peaks far outnumber the cells."""
        chart = scores_chart(result)
        self.plot.legend = {series.name: series.colour for series in chart.series}
        for series in chart.series:
            self.plot.draw(series.name, series.x, np.sqrt(series.y), series.colour)
        tallest = max(series.y.max() for series in chart.series)
        self.plot.set_ranges((0, chart.series[0].x[-1]), (0, math.sqrt(tallest)))
        if not self._threshold_line.moving:
            self._threshold_line.setValue(chart.x_marks[0])
