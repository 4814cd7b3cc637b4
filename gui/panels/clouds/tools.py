"""The tools that both panels have: measuring, the lasso and the section. It also keeps the view's section up to date."""

from collections.abc import Callable, Mapping

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from voxlume.compute.clean.lassos import LEAST_CORNERS, Lasso
from voxlume.gui.panels.clouds.point_reading import PointReadout, TwoPointMeasurement
from voxlume.gui.panels.clouds.section_row import first_slab
from voxlume.gui.panels.controller import Controller
from voxlume.gui.panels.header import Mode
from voxlume.gui.views.camera import axes_facing
from voxlume.gui.views.drawing import polygon, set_pen
from voxlume.gui.views.gestures import Gesture, Handler
from voxlume.gui.views.scene import SceneView
from voxlume.gui.views.slab import Slab
from voxlume.gui.widgets.colours import YELLOW
from voxlume.kernels.interface import Array

MEASURE = "Measure"
LASSO = "Lasso"
SECTION = "Section"
LASSO_HINT = "Draw around points to remove them, or with Shift to keep only them. A section confines it."
SECTION_HINT = "Drag a line to cut along it. Click to remove the section."
LEAST_LASSO_STEP = 4  # pixels between its corners


class CloudTools:
    """`lasso_poses` gives the name of each setting that a lasso is added to, with the pose at which its cloud shows."""

    def __init__(
        self, controller: Controller, scene: SceneView, lasso_poses: Callable[[], Mapping[str, Array]]
    ) -> None:
        self.readout = PointReadout(scene)
        self.measurement = TwoPointMeasurement(scene)
        self.finished: Callable[[], object] = lambda: None  # is called when a tool has done its one job
        self._controller = controller
        self._scene = scene
        self._lasso_poses = lasso_poses
        self._outline: list[QPointF] = []  # that is being drawn
        self._follow_view(set())
        controller.view.changed.connect(self._follow_view)
        controller.inputs.opened.connect(lambda _: controller.view.edit(section=None, limits=None))

    def modes(self) -> list[Mode]:
        return [
            Mode(LASSO, "L", "lasso", LASSO_HINT, self._begin_lasso),
            Mode(SECTION, "X", "section", SECTION_HINT, self._begin_section),
            Mode(MEASURE, "M", "measure", "Click two points."),
        ]

    def forget_points(self) -> None:
        self.measurement.ends = []
        self.readout.follow(None)

    def _follow_view(self, changed: set[str]) -> None:
        settings = self._controller.view.settings
        self._scene.slab = Slab.from_numbers(settings.section)
        self._scene.set_perspective(settings.perspective)
        if "perspective" in changed and self._scene.isVisible():
            self._scene.setFocus()  # so that the keys walk at once

    def _in_camera_pixels(self, outline: list[QPointF]) -> Array:
        """Right of and above the middle of the view."""
        return np.array([(right, -down) for right, down in map(self._scene.from_middle, outline)])

    def _begin_lasso(self, press: Gesture) -> Handler | None:
        if not press.left:
            return None
        outline = [press.start]

        def handle(now: Gesture) -> None:
            if (now.at - outline[-1]).manhattanLength() >= LEAST_LASSO_STEP:
                outline.append(now.at)
            self._show_outline([] if now.ended else outline)
            if now.ended and len(outline) >= LEAST_CORNERS:
                self._add_lasso("keep" if now.shift else "remove", self._in_camera_pixels(outline))

        return handle

    def _add_lasso(self, action: str, corners: Array) -> None:
        lassos = {}
        for name, pose in self._lasso_poses().items():
            (right, up, _, w), across_slab = self._scene.projection().after(pose)
            lasso = Lasso(action, np.array([right, up, across_slab, w]), corners)
            lassos[name] = (*getattr(self._controller.settings, name), str(lasso))
        if lassos:
            self._controller.edit(**lassos)

    def _begin_section(self, press: Gesture) -> Handler | None:
        def handle(now: Gesture) -> None:
            self._show_outline([] if now.ended else [now.start, now.at])
            if now.clicked:
                self._controller.view.edit(section=None)
            elif now.ended and now.at != now.start:
                self._cut_along(*self._in_camera_pixels([now.start, now.at]))

        return handle if press.left else None

    def _cut_along(self, start: Array, end: Array) -> None:
        """The slab is the plane that shows as that line. Then the view turns to it, with the line's start at the left."""
        right, up, _, w = self._scene.camera.matrix()
        plane = np.cross((*end, 1), (*start, 1)) @ np.array([right, up, w])
        plane /= np.linalg.norm(plane[:3])
        slab = first_slab(self._scene, plane[:3], position=-float(plane[3]))
        self._controller.view.edit(section=slab.numbers())
        self._scene.turn_to(axes_facing(slab.normal))
        self.finished()

    def _show_outline(self, outline: list[QPointF]) -> None:
        self._outline = outline
        self._scene.update()

    def draw(self, painter: QPainter) -> None:
        if self._outline:
            set_pen(painter, YELLOW)
            painter.drawPolygon(polygon(np.array([(at.x(), at.y()) for at in self._outline])))
        self.measurement.draw(painter)
        self.readout.draw(painter)
