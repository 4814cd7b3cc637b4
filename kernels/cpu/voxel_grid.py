"""Voxel-grid downsampling: the points in each voxel are replaced by their mean.

The points are sorted by voxel, and each voxel's sum is a difference of running totals. Coordinates are in fixed point,
since sums of whole numbers are the same in any order, and so on every back end.
"""

import numpy as np

from voxlume.kernels.interface import Array

FRACTION_BITS = 20  # of a fixed-point coordinate, whose unit is the voxel
FRACTIONS = 1 << FRACTION_BITS
INDEX_BITS = 21  # of a voxel's index along one axis, so that three fit an int64
HALF_GRID = 1 << (INDEX_BITS - 1)  # voxels from the origin along each axis; what lies further is clamped


def voxel_means(points: Array, side: float) -> Array:
    lowest = -HALF_GRID * FRACTIONS
    highest = (HALF_GRID - 1) * FRACTIONS
    fixed = np.rint(points.T * np.float32(FRACTIONS / side)).clip(lowest, highest)
    fixed = fixed.astype(np.int64, order="C")  # (3, N)

    # Sort by voxel, and find each voxel's last point.
    voxels = (fixed >> FRACTION_BITS) + HALF_GRID
    keys = voxels[0] << (2 * INDEX_BITS) | voxels[1] << INDEX_BITS | voxels[2]
    order = keys.argsort()
    keys = keys[order]
    last = np.flatnonzero(np.concatenate((keys[1:] != keys[:-1], np.ones(1, bool))))
    sizes = last - np.concatenate((np.full(1, -1), last[:-1]))

    # One running total goes through all x, then all y, then all z. It is read at each voxel's last point.
    totals = fixed.take(order, axis=1).ravel().cumsum()
    totals = totals.reshape(3, -1).take(last, axis=1).ravel()
    sums = (totals - np.concatenate((np.zeros(1, np.int64), totals[:-1]))).reshape(3, -1)
    means: Array = (sums * (side / FRACTIONS / sizes)).T.astype(np.float32, order="C")
    return means
