"""Choosing the first point, and cropping."""

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from voxlume.gui.panels.clouds.point_reading import PickedPoint, find_point
from voxlume.gui.panels.clouds.tools import MEASURE, CloudTools
from voxlume.gui.panels.header import Mode
from voxlume.gui.panels.sample.controller import SampleController
from voxlume.gui.views.box_tool import BOX_HINT, BoxTool
from voxlume.gui.views.gestures import Gesture, Handler
from voxlume.gui.views.scene import SceneView
from voxlume.gui.widgets.colours import GREEN

CROP = "Crop"
FIRST_POINT = "First point"


class Tools:
    def __init__(self, controller: SampleController, scene: SceneView) -> None:
        self.shared = CloudTools(controller, scene, lambda: {"lassos": np.eye(4)})
        self._controller = controller
        self._scene = scene
        self._mode = ""
        self._box_tool = BoxTool(scene, lambda box: controller.edit(crop=box))
        scene.clicked = self._click
        scene.decorate = self._draw

    def modes(self) -> list[Mode]:
        first_point = Mode(FIRST_POINT, "K", "first", "Click a point to start the sampling from it.")
        return [first_point, Mode(CROP, "C", "box", BOX_HINT, self._crop), *self.shared.modes()]

    def begin(self, mode: str) -> None:
        self._mode = mode
        self.shared.forget_points()
        if mode == CROP:
            self._look_along_an_axis()
        self._scene.update()

    def _look_along_an_axis(self) -> None:
        self._controller.view.edit(perspective=False)
        self._box_tool.look_along_an_axis(self._controller.sampled.clouds[0].points)

    def _click(self, at: QPointF) -> None:
        if self._mode == MEASURE:
            self.shared.measurement.click(at)
        elif self._mode == FIRST_POINT:
            find_point(self._scene, at, self._start_from)

    def _start_from(self, point: PickedPoint) -> None:
        self._controller.edit(start=point.index_in_cloud)

    def _crop(self, press: Gesture) -> Handler | None:
        if not press.left or self._controller.data is None:
            return None
        self._look_along_an_axis()
        return self._box_tool.handler(self._controller.settings.crop or self._controller.clouds.bounds)

    def _draw(self, painter: QPainter) -> None:
        self._box_tool.draw(painter, self._controller.settings.crop)
        self._draw_first_picks(painter)
        self.shared.draw(painter)

    def _draw_first_picks(self, painter: QPainter) -> None:
        result = self._controller.result
        view = self._controller.view.settings
        if result is not None and view.samples and view.method == "farthest":
            text = "first" if len(result.samplings) == 1 else ""
            for cloud, sampling in zip(result.data.clouds, result.samplings, strict=True):
                self._scene.draw_pin(painter, cloud.points[sampling.indices[0]], text, GREEN)
