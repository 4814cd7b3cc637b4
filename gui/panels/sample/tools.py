"""Choosing the first point, cropping and measuring."""

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from voxlume.compute.geometry.reference_system import in_one_unit
from voxlume.gui.panels.header import Mode
from voxlume.gui.panels.sample.controller import SampleController
from voxlume.gui.views.box_tool import BOX_HINT, BoxTool
from voxlume.gui.views.drawing import draw_label
from voxlume.gui.views.gestures import Gesture, Handler
from voxlume.gui.views.layers import PointLayer
from voxlume.gui.views.scene import SceneView
from voxlume.gui.widgets.basics import format_number
from voxlume.gui.widgets.colours import GREEN
from voxlume.kernels.interface import Array

CROP = "Crop"
MEASURE = "Measure"


class Tools:
    def __init__(self, controller: SampleController, scene: SceneView) -> None:
        self.cloud_layers: list[PointLayer] = []  # in which points are picked
        self.measured: list[Array] = []  # the ends of a distance, so far
        self._controller = controller
        self._scene = scene
        self._mode = ""
        self._box_tool = BoxTool(scene, lambda box: controller.edit(crop=box))
        scene.clicked = self._click
        scene.decorate = self._draw

    def modes(self) -> list[Mode]:
        return [Mode(CROP, "C", "box", BOX_HINT, self._crop), Mode(MEASURE, "M", "measure", "Click two points.")]

    def begin(self, mode: str) -> None:
        self._mode = mode
        self.measured = []
        if mode == CROP:
            self._box_tool.look_along_an_axis(self._controller.sampled.clouds[0].points)
        self._scene.update()

    def _click(self, at: QPointF) -> None:
        self._scene.pick(at, self.cloud_layers, self._take_point)

    def _take_point(self, cloud: int, index: int) -> None:
        clouds = self._controller.sampled.clouds
        if self._mode == MEASURE:
            if len(self.measured) == 2:
                self.measured = []
            self.measured.append(clouds[cloud].points[index])
            self._scene.update()
        elif len(clouds) == 1:  # the setting is for all the clouds
            self._controller.edit(start=index)

    def _crop(self, press: Gesture) -> Handler | None:
        if not press.left or self._controller.data is None:
            return None
        self._box_tool.look_along_an_axis(self._controller.sampled.clouds[0].points)
        return self._box_tool.handler(self._controller.settings.crop or self._controller.clouds.bounds)

    def _draw(self, painter: QPainter) -> None:
        self._box_tool.draw(painter, self._controller.settings.crop)
        self._draw_first_picks(painter)
        self._draw_measurement(painter)

    def _draw_first_picks(self, painter: QPainter) -> None:
        result = self._controller.result
        if result is not None and self._controller.view.settings.method == "farthest":
            text = "first" if len(result.samplings) == 1 else ""
            for cloud, sampling in zip(result.data.clouds, result.samplings, strict=True):
                self._scene.draw_pin(painter, cloud.points[sampling.indices[0]], text, GREEN)

    def _draw_measurement(self, painter: QPainter) -> None:
        for point in self.measured:
            self._scene.draw_pin(painter, point, "", "white")
        if len(self.measured) == 2:
            start, end = self.measured
            self._scene.draw_lines(painter, start[None], end[None])
            middle = QPointF(*self._scene.to_pixels((start + end) / 2).tolist())
            start, end = in_one_unit(np, np.array(self.measured), self._controller.sampled.clouds[0])
            draw_label(painter, middle, format_number(float(np.linalg.norm(end - start)), 5), anchor=(0.5, 1.2))
