"""Launches `ways.cu`."""

from collections.abc import Sequence

import cupy
import numpy as np

from voxlume.kernels.cuda.runtime import WARP, blocks_for, dense, device, function, packed
from voxlume.kernels.interface import VOTE_PEAK_COLUMNS, Array, Floats3, Ints3, SubvoxelPositions

THREADS = 256
VOXELS_PER_PEAK = 100  # at first there is room for so few peaks; where there are more, they are sought again


def cast_votes(voters: Array, longest: int) -> Array:
    votes: Array = cupy.zeros(voters.shape[:3], cupy.float32)
    arguments = (dense(voters), packed("3i", *votes.shape), longest, votes)
    function(device(), "ways", "cast_votes")(blocks_for(votes.size, THREADS), (THREADS,), arguments)
    return votes


def vote_peaks(votes: Array, voters: Array, image: Array, reach: int, least: float) -> Array:
    launch = function(device(), "ways", "vote_peaks")
    arguments = (dense(votes), dense(voters), dense(image), packed("3i", *votes.shape), reach, float(least))
    room = votes.size // VOXELS_PER_PEAK + 1
    while True:
        counter = cupy.zeros(1, cupy.int32)
        rows: Array = cupy.empty((room, len(VOTE_PEAK_COLUMNS)), cupy.float64)
        launch(blocks_for(votes.size, THREADS), (THREADS,), (*arguments, room, counter, rows))
        count = int(counter.get()[0])
        if count <= room:
            return rows[:count]
        room = count


def nearest_centres(shape: Ints3, centres: Array, radii: Floats3) -> Array:
    owners: Array = cupy.zeros(shape, cupy.int32)
    on_device = cupy.asarray(centres, cupy.float64, order="C")
    arguments = (on_device, len(centres), packed("3d", *radii), packed("3i", *shape), owners)
    function(device(), "ways", "nearest_centres")(blocks_for(WARP * len(centres), THREADS), (THREADS,), arguments)
    return owners


def follow_votes(voters: Array, owners: Array, samples: Sequence[SubvoxelPositions], longest: int) -> Array:
    out: Array = cupy.empty([len(axis.voxels) for axis in samples], cupy.int32)
    voxels, fractions = (np.concatenate(column) for column in zip(*samples, strict=True))
    table = cupy.asarray(np.column_stack((voxels, fractions.view(np.int32))))
    arguments = (
        dense(voters),
        dense(owners),
        packed("3i", *owners.shape),
        table,
        longest,
        packed("3i", *out.shape),
        out,
    )
    function(device(), "ways", "follow_votes")(blocks_for(out.size, THREADS), (THREADS,), arguments)
    return out
