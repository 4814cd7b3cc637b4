"""The camera of the 3-D view, and its standard directions.

It computes in float64: survey coordinates are so large that the view would jitter in float32.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from voxlume.kernels.interface import Array

DRAG_PIXELS_PER_RADIAN = 160  # a drag of 500 pixels, which fits in a view, is about half a turn

FOCAL_LENGTH = 700  # pixels, in perspective: a view that is 900 wide spans about 65 degrees
NEAREST_W = 0.01  # in perspective, nothing shows that is nearer to the eye than this share of the centre's distance

# By how much stored axes may miss being orthonormal: far more than rounding, and about a pixel across a view.
ROTATION_TOLERANCE = 1e-3

# The ends of the zoom, in world units per pixel. The GPU gets the scale as a float32, which ends near 1e38.
MIN_PER_PIXEL = 1e-30
MAX_PER_PIXEL = 1e30

# Fitting frames the bulk of the points, so that a few far outliers do not shrink it to a dot.
FIT_QUANTILES = (0.005, 0.995)  # where the bulk begins and ends along each axis
FIT_REACH = 0.25  # as a fraction of the bulk's extent: points this near to it are framed too
FIT_PADDING = 1.12  # the view's size over the framed size, which leaves a border


def rotation_from_vector(vector: Array) -> Array:
    """The rotation matrix about a vector by its length in radians (Rodrigues' formula)."""
    angle = float(np.linalg.norm(vector))
    axis = vector / (angle or 1)
    cross = np.cross(np.eye(3), axis)
    return np.asarray(np.eye(3) + math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross)


def _is_rotation(matrix: Array) -> bool:
    orthonormal = np.allclose(matrix @ matrix.T, np.eye(3), atol=ROTATION_TOLERANCE)
    return bool(orthonormal and np.linalg.det(matrix) > 0)


def _view_axes(azimuth: float, elevation: float) -> Array:
    """The axes of a camera that looks from this direction, in degrees, at a world with z up."""
    tilt = rotation_from_vector(np.radians([elevation - 90, 0, 0]))
    spin = rotation_from_vector(np.radians([0, 0, -azimuth]))
    return np.asarray(tilt @ spin)


# The order gives the keys 1 to 7. The six views along an axis come first.
VIEWS = {
    "Top": _view_axes(azimuth=0, elevation=90),
    "Front": _view_axes(azimuth=0, elevation=0),
    "Right": _view_axes(azimuth=90, elevation=0),
    "Bottom": _view_axes(azimuth=0, elevation=-90),
    "Back": _view_axes(azimuth=180, elevation=0),
    "Left": _view_axes(azimuth=-90, elevation=0),
    "Oblique": _view_axes(azimuth=18, elevation=24),
}


def axes_facing(normal: Array) -> Array:
    """Those of a camera that looks at a plane from its normal's side, with z up."""
    x, y, z = normal.tolist()
    azimuth = math.degrees(math.atan2(x, -y)) if x or y else 0
    return _view_axes(azimuth, elevation=math.degrees(math.atan2(z, math.hypot(x, y))))


# For data with y down and z ahead, as depth cameras and image stacks give it. It is turned a little, to show depth.
BEHIND_SENSOR = rotation_from_vector(np.radians([14, -16, 0])) @ np.diag([1.0, -1, -1])


@dataclass
class Camera:
    """Where the 3-D view looks. The arguments `right` and `down` of its methods are pixels on the screen.

    Attributes:
        axes: A rotation matrix whose rows point right, up and at the viewer.
        centre: The world point in the middle of the view.
        pivot: The world point that the camera orbits.
        per_pixel: The scale, in world units per pixel. In perspective it is that at the centre.
        perspective: Whether it has an eye, `FOCAL_LENGTH` pixels before the centre. Otherwise it is orthographic.
    """

    axes: Array = field(default_factory=lambda: VIEWS["Oblique"])
    centre: Array = field(default_factory=lambda: np.zeros(3))
    pivot: Array = field(default_factory=lambda: np.zeros(3))
    per_pixel: float = 1.0
    perspective: bool = False

    def matrix(self) -> Array:
        """The 4 x 4 matrix from the world to pixels from the middle of the view: right, up, towards the viewer, and w.

        Right and up are still to be divided by w. In perspective that is 0 at the eye and 1 at the centre.
        """
        offset = -self.axes @ self.centre
        matrix = np.eye(4)
        matrix[:3] = np.column_stack((self.axes, offset)) / self.per_pixel
        if self.perspective:
            matrix[3] -= matrix[2] / FOCAL_LENGTH
        return matrix

    def along_screen(self, right: float, down: float) -> Array:
        """The world vector that appears as this offset on the screen."""
        return np.asarray((right * self.axes[0] - down * self.axes[1]) * self.per_pixel)

    def drag_rotation(self, right: float, down: float) -> Array:
        """The rotation, in the world, by which a drag turns what is under the pointer."""
        rotation_vector = (right * self.axes[1] + down * self.axes[0]) / DRAG_PIXELS_PER_RADIAN
        return rotation_from_vector(rotation_vector)

    def orbit(self, right: float, down: float) -> None:
        """Moves around the pivot, so that the scene turns with the drag."""
        rotation = self.drag_rotation(right, down)
        self.axes = self.axes @ rotation
        self.centre = self.pivot + (self.centre - self.pivot) @ rotation

    def pan(self, right: float, down: float) -> None:
        """Moves sideways, so that the scene follows the drag."""
        self.centre = self.centre - self.along_screen(right, down)

    def walk(self, right: float, ahead: float) -> None:
        """Moves by that many pixels, and takes the pivot along."""
        step = (right * self.axes[0] - ahead * self.axes[2]) * self.per_pixel
        self.centre = self.centre + step
        self.pivot = self.centre

    def zoom(self, factor: float, right: float, down: float) -> None:
        """Magnifies by `factor`. What lies at this offset from the middle of the view stays in place."""
        if MIN_PER_PIXEL < self.per_pixel / factor < MAX_PER_PIXEL:
            self.centre = self.centre + self.along_screen(right, down) * (1 - 1 / factor)
            self.per_pixel /= factor

    def fit(self, points: Array, width: int, height: int) -> None:
        """Frames the (N, 3) points in a view of that many pixels, without turning. Far outliers stay outside."""
        origin = points[0]
        along_axes = (points - origin) @ self.axes.T
        minimum, bulk_low, bulk_high, maximum = np.quantile(along_axes, (0, *FIT_QUANTILES, 1), axis=0)
        reach = (bulk_high - bulk_low) * FIT_REACH
        low = np.maximum(minimum, bulk_low - reach)
        high = np.minimum(maximum, bulk_high + reach)

        self.centre = origin + (low + high) / 2 @ self.axes
        self.pivot = self.centre
        extent_on_screen = (high - low)[:2]
        per_pixel = float(max(extent_on_screen / (width, height))) * FIT_PADDING
        if self.perspective:  # the eye steps back, since the near side looks larger
            per_pixel += float(high[2] - low[2]) / 2 / FOCAL_LENGTH
        self.per_pixel = per_pixel or 1 / height  # a single point has no extent, so the view is one unit high

    def to_list(self) -> list[float]:
        """The 16 numbers that a workspace file keeps: the axes by rows, the centre, the pivot and the scale."""
        vectors = np.concatenate((self.axes.ravel(), self.centre, self.pivot))
        return [*vectors.tolist(), self.per_pixel]

    @classmethod
    def from_numbers(cls, numbers: Array) -> "Camera | None":
        """The inverse of `to_list`, for finite numbers. None if the axes are no rotation or the scale is too small."""
        axes = numbers[:9].reshape(3, 3)
        per_pixel = float(numbers[15])
        if not _is_rotation(axes) or per_pixel < MIN_PER_PIXEL:
            return None
        return cls(axes=axes, centre=numbers[9:12], pivot=numbers[12:15], per_pixel=per_pixel)
