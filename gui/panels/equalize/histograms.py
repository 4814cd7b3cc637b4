"""The histograms before and after, with the figures that sum them up."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from voxlume.compute.equalize.preview import Histogram, Statistics
from voxlume.compute.figure.channels import ChannelStyle
from voxlume.compute.figure.charts import Chart, ChartSeries
from voxlume.compute.figure.contrast import Span
from voxlume.compute.figure.pictures import legible
from voxlume.compute.io.channels import WHITE
from voxlume.gui.views.plot import Plot, style_marker
from voxlume.gui.widgets.basics import arrange
from voxlume.gui.widgets.colours import BLUE, GRAY, ORANGE
from voxlume.gui.widgets.table import Table
from voxlume.kernels.interface import Array

# The plot's top is at most twice the third-highest bin, so that a spike at either end does not flatten the rest.
SPIKES = 2
MOST_ABOVE_THE_REST = 2
PLOT_TOP = 1.02  # just above the curves' highest value, so that a cut-off spike shows as one
TABLE_WIDTH_IN_LINES = 17


def _top_of(heights: Array) -> float:
    descending = np.sort(heights.max(axis=0))[::-1]
    highest = descending[0]
    below_the_spikes = descending[min(SPIKES, len(descending) - 1)]
    top = min(highest, MOST_ABOVE_THE_REST * below_the_spikes) if below_the_spikes else highest
    return float(max(top, 1))


def _draw_histogram(plot: Plot, histogram: Histogram, styles: Sequence[ChannelStyle], log: bool) -> None:
    edges = histogram.edges
    counts = histogram.counts
    heights = np.log1p(counts) if log else counts
    heights = np.minimum(heights / _top_of(heights), PLOT_TOP)

    plot.hide_curves()
    for channel, style in enumerate(styles):
        if style.is_shown:
            plot.draw(f"channel {channel}", edges, heights[channel], _curve_colour(style))
    plot.draw("CDF", edges[1:], np.cumsum(counts.sum(axis=0)) / max(counts.sum(), 1), GRAY)
    plot.set_ranges((edges[0], edges[-1]), (0, PLOT_TOP))


def _curve_colour(style: ChannelStyle) -> str:
    return BLUE if style.colour == WHITE else style._replace(colour=legible(style.colour)).hex_colour


def histogram_chart(histogram: Histogram, styles: Sequence[ChannelStyle], unit: str) -> Chart:
    series = [
        ChartSeries(style.name, "histogram", histogram.edges, counts, _curve_colour(style))
        for style, counts in zip(styles, histogram.counts, strict=True)
        if style.is_shown
    ]
    return Chart(f"value ({unit})" if unit else "value", "pixels", series)


def _figures(histogram: Histogram) -> dict[str, str | float]:
    return {
        "Lowest": histogram.lowest,
        "Highest": histogram.highest,
        "Mean": histogram.mean,
        "SD": histogram.deviation,
        "Clipped": f"{histogram.clipped:.2%}",
        "Entropy": f"{abs(histogram.entropy):.2f} bits",
    }


class Histograms(QWidget):
    end_moved = Signal(int, int, float)  # a plane, 0 for its black point or 1 for its white point, and the value

    def __init__(self) -> None:
        super().__init__()
        self.before = Plot("Before", left_axis=False)
        self.before.legend = {"CDF": GRAY, "transfer curve": ORANGE}
        self.after = Plot("After", left_axis=False)
        self.after.legend = {"CDF": GRAY}
        self.handles: dict[tuple[int, int], Any] = {}  # of the stretch, by their plane and their end
        self.table = Table("Figures")
        self.table.setFixedWidth(TABLE_WIDTH_IN_LINES * self.fontMetrics().height())
        arrange(self, self.before, self.after, self.table, gap=0)

    def clear_results(self) -> None:
        self.before.hide_curves()
        self.after.hide_curves()
        self.table.display({})
        for handle in self.handles.values():
            handle.hide()

    def display(self, statistics: Statistics, styles: Sequence[ChannelStyle], log: bool) -> None:
        """`styles` are those of the picture's channels."""
        _draw_histogram(self.before, statistics.before, styles, log)
        _draw_histogram(self.after, statistics.after, styles, log)
        self.before.legend = {"CDF": GRAY}
        if statistics.transfer_curve is not None:
            self.before.draw("curve", *statistics.transfer_curve, ORANGE, dashed=True)
            self.before.legend["transfer curve"] = ORANGE
        self._place_handles(statistics.stretch_ends, styles)
        before, after = _figures(statistics.before), _figures(statistics.after)
        self.table.display({"": list(before), "Before": list(before.values()), "After": list(after.values())})

    def _place_handles(self, ends: Mapping[int, Span], styles: Sequence[ChannelStyle]) -> None:
        """Those of several channels have their colours, and lie one above the other so that each can be reached."""
        shown = [plane for plane in ends if plane < 0 or styles[plane].is_shown]
        for (plane, _), handle in self.handles.items():
            handle.setVisible(plane in shown)
        for place, plane in enumerate(shown, start=1):
            colour = _curve_colour(styles[plane]) if len(ends) > 1 else ORANGE
            for end, value in enumerate(ends[plane]):
                if (plane, end) not in self.handles:
                    self.handles[plane, end] = self.before.marker(partial(self.end_moved.emit, plane, end))
                handle = self.handles[plane, end]
                if not handle.moving:
                    style_marker(handle, colour, ((place - 1) / len(shown), place / len(shown)))
                    handle.setValue(value)
