"""The point that is subtracted from a cloud, so that float32 keeps the detail of coordinates far from 0 0 0.

It is the cloud's first point, unless that is a stray, such as 0 0 0 among survey coordinates. Then it is a central one.
"""

from typing import Any

import numpy as np

from voxlume.compute.geometry.points import GOLDEN_RATIO, STRAY_DISTANCE
from voxlume.compute.runtime.backends import host
from voxlume.compute.runtime.masks import any_true
from voxlume.kernels.interface import Array

ORIGIN_PROBES = 32  # of each cloud: enough for a median, and cheap in a batch of thousands
PROBE_FRACTIONS = np.arange(ORIGIN_PROBES) * GOLDEN_RATIO % 1  # the first is 0, and so gives the first point


def origin_of(points: Array) -> Array:
    """(3,) float64 on the host, for (N, 3) points on either side."""
    probes = host(points[(PROBE_FRACTIONS * len(points)).astype(np.int64)])
    origin: Array = _origins_among(np, probes[None].astype(np.float64))[0]
    return origin


def origins_of_batch(xp: Any, points: Array, begins: Array, ends: Array) -> Array:
    """(clouds, 3) float64, without a loop over the clouds or a wait for the device. Their bounds are on the host."""
    indices = begins[:, None] + (PROBE_FRACTIONS * (ends - begins)[:, None]).astype(np.int64)
    indices = indices.clip(max=len(points) - 1)  # the last cloud may be empty
    return _origins_among(xp, points[xp.asarray(indices)].astype(np.float64))


def _origins_among(xp: Any, probes: Array) -> Array:
    """From (clouds, probes, 3). Copies of the first point do not count, since a lidar may write thousands of them."""
    clouds = xp.arange(len(probes))
    first = probes[:, 0]
    is_other = (probes != first[:, None]).any(axis=2)
    others = xp.where(is_other[:, :, None], probes, np.inf)  # infinity sorts last
    median_rank = is_other.sum(axis=1) // 2
    with np.errstate(invalid="ignore"):  # where all probes are the first point
        middle = xp.sort(others, axis=1)[clouds, median_rank]
        distances = abs(others - middle[:, None]).max(axis=2)
        spread = xp.sort(distances, axis=1)[clouds, median_rank]
        is_stray = (spread > 0) & (abs(first - middle).max(axis=1) > STRAY_DISTANCE * spread)
    central = probes[clouds, distances.argmin(axis=1)]
    origins: Array = xp.where(is_stray[:, None], central, first)
    return origins


def as_float32(xp: Any, points: Array, ends: Array) -> Array:
    """Each cloud as it is where float32 holds it exactly, and otherwise less its first point, or a central one.

    The shift keeps the detail of clouds that lie far from the origin, as survey coordinates do. `ends` are on the host,
    and say where each cloud ends in `points`.
    """
    if points.dtype == np.float32:
        return points
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = points.astype(np.float32)
        inexact = (rounded != points).ravel()
        if len(ends) == 1:
            if any_true(inexact):
                xp.subtract(points, xp.asarray(origin_of(points)), out=rounded, casting="unsafe")
            return rounded
        # The same for a batch, without a loop over its clouds or a wait for the device.
        begins = np.append(0, ends[:-1])
        inexact_before = xp.concatenate((xp.zeros(1, np.int64), inexact.reshape(-1, 3).any(axis=1).cumsum()))
        needs_shift = inexact_before[xp.asarray(ends)] > inexact_before[xp.asarray(begins)]
        origins = origins_of_batch(xp, points, begins, ends) * needs_shift[:, None]
        cloud_of_point = xp.searchsorted(xp.asarray(ends), xp.arange(len(points)), side="right")
        xp.subtract(points, origins[cloud_of_point], out=rounded, casting="unsafe")
    return rounded
