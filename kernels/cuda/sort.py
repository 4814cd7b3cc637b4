"""Launches `sort.cu`. CuPy's sort takes a dozen launches and waits for them, which pays only for many keys."""

import cupy

from voxlume.kernels.cuda.runtime import blocks_for, device, function
from voxlume.kernels.interface import Array

RUN = 2048  # keys, as in sort.cu
MERGING_THREADS = 256
MOST_SEARCHES = 140_000  # of a key in a run, for each processor: they take about as long as CuPy's sort


def argsort(keys: Array) -> Array:
    """Stable, of dense uint64 keys."""
    gpu = device()
    size = len(keys)
    (run_count,) = blocks_for(size, RUN)
    if size * run_count > MOST_SEARCHES * gpu.processors:
        return keys.argsort()
    runs = cupy.empty(run_count * RUN, cupy.uint64)
    origins = cupy.empty(run_count * RUN, cupy.uint16)
    order: Array = cupy.empty(size, cupy.int64)
    function(gpu, "sort", "sort_runs")((run_count,), (RUN // 2,), (keys, size, runs, origins))
    merge_runs = function(gpu, "sort", "merge_runs")
    merge_runs(blocks_for(size, MERGING_THREADS), (MERGING_THREADS,), (runs, origins, size, order))
    return order
