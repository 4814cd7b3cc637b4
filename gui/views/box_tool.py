"""Dragging a box whose sides lie along x, y and z, in a 3-D view."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtGui import QPainter

from voxlume.compute.geometry.points import extent_without_strays
from voxlume.gui.views.camera import VIEWS
from voxlume.gui.views.drawing import set_pen
from voxlume.gui.views.gestures import Gesture, Handler
from voxlume.gui.views.scene import SceneView
from voxlume.gui.widgets.colours import ORANGE
from voxlume.kernels.interface import Array

BOX_HINT = "Drag a rectangle; another standard view sets the third side. Click to remove the box."
VIEWS_ALONG = ("Right", "Front", "Top")  # x, y and z


class BoxTool:
    """A box is its least x, y and z, and then its greatest. `chosen` gets a new one, or None after a click."""

    def __init__(self, scene: SceneView, chosen: Callable[[Array | None], object]) -> None:
        self._scene = scene
        self._chosen = chosen
        self._dragged_box: Array | None = None

    def look_along_an_axis(self, points: Array) -> None:
        """Only then is a rectangle on screen a box. The axis along which the points are thinnest shows the most."""
        if not np.allclose(np.abs(self._scene.camera.axes).max(axis=1), 1):
            self._scene.turn_to(VIEWS[VIEWS_ALONG[extent_without_strays(points).argmin()]])

    def handler(self, box_so_far: Array | Sequence[float]) -> Handler:
        """For a drag, which keeps that box's sides along the line of sight."""
        camera = self._scene.camera
        box = np.array(box_so_far, float).reshape(2, 3)
        on_screen = np.abs(camera.axes[2]) < 0.5  # the two of x, y and z that are not the line of sight
        decimals = max(-math.floor(math.log10(camera.per_pixel)), 0)  # as fine as a pixel

        def handle(now: Gesture) -> None:
            ends = [camera.centre + camera.along_screen(*self._scene.from_middle(at)) for at in (now.start, now.at)]
            box[:, on_screen] = np.sort(ends, axis=0)[:, on_screen].round(decimals)
            self._dragged_box = None if now.ended else box
            self._scene.update()
            if now.ended:
                self._chosen(box.ravel() if now.dragged else None)

        return handle

    def draw(self, painter: QPainter, box: Sequence[float] | None) -> None:
        """That box, or the one that is being dragged."""
        shown = box if self._dragged_box is None else self._dragged_box
        if shown is not None:
            set_pen(painter, ORANGE, 1.2)
            self._scene.draw_box(painter, *np.reshape(shown, (2, 3)))
