"""Launches `vote.cu`."""

import math
from functools import lru_cache

import cupy
import numpy as np

from voxlume.kernels.cone import WEIGHT_BINS, fixed_point_scale, make_cone
from voxlume.kernels.cuda.runtime import Device, dense, device, function, packed
from voxlume.kernels.interface import Array, Floats3, Ints3

TILES = [
    (z, y, x)
    for y in (22, 20, 16, 13, 8)
    for z in (22, 18, 16, 13, 11, 8)
    if z <= y
    for x in (256, 192, 128, 96, 64, 32)
]
WHOLE = 12582912  # as in vote.cu
NARROWING = 2.0**-22  # about the kernel's rounding error, which then lets no offset in from outside the cone


def _strides(tile: Ints3) -> tuple[int, int]:
    """Odd, so that neighbouring rows start in different banks. A row's extra word takes the ends beyond the tile."""
    row = tile[2] + 1 | 1
    return row, tile[1] * row | 1


def _tiles_in(shape: Ints3, tile: Ints3) -> int:
    return math.prod(-(-side // size) for side, size in zip(shape, tile, strict=True))


@lru_cache(maxsize=64)
def _choose_tile(gpu: Device, shape: Ints3, reach: Ints3) -> Ints3:
    """The tile that fits shared memory and takes the least time: large ones scan less twice, small ones fill the GPU."""

    def evened(tile: Ints3) -> Ints3:
        largest = (tile[0], min(tile[0] * tile[1] // min(tile[0], shape[0]), 64), tile[2])
        z, y, x = (-(-side // -(-side // size)) for side, size in zip(shape, largest, strict=True))
        return z, y, -(-x // 32) * 32

    def cost(tile: Ints3) -> float:
        z, y, x = (min(size + 2 * r, side) for size, r, side in zip(tile, reach, shape, strict=True))
        rows = tile[0] * tile[1] * math.prod(2 * r + 1 for r in reach[:2])
        waves = -(-_tiles_in(shape, tile) // gpu.processors)
        return waves * (12 * z * y + rows) * (-(-x // 32) + x / 32)  # scanning a run takes 12 rows' time

    return min(
        (tile for tile in sorted(set(map(evened, TILES))) if 4 * tile[0] * _strides(tile)[1] < gpu.shared_bytes - 16),
        key=cost,
    )


def vote(gradient: Array, radius: Ints3, cos_phi: float, scale: Floats3) -> Array:
    gpu, gradient = device(), dense(gradient, cupy.float32)
    shape: Ints3 = gradient.shape[:3]
    cone = make_cone(shape, radius, cos_phi, scale)
    defines = (("WIDE", int(cone.wide)),)
    counts = cupy.zeros(WEIGHT_BINS, cupy.int64)
    function(gpu, "vote", "count_weights", defines)(
        (2 * gpu.processors,), (1024,), (gradient, math.prod(shape), counts)
    )
    # All that needs no counts is done while the GPU makes them.
    tile, launch = _choose_tile(gpu, shape, cone.reach), function(gpu, "vote", "vote", defines)
    strides = _strides(tile)
    half_widths = np.column_stack((cone.half_widths, (cone.half_widths >= 0).sum(axis=1) // 2)).astype(np.float32)
    table = (half_widths.shape[1], WHOLE + half_widths.size // 2 - 1)
    numbers = (*strides, *table, *cone.extent, *cone.steps, cone.cos * (1 + NARROWING), cone.sin)
    votes: Array = cupy.empty(shape, cupy.float32)
    blocks, on_device = _tiles_in(shape, tile), cupy.asarray(half_widths)
    factor = fixed_point_scale(counts.get(), cone)
    mantissa, exponent = math.frexp(factor)
    layout = packed("9i14f", *shape, *tile, *cone.reach, *numbers, factor, mantissa, 2.0**exponent)
    launch((blocks,), (1024,), (gradient, on_device, layout, votes), 4 * tile[0] * strides[1])
    return votes
