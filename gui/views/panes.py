"""The base of the 2-D views: planes of one array side by side, which share their zoom and their centre.

Positions in the array are (z, y, x) in voxels, with a voxel's centre at its index. An image is an array with one
slice. Positions on the screen are in the widget's pixels.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QResizeEvent, QWheelEvent

from voxlume.gui.views.gestures import ARROW_KEYS, Gesture, Gestures, Handler, wheel_notches
from voxlume.gui.views.image_item import ByteImageItem
from voxlume.gui.views.stored_camera import checked_numbers
from voxlume.gui.widgets.colours import CANVAS
from voxlume.kernels.interface import Array

Window = tuple[slice, slice]  # rows and columns of a plane, each with a start, a stop and a step

FIT_BORDER = 8  # pixels, both sides together, that a fitted plane leaves free so that its edges show
MIN_FIT_SIZE = 8  # pixels that a plane is fitted into even if its pane is smaller, which keeps the scale finite
MAX_VOXEL_SIZE = 80  # pixels along a voxel's shortest side, where zooming in ends: single voxels are plain by then
MAX_ZOOM_OUT = 4  # times smaller than fitted, where zooming out ends so that the data cannot be lost from sight
ZOOM_PER_NOTCH = 1.25  # about three notches of the wheel double the size
ARROW_KEY_PAN = 40  # pixels for each press

FIGURE_SAMPLES = 3  # voxels along each axis, at least, that are averaged for a pixel of a smaller figure

# What a pane asks to have loaded.
PRELOAD_FRACTION = 1 / 16  # of the pane's size, beyond each edge, so that a short pan uncovers no gap
STEP_ROUND_UP = 0.3  # voxels: a step this near to the next whole one is rounded up, trading a little detail for speed


class Pane(pg.ViewBox):
    """Shows the plane of two of the array's axes.

    Attributes:
        view: The view that it is part of, which holds the zoom and the centre.
        axes: The axis that runs down and the one that runs across: 0 for z, 1 for y, 2 for x.
        normal: The third axis.
    """

    def __init__(self, view: "Panes", axes: tuple[int, int]) -> None:
        super().__init__(enableMouse=False, enableMenu=False, invertY=True, defaultPadding=0)
        self.view = view
        self.axes = list(axes)  # a list, so that it indexes arrays
        self.normal = 3 - sum(axes)  # the three add up to 0 + 1 + 2
        view.scene().addItem(self)
        self.disableAutoRange()

    @property
    def pixels_per_voxel(self) -> Array:
        """A voxel's height and width in pixels."""
        return np.asarray(self.view.spacing[self.axes] / self.view.per_pixel)

    def to_pixels(self, places: Array) -> Array:
        """Positions in the array (..., 3) as the widget's x and y (..., 2)."""
        middle = self.geometry().center()
        down_and_right = (places - self.view.centre)[..., self.axes] * self.pixels_per_voxel
        right_and_down = down_and_right[..., ::-1]
        return np.asarray(right_and_down + np.array((middle.x(), middle.y())))

    def point(self, place: Any) -> QPointF:
        """The pixel of one position in the array."""
        x, y = self.to_pixels(np.asarray(place, float)).tolist()
        return QPointF(x, y)

    def to_voxels(self, at: QPointF, depth: float = 0) -> Array:
        """The position in the array of a pixel. `depth` is its coordinate along the normal."""
        offset = at - self.geometry().center()
        place = np.full(3, float(depth))
        place[self.axes] = self.view.centre[self.axes] + (offset.y(), offset.x()) / self.pixels_per_voxel
        return place

    def corners(self) -> tuple[Array, Array]:
        """The (row, column) at the pane's top left and at its bottom right. They may lie outside the array."""
        top_left = self.to_voxels(self.geometry().topLeft())
        bottom_right = self.to_voxels(self.geometry().bottomRight())
        return top_left[self.axes], bottom_right[self.axes]

    def visible(self) -> Window:
        """The rows and columns on screen and a little around, at about one for each of the screen's pixels."""
        low, high = self.corners()
        plane_shape = self.view.shape[self.axes]
        voxels_per_device_pixel = 1 / (self.pixels_per_voxel * self.view.devicePixelRatioF())
        steps = np.floor(voxels_per_device_pixel + STEP_ROUND_UP)
        steps = np.maximum(steps, 1).astype(int)

        margin = (high - low) * PRELOAD_FRACTION + 1
        starts = np.clip(low - margin, 0, plane_shape - 1).astype(int)
        starts -= starts % steps  # so that a pan shows the same voxels, and the image does not shimmer
        stops = np.clip(high + margin + 1, starts + 1, plane_shape).astype(int)
        rows, columns = map(slice, starts.tolist(), stops.tolist(), steps.tolist())
        return rows, columns

    def shown_part(self) -> Window:
        """Exactly the rows and columns that are on screen, if only in part."""
        low, high = self.corners()
        plane_shape = self.view.shape[self.axes]
        starts = np.floor(low + 0.5).clip(0, plane_shape - 1).astype(int)
        stops = np.ceil(high + 0.5).clip(starts + 1, plane_shape).astype(int)
        rows, columns = map(slice, starts.tolist(), stops.tolist(), (1, 1))
        return rows, columns

    def new_image(self, smooth: bool = False) -> Any:
        """Adds an empty image item over the earlier ones, for `place_image` or `place_window` to fill."""
        item = ByteImageItem(smooth)
        self.addItem(item)
        return item


