"""Launches `voters.cu`."""

import cupy
import numpy as np

from voxlume.kernels.cone import make_cone, offsets_in
from voxlume.kernels.cuda.runtime import blocks_for, constant_table, dense, device, function, in_short_launches, packed
from voxlume.kernels.interface import Array, Floats3, Ints3

THREADS = 256
MEDIAN_THREADS = 1024


def median_changes(probes: Array) -> Array:
    medians: Array = cupy.empty(len(probes), cupy.float32)
    arguments = (dense(probes, cupy.float32), probes.size // len(probes), medians)
    function(device(), "voters", "median_changes")((len(probes),), (MEDIAN_THREADS,), arguments)
    return medians


def voters(volume: Array, gains: Floats3, drift: Array) -> Array:
    out: Array = cupy.empty((*volume.shape, 3), cupy.float32)
    arguments = (dense(volume), packed("3i", *volume.shape), packed("3f", *gains), dense(drift, cupy.float32), out)
    function(device(), "voters", "voters")(blocks_for(volume.size, THREADS), (THREADS,), arguments)
    return out


def turn_voters(voters: Array, votes: Array, radius: Ints3, cos_phi: float, scale: Floats3) -> Array:
    offsets = offsets_in(make_cone(votes.shape, radius, cos_phi, scale))
    scaled = offsets * scale
    units = (scaled / np.linalg.norm(scaled, axis=1, keepdims=True)).astype(np.float32)
    out: Array = cupy.empty(voters.shape, cupy.float32)
    tables = (constant_table(offsets), constant_table(units), len(offsets))
    arguments = (dense(voters), dense(votes), packed("3i", *votes.shape), *tables, float(cos_phi))
    launch = function(device(), "voters", "turn_voters")
    for part in in_short_launches(votes.size, len(offsets)):
        launch(blocks_for(part.stop - part.start, THREADS), (THREADS,), (*arguments, part.start, part.stop, out))
    return out
