"""Launches `nearest_other.cu`."""

import cupy
import numpy as np

from voxlume.kernels.cuda.runtime import blocks_for, device, function
from voxlume.kernels.cuda.transfers import to_host
from voxlume.kernels.interface import Array

THREADS = 64


def nearest_other(points: Array) -> Array:
    widest_first = np.argsort([-np.ptp(along_axis) for along_axis in points.T])
    order = np.argsort(points[:, widest_first[0]])
    on_device = cupy.asarray(points.take(order, axis=0).take(widest_first, axis=1), cupy.float64, order="C")
    in_order = cupy.empty(len(points), cupy.float64)
    launch = function(device(), "nearest_other", "nearest_other")
    launch(blocks_for(len(points), THREADS), (THREADS,), (on_device, len(points), in_order))
    distances = np.empty(len(points))
    distances[order] = to_host(in_order)
    return distances
