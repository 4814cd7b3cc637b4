"""A plot that shows a `Chart`, and tells where in it the user clicks or drags."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QResizeEvent

from voxlume.compute.figure.charts import Chart, ChartSeries
from voxlume.gui.views.gestures import GRAB, Gesture, Gestures, Handler
from voxlume.gui.views.image_item import ByteImageItem
from voxlume.gui.views.plot import MARKER_Z, Plot
from voxlume.gui.widgets.colours import ORANGE, rgb_of
from voxlume.kernels.interface import Array

POINT_MARGIN = 0.06  # of the range, so that the outermost dots show whole
LEVEL_HALF_WIDTH = 0.3  # of the distance between two categories
MOST_DOTS_ON_A_LINE = 80

# Points are painted into an image with the plot's pixels, so that their number hardly matters.
DOT_RADII = ((60, 3.2), (1500, 1.5))  # in pixels, for up to so many points; more get one pixel each


def _range_of(arrays: Sequence[Array], from_zero: bool) -> tuple[float, float]:
    low = min((np.fmin.reduce(values, initial=np.inf, dtype=float) for values in arrays), default=np.inf)
    high = max((np.fmax.reduce(values, initial=-np.inf, dtype=float) for values in arrays), default=-np.inf)
    if low > high:
        return 0, 1
    if from_zero:
        low, high = min(low, 0), max(high, 0)
    margin = POINT_MARGIN * (high - low) or 0.5
    return float(low - margin), float(high + margin)


def _has_dots(series: ChartSeries) -> bool:
    return series.kind == "points" or (series.kind == "line" and len(series.x) <= MOST_DOTS_ON_A_LINE)


def _pixel_indices(values: Array, low: float, high: float, count: int) -> Array:
    """As float32, which keeps NaN. It works in place, since every move of a gate does it for all cells."""
    indices = np.subtract(values, low, out=np.empty(len(values), np.float32), casting="unsafe")
    indices *= count / (high - low)
    return np.asarray(np.floor(indices, out=indices))


class ChartView(Plot):
    """Its owner sets `gestures.tool`, whose positions `values_at` turns into the chart's values."""

    point_clicked = Signal(int, int)  # the index of a series of points or a line, and that of the point in it

    def __init__(self, name: str) -> None:
        self._chart: Chart | None = None  # first, because pyqtgraph's constructor calls resizeEvent
        super().__init__(name)
        self.title = ""
        self.gestures = Gestures()
        self._dots = ByteImageItem(smooth=False)
        self.plotItem.addItem(self._dots, ignoreBounds=True)
        self._lines: list[Any] = []
        self._ring = pg.ScatterPlotItem(size=13, brush=None, pen=pg.mkPen(ORANGE, width=2))
        self._ring.setZValue(MARKER_Z)
        self.plotItem.addItem(self._ring, ignoreBounds=True)

    def chart(self) -> Chart:
        return self._chart or Chart("", "", [])

    def display(self, chart: Chart | None) -> None:
        self._chart = chart
        chart = self.chart()
        self.hide_curves()
        self.legend = {series.name: series.colour for series in chart.series} if len(chart.series) > 1 else {}
        for series in chart.series:
            if series.kind == "level":
                self._draw_levels(series)
            elif series.kind != "points":
                self.draw(series.name, series.x, series.y, series.colour)
        self._set_axes(chart)
        self._draw_marks(chart)
        self._paint_dots()

    def mark_point(self, x: float | None, y: float = 0) -> None:
        """Draws a ring there, or for None takes it away."""
        is_there = x is not None and np.isfinite((x, y)).all()
        if is_there:
            self._ring.setData([x], [y])
        self._ring.setVisible(bool(is_there))

    def _draw_levels(self, series: ChartSeries) -> None:
        x = (series.x[:, None] + (-LEVEL_HALF_WIDTH, LEVEL_HALF_WIDTH, np.nan)).ravel()
        self.draw(series.name, x, np.repeat(series.y, 3), series.colour)

    def _set_axes(self, chart: Chart) -> None:
        kinds = {series.kind for series in chart.series}
        x_range = _range_of([series.x for series in chart.series], from_zero=False)
        y_range = _range_of([series.y for series in chart.series], from_zero=kinds != {"points"})
        if chart.categories:
            x_range = -0.5, len(chart.categories) - 0.5
        if kinds == {"histogram"}:
            y_range = 0, y_range[1]
        bottom, left = (self.plotItem.getAxis(side) for side in ("bottom", "left"))
        if list(bottom.names) != list(chart.categories):
            bottom.names = chart.categories
            bottom.picture = None  # which pyqtgraph draws again only for another range
        bottom.whole = kinds == {"line"} and not (chart.series[0].x % 1).any()
        left.whole = kinds == {"histogram"}
        self.set_ranges(x_range, y_range)

    def _draw_marks(self, chart: Chart) -> None:
        marks = [(90, x) for x in chart.x_marks] + [(0, y) for y in chart.y_marks]
        while len(self._lines) < len(marks):
            self._lines.append(self.marker())
            self._lines[-1].setPen(pg.mkPen(ORANGE, width=2))
        for line in self._lines[len(marks) :]:
            line.hide()
        for line, (angle, value) in zip(self._lines, marks, strict=False):
            line.setAngle(angle)
            line.setValue(value)
            line.show()

    def _paint_dots(self) -> None:
        dotted = list(filter(_has_dots, self.chart().series))
        self._dots.setVisible(bool(dotted))
        if not dotted:
            return
        box = self.plotItem.vb
        (left, right), (bottom, top) = box.viewRange()
        width, height = max(int(box.width()), 1), max(int(box.height()), 1)
        count = sum(len(series.x) for series in dotted)
        radius = next((radius for most, radius in DOT_RADII if count <= most), 0)
        offsets = np.argwhere(np.ones((2 * int(radius) + 1,) * 2)) - int(radius)
        offsets = offsets[np.linalg.norm(offsets, axis=1) <= radius]

        pixels = np.zeros(height * width + 1, np.uint8)  # the last one takes the points that lack a value
        colours = np.zeros((256, 4), np.uint8)
        for number, series in enumerate(dotted, start=1):
            colours[number] = (*rgb_of(series.colour), 255)
            places = _pixel_indices(series.y, bottom, top, height)
            places *= width
            places += _pixel_indices(series.x, left, right, width)
            middles = np.fmin(places, 2 * height * width, out=places).astype(np.intp)  # NaN is beyond the image
            for offset in (offsets @ (width, 1)).tolist():
                pixels.put(middles + offset if offset else middles, number, mode="clip")
        self._dots.set_pixels(pixels[:-1].reshape(height, width), colours)
        self._dots.setRect(left, bottom, right - left, top - bottom)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if self._chart is not None:
            self._paint_dots()

    # The pointer

    def values_at(self, at: QPointF) -> tuple[float, float]:
        place = self.plotItem.vb.mapSceneToView(at)
        return place.x(), place.y()

    def pixel_of(self, x: float, y: float) -> QPointF:
        return QPointF(self.plotItem.vb.mapViewToScene(QPointF(x, y)))

    def values_per_pixel(self) -> tuple[float, float]:
        across, up = self.plotItem.vb.viewPixelSize()
        return across, up

    def _report_point_at(self, at: QPointF) -> None:
        x, y = self.values_at(at)
        across, up = self.values_per_pixel()
        nearest = (GRAB, -1, -1)
        for index, series in enumerate(self.chart().series):
            if series.kind in ("points", "line") and len(series.x):
                # Along a line, a click anywhere above or below a point is for that point.
                rise = (series.y - y) / up if series.kind == "points" else 0
                distances = np.nan_to_num(np.hypot((series.x - x) / across, rise), nan=np.inf)
                distance = 0 if series.kind == "line" else distances.min()
                nearest = min(nearest, (distance, index, int(distances.argmin())))
        if nearest[1] >= 0:
            self.point_clicked.emit(*nearest[1:])

    def _default_handler(self, press: Gesture) -> Handler:
        return self.choose_point

    def choose_point(self, gesture: Gesture) -> None:
        if gesture.clicked:
            self._report_point_at(gesture.at)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.gestures.press(event, self._default_handler)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)  # Qt sends this in place of the second press

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.gestures.move(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.gestures.move(event, ended=True)
