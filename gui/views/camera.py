"""An orthographic camera, in float64 so that survey coordinates hold still."""

import math
from dataclasses import dataclass, field

import numpy as np

from voxlume.kernels.interface import Array


def turn(vector: Array) -> Array:
    """The rotation about a vector by its length."""
    angle = float(np.linalg.norm(vector))
    cross = np.cross(np.eye(3), vector / (angle or 1))
    return np.asarray(np.eye(3) + math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross)


def _from(azimuth: float, elevation: float) -> Array:
    return turn(np.radians([elevation - 90, 0, 0])) @ turn(np.radians([0, 0, -azimuth]))


VIEWS = {
    "Top": _from(0, 90), "Front": _from(0, 0), "Right": _from(90, 0), "Bottom": _from(0, -90), "Back": _from(180, 0),
    "Left": _from(-90, 0), "Oblique": _from(18, 24),
}  # fmt: skip
BEHIND_SENSOR = turn(np.radians([14, -16, 0])) @ np.diag([1.0, -1, -1])  # for data with y down and z ahead


@dataclass
class Camera:
    axes: Array = field(default_factory=lambda: VIEWS["Oblique"])  # its rows point right, up and at the viewer
    centre: Array = field(default_factory=lambda: np.zeros(3))
    pivot: Array = field(default_factory=lambda: np.zeros(3))
    per_pixel: float = 1.0

    def matrix(self) -> Array:
        """From the world to pixels from the middle of the view: right, up, and towards the viewer."""
        matrix = np.eye(4)
        matrix[:3] = np.column_stack((self.axes, -self.axes @ self.centre)) / self.per_pixel
        return matrix

    def along_screen(self, right: float, down: float) -> Array:
        return np.asarray((right * self.axes[0] - down * self.axes[1]) * self.per_pixel)

    def drag_turn(self, right: float, down: float) -> Array:
        """How a drag turns what is under the pointer."""
        return turn((right * self.axes[1] + down * self.axes[0]) / 160)

    def orbit(self, right: float, down: float) -> None:
        rotation = self.drag_turn(right, down)
        self.axes, self.centre = self.axes @ rotation, self.pivot + (self.centre - self.pivot) @ rotation

    def zoom(self, factor: float, right: float, down: float) -> None:
        if 1e-30 < self.per_pixel / factor < 1e30:
            self.centre = self.centre + self.along_screen(right, down) * (1 - 1 / factor)
            self.per_pixel /= factor

    def fit(self, points: Array, width: int, height: int) -> None:
        """A few stray points may stay outside."""
        least, low, high, most = np.quantile((points - points[0]) @ self.axes.T, (0, 0.005, 0.995, 1), axis=0)
        low, high = np.maximum(least, low - (high - low) / 4), np.minimum(most, high + (high - low) / 4)
        self.centre = self.pivot = points[0] + (low + high) / 2 @ self.axes
        self.per_pixel = float(max((high - low)[:2] / (width, height))) * 1.12 or 1 / height

    def numbers(self) -> list[float]:
        return [*np.concatenate((self.axes.ravel(), self.centre, self.pivot)).tolist(), self.per_pixel]

    @classmethod
    def of(cls, numbers: list[float]) -> "Camera":
        values = np.array(numbers, float)
        return cls(values[:9].reshape(3, 3), values[9:12], values[12:15], abs(float(values[15])) or 1.0)
