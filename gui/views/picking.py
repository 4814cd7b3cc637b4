"""Finds the point under the pointer. It runs on the CPU, so it needs no OpenGL and any thread can do it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxlume.gui.views.camera import NEAREST_W
from voxlume.gui.views.layers import Projection
from voxlume.kernels.interface import Array

PICK_RADIUS = 10  # pixels within which a point can be picked, so that a sparse cloud need not be hit exactly
HIT_RADIUS = 3  # pixels within which a point is directly under the pointer
HIT_BONUS = 1e9  # more than any depth in pixels, so that a direct hit outranks every near miss
DISTANCE_WEIGHT = 4  # pixels of depth per pixel from the pointer, so that on one surface the closest hit wins


class PickableCloud(NamedTuple):
    points: Array  # (N, 3)
    projection: Projection
    drawn: Array | None = None  # a bool for each point, if some are hidden


def pick_point(clouds: Sequence[PickableCloud], right: float, up: float) -> tuple[int, int] | None:
    """Of the points directly under the pointer the foremost, and otherwise the closest on the screen.

    Args:
        clouds: In which to look. Their points that do not show are passed over.
        right: The pointer's position, in pixels right of the middle of the view.
        up: Likewise, above the middle.

    Returns:
        The index of the cloud and that of the point in it, or None if no point is within PICK_RADIUS.
    """
    best_score = -np.inf
    best = None
    for cloud_index, cloud in enumerate(clouds):
        candidates = _shown(cloud, _near_column(cloud.points, cloud.projection.to_pixels, right))
        if not candidates.size:
            continue
        x, y, depth, w = _products(cloud.projection.to_pixels, cloud.points[candidates])
        distances = np.hypot(x / w - right, y / w - up)
        scores = _scores(distances, depth)
        if scores.max() > best_score:
            best_score = scores.max()
            best = (cloud_index, int(candidates[scores.argmax()]))
    return best


def _products(rows: Array, points: Array) -> Array:
    """Of each row of four with each point's (x, y, z, 1)."""
    return np.asarray(rows[:, :3] @ points.T + rows[:, 3:])


def _near_column(points: Array, to_pixels: Array, right: float) -> Array:
    """The indices of the points whose x on the screen is near the pointer's. This spares projecting all in full."""
    x_row, _, _, w_row = to_pixels
    offset, reach = _products(np.array([x_row - right * w_row, PICK_RADIUS * w_row], np.float32), points)
    return np.flatnonzero(abs(offset) < reach)


def _shown(cloud: PickableCloud, indices: Array) -> Array:
    projection = cloud.projection
    across, w = _products(np.array([projection.across_slab, projection.to_pixels[3]]), cloud.points[indices])
    indices = indices[(abs(across) <= 1) & (w >= NEAREST_W)]
    return indices if cloud.drawn is None else np.compress(cloud.drawn[indices], indices)


def _scores(distances: Array, depth: Array) -> Array:
    """Higher is better. `depth` grows towards the viewer."""
    hit_scores = HIT_BONUS + depth - DISTANCE_WEIGHT * distances
    miss_scores = np.where(distances < PICK_RADIUS, -distances, -np.inf)
    return np.where(distances < HIT_RADIUS, hit_scores, miss_scores)
