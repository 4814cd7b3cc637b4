"""Launches `voxel_grid.cu`."""

import cupy

from voxlume.kernels.cuda.running_sums import add_up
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
    counts = cupy.empty(blocks_for(size, THREADS), cupy.int64)
    _launch("count_voxels", size, keys, order, size, counts)
    voxels = add_up(counts)

    sums = cupy.zeros((voxels, 4), cupy.int64)
    _launch("add_points", size, points, keys, order, size, counts, side, sums)
    means: Array = cupy.empty((voxels, 3), cupy.float32)
    _launch("divide_sums", 3 * voxels, sums, voxels, side, means)
    return means
