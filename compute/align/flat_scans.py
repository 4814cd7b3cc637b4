"""Scans of a 2-D laser scanner: curves in one plane, whose normals lie in that plane too.

They have few points, so this is done on the host.
"""

import numpy as np

from voxlume.compute.runtime.backends import kernels_for
from voxlume.kernels.interface import Array

MOST_THICKNESS = 1e-3  # of a flat cloud, as a share of its width
CURVE_NEIGHBOURS = 7  # that give a curve's direction; tuned
CURVE_VOXEL = 1 / 20  # of the cloud's radius: at this size, noise does not hide a curve; tuned
MOST_CURVE_WIDTH = 0.3  # of a usual neighbourhood, as a share of its length; among scattered points it is about 0.6


def plane_normal_of(covariance: Array) -> Array | None:
    """The normal of the plane that all points with this covariance lie in. None if there is no such plane, or more than one."""
    variances, axes = np.linalg.eigh(covariance)
    thickness, width, length = np.sqrt(variances.clip(0))
    is_flat = thickness <= MOST_THICKNESS * width and width > MOST_THICKNESS * length
    return axes[:, 0] if is_flat else None


def _neighbourhood_axes(points: Array) -> tuple[Array, Array]:
    """The variances of each point's neighbours in rising order, and as columns their directions."""
    from scipy.spatial import KDTree  # slow to import, and seldom needed

    ranks = np.arange(min(CURVE_NEIGHBOURS, len(points))) + 1
    neighbours = points[KDTree(points).query(points, ranks)[1]].astype(np.float64)
    offsets = neighbours - neighbours.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets)
    return variances, axes


def lies_on_curves(points: Array) -> bool:
    """Whether points in a plane trace curves, and do not fill it. They lie about 0 0 0, with a radius of 1."""
    variances, _ = _neighbourhood_axes(kernels_for("cpu").voxel_means(points.astype(np.float32), CURVE_VOXEL))
    is_narrow = variances[:, 1] < MOST_CURVE_WIDTH**2 * variances[:, 2]
    return len(variances) > CURVE_NEIGHBOURS and bool(is_narrow.mean() > 0.5)


def curve_normals(points: Array, plane_normal: Array) -> Array:
    """float32: across the curves, and within their plane."""
    _, axes = _neighbourhood_axes(points)
    return np.cross(plane_normal, axes[:, :, 2]).astype(np.float32)
