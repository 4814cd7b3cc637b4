"""A cell's size and shape, from the sums over its voxels."""

import math

import numpy as np

from voxlume.kernels.interface import MOMENTS, Array, Floats3

VOXEL_VARIANCE = 1 / 12  # of places within one voxel
FLAT_RATIO = 1e-7  # a least variance below this share of the greatest is 0 but for rounding

Covariance = dict[str, Array]  # by its two axes, such as "zy"


def centroids(moments: Array) -> Array:
    """(N, 3), in voxels."""
    return np.asarray(moments[:, 1:4] / moments[:, :1])


def equivalent_diameters(sizes: Array, is_flat: bool) -> Array:
    """Of the circles of these areas, or the balls of these volumes."""
    return np.asarray(np.sqrt(4 / math.pi * sizes) if is_flat else np.cbrt(6 / math.pi * sizes))


def elongations(moments: Array, spacing: Floats3, is_flat: bool) -> Array:
    """The longest axis over the shortest, of the ellipse or ellipsoid that has the cell's second moments.

    For a cell that is one voxel thin the shortest would be 0. Its voxels then count as boxes, and not as points.
    """
    means = dict(zip(MOMENTS, np.ascontiguousarray(moments.T) / moments[:, 0], strict=True))
    steps = dict(zip("zyx", spacing, strict=True))
    covariance = {}
    for pair in MOMENTS[4:]:
        first, second = pair[0], pair[1]
        covariance[pair] = (means[pair] - means[first] * means[second]) * (steps[first] * steps[second])

    extreme_eigenvalues = _extremes_in_plane if is_flat else _extremes_in_space
    least, greatest = extreme_eigenvalues(covariance)
    is_thin = least <= FLAT_RATIO * greatest
    if is_thin.any():
        of_boxes = {pair: values[is_thin] for pair, values in covariance.items()}
        for axis, step in steps.items():
            of_boxes[2 * axis] += VOXEL_VARIANCE * step**2
        least[is_thin], greatest[is_thin] = extreme_eigenvalues(of_boxes)
    return np.asarray(np.sqrt(greatest / least))


def _extremes_in_plane(covariance: Covariance) -> tuple[Array, Array]:
    middle = (covariance["yy"] + covariance["xx"]) / 2
    spread = np.hypot((covariance["yy"] - covariance["xx"]) / 2, covariance["yx"])
    return middle - spread, middle + spread


def _extremes_in_space(covariance: Covariance) -> tuple[Array, Array]:
    """By the trigonometric solution of the cubic. `numpy.linalg.eigvalsh` would take longer than the GPU's whole work."""
    middle = (covariance["zz"] + covariance["yy"] + covariance["xx"]) / 3
    zz, yy, xx = (covariance[pair] - middle for pair in ("zz", "yy", "xx"))
    zy, zx, yx = (covariance[pair] for pair in ("zy", "zx", "yx"))
    spread = np.sqrt((zz**2 + yy**2 + xx**2 + 2 * (zy**2 + zx**2 + yx**2)) / 6)
    determinant = zz * (yy * xx - yx**2) - zy * (zy * xx - yx * zx) + zx * (zy * yx - yy * zx)
    cosine = np.divide(determinant, 2 * spread**2 * spread, out=np.zeros_like(spread), where=spread > 0)
    angle = np.arccos(cosine.clip(-1, 1)) / 3
    return middle + 2 * spread * np.cos(angle + 2 * math.pi / 3), middle + 2 * spread * np.cos(angle)
