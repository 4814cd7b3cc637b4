"""Simple solids, and what a scanner measures of them.

A solid's `ranges` are how far each ray goes from its origin until it meets the solid: infinite if it never does.
Origins and rays are (N, 3), and rays have the length 1.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from voxlume.kernels.interface import Array


def _first_contact(enter: Array, leave: Array) -> Array:
    """From inside a solid, a ray meets its wall."""
    contact = np.where(enter > 0, enter, leave)
    return np.where((enter <= leave) & (contact > 0), contact, np.inf)


def _between_planes(origins: Array, rays: Array, half_sizes: Array) -> tuple[Array, Array]:
    """Where the rays enter and leave the space within `half_sizes` of 0 along each axis."""
    with np.errstate(divide="ignore", invalid="ignore"):
        to_low = (-half_sizes - origins) / rays
        to_high = (half_sizes - origins) / rays
    return np.minimum(to_low, to_high).max(axis=1), np.maximum(to_low, to_high).min(axis=1)


def _within_radius(origins: Array, rays: Array, radius: float) -> tuple[Array, Array]:
    """Where the rays enter and leave a ball about 0, or with two columns, a circle. NaN if they miss it."""
    squared_lengths = (rays * rays).sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        middle = -(origins * rays).sum(axis=1) / squared_lengths
        half_chord = np.sqrt(middle**2 - ((origins * origins).sum(axis=1) - radius**2) / squared_lengths)
    return middle - half_chord, middle + half_chord


class Box(NamedTuple):
    centre: Array
    size: Array
    degrees: float = 0.0  # about z

    def ranges(self, origins: Array, rays: Array) -> Array:
        axes = Rotation.from_euler("z", self.degrees, degrees=True).as_matrix()
        return _first_contact(*_between_planes((origins - self.centre) @ axes, rays @ axes, self.size / 2))


class Ball(NamedTuple):
    centre: Array
    radius: float

    def ranges(self, origins: Array, rays: Array) -> Array:
        return _first_contact(*_within_radius(origins - self.centre, rays, self.radius))


class UprightCylinder(NamedTuple):
    centre: Array
    radius: float
    height: float

    def ranges(self, origins: Array, rays: Array) -> Array:
        origins = origins - self.centre
        enter_side, leave_side = _within_radius(origins[:, :2], rays[:, :2], self.radius)
        enter_cap, leave_cap = _between_planes(origins[:, 2:], rays[:, 2:], np.array(self.height / 2))
        return _first_contact(np.maximum(enter_side, enter_cap), np.minimum(leave_side, leave_cap))


Solid = Box | Ball | UprightCylinder


def measure(
    solids: Sequence[Solid], origins: Array, rays: Array, noise: float, rng: np.random.Generator, reach: float = np.inf
) -> Array:
    """The first point on each ray, with noise in its range. Rays that meet nothing within `reach` give none."""
    origins = np.broadcast_to(origins, rays.shape)
    ranges = np.min([solid.ranges(origins, rays) for solid in solids], axis=0)
    returned = ranges < reach
    ranges = ranges[returned] + rng.normal(0, noise, returned.sum())
    return np.asarray(origins[returned] + rays[returned] * ranges[:, None])


def spinning_rays(elevations: Array, steps: int, rng: np.random.Generator) -> Array:
    """Those of a spinning lidar with beams at these elevations, in degrees."""
    azimuths = (np.arange(steps) + rng.random()) * 2 * np.pi / steps
    up, around = (angles.ravel() for angles in np.meshgrid(np.radians(elevations), azimuths))
    return np.column_stack((np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)))


def parallel_rays(view: Rotation, width: float, count: int) -> tuple[Array, Array]:
    """The origins and rays of a square grid of count × count, which look at 0 0 0 down the view's z."""
    x, y = (np.indices((count, count)).reshape(2, -1) / count - 0.5) * width
    origins = view.apply(np.column_stack((x, y, np.full(len(x), 2 * width))))
    return origins, np.tile(view.apply((0, 0, -1)), (len(origins), 1))
