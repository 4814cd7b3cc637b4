"""Launches `vote.cu`."""

import math

import cupy

from voxlume.kernels.cone import WEIGHT_BINS, fixed_point_scale, make_cone
from voxlume.kernels.cuda.runtime import Device, dense, device, function, packed
from voxlume.kernels.interface import Array, Floats3, Ints3

# From large to small. Large tiles cut fewer cones; small ones fit any GPU and fill it from a small volume.
TILES = ((20, 20, 128), (16, 16, 128), (16, 16, 64), (16, 16, 32), (8, 16, 32), (8, 8, 32))


def _strides(tile: Ints3) -> tuple[int, int]:
    """Odd, so that neighbouring rows start in different banks. A row's extra word takes the ends beyond the tile."""
    row = tile[2] + 1
    return row, tile[1] * row + (11 - tile[1]) % 32


def _tiles_in(shape: Ints3, tile: Ints3) -> int:
    return math.prod(-(-side // size) for side, size in zip(shape, tile, strict=True))


def _choose_tile(gpu: Device, shape: Ints3) -> Ints3:
    for depth, height, width in TILES:
        depth, height = min(depth, shape[0]), min(depth * height // min(depth, shape[0]), 64)
        tile = (depth, height, width)
        if 4 * depth * _strides(tile)[1] <= gpu.shared_bytes and _tiles_in(shape, tile) >= 3 * gpu.processors:
            break
    return tile


def vote(gradient: Array, radius: Ints3, cos_phi: float, scale: Floats3) -> Array:
    gpu, gradient = device(), dense(gradient, cupy.float32)
    shape: Ints3 = gradient.shape[:3]
    cone = make_cone(shape, radius, cos_phi, scale)
    defines = (("WIDE", int(cone.wide)),)
    counts = cupy.zeros(WEIGHT_BINS, cupy.int64)
    function(gpu, "vote", "count_weights", defines)(
        (2 * gpu.processors,), (1024,), (gradient, math.prod(shape), counts)
    )
    factor = fixed_point_scale(counts.get(), cone)
    tile = _choose_tile(gpu, shape)
    strides = _strides(tile)
    layout = packed(
        "11i8f", *shape, *tile, *cone.reach, *strides, *cone.extent, *cone.steps, cone.cos, cone.sin, factor
    )
    votes: Array = cupy.empty(shape, cupy.float32)
    arguments = (gradient, cupy.asarray(cone.half_widths), layout, votes)
    function(gpu, "vote", "vote", defines)((_tiles_in(shape, tile),), (1024,), arguments, 4 * tile[0] * strides[1])
    return votes
