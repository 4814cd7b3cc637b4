"""The controls of a section: its direction, and sliders for its position and thickness."""

from functools import partial
from typing import Any

import numpy as np
from PySide6.QtWidgets import QWidget

from voxlume.compute.model.settings import Spec, specs, tidy_number
from voxlume.gui.panels.clouds.view_settings import CloudViewSettings
from voxlume.gui.views.camera import axes_facing
from voxlume.gui.views.scene import SceneView
from voxlume.gui.views.slab import Slab
from voxlume.gui.widgets.basics import STRETCH, arrange, button, label
from voxlume.gui.widgets.numbers import BOX_WIDTH, decimal_exponent
from voxlume.gui.widgets.rows import CHOICE_WIDTH, NumberRow, Row
from voxlume.kernels.interface import Array

POSITION = Spec(kind=float, label="Position", help="Of its middle, along its direction.", unit="units", slider=(0, 1))
THICKNESS = Spec(kind=float, label="Thickness", help="Of the slab.", unit="units", slider=(1e-3, 1), log=True)
NORMALS = {"Off": None, "x": (1, 0, 0), "y": (0, 1, 0), "z": (0, 0, 1)}
EXTENT_QUANTILES = (0.001, 0.999)  # so that strays do not stretch the sliders
POSITION_DIGITS = 2  # of a new position, beyond the first digit of the thickness
FIRST_THICKNESS = 0.02  # of the clouds' extent across the slab
LEAST_THICKNESS = 0.0005  # of that extent, at the slider's left end


def extent_along(scene: SceneView, normal: Array) -> tuple[float, float]:
    """Of what the scene has. It is never empty."""
    positions = scene.probes() @ normal
    low, high = np.quantile(positions, EXTENT_QUANTILES).tolist() if len(positions) else (0, 0)
    return (low, high) if high > low else (low - 0.5, high + 0.5)


def first_slab(scene: SceneView, normal: Array, position: float | None = None) -> Slab:
    """A thin one, by default through the middle."""
    low, high = extent_along(scene, normal)
    thickness = tidy_number(FIRST_THICKNESS * (high - low))
    position = (low + high) / 2 if position is None else position
    return Slab(normal, round(position, POSITION_DIGITS - decimal_exponent(thickness)), thickness)


class SectionRow(Row):
    def __init__(self, scene: SceneView) -> None:
        super().__init__(specs(CloudViewSettings)["section"], None)
        self._scene = scene
        self.buttons = {name: button(name, partial(self._choose, normal)) for name, normal in NORMALS.items()}
        for choice in self.buttons.values():
            choice.setCheckable(True)
        self.position = NumberRow(POSITION, None)
        self.position.boxes[0].setMaximumWidth(2 * BOX_WIDTH)  # for survey coordinates
        self.position.edited.connect(partial(self._change, "position"))
        self.thickness = NumberRow(THICKNESS, None)
        self.thickness.edited.connect(partial(self._change, "thickness"))
        self.face = button("Look straight at it", self._face)

        choices = arrange(QWidget(), *self.buttons.values(), gap=2)
        choices.setFixedWidth(CHOICE_WIDTH)
        heading = arrange(QWidget(), label(self.spec.label), STRETCH, choices, gap=2)
        self._details = arrange(QWidget(), self.position, self.thickness, self.face, down=True)
        arrange(self, heading, self._details, down=True)

    def display(self, value: Any) -> None:
        self.value = value
        slab = Slab.from_numbers(value)
        shown_normal = None if slab is None else tuple(slab.normal)
        for name, choice in self.buttons.items():
            choice.setChecked(NORMALS[name] == shown_normal)
        self._details.setVisible(slab is not None)
        if slab is not None:
            low, high = extent_along(self._scene, slab.normal)
            unit = self._scene.unit or "units"
            self.position.value = slab.position
            self.position.adapt((low, high), unit)
            self.thickness.value = slab.thickness
            self.thickness.adapt((LEAST_THICKNESS * (high - low), high - low), unit)

    def _choose(self, normal: tuple[int, int, int] | None) -> None:
        self.edited.emit(None if normal is None else first_slab(self._scene, np.array(normal, float)).numbers())

    def _change(self, name: str, number: Any) -> None:
        """None resets it, and what cannot be used changes nothing."""
        slab = Slab.from_numbers(self.value)
        if slab is None or isinstance(number, str) or (name == "thickness" and number is not None and number <= 0):
            return
        if number is None:
            number = getattr(first_slab(self._scene, slab.normal), name)
        self.edited.emit(slab._replace(**{name: number}).numbers())

    def _face(self) -> None:
        if self._scene.slab is not None:
            self._scene.turn_to(axes_facing(self._scene.slab.normal))
