"""Checking the points that a caller gives, and taking a few of them for estimates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from voxlume.compute.model.data import Cloud
from voxlume.compute.model.errors import DataError
from voxlume.compute.runtime.backends import as_array, located_like
from voxlume.compute.runtime.masks import all_true
from voxlume.kernels.interface import Array

PROBES = 2048  # points that stand for a cloud of any size; tuned
GOLDEN_RATIO = 0.6180339887498949  # its fractional part, whose multiples spread evenly and never repeat
PROBE_FRACTIONS = np.sort(np.arange(PROBES) * GOLDEN_RATIO % 1)

# A point is a stray beyond this many times the median distance from the cloud's middle. As an origin, a nearer one costs
# at most 6 of float32's 24 bits.
STRAY_DISTANCE = 64


def as_points(cloud: Any, name: str, least: int = 1) -> Array:
    """The (N, 3) points of a `Cloud` or an array, with N >= `least`. `name` is what error messages call it."""
    points = as_array(cloud.points if isinstance(cloud, Cloud) else cloud, name)
    if points.ndim != 2 or points.shape[1] != 3:
        raise DataError(f"{name} must have the shape (N, 3), not {points.shape}.")
    if len(points) < least:
        raise DataError(f"{name} has {len(points)} points, and needs at least {least}.")
    return points


def cloud_with_points(cloud: Any, points: Array) -> Cloud:
    """A public function's argument as a `Cloud`, with the points that `as_points` has checked."""
    return replace(cloud, points=points) if isinstance(cloud, Cloud) else Cloud(points)


def require_finite(xp: Any, points: Array, name: str, first_index: int = 0) -> None:
    """Raise an error that names the first point which is not finite. The points count from `first_index`."""
    if not all_true(xp.isfinite(points)):
        first = first_index + int(xp.argmin(xp.isfinite(points).all(axis=1)))
        raise DataError(f"Point {first} of {name} is NaN, infinite or beyond float32. Remove such points first.")


def is_in_box(points: Array, box: Sequence[float]) -> Array:
    """For each point, on the host or the device. The box is x, y and z of its low corner, and then of its high one."""
    low, high = located_like(points, np.reshape(box, (2, 3)))
    is_inside: Array = ((points >= low) & (points <= high)).all(axis=1)
    return is_inside


def probe_points(points: Array) -> Array:
    """At most PROBES of the points, in order. A fixed stride could fall in step with the scan lines; these cannot."""
    if len(points) <= PROBES:
        return points
    indices = (PROBE_FRACTIONS * len(points)).astype(np.int64)
    return points[located_like(points, indices)]


def extent_without_strays(points: Array) -> Array:
    """About how far points on the host reach along x, y and z. A point such as 0 0 0 in a survey does not count."""
    probes = np.unique(probe_points(points).astype(np.float64), axis=0)  # strays often come in thousands of copies
    distances = abs(probes - np.median(probes, axis=0)).max(axis=1)
    extent: Array = np.ptp(probes[distances <= STRAY_DISTANCE * np.median(distances)], axis=0)
    return extent
