"""Launches `depth.cu`."""

from functools import lru_cache
from typing import Any

import cupy

from voxlume.kernels.camera import EDGE_SIGMAS, halved
from voxlume.kernels.cuda.runtime import C_TYPES, Device, dense, device, function, packed
from voxlume.kernels.interface import Array, DepthFilter, Frame, Intrinsics

SIDE = 16


def _grid(height: int, width: int) -> tuple[int, int]:
    return max(-(-width // SIDE), 1), max(-(-height // SIDE), 1)


@lru_cache(maxsize=16)
def _plan(
    gpu: Device, type_code: str, shape: tuple[int, int], intrinsics: Intrinsics, smoothing: DepthFilter, levels: int
) -> tuple[Any, ...]:
    """All that is the same for each frame of a camera. The kernels take less time than working this out."""
    scale, max_depth, radius, space, sigma = smoothing
    edge, (height, width), steps = EDGE_SIGMAS * sigma, shape, []
    for _ in range(levels):
        steps.append((height, width, _grid(height, width), intrinsics, packed("4f", *intrinsics)))
        height, width, intrinsics = height // 2, width // 2, halved(intrinsics)
    smooth, level = (
        function(gpu, "depth", name, (("VALUE", C_TYPES[type_code]),)) for name in ("smooth_depth", "depth_level")
    )
    return smooth, level, packed("5fi", scale, max_depth, space, sigma, edge, radius), edge, steps


def depth_pyramid(depth: Array, intrinsics: Intrinsics, smoothing: DepthFilter, levels: int) -> list[Frame]:
    raw = dense(depth, None if depth.dtype.char == "H" else cupy.float32)
    smooth, make_level, rule, edge, steps = _plan(device(), raw.dtype.char, raw.shape, intrinsics, smoothing, levels)
    depths, frames = cupy.cuda.alloc(6 * raw.size), []  # of all levels, one after the other
    level = depths.ptr
    smooth(steps[0][2], (SIDE, SIDE), (raw, *raw.shape, rule, level))
    for remaining, (height, width, grid, own, camera) in enumerate(steps, 1 - levels):
        points, normals = cupy.ndarray((height, width, 3), "f"), cupy.ndarray((height, width, 3), "f")
        coarser = level + 4 * height * width if remaining else 0
        make_level(grid, (SIDE, SIDE), (level, height, width, camera, edge, points, normals, coarser))
        frames.append(Frame(points, normals, own))
        level = coarser
    return frames
