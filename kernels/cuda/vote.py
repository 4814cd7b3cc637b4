"""Launches `vote.cu`, with the tile that a model of its cost finds quickest. Short cones go to `vote_boxes.py`."""

import math
from functools import lru_cache

import cupy
import numpy as np

from voxlume.kernels.cone import WEIGHT_BINS, Cone, make_cone
from voxlume.kernels.cuda.runtime import (
    WARP,
    Device,
    constant_table,
    dense,
    device,
    function,
    in_short_launches,
    packed,
)
from voxlume.kernels.cuda.vote_boxes import box_for, vote_in_boxes
from voxlume.kernels.interface import Array, Floats3, Ints3

THREADS = 1024  # the kernel's launch bounds
STATIC_SHARED_BYTES = 16  # room for the kernel's `next_line`
SCAN_COST = 12  # scanning a run of voxels takes as long as casting this many rows
MAX_TILE_ROWS = 64  # along y
# The candidates, in voxels. Along x they are whole warps.
TILES = [
    (z, y, x)
    for y in (22, 20, 16, 13, 8)
    for z in (22, 18, 16, 13, 11, 8)
    if z <= y
    for x in (256, 192, 128, 96, 64, 32)
]
WHOLE = 12582912  # as in cone.cuh


def _strides(tile: Ints3) -> tuple[int, int]:
    """Odd, so that neighbouring rows start in different banks. A row's extra word takes the ends beyond the tile."""
    row_stride = (tile[2] + 1) | 1
    plane_stride = (tile[1] * row_stride) | 1
    return row_stride, plane_stride


def _tiles_in(shape: Ints3, tile: Ints3) -> int:
    return math.prod(-(-side // size) for side, size in zip(shape, tile, strict=True))


def _tile_cost(tile: Ints3, shape: Ints3, reach: Ints3) -> float:
    """In units of the time that a warp takes for a row."""
    z, y, x = (min(size + 2 * r, side) for size, r, side in zip(tile, reach, shape, strict=True))  # the box scanned
    rows_cast = tile[0] * tile[1] * math.prod(2 * r + 1 for r in reach[:2])
    return (SCAN_COST * z * y + rows_cast) * (-(-x // WARP) + x / WARP)


@lru_cache(maxsize=64)
def _choose_tile(gpu: Device, shape: Ints3, reach: Ints3) -> Ints3:
    """The tile that fits shared memory and takes the least time: large ones scan less twice, small ones fill the GPU."""

    def evened(tile: Ints3) -> Ints3:
        """The tile, with the planes that a thin volume lacks traded for rows, and shrunk to divide the volume evenly."""
        rows = min(tile[0] * tile[1] // min(tile[0], shape[0]), MAX_TILE_ROWS)
        counts = (-(-side // size) for side, size in zip(shape, (tile[0], rows, tile[2]), strict=True))
        z, y, x = (-(-side // count) for side, count in zip(shape, counts, strict=True))
        return z, y, -(-x // WARP) * WARP

    def fits(tile: Ints3) -> bool:
        _, plane_stride = _strides(tile)
        return 4 * tile[0] * plane_stride < gpu.shared_bytes - STATIC_SHARED_BYTES

    def cost(tile: Ints3) -> float:
        waves = -(-_tiles_in(shape, tile) // gpu.processors)
        return waves * _tile_cost(tile, shape, reach)

    candidates = sorted(set(map(evened, TILES)))
    return min(filter(fits, candidates), key=cost)


def _vote_in_tiles(gradient: Array, cone: Cone, scale: Array) -> Array:
    gpu = device()
    shape: Ints3 = gradient.shape[:3]
    tile = _choose_tile(gpu, shape, cone.reach)
    row_stride, plane_stride = _strides(tile)
    max_dy = (cone.half_widths >= 0).sum(axis=1) // 2
    half_widths = np.column_stack((cone.half_widths, max_dy)).astype(np.float32)
    table_stride = half_widths.shape[1]
    table_origin = WHOLE + half_widths.size // 2 - 1
    addressing = (row_stride, plane_stride, table_stride, table_origin)
    geometry = (*cone.extent, *cone.steps, cone.float32_cos, cone.sin)
    layout = packed("9i11f", *shape, *tile, *cone.reach, *addressing, *geometry)

    votes: Array = cupy.empty(shape, cupy.float32)
    launch = function(gpu, "vote", "vote", (("WIDE", int(cone.wide)),))
    arguments = (gradient, constant_table(half_widths), layout, scale)
    for part in in_short_launches(_tiles_in(shape, tile), WARP * _tile_cost(tile, shape, cone.reach)):
        launch((part.stop - part.start,), (THREADS,), (*arguments, part.start, votes), 4 * tile[0] * plane_stride)
    return votes


def _fixed_point_scale(gradient: Array, cone: Cone) -> Array:
    """The kernels' `Scale`."""
    gpu = device()
    counts = cupy.zeros(WEIGHT_BINS, cupy.int64)
    scale: Array = cupy.empty(3, cupy.float32)
    function(gpu, "vote_scale", "count_weights")(
        (2 * gpu.processors,), (THREADS,), (gradient, gradient.size // 3, counts)
    )
    function(gpu, "vote_scale", "choose_scale")((1,), (THREADS,), (counts, cone.voxels, cone.room, scale))
    return scale


def vote(gradient: Array, radius: Ints3, cos_phi: float, scale: Floats3) -> Array:
    gradient = dense(gradient, cupy.float32)
    shape: Ints3 = gradient.shape[:3]
    cone = make_cone(shape, radius, cos_phi, scale)
    weight_scale = _fixed_point_scale(gradient, cone)
    box = box_for(shape, cone)
    if box is None:
        return _vote_in_tiles(gradient, cone, weight_scale)
    return vote_in_boxes(gradient, cone, box, weight_scale)
