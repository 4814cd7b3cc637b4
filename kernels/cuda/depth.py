"""Launches `depth.cu`."""

import cupy

from voxlume.kernels.camera import EDGE_SIGMAS, halved
from voxlume.kernels.cuda.runtime import C_TYPES, dense, device, function, packed
from voxlume.kernels.interface import Array, DepthFilter, Frame, Intrinsics

SIDE = 16


def _grid(height: int, width: int) -> tuple[int, int]:
    return max(-(-width // SIDE), 1), max(-(-height // SIDE), 1)


def depth_pyramid(depth: Array, intrinsics: Intrinsics, smoothing: DepthFilter, levels: int) -> list[Frame]:
    gpu, raw = device(), dense(depth, None if depth.dtype.char == "H" else cupy.float32)
    defines = (("VALUE", C_TYPES[raw.dtype.char]),)
    scale, max_depth, radius, space, sigma = smoothing
    edge, (height, width) = EDGE_SIGMAS * sigma, raw.shape
    level = cupy.empty(raw.shape, cupy.float32)
    arguments = (raw, height, width, packed("5fi", scale, max_depth, space, sigma, edge, radius), level)
    function(gpu, "depth", "smooth_depth", defines)(_grid(height, width), (SIDE, SIDE), arguments)
    frames = []
    for remaining in reversed(range(levels)):
        points, normals = cupy.empty((height, width, 3), cupy.float32), cupy.empty((height, width, 3), cupy.float32)
        coarser = cupy.empty((height // 2, width // 2), cupy.float32) if remaining else 0
        maps = (level, height, width, packed("4f", *intrinsics), edge, points, normals, coarser)
        function(gpu, "depth", "depth_level", defines)(_grid(height, width), (SIDE, SIDE), maps)
        frames.append(Frame(points, normals, intrinsics))
        level, height, width, intrinsics = coarser, height // 2, width // 2, halved(intrinsics)
    return frames
