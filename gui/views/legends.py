"""What a view draws in its corners to explain the data: a scale bar, a colour bar, a legend and the world's axes.

`frame` is the view's rectangle, in the widget's pixels.
"""

import math
from collections.abc import Mapping

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QLinearGradient, QPainter, QPen

from voxlume.compute.figure.pictures import round_length
from voxlume.gui.views.drawing import MARGIN, colour_table, draw_label, set_pen
from voxlume.gui.widgets.basics import format_number
from voxlume.gui.widgets.colours import BLUE, CANVAS_TEXT, GREEN, RED
from voxlume.kernels.interface import Array

# A bar is at most this many pixels long, and at most a third of the view, so that it stays in its corner.
MAX_SCALE_BAR_LENGTH = 120
MAX_COLOUR_BAR_LENGTH = 150

LEGEND_WIDTH = 0.6  # of the view, after which a row of the legend ends, so that it stays clear of the colour bar
COLOUR_BAR_WIDTH = 12  # pixels
MAX_TITLE_LENGTH = 40  # characters; a title may be a field's name from a file, of any length
GRADIENT_STRIDE = 15  # table entries between the gradient's stops; it divides 255, so both ends get a stop
RANGE_DIGITS = 3  # significant digits with which the colour bar's labels give the difference between its ends

# The world's axes, in pixels.
AXIS_LENGTH = 24
AXIS_LETTER_DISTANCE = 33  # from the origin, just past the tip
AXES_INSET = 44  # of the origin from the view's corner, so that the letters fit at any rotation
AXIS_COLOURS = (RED, GREEN, BLUE)


def draw_scale_bar(painter: QPainter, frame: QRectF, per_pixel: float, unit: str) -> None:
    """A bar of a round length, at the bottom right. `per_pixel` is in that `unit`."""
    max_length = per_pixel * min(MAX_SCALE_BAR_LENGTH, frame.width() / 3)
    if not 0 < max_length < math.inf:
        return
    length = round_length(max_length)
    pixels = length / per_pixel
    right_end = frame.bottomRight() - QPointF(MARGIN + 4, MARGIN + 3)
    left_end = right_end - QPointF(pixels, 0)

    text = f"{format_number(length)} {unit}".strip()
    draw_label(painter, right_end - QPointF(pixels / 2, 5), text, anchor=(0.5, 1))
    # A light line on a wider black one shows against any data.
    for colour, width in (("black", 5), (CANVAS_TEXT, 3)):
        painter.setPen(QPen(QColor(colour), width, c=Qt.PenCapStyle.FlatCap))
        painter.drawLine(right_end, left_end)


def draw_colour_bar(painter: QPainter, frame: QRectF, colour_map: str, title: str, low: float, high: float) -> None:
    """The colour map with the values at its ends, at the top right."""
    title_box = draw_label(
        painter, frame.topRight() + QPointF(-MARGIN, MARGIN), title[:MAX_TITLE_LENGTH], anchor=(1, 0)
    )
    left = frame.right() - MARGIN - COLOUR_BAR_WIDTH
    length = min(frame.height() / 3, MAX_COLOUR_BAR_LENGTH)
    bar = QRectF(left, title_box.bottom() + 6, COLOUR_BAR_WIDTH, length)

    stops = colour_table(colour_map)[::GRADIENT_STRIDE].tolist()
    gradient = QLinearGradient(bar.bottomLeft(), bar.topLeft())
    for index, colour in enumerate(stops):
        gradient.setColorAt(index / (len(stops) - 1), QColor(*colour))
    painter.fillRect(bar, gradient)

    digits = RANGE_DIGITS + _shared_digits(low, high)
    draw_label(painter, bar.topLeft() - QPointF(3, 0), format_number(high, digits), anchor=(1, 0))
    draw_label(painter, bar.bottomLeft() - QPointF(3, 0), format_number(low, digits), anchor=(1, 1))


def _shared_digits(low: float, high: float) -> int:
    """About how many leading digits two numbers have in common: 3 for 1001 and 1002."""
    magnitude = max(abs(low), abs(high), 1e-30)  # zero has no logarithm
    difference = abs(high - low) or 1
    return max(int(math.log10(magnitude / difference)), 0)


def draw_legend(painter: QPainter, frame: QRectF, colours: Mapping[str, str]) -> None:
    """Each text in its colour, in rows from the top left."""
    at = QPointF(MARGIN, MARGIN)
    for text, colour in colours.items():
        box = draw_label(painter, at, text, colour)
        is_row_full = box.right() > LEGEND_WIDTH * frame.width()
        at = QPointF(MARGIN, box.bottom() + 4) if is_row_full else QPointF(box.right() + 4, box.top())


def draw_world_axes(painter: QPainter, frame: QRectF, camera_axes: Array) -> None:
    """The directions of x, y and z as the camera sees them, at the bottom left."""
    origin = frame.bottomLeft() + QPointF(AXES_INSET, -AXES_INSET)
    half_letter_box = QPointF(10, 10)
    right, up, towards_viewer = camera_axes
    for axis in np.argsort(towards_viewer):  # from back to front
        direction = QPointF(right[axis], -up[axis])
        set_pen(painter, AXIS_COLOURS[axis], width=2)
        painter.drawLine(origin, origin + direction * AXIS_LENGTH)
        letter_centre = origin + direction * AXIS_LETTER_DISTANCE
        letter_box = QRectF(letter_centre - half_letter_box, letter_centre + half_letter_box)
        painter.drawText(letter_box, Qt.AlignmentFlag.AlignCenter, "xyz"[axis])
