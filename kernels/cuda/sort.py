"""Launches `sort.cu` for few keys. CuPy's sort takes a dozen launches, and waits for them."""

import cupy

from voxlume.kernels.cuda.runtime import WARP, blocks_for, device, function
from voxlume.kernels.interface import Array

THREADS = 256
MOST_COMPARISONS = 3_000_000  # for each processor: they take about as long as CuPy's sort


def argsort(keys: Array) -> Array:
    """Stable, of dense uint64 keys."""
    gpu = device()
    if len(keys) ** 2 > MOST_COMPARISONS * gpu.processors:
        return keys.argsort()
    order: Array = cupy.empty(len(keys), cupy.int64)
    function(gpu, "sort", "sort_by_rank")(blocks_for(WARP * len(keys), THREADS), (THREADS,), (keys, len(keys), order))
    return order
