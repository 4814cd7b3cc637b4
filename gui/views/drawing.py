"""Pens, text labels and colour tables for painting over the data. Positions are in the widget's pixels."""

from functools import cache

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from voxlume.gui.widgets.colours import CANVAS_TEXT, RIM, RIM_ALPHA
from voxlume.kernels.interface import Array

LABEL_BACKGROUND = QColor(12, 14, 18, 175)  # the canvas colour, translucent so that a label hides no data
MARGIN = 8  # pixels between a view's edge and its labels
ARROW_HEAD = 4  # pixels
ARROW_HEAD_SPREAD = 0.6  # to each side, as a share of its length


@cache
def colour_table(name: str) -> Array:
    """The colour map of that name, as (256, 3) uint8."""
    table = pg.colormap.get(name).getLookupTable(nPts=256, alpha=False)
    return np.ascontiguousarray(table, np.uint8)


def set_pen(painter: QPainter, colour: str, width: float = 1.5, dashed: bool = False, alpha: int = 255) -> None:
    """Sets the painter to draw outlines in this style, without a fill."""
    line_colour = QColor(colour)
    line_colour.setAlpha(alpha)
    line_style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    painter.setPen(QPen(line_colour, width, line_style))
    painter.setBrush(Qt.BrushStyle.NoBrush)


def polygon(points: Array) -> QPolygonF:
    """The polygon through (N, 2) points of x and y."""
    return QPolygonF([QPointF(x, y) for x, y in points.tolist()])


def draw_arrows(painter: QPainter, tails: Array, tips: Array) -> None:
    """White on a dark rim, which shows on any data. Both are (N, 2) points of x and y."""
    back = tails - tips
    lengths = np.linalg.norm(back, axis=1, keepdims=True)
    back = back * ARROW_HEAD / np.maximum(lengths, 2 * ARROW_HEAD)
    sideways = ARROW_HEAD_SPREAD * back[:, ::-1] * (1, -1)
    ends = np.concatenate((tails, tips + back + sideways, tips + back - sideways))
    lines = [QLineF(*line) for line in np.hstack((np.tile(tips, (3, 1)), ends)).tolist()]
    for colour, width, alpha in ((RIM, 2.5, RIM_ALPHA), ("white", 1, 255)):
        set_pen(painter, colour, width, alpha=alpha)
        painter.drawLines(lines)


def draw_label(
    painter: QPainter, at: QPointF, text: str, colour: str = CANVAS_TEXT, anchor: tuple[float, float] = (0, 0)
) -> QRectF:
    """Draws a label on a dark box, which keeps it legible over any data, and returns the box.

    `anchor` is the point of the box that lies at `at`, from (0, 0) for its top left to (1, 1) for its bottom right.
    """
    metrics = painter.fontMetrics()
    width = metrics.horizontalAdvance(text) + 12
    height = metrics.height() + 4
    box = QRectF(at.x() - anchor[0] * width, at.y() - anchor[1] * height, width, height)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(LABEL_BACKGROUND)
    painter.drawRoundedRect(box, 4, 4)
    set_pen(painter, colour)
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
    return box
