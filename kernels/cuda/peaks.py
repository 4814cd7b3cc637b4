"""Launches `peaks.cu`."""

import cupy

from voxlume.kernels.cone import offsets_around_peak
from voxlume.kernels.cuda.runtime import WARP, blocks_for, constant_table, dense, device, function, packed
from voxlume.kernels.interface import PEAK_COLUMNS, Array, Floats3, Ints3

THREADS = 256  # as in peaks.cu


def peaks(votes: Array, first_votes: Array, voters: Array, radius: Ints3, scale: Floats3) -> Array:
    gpu = device()
    votes = dense(votes)
    shape = packed("3i", *votes.shape)
    marks = cupy.empty(votes.shape, bool)
    grid = blocks_for(votes.size, THREADS)
    counts = cupy.empty(grid, cupy.int64)
    function(gpu, "peaks", "mark_maxima")(grid, (THREADS,), (votes, shape, marks, counts))
    counts_so_far = counts.cumsum()

    offsets, close = offsets_around_peak(votes.shape, radius, scale)
    tables = (constant_table(offsets), constant_table(close), len(offsets))
    maxima = int(counts_so_far[-1])
    rows = cupy.empty((maxima, len(PEAK_COLUMNS)), cupy.float64)
    arguments = (votes, dense(first_votes), dense(voters), marks, shape, counts_so_far, maxima, *tables, rows)
    function(gpu, "peaks", "measure_peaks")(blocks_for(WARP * maxima, THREADS), (THREADS,), arguments)
    on_host: Array = rows.get()
    return on_host.compress(on_host[:, -1] > 0, axis=0)
