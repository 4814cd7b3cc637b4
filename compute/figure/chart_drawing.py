"""Drawing a chart for print, as SVG whose text can be edited, or as PNG."""

import threading
from typing import Any, BinaryIO

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from voxlume.compute.figure.charts import Chart, ChartSeries

SIZE = (4.5, 3.2)  # inches
LEVEL_HALF_WIDTH = 0.28  # of the distance between two categories
MOST_VECTOR_POINTS = 5000  # more are embedded as an image, or the file would be too slow to open
MOST_MARKED_POINTS = 60  # a longer line has no dots
MOST_UPRIGHT_CHARACTERS = 40  # in all categories' names; more are slanted
IMAGE_DPI = 300
METADATA: dict[str, dict[str, Any]] = {"svg": {"Date": None, "Creator": "Voxlume"}, "png": {"Software": "Voxlume"}}
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "voxlume",  # so that one chart always gives one file
    "text.parse_math": False,  # a name may hold dollar signs
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}
_style_lock = threading.Lock()  # Matplotlib has one style for all threads


def write_drawing(file: BinaryIO, chart: Chart, file_format: str) -> None:
    with _style_lock, matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure(SIZE, layout="constrained")
        axes = figure.add_subplot(xlabel=chart.x_title, ylabel=chart.y_title)
        drawn = [_draw(axes, series) for series in chart.series]
        for draw_line, marks in ((axes.axvline, chart.x_marks), (axes.axhline, chart.y_marks)):
            for mark in marks:
                draw_line(mark, color="black", linewidth=0.8, linestyle="dashed")
        _set_ticks(axes, chart)
        if len(drawn) > 1:
            axes.legend(drawn, [series.name for series in chart.series], frameon=False)
        figure.savefig(file, format=file_format, dpi=IMAGE_DPI, metadata=METADATA[file_format])


def _draw(axes: Any, series: ChartSeries) -> Any:
    x, y, colour = series.x, series.y, series.colour
    if series.kind == "histogram":
        return axes.stairs(y, x, fill=True, facecolor=(colour, 0.45), edgecolor=colour, linewidth=0.8)
    if series.kind == "level":
        return axes.hlines(y, x - LEVEL_HALF_WIDTH, x + LEVEL_HALF_WIDTH, colour)
    if series.kind == "line":
        return axes.plot(x, y, color=colour, marker="o" if len(x) <= MOST_MARKED_POINTS else "", markersize=3)[0]
    are_many = len(x) > MOST_VECTOR_POINTS
    return axes.scatter(x, y, 2 if are_many else 14, colour, linewidths=0, rasterized=are_many)


def _set_ticks(axes: Any, chart: Chart) -> None:
    if chart.log and any((series.y > 0).any() for series in chart.series):
        for set_scale, axis in ((axes.set_xscale, axes.xaxis), (axes.set_yscale, axes.yaxis)):
            set_scale("log")
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("")
    elif chart.categories:
        slant = {"rotation": 30, "ha": "right"} if len("".join(chart.categories)) > MOST_UPRIGHT_CHARACTERS else {}
        axes.set_xticks(range(len(chart.categories)), chart.categories, **slant)
        axes.set_xlim(-0.5, len(chart.categories) - 0.5)
    elif all(np.asarray(series.x).dtype.kind in "iu" for series in chart.series):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
