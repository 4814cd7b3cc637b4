"""Launches `matching.cu`."""

import cupy

from voxlume.kernels.cuda.runtime import blocks_for, dense, device, function
from voxlume.kernels.interface import Array

WARPS = 4


def closest_features(queries: Array, features: Array) -> Array:
    closest: Array = cupy.empty(len(queries), cupy.int32)
    arguments = (dense(queries), len(queries), dense(features), len(features), closest)
    function(device(), "matching", "closest_features")(blocks_for(len(queries), WARPS), (32 * WARPS,), arguments)
    return closest


def agreeing_matches(matches: Array, tolerance: float) -> Array:
    sums: Array = cupy.empty((len(matches), 16), cupy.float64)
    arguments = (dense(matches, cupy.float32), len(matches), float(tolerance), sums)
    function(device(), "matching", "agreeing_matches")(blocks_for(len(matches), WARPS), (32 * WARPS,), arguments)
    return sums
