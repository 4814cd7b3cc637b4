"""Sorting points along a Z curve."""

import numpy as np

from voxlume.kernels.cpu.runtime import inline, kernel
from voxlume.kernels.interface import Array

f32 = np.float32
CURVE_CELLS = 1024  # along each axis
INDEX_BITS = 33  # what the cell leaves of a key
EXTENT_PROBES = 4096
EXTENT_QUANTILES = (0.001, 0.999)  # so that a stray does not put all other points in one cell


@inline
def _spread(bits: int) -> int:
    """With two zeros after each of its lowest ten bits."""
    bits = (bits | bits << 16) & 0x030000FF
    bits = (bits | bits << 8) & 0x0300F00F
    bits = (bits | bits << 4) & 0x030C30C3
    return (bits | bits << 2) & 0x09249249


@kernel
def _morton_keys(points: Array, low: Array, cells_per_unit: float) -> Array:
    """Each point's cell along a Z curve, above its index."""
    keys = np.empty(len(points), np.int64)
    for i in range(len(points)):
        cell = 0
        for axis in range(3):
            place = min(max((points[i, axis] - low[axis]) * cells_per_unit, 0.0), CURVE_CELLS - 1.0)
            cell |= _spread(int(place)) << axis
        keys[i] = cell << INDEX_BITS | i
    return keys


def spatial_order(points: Array) -> Array:
    low, high = np.quantile(points[:: len(points) // EXTENT_PROBES + 1], EXTENT_QUANTILES, axis=0)
    keys = _morton_keys(np.ascontiguousarray(points, f32), low, CURVE_CELLS / ((high - low).max() or 1))
    keys.sort()
    keys &= (1 << INDEX_BITS) - 1
    return keys
