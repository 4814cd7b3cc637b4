"""Launches `matching.cu`."""

import cupy

from voxlume.kernels.cuda.runtime import WARP, blocks_for, dense, device, function
from voxlume.kernels.interface import Array

# As in matching.cu.
WARPS = 4  # in a block, one for each query or match
THREADS = WARP * WARPS
MOMENTS = 16


def closest_features(queries: Array, features: Array, penalties: Array) -> tuple[Array, Array]:
    closest, distances = cupy.empty((2, len(queries)), cupy.int32)
    inputs = (dense(queries), len(queries), dense(features), len(features), dense(penalties, cupy.int32))
    launch = function(device(), "matching", "closest_features")
    launch(blocks_for(len(queries), WARPS), (THREADS,), (*inputs, closest, distances))
    return closest, distances


def agreeing_matches(matches: Array, tolerance: float) -> Array:
    sums: Array = cupy.empty((len(matches), MOMENTS), cupy.float64)
    arguments = (dense(matches, cupy.float32), len(matches), float(tolerance), sums)
    function(device(), "matching", "agreeing_matches")(blocks_for(len(matches), WARPS), (THREADS,), arguments)
    return sums
