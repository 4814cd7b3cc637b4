"""Launches `peaks.cu`."""

import cupy
import numpy as np

from voxlume.kernels.cone import make_cone, offsets_in
from voxlume.kernels.cuda.runtime import blocks_for, dense, device, function, packed
from voxlume.kernels.interface import PEAK_COLUMNS, Array, Floats3, Ints3


def peaks(votes: Array, first_votes: Array, voters: Array, radius: Ints3, scale: Floats3) -> Array:
    gpu, votes, shape = device(), dense(votes), packed("3i", *votes.shape)
    marks = cupy.empty(votes.shape, bool)
    function(gpu, "peaks", "mark_maxima")(blocks_for(votes.size, 256), (256,), (votes, shape, marks))
    offsets = offsets_in(make_cone(votes.shape, radius, 1.0, scale))
    tables = (cupy.asarray(offsets), cupy.asarray(np.linalg.norm(offsets * scale, axis=1) <= 1), len(offsets))
    places = cupy.flatnonzero(marks)
    rows: Array = cupy.empty((len(places), len(PEAK_COLUMNS)), cupy.float64)
    arguments = (votes, dense(first_votes), dense(voters), marks, shape, places, len(places), *tables, rows)
    function(gpu, "peaks", "measure_peaks")(blocks_for(32 * len(places), 256), (256,), arguments)
    return rows[rows[:, -1] > 0]
