"""Voxel-grid downsampling: the points in each voxel are replaced by their mean.

A hash table finds each voxel's sums. Coordinates are in fixed point, since sums of whole numbers are the same in any
order, and so on every back end.
"""

import numpy as np

from voxlume.kernels.cpu.runtime import inline, kernel
from voxlume.kernels.interface import Array

FRACTION_BITS = 20  # of a fixed-point coordinate, whose unit is the voxel
FRACTIONS = 1 << FRACTION_BITS
INDEX_BITS = 21  # of a voxel's index along one axis, so that three fit an int64
HALF_GRID = 1 << (INDEX_BITS - 1)  # voxels from the origin along each axis; what lies further is clamped
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 divided by the golden ratio, for Fibonacci hashing

# A small table stays in the processor's cache. Where it gets half full, the work begins again with a larger one.
FIRST_TABLE_BITS = 18
GROWTH_BITS = 3
TABLE_IS_FULL = -1


@inline
def _fixed_point(coordinate: np.float32, fractions_per_unit: np.float32) -> int:
    return int(min(max(-HALF_GRID * FRACTIONS, np.rint(coordinate * fractions_per_unit)), (HALF_GRID - 1) * FRACTIONS))


@inline
def _voxel_index(fixed_point: int) -> int:
    return (fixed_point >> FRACTION_BITS) + HALF_GRID


@kernel
def _add_points(
    points: Array, fractions_per_unit: np.float32, table: Array, table_bits: int, keys: Array, sums: Array
) -> int:
    """Voxels are numbered from 1 as they are met. Each gets a key, and sums (x, y, z, 1). Gives how many there are."""
    voxels = 0
    for i in range(len(points)):
        x = _fixed_point(points[i, 0], fractions_per_unit)
        y = _fixed_point(points[i, 1], fractions_per_unit)
        z = _fixed_point(points[i, 2], fractions_per_unit)
        key = _voxel_index(x) << (2 * INDEX_BITS) | _voxel_index(y) << INDEX_BITS | _voxel_index(z)
        slot = np.uint64(key) * HASH_MULTIPLIER >> np.uint64(64 - table_bits)
        while table[slot] and keys[table[slot]] != key:
            slot = (slot + np.uint64(1)) & np.uint64(table.size - 1)
        if not table[slot]:
            voxels += 1
            if voxels == keys.size:
                return TABLE_IS_FULL
            sums[voxels, 0] = sums[voxels, 1] = sums[voxels, 2] = sums[voxels, 3] = 0
            table[slot] = voxels
            keys[voxels] = key
        voxel = table[slot]
        sums[voxel, 0] += x
        sums[voxel, 1] += y
        sums[voxel, 2] += z
        sums[voxel, 3] += 1
    return voxels


def voxel_means(points: Array, side: float) -> Array:
    points = np.ascontiguousarray(points, np.float32)
    ample_bits = (2 * len(points) + 1).bit_length()
    for table_bits in (*range(FIRST_TABLE_BITS, ample_bits, GROWTH_BITS), ample_bits):
        table = np.zeros(1 << table_bits, np.uint32)
        keys = np.empty(table.size // 2 + 1, np.int64)
        sums = np.empty((keys.size, 4), np.int64)
        voxels = _add_points(points, np.float32(FRACTIONS / side), table, table_bits, keys, sums)
        if voxels != TABLE_IS_FULL:
            break
    sums = sums.take(keys[1 : voxels + 1].argsort() + 1, axis=0)
    means: Array = (sums[:, :3] * (side / FRACTIONS / sums[:, 3:])).astype(np.float32)
    return means
