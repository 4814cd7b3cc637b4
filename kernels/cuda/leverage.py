"""Launches `leverage.cu`."""

import cupy

from voxlume.kernels.cuda.runtime import dense, device, function
from voxlume.kernels.interface import MOST_LEVERAGE_PRODUCT, Surface

THREADS = 512


def sample_by_leverage(surface: Surface, count: int, ridge: float) -> Surface:
    assert 0 < len(surface.points) * count <= MOST_LEVERAGE_PRODUCT
    points = cupy.empty((count, 3), cupy.float32)
    normals = cupy.empty((count, 3), cupy.float32)
    taken_count = cupy.empty((), cupy.int64)
    inputs = (dense(surface.points), dense(surface.normals), len(surface.points), float(ridge), count)
    function(device(), "leverage", "sample_by_leverage")((1,), (THREADS,), (*inputs, points, normals, taken_count))
    taken = int(taken_count.get())
    return Surface(points[:taken], normals[:taken])
