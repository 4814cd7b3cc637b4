"""A small plot of curves and histograms, in the theme's colours."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from voxlume.compute.figure.charts import Chart, ChartSeries
from voxlume.gui.views.plot_axis import RoundTickAxis
from voxlume.gui.widgets.colours import ORANGE
from voxlume.kernels.interface import Array

AXIS_SIDES = ("left", "bottom")
WIDEST_LABEL = "0.0001"  # the left axis always has room for this, so that the plot does not shift with its labels
HISTOGRAM_FILL_ALPHA = 70  # of 255, so that histograms show through one another
RANGE_PADDING = 0.01  # as a fraction of the range, so that a line at its very end is not cut off
MIN_LOG_VALUE = 1e-30  # stands in for zero at the end of a logarithmic axis
MARKER_Z = 5  # in front of the curves

# Pixels from the widget's edges to the title and to the legend.
LEFT_MARGIN = 12
RIGHT_MARGIN = 14


def style_marker(line: Any, colour: str, heights: tuple[float, float] = (0, 1)) -> None:
    """Of one from `Plot.marker` that can be dragged. It lies between these shares of the plot's height."""
    line.setSpan(*heights)
    line.setPen(pg.mkPen(colour, width=2))
    line.setHoverPen(pg.mkPen(colour, width=4))
    line.clearMarkers()
    line.addMarker("<|>", position=0.5, size=9)


class Plot(pg.PlotWidget):
    """Shows named curves. The user cannot pan or zoom it, and only `set_ranges` changes its ranges.

    Args:
        title: Its title and its accessible name.
        left_axis: Whether the y axis shows.
        log: Whether both axes are logarithmic.
        x_title: What x is, for `chart`. The plot itself has no room for it.
        y_title: Likewise.

    Attributes:
        title: Plain text at the top left.
        legend: Names with their colours, at the top right. Those that have no room are left out.
        curves: pyqtgraph's item for each name that has been drawn.
    """

    def __init__(
        self, title: str, left_axis: bool = True, log: bool = False, x_title: str = "", y_title: str = ""
    ) -> None:
        axes = {side: RoundTickAxis(side) for side in AXIS_SIDES}
        super().__init__(background=None, enableMenu=False, axisItems=axes)
        self.title = title
        self.legend: dict[str, str] = {}
        self.curves: dict[str, Any] = {}
        self.axis_titles = x_title, y_title
        self._log = log
        self._series: dict[str, ChartSeries] = {}  # those that show
        self.setMinimumSize(130, 100)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAccessibleName(title)

        self.plotItem.setMouseEnabled(False, False)
        self.plotItem.hideButtons()
        self.plotItem.ctrlMenu.setParent(self, Qt.WindowType.Popup)  # it is unused, and would outlive the plot
        self.plotItem.showAxis("left", left_axis)
        title_height = self.fontMetrics().height() + 12
        self.plotItem.setContentsMargins(4 if left_axis else LEFT_MARGIN, title_height, RIGHT_MARGIN, 4)
        for axis in axes.values():
            axis.setStyle(tickLength=3, hideOverlappingLabels=False)
            axis.setLogMode(log)
        axes["left"].setWidth(self.fontMetrics().horizontalAdvance(WIDEST_LABEL) + 8)
        self._apply_palette()

    def _apply_palette(self) -> None:
        palette = self.palette()
        for side in AXIS_SIDES:
            axis = self.plotItem.getAxis(side)
            axis.setPen(palette.mid().color())
            axis.setTextPen(palette.placeholderText().color())
        self.setBackground(palette.base().color())

    def changeEvent(self, event: QEvent) -> None:
        # Events also come during pyqtgraph's constructor, when its __getattr__ would make hasattr recurse.
        constructed = "curves" in vars(self)
        if event.type() == QEvent.Type.PaletteChange and constructed:
            self._apply_palette()
        super().changeEvent(event)

    def draw(self, name: str, x: Array, y: Array, colour: str, dashed: bool = False) -> None:
        """Shows a curve, in place of the earlier one of that name.

        With one more x than y it is a filled histogram, and x are the edges of its bins.
        """
        if name not in self.curves:
            self.curves[name] = pg.PlotCurveItem()
            self.plotItem.addItem(self.curves[name], ignoreBounds=True)
        curve = self.curves[name]
        self._series[name] = ChartSeries(name, "histogram" if len(x) > len(y) else "line", x, y, colour)
        if self._log:
            positive = (x > 0) & (y > 0)
            x = np.log10(x[positive])
            y = np.log10(y[positive])
        line_style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
        pen = pg.mkPen(colour, width=self.devicePixelRatioF(), style=line_style)
        if len(x) > len(y):
            fill = QColor(colour)
            fill.setAlpha(HISTOGRAM_FILL_ALPHA)
            curve.setData(x, y, stepMode="center", fillLevel=0, brush=fill, pen=pen)
        else:
            curve.setData(x, y, pen=pen, antialias=True, connect="finite")
        curve.show()

    def hide_curves(self) -> None:
        """Hides each curve until it is drawn again. Markers stay."""
        self._series = {}
        for curve in self.curves.values():
            curve.hide()

    def chart(self) -> Chart:
        """What it shows, for an export."""
        return Chart(*self.axis_titles, list(self._series.values()), log=self._log)

    def set_ranges(self, x: tuple[float, float], y: tuple[float, float]) -> None:
        """Sets the low and the high end of each axis, in the data's values."""
        self.plotItem.vb.setRange(xRange=self._axis_range(x), yRange=self._axis_range(y), padding=RANGE_PADDING)
        self.viewport().update()

    def _axis_range(self, ends: tuple[float, float]) -> tuple[float, float]:
        """In the axis's coordinates, and never empty."""
        low, high = ends
        if self._log:
            low, high = np.log10(np.maximum(ends, MIN_LOG_VALUE)).tolist()
        if high > low:
            return low, high
        return low, low + 1

    def marker(self, moved: Callable[[float], object] | None = None) -> Any:
        """Adds a vertical line and returns it, a pyqtgraph InfiniteLine.

        With `moved` the user can drag it, and `moved` is called with each new x.
        """
        line = pg.InfiniteLine(pen=pg.mkPen(ORANGE, width=1), movable=moved is not None)
        if moved:
            style_marker(line, ORANGE)
            line.setCursor(Qt.CursorShape.SizeHorCursor)
            line.sigDragged.connect(lambda: moved(line.value()))
        self.plotItem.addItem(line, ignoreBounds=True)
        line.setZValue(MARKER_Z)
        return line

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        """Draws the title and the legend, which pyqtgraph's own labels would take for markup."""
        metrics = painter.fontMetrics()
        baseline = metrics.ascent() + 6
        painter.setPen(self.palette().text().color())
        painter.drawText(QPointF(LEFT_MARGIN, baseline), self.title)

        title_end = LEFT_MARGIN + metrics.horizontalAdvance(self.title)
        x = self.width() - RIGHT_MARGIN
        for text, colour in reversed(self.legend.items()):
            x -= metrics.horizontalAdvance(text)
            if x > title_end + 8:
                painter.setPen(QColor(colour))
                painter.drawText(QPointF(x, baseline), text)
            x -= 10
