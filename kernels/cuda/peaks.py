"""Launches `peaks.cu`."""

import cupy

from voxlume.kernels.cone import offsets_around_peak
from voxlume.kernels.cuda.running_sums import add_up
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
    offsets, close = offsets_around_peak(votes.shape, radius, scale)
    tables = (constant_table(offsets), constant_table(close), len(offsets))
    maxima = add_up(counts)

    # NumPy is several times as fast along a column that is contiguous.
    columns = cupy.empty((len(PEAK_COLUMNS), maxima), cupy.float64)
    arguments = (votes, dense(first_votes), dense(voters), marks, shape, counts, maxima, *tables, columns)
    function(gpu, "peaks", "measure_peaks")(blocks_for(WARP * maxima, THREADS), (THREADS,), arguments)
    on_host: Array = columns.get()
    return on_host.compress(on_host[-1] > 0, axis=1).T
