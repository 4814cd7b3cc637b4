"""Launches `voxel_grid.cu`."""

import cupy

from voxlume.kernels.cuda.runtime import blocks_for, dense, device, function
from voxlume.kernels.cuda.sort import argsort
from voxlume.kernels.interface import Array

THREADS = 256


def _launch(name: str, threads: int, *arguments: object) -> None:
    function(device(), "voxel_grid", name)(blocks_for(threads, THREADS), (THREADS,), arguments)


def voxel_means(points: Array, side: float) -> Array:
    points = dense(points, cupy.float32)
    size = len(points)
    side = float(side)
    keys = cupy.empty(size, cupy.uint64)
    _launch("voxel_keys", size, points, size, side, keys)
    order = argsort(keys)
    is_first = cupy.empty(size, cupy.int64)
    _launch("mark_first_points", size, keys, order, size, is_first)
    numbers = is_first.cumsum()

    voxels = int(numbers[-1])
    sums = cupy.zeros((voxels, 4), cupy.int64)
    _launch("add_points", 4 * size, points, order, numbers, size, side, sums)
    means: Array = cupy.empty((voxels, 3), cupy.float32)
    _launch("divide_sums", 3 * voxels, sums, voxels, side, means)
    return means
