"""Launches `matching.cu`."""

import cupy
import numpy as np

from voxlume.kernels.cuda.runtime import WARP, blocks_for, dense, device, function
from voxlume.kernels.interface import Array

# As in matching.cu.
WARPS = 4  # in a block, one for each query, match or pose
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


def inlier_matches(matches: Array, poses: Array, tolerance: float) -> tuple[Array, Array]:
    sums = cupy.empty((len(poses), MOMENTS), cupy.float64)
    is_inlier = cupy.empty((len(poses), len(matches)), cupy.bool_)
    top_rows = cupy.asarray(np.ascontiguousarray(poses[:, :3], np.float32))
    arguments = (dense(matches, cupy.float32), len(matches), top_rows, len(poses), float(tolerance), sums, is_inlier)
    function(device(), "matching", "inlier_matches")(blocks_for(len(poses), WARPS), (THREADS,), arguments)
    return sums, is_inlier