def thinned_for(window: Window, size: tuple[int, int]) -> Window:
    """With every few rows and columns, where there are far more than a figure of that height and width can use."""
    step = max(
        min((part.stop - part.start) // (FIGURE_SAMPLES * pixels) for part, pixels in zip(window, size, strict=True)), 1
    )
    rows, columns = (slice(part.start, part.stop, step) for part in window)
    return rows, columns


def place_image(
    item: Any, pixels: Array, corner: Sequence[float], steps: Sequence[float], table: Array | None = None
) -> None:
    """Shows pixels in a pane.

    Args:
        item: One from `Pane.new_image`.
        pixels: uint8: RGB, RGBA, gray, or indices into `table`.
        corner: The (row, column) of the voxel that the pixels begin at.
        steps: How many rows and columns of voxels each pixel covers.
        table: 256 colours, RGB or RGBA.
    """
    item.set_pixels(pixels, table)
    top = corner[0] - 0.5
    left = corner[1] - 0.5
    height = pixels.shape[0] * steps[0]
    width = pixels.shape[1] * steps[1]
    item.setRect(left, top, width, height)


def place_window(item: Any, pixels: Array, window: Window) -> None:
    """Shows pixels that were cut from a plane by `window`."""
    rows, columns = window
    place_image(item, pixels, corner=(rows.start, columns.start), steps=(rows.step, columns.step))


class Panes(pg.GraphicsView):
    """A view with a pane for each pair of axes that it is given. Drag or use the arrow keys to pan, wheel to zoom.

    A subclass says where the panes lie in `frames`, and labels them in `draw_over`.

    Attributes:
        panes: All of its panes, hidden ones too.
        shape: The array's (z, y, x) size in voxels.
        spacing: A voxel's (z, y, x) size in physical units.
        centre: The position in the array that lies in the middle of every pane.
        per_pixel: The scale, in physical units per pixel.
        fitted: Whether the centre and the scale follow the widget's size, to show the whole array.
        gestures: Passes clicks and drags to the active tool.
        decorate: Is called for each pane at each paint, to draw over the images.
    """

    moved = Signal()  # another part of the array is on screen
    hovered = Signal(object, object)  # the pane under the pointer or None, and the pointer's pixel

    def __init__(self, *axes: tuple[int, int]) -> None:
        self.panes: list[Pane] = []  # first, because pyqtgraph's constructor calls resizeEvent
        super().__init__(background=CANVAS)
        self.shape = np.ones(3, int)
        self.spacing = np.ones(3)
        self.centre = np.zeros(3)
        self.per_pixel = 1.0
        self.fitted = True
        self.gestures = Gestures()
        self.panes = [Pane(self, pair) for pair in axes]
        self.decorate: Callable[[QPainter, Pane], None] = lambda *_: None
        # Qt does not know where drawForeground paints, so a partial update would leave stale marks.
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.setMinimumSize(240, 160)

    # For a subclass to define

    def frames(self) -> Sequence[QRectF | None]:
        """Where each pane lies; None hides it."""
        raise NotImplementedError

    def draw_over(self, painter: QPainter, pane: Pane) -> None:
        """Draws the view's labels and handles, after `decorate`."""
        raise NotImplementedError

    # The layout

    @property
    def shown(self) -> list[Pane]:
        """The panes that are not hidden."""
        return [pane for pane in self.panes if pane.isVisible()]

    def pane_at(self, at: QPointF) -> Pane | None:
        for pane in self.shown:
            if pane.geometry().contains(at):
                return pane
        return None

    def set_extent(self, shape: Sequence[int], spacing: Sequence[float] = (1, 1, 1)) -> None:
        """Sets the array's shape and spacing, and fits the view if either has changed."""
        if tuple(shape) != tuple(self.shape) or tuple(spacing) != tuple(self.spacing):
            self.shape = np.array(shape)
            self.spacing = np.array(spacing, float)
            self.fit()

    def lay_out(self) -> None:
        """Places the panes, brings the centre and the scale within their limits, and emits `moved`."""
        for pane, frame in zip(self.panes, self.frames(), strict=True):
            pane.setVisible(frame is not None)
            if frame is not None:
                pane.setGeometry(frame)
        self._constrain_camera()
        for pane in self.shown:
            (top, left), (bottom, right) = pane.corners()
            pane.setRange(xRange=(left, right), yRange=(top, bottom), padding=0)
        self.redraw()
        self.moved.emit()

    def _constrain_camera(self) -> None:
        fitted_per_pixel = max(self._per_pixel_to_fit(pane) for pane in self.shown)
        if self.fitted:
            self.per_pixel = fitted_per_pixel
            self.centre = (self.shape - 1) / 2
        else:
            # A tiny array has larger voxels than the limit when it is merely fitted.
            finest = min(self.spacing.min() / MAX_VOXEL_SIZE, fitted_per_pixel)
            coarsest = MAX_ZOOM_OUT * fitted_per_pixel
            self.per_pixel = min(max(self.per_pixel, finest), coarsest)
            self.centre = self.centre.clip(-0.5, self.shape - 0.5)

    def _per_pixel_to_fit(self, pane: Pane) -> float:
        """The scale at which the pane shows its whole plane."""
        plane_size = (self.shape * self.spacing)[pane.axes]
        room = np.maximum((pane.height() - FIT_BORDER, pane.width() - FIT_BORDER), MIN_FIT_SIZE)
        return float(max(plane_size / room))

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if self.panes:
            self.lay_out()

    # The camera

    def fit(self) -> None:
        """Shows the whole array."""
        self.fitted = True
        self.lay_out()

    def look_at(self, centre: Array, per_pixel: float) -> None:
        self.centre = centre
        self.per_pixel = per_pixel
        self.fitted = False
        self.lay_out()

    def zoom(self, factor: float, at: QPointF | None = None) -> None:
        """Magnifies by `factor` about a pixel, by default the middle of the panes."""
        centre = self.centre.copy()
        if at is not None:
            pane = self.pane_at(at)
            if pane is not None:
                to_pointer = pane.to_voxels(at) - centre
                centre[pane.axes] += to_pointer[pane.axes] * (1 - 1 / factor)
        self.look_at(centre, self.per_pixel / factor)

    def pan(self, pane: Pane, offset: QPointF) -> None:
        """Moves the pane's image by that many pixels. The other panes follow along the axes that they share."""
        centre = self.centre.copy()
        centre[pane.axes] -= (offset.y(), offset.x()) / pane.pixels_per_voxel
        self.look_at(centre, self.per_pixel)

    def camera_state(self) -> list[float]:
        """The numbers that a workspace file keeps: the centre and the scale, or none while the view is fitted."""
        if self.fitted:
            return []
        return [*self.centre.tolist(), float(self.per_pixel)]

    def restore_camera(self, camera: object) -> None:
        """Restores what `camera_state` returned. Anything else, such as a damaged workspace may hold, fits the view."""
        numbers = checked_numbers(camera, count=4)
        if numbers is None or numbers[3] <= 0:
            self.fit()
        else:
            self.look_at(centre=numbers[:3], per_pixel=float(numbers[3]))

    # Mouse and keys

    def default_handler(self, gesture: Gesture) -> Handler:
        """The handler for a gesture that no tool takes: a drag pans the pane that it began in."""
        pane = self.pane_at(gesture.start)

        def pan_with_drag(current: Gesture) -> None:
            if pane is not None and current.dragged:
                self.pan(pane, current.at - current.before)

        return pan_with_drag

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.gestures.press(event, self.default_handler)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)  # Qt sends this in place of the second press

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        in_gesture = self.gestures.move(event)
        if not in_gesture:
            self.hovered.emit(self.pane_at(event.position()), event.position())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.gestures.move(event, ended=True)

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None, QPointF())

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(ZOOM_PER_NOTCH ** wheel_notches(event), event.position())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key not in ARROW_KEYS:
            event.ignore()
            return
        down, right = ARROW_KEYS[key]
        # As in scrolling, the image moves against the arrow.
        self.pan(self.panes[0], QPointF(-ARROW_KEY_PAN * right, -ARROW_KEY_PAN * down))

    # Painting

    def redraw(self) -> None:
        self.viewport().update()

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for pane in self.shown:
            painter.setClipRect(pane.geometry())
            self.decorate(painter, pane)
            self.draw_over(painter, pane)
