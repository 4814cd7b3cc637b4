"""Launches `filter.cu`."""

import math
from functools import lru_cache

import cupy
import numpy as np

from voxlume.kernels.cuda.runtime import C_TYPES, Device, blocks_for, dense, device, function
from voxlume.kernels.interface import Array, Filter

THREADS = 256
KEPT_TABLES = 256
MOST_KEPT_BYTES = 1 << 17


def _on_device(gpu: Device, table: bytes) -> Array:
    """Small tables are kept: the same few come again and again, and copying one takes longer than filtering."""
    return (_kept_copy if len(table) <= MOST_KEPT_BYTES else _copy)(gpu, table)


def _copy(gpu: Device, table: bytes) -> Array:
    """`gpu` is the current one, and only keys the cache. Any stream may use the copy at once."""
    copy: Array = cupy.asarray(np.frombuffer(table, np.uint8), blocking=True)
    return copy


_kept_copy = lru_cache(maxsize=KEPT_TABLES)(_copy)


def filter_axis(volume: Array, axis: int, band: Filter) -> Array:
    volume = dense(volume, None if volume.dtype.char in C_TYPES else cupy.float32)
    shape = volume.shape
    length, taps = band.weights.shape
    out: Array = cupy.empty((*shape[:axis], length, *shape[axis + 1 :]), cupy.float32)
    starts = _on_device(device(), band.starts.astype(np.int32, copy=False).tobytes())
    weights = _on_device(device(), band.weights.astype(np.float32, copy=False).tobytes())
    inner = math.prod(shape[axis + 1 :])
    arguments = (volume, shape[axis], starts, weights, taps, length, inner, out.size, out)
    launch = function(device(), "filter", "filter_axis", (("VALUE", C_TYPES[volume.dtype.char]),))
    launch(blocks_for(out.size, THREADS), (THREADS,), arguments)
    return out
