"""What is painted over the slices: circles for cells that are missed or have no outline, the box, polygons and a voter's aim."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from voxlume.compute.detect.aim import VoterCone, VoteVector
from voxlume.compute.detect.pipeline import DetectResult
from voxlume.compute.detect.settings import Box
from voxlume.gui.panels.detect.cell_colours import MISSED, POLYGON, centres_by_colour, missed_centres
from voxlume.gui.views.drawing import draw_arrows, draw_label, polygon, set_pen
from voxlume.gui.views.gestures import GRAB
from voxlume.gui.views.panes import Pane
from voxlume.gui.views.slices import SliceView
from voxlume.gui.widgets.colours import BLUE, ORANGE, RIM, RIM_ALPHA
from voxlume.kernels.interface import Array

# So that a paint stays within a frame's time
MOST_THICK_CIRCLES = 500  # more are drawn with a hairline
MOST_CIRCLES = 1500  # more are drawn as dots
MOST_DOTS = 20_000
LEAST_CIRCLE_RADIUS = 2.5  # pixels; smaller circles are drawn as dots too

# In a projection, circles that would cover more than this share of the volume are drawn as dots of that radius.
MOST_COVERED = 0.5
DOT_RADIUS = 1.5  # pixels

CONE_ALPHA = 80  # of 255


def cut_by_pane(slices: SliceView, pane: Pane, centres: Array, radii: Array) -> tuple[Array, Array]:
    """The centres whose cells the pane's slice cuts, and the share of its radius that each has there."""
    if slices.projected:
        return centres, np.ones(len(centres))
    depths = (centres[:, pane.normal] - slices.crosshair[pane.normal]) / radii[pane.normal]
    is_cut = np.abs(depths) < 1
    return centres.compress(is_cut, axis=0), np.sqrt(1 - depths[is_cut] ** 2)


def radii_on_screen(pane: Pane, radii: Array) -> Array:
    """Radii in voxels as the pane's pixels, across and down."""
    return np.asarray(radii[pane.axes] * pane.pixels_per_voxel)[::-1]


def _shown_area(slices: SliceView, pane: Pane) -> float:
    """The pixels that the volume takes up in the pane."""
    low, high = np.clip(pane.corners(), 0, slices.shape[pane.axes])
    return float(((high - low) * pane.pixels_per_voxel).prod())


def draw_circles(painter: QPainter, slices: SliceView, pane: Pane, centres: Array, radii: Array) -> None:
    """With the painter's pen."""
    centres, shares = cut_by_pane(slices, pane, centres, radii)
    places = pane.to_pixels(centres)
    sizes = shares[:, None] * radii_on_screen(pane, radii)
    frame = pane.geometry()
    from_middle = np.abs(places - (frame.center().x(), frame.center().y()))
    in_view = (from_middle - sizes < (frame.width() / 2, frame.height() / 2)).all(axis=1)

    count = in_view.sum()
    if count > MOST_CIRCLES or sizes.max(initial=0) < LEAST_CIRCLE_RADIUS:
        painter.drawPoints(polygon(places[in_view][:: count // MOST_DOTS + 1]))
        return
    if slices.projected and count * math.pi * sizes.prod(axis=1).max() > MOST_COVERED * _shown_area(slices, pane):
        sizes = np.full_like(sizes, DOT_RADIUS)
    for x, y, across, down in np.hstack((places, sizes))[in_view].tolist():
        painter.drawEllipse(QPointF(x, y), across, down)


def draw_cells(painter: QPainter, slices: SliceView, pane: Pane, result: DetectResult, are_outlined: bool) -> None:
    """A circle for each that has no outline. The known cells that were missed never have one."""
    radii = result.detection.voxel_radii
    circles = (
        [] if are_outlined else [(colour, centres, False) for colour, centres in centres_by_colour(result).items()]
    )
    for colour, centres, is_dashed in [*circles, (MISSED, missed_centres(result), True)]:
        are_few = len(centres) < MOST_THICK_CIRCLES
        if are_few:
            set_pen(painter, RIM, 3.5, alpha=RIM_ALPHA)
            draw_circles(painter, slices, pane, centres, radii)
        set_pen(painter, colour, 1.5 if are_few else 0, dashed=is_dashed)
        draw_circles(painter, slices, pane, centres, radii)


def draw_polygon(painter: QPainter, pane: Pane, corners: Array, number: int | None) -> None:
    """Of (y, x) corners, in the XY pane. One without a number is still being drawn, and is open."""
    points = polygon(pane.to_pixels(np.column_stack((np.zeros(len(corners)), corners))))
    for colour, width, alpha in ((RIM, 3.5, RIM_ALPHA), (POLYGON, 1.5, 255)):
        set_pen(painter, colour, width, alpha=alpha)
        if number is None:
            painter.drawPolyline(points)
            painter.drawEllipse(points.first(), GRAB / 2, GRAB / 2)
        else:
            painter.drawPolygon(points)
    if number is not None:
        draw_label(painter, points.first(), str(number), POLYGON, anchor=(0.5, 0.5))


def draw_box(painter: QPainter, slices: SliceView, pane: Pane, box: Box) -> None:
    """Dashed where the slice lies outside it."""
    low, high = np.reshape(box, (2, 3))
    is_cut = low[pane.normal] <= slices.crosshair[pane.normal] < high[pane.normal]
    set_pen(painter, ORANGE, dashed=not is_cut)
    painter.drawRect(QRectF(pane.point(low - 0.5), pane.point(high - 0.5)))


def draw_aim(painter: QPainter, pane: Pane, aim: VoterCone | VoteVector) -> None:
    if isinstance(aim, VoteVector):
        draw_arrows(painter, pane.to_pixels(aim.start[None]), pane.to_pixels(aim.end[None]))
        return
    fill = QColor(BLUE)
    fill.setAlpha(CONE_ALPHA)
    set_pen(painter, "white", 1, alpha=200)
    painter.setBrush(fill)
    painter.drawPolygon(polygon(pane.to_pixels(aim.outlines[pane.normal])))
