"""Reading a cloud's points in the view: the one under the pointer, and the distance between two."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QMarginsF, QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QPainter

from voxlume.compute.geometry.classes import FIELD_NAMES, class_name
from voxlume.compute.geometry.pose import move_points
from voxlume.compute.geometry.reference_system import is_geographic, length_unit, offset_between
from voxlume.compute.model.data import Cloud
from voxlume.gui.views.drawing import LABEL_BACKGROUND, MARGIN, draw_label, set_pen
from voxlume.gui.views.layers import PointLayer
from voxlume.gui.views.scene import SceneView
from voxlume.gui.widgets.basics import format_number
from voxlume.gui.widgets.colours import CANVAS_TEXT
from voxlume.kernels.interface import Array

HOVER_DELAY_MS = 60  # for which the pointer rests before its point is looked for
MOST_FIELDS = 24  # a point with more would fill the view
MOST_CHARACTERS = 40  # of a field's name, or of its value
FLOAT_DIGITS = {4: 7, 8: 13}  # by a number's bytes: few enough to hide its rounding errors
LENGTH_DIGITS = 5
PADDING = QMarginsF(6, 3, 6, 3)  # pixels around the reading
BESIDE_AXES = 90  # pixels at the view's left that the reading leaves free...
BESIDE_SCALE_BAR = 150  # ...and at its right


class PickedPoint(NamedTuple):
    layer: PointLayer
    cloud: Cloud
    index_in_cloud: int

    def position(self) -> Array:
        """In the world, so it follows its scan's pose."""
        point = self.cloud.points[self.index_in_cloud]
        return point if np.array_equal(self.layer.pose, np.eye(4)) else move_points(point, self.layer.pose)


def find_point(scene: SceneView, at: QPointF, found: Callable[[PickedPoint], object], key: Hashable = None) -> None:
    """Among all the layers that show. `found` is called later, if there is one."""
    layers = [layer for layer in scene.layers if isinstance(layer, PointLayer) and layer.cloud is not None]

    def report(layer_index: int, index: int) -> None:
        layer = layers[layer_index]
        assert layer.cloud is not None
        found(PickedPoint(layer, layer.cloud, index if layer.indices is None else int(layer.indices[index])))

    scene.pick(at, layers, report, key)


def _value_in_words(name: str, value: Array) -> str:
    if np.ndim(value):
        return " ".join(_value_in_words("", member) for member in value.ravel()[:MOST_FIELDS])
    if name.lower() in FIELD_NAMES and value.dtype.kind in "ui":
        return class_name(int(value))
    if value.dtype.kind == "f":
        return f"{value:.{FLOAT_DIGITS.get(value.itemsize, FLOAT_DIGITS[4])}g}" if np.isfinite(value) else "–"
    return str(value)


def describe_point(point: PickedPoint) -> str:
    """A line of its coordinates, and one of its fields."""
    cloud = point.cloud
    fields = {
        name: np.asarray(values[point.index_in_cloud]) for name, values in list(cloud.fields.items())[:MOST_FIELDS]
    }
    if cloud.colors is not None:
        fields["colour"] = cloud.colors[point.index_in_cloud]

    def line(values: dict[str, Array]) -> str:
        texts = [(name, _value_in_words(name, value)) for name, value in values.items()]
        entries = [f"{name[:MOST_CHARACTERS]} {text[:MOST_CHARACTERS]}" for name, text in texts]
        return "    ".join(entry.replace(" ", "\N{NO-BREAK SPACE}") for entry in entries)

    return f"{line(dict(zip('xyz', point.position(), strict=True)))}\n{line(fields)}".strip()


class PointReadout:
    """The coordinates and fields of the point under the pointer, at the bottom of the view."""

    def __init__(self, scene: SceneView) -> None:
        self.point: PickedPoint | None = None
        self._scene = scene
        self._pointer: QPointF | None = None
        self._timer = QTimer(scene, singleShot=True, interval=HOVER_DELAY_MS)
        self._timer.timeout.connect(self._look)
        scene.hovered = self.follow

    def follow(self, pointer: QPointF | None) -> None:
        self._pointer = pointer
        self._timer.start()
        if self.point is not None:
            self._show(None)

    def _look(self) -> None:
        pointer = self._pointer

        def show_unless_moved(point: PickedPoint) -> None:
            if self._pointer is pointer:
                self._show(point)

        if pointer is not None:
            find_point(self._scene, pointer, show_unless_moved, key=self)

    def _show(self, point: PickedPoint | None) -> None:
        self.point = point
        self._scene.update()

    def draw(self, painter: QPainter) -> None:
        if self.point is None or self.point.layer not in self._scene.layers:
            return
        self._scene.draw_pin(painter, self.point.position(), "", "white")
        text = describe_point(self.point)
        flags = Qt.AlignmentFlag.AlignBottom | Qt.TextFlag.TextWordWrap
        room = QRectF(self._scene.rect()).adjusted(BESIDE_AXES, 0, -BESIDE_SCALE_BAR, -MARGIN)
        painter.fillRect(painter.boundingRect(room, flags, text).marginsAdded(PADDING), LABEL_BACKGROUND)
        set_pen(painter, CANVAS_TEXT)
        painter.drawText(room, flags, text)


class TwoPointMeasurement:
    """The distance between two points that are clicked. A third click begins anew."""

    def __init__(self, scene: SceneView) -> None:
        self.ends: list[PickedPoint] = []
        self._scene = scene

    def click(self, at: QPointF) -> None:
        find_point(self._scene, at, self._add_end)

    def _add_end(self, point: PickedPoint) -> None:
        self.ends = [*self.ends, point] if len(self.ends) == 1 else [point]
        self._scene.update()

    def text(self) -> str:
        """Once it has both ends."""
        start, end = self.ends
        offset = offset_between(start.position(), end.position(), start.cloud)
        length = format_number(float(np.linalg.norm(offset)), LENGTH_DIGITS)
        names = ("east", "north", "up") if is_geographic(start.cloud) else ("dx", "dy", "dz")
        parts = [f"{name} {format_number(part, LENGTH_DIGITS)}" for name, part in zip(names, offset, strict=True)]
        return "    ".join([f"{length} {length_unit(start.cloud) or self._scene.unit}".strip(), *parts])

    def draw(self, painter: QPainter) -> None:
        positions = [point.position() for point in self.ends]
        for position in positions:
            self._scene.draw_pin(painter, position, "", "white")
        if len(positions) == 2:
            start, end = positions
            self._scene.draw_lines(painter, start[None], end[None])
            middle = QPointF(*self._scene.to_pixels((start + end) / 2).tolist())
            draw_label(painter, middle, self.text(), anchor=(0.5, 1.2))
