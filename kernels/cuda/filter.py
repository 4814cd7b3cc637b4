"""Launches `filter.cu`."""

import math

import cupy
import numpy as np

from voxlume.kernels.cuda.runtime import C_TYPES, blocks_for, constant_table, dense, device, function
from voxlume.kernels.interface import Array, Filter

THREADS = 256


def filter_axis(volume: Array, axis: int, band: Filter) -> Array:
    volume = dense(volume, None if volume.dtype.char in C_TYPES else cupy.float32)
    shape = volume.shape
    length, taps = band.weights.shape
    out: Array = cupy.empty((*shape[:axis], length, *shape[axis + 1 :]), cupy.float32)
    starts = constant_table(band.starts.astype(np.int32, copy=False))
    weights = constant_table(band.weights.astype(np.float32, copy=False))
    inner = math.prod(shape[axis + 1 :])
    arguments = (volume, shape[axis], starts, weights, taps, length, inner, out.size, out)
    launch = function(device(), "filter", "filter_axis", (("VALUE", C_TYPES[volume.dtype.char]),))
    launch(blocks_for(out.size, THREADS), (THREADS,), arguments)
    return out
