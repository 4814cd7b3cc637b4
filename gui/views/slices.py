"""Orthogonal views of a volume: three slices through a crosshair, in true proportions."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QWheelEvent

from voxlume.gui.views.drawing import MARGIN, draw_label, set_pen
from voxlume.gui.views.gestures import ARROW_KEYS, Gesture, Handler, wheel_notches
from voxlume.gui.views.legends import draw_scale_bar
from voxlume.gui.views.panes import FIT_BORDER, Pane, Panes
from voxlume.gui.views.plane_axes import PLANE_AXES
from voxlume.gui.views.stored_camera import checked_numbers
from voxlume.gui.widgets.colours import BLUE
from voxlume.kernels.interface import Array

PANE_NAMES = ("XY", "XZ", "YZ")

# The layout, in pixels.
PANE_GAP = 4
MIN_SIDE_PANE = 60  # along z, so that a thin stack's side panes still hold their labels
MIN_MAIN_PANE = 150  # each way, so that a narrow volume's XY pane still holds its label and the scale bar
MIN_WIDTH_FOR_POSITION = 110  # a narrower pane has room only for its name
CROSSHAIR_GAP = 7  # from the crosshair's centre to its arms, so that they do not hide the voxel there

CROSSHAIR_ALPHA = 130  # of 255, so that the data shows through
SHIFT_STEP = 10  # voxels that a key moves the crosshair while Shift is held, to cross a volume quickly

# Each key's direction along z.
SLICE_KEYS = {
    Qt.Key.Key_PageUp: -1,
    Qt.Key.Key_PageDown: 1,
    Qt.Key.Key_Comma: -1,
    Qt.Key.Key_Period: 1,
}


class SliceView(Panes):
    """XY, with XZ below it and YZ to its right. Pane i shows the slice across axis i. A flat image has only XY.

    Click or Shift-drag to move the crosshair, wheel to step through the slices, Ctrl-wheel to zoom. The view does not
    read the volume: its owner fills the image items when it emits `moved` or `stepped`.

    Attributes:
        crosshair: The (z, y, x) index of the voxel that the slices pass through.
        bases: For each pane, the image item of the slice.
        overlays: For each pane, an interpolated image item over the slice.
        projected: Whether the panes are labelled as maximum projections.
        unit: The unit of the spacing, for the scale bar.
    """

    stepped = Signal()  # the crosshair was set; the receiver redraws, so that one paint shows it with the new slices
    clicked = Signal(object, object)  # the pane and the pixel of a click that no tool has taken

    def __init__(self) -> None:
        super().__init__(*PLANE_AXES)
        self.setAccessibleName("Slices")
        self.crosshair = np.zeros(3, int)
        self.bases = [pane.new_image() for pane in self.panes]
        self.overlays = [pane.new_image(smooth=True) for pane in self.panes]
        self.projected = False
        self.unit = ""
        self._pending_steps = 0.0  # a touchpad scrolls by fractions of a slice, which add up here

    @property
    def _is_flat(self) -> bool:
        return bool(self.shape[0] == 1)

    def frames(self) -> Sequence[QRectF | None]:
        width, height = self.width(), self.height()
        if self._is_flat:
            return QRectF(0, 0, width, height), None, None
        side = self._side_pane_size()
        main_width = width - side - PANE_GAP
        main_height = height - side - PANE_GAP
        left, top = 0, 0
        if self.fitted:
            # XY shrinks to its data, so that the three slices stay together in the middle of the view.
            _, y, x = self.shape * self.spacing
            pixels_per_unit = min((main_width - FIT_BORDER) / x, (main_height - FIT_BORDER) / y)
            left = _centring_margin(main_width, x * pixels_per_unit)
            top = _centring_margin(main_height, y * pixels_per_unit)
            main_width -= 2 * left
            main_height -= 2 * top
        return (
            QRectF(left, top, main_width, main_height),
            QRectF(left, top + main_height + PANE_GAP, main_width, side),
            QRectF(left + main_width + PANE_GAP, top, side, main_height),
        )

    def _side_pane_size(self) -> int:
        """The pixels along z of XZ and YZ: what the volume needs when all three fit, up to half of the view."""
        width, height = self.width(), self.height()
        z, y, x = self.shape * self.spacing
        pixels_per_unit = min(width / (x + z), height / (y + z))
        wanted: float = max(z * pixels_per_unit + FIT_BORDER, MIN_SIDE_PANE)
        half_view: float = min(width, height) / 2
        return round(min(wanted, half_view))

    def go_to(self, place: object) -> None:
        """Moves the crosshair to the voxel nearest to (z, y, x). If that is out of view, the view follows.

        Anything but three finite numbers, such as a damaged workspace may hold, centres it and fits the view.
        """
        position = checked_numbers(place, count=3)
        if position is None:
            self.crosshair = self.shape // 2
            self.fit()
        else:
            self.crosshair = np.rint(position).clip(0, self.shape - 1).astype(int)
            self._pan_to_crosshair()
        self.stepped.emit()

    def _pan_to_crosshair(self) -> None:
        """Centres it along each axis on which it is out of view."""
        centre = self.centre.copy()
        for pane in self.shown:
            low, high = pane.corners()
            in_plane = self.crosshair[pane.axes]
            out_of_view = (in_plane < low) | (in_plane > high)
            centre[pane.axes] = np.where(out_of_view, in_plane, centre[pane.axes])
        if (centre != self.centre).any():
            self.look_at(centre, self.per_pixel)

    def place_at(self, pane: Pane, at: QPointF) -> Array:
        """The (z, y, x) of a pixel, on the slice that the pane shows."""
        return pane.to_voxels(at, depth=self.crosshair[pane.normal])

    def default_handler(self, gesture: Gesture) -> Handler:
        """A left click or a Shift-drag moves the crosshair, and another drag pans."""
        pane = self.pane_at(gesture.start)
        pan_with_drag = super().default_handler(gesture)

        def move_crosshair_or_pan(current: Gesture) -> None:
            if pane is not None and current.left and (current.clicked or current.shift):
                self.go_to(self.place_at(pane, current.at))
                if current.clicked:
                    self.clicked.emit(pane, current.at)
            else:
                pan_with_drag(current)

        return move_crosshair_or_pan

    def wheelEvent(self, event: QWheelEvent) -> None:
        pane = self.pane_at(event.position())
        control = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if pane is None or self._is_flat or control:
            super().wheelEvent(event)
            return
        self._pending_steps -= wheel_notches(event)
        steps = int(self._pending_steps)
        self._pending_steps -= steps
        place = self.crosshair.copy()
        place[pane.normal] += steps
        self.go_to(place)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in SLICE_KEYS:
            direction = (SLICE_KEYS[key], 0, 0)
        elif key in ARROW_KEYS:
            direction = (0, *ARROW_KEYS[key])
        else:
            event.ignore()
            return
        shift = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        distance = SHIFT_STEP if shift else 1
        self.go_to(self.crosshair + distance * np.array(direction))

    def draw_over(self, painter: QPainter, pane: Pane) -> None:
        frame = pane.geometry()
        self._draw_crosshair(painter, pane)
        if not self._is_flat:
            draw_label(painter, frame.topLeft() + QPointF(MARGIN, MARGIN), self._label(pane))
        if pane is self.panes[0]:
            draw_scale_bar(painter, frame, self.per_pixel, self.unit)

    def _draw_crosshair(self, painter: QPainter, pane: Pane) -> None:
        """Four arms, which end at the edges of the data."""
        centre = pane.point(self.crosshair)
        whole_slice = QRectF(pane.point((-0.5, -0.5, -0.5)), pane.point(self.shape - 0.5))
        bounds = whole_slice.intersected(pane.geometry())
        arms = (
            (QPointF(-1, 0), QPointF(bounds.left(), centre.y())),
            (QPointF(1, 0), QPointF(bounds.right(), centre.y())),
            (QPointF(0, -1), QPointF(centre.x(), bounds.top())),
            (QPointF(0, 1), QPointF(centre.x(), bounds.bottom())),
        )
        set_pen(painter, BLUE, width=1, alpha=CROSSHAIR_ALPHA)
        for direction, end in arms:
            if (end - centre).manhattanLength() > CROSSHAIR_GAP:
                painter.drawLine(centre + direction * CROSSHAIR_GAP, end)

    def _label(self, pane: Pane) -> str:
        name = PANE_NAMES[pane.normal]
        if pane.geometry().width() <= MIN_WIDTH_FOR_POSITION:
            return name
        if self.projected:
            return f"{name}  maximum"
        axis_name = "zyx"[pane.normal]
        return f"{name}  {axis_name} {self.crosshair[pane.normal]}"


def _centring_margin(room: int, data_size: float) -> int:
    """The pixels to leave free on each side of the XY pane, so that it is no larger than its data needs."""
    needed = max(data_size + FIT_BORDER, MIN_MAIN_PANE)
    spare = int(room - needed)
    return max(spare // 2, 0)
