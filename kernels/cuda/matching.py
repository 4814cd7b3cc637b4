"""Launches `matching.cu`."""

import cupy
import numpy as np

from voxlume.kernels.cuda.runtime import WARP, blocks_for, dense, device, function, packed, upload
from voxlume.kernels.interface import Array, RefittedPoses
from voxlume.kernels.pose_fits import PoseFit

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


def inlier_counts(matches: Array, poses: Array, tolerance: float) -> Array:
    counts = cupy.empty(len(poses), cupy.int32)
    arguments = (
        dense(matches, cupy.float32),
        len(matches),
        upload(poses[:, :3], np.float64),
        len(poses),
        float(tolerance),
        counts,
    )
    function(device(), "matching", "inlier_counts")(blocks_for(len(poses), WARPS), (THREADS,), arguments)
    on_host: Array = counts.get()
    return on_host


def refit_poses(matches: Array, sums: Array, fit: PoseFit, loose: float, tight: float) -> RefittedPoses:
    bits = np.dtype((np.uint8, 4 * -(-len(matches) // 32)))
    result = np.dtype([("top_rows", np.float64, (3, 4)), ("loose", bits), ("tight", bits)])
    results = cupy.empty(len(sums) * result.itemsize, cupy.uint8)
    kind = packed("3d2i", *(fit.axis or (0, 0, 0)), fit.may_turn, fit.axis is not None)
    inputs = (dense(matches, cupy.float32), len(matches), upload(sums, np.float64), len(sums))
    launch = function(device(), "matching", "refit_poses")
    launch(blocks_for(len(sums), WARPS), (THREADS,), (*inputs, kind, float(loose), float(tight), results))

    on_host = results.get().view(result)
    poses = np.zeros((len(sums), 4, 4))
    poses[:, :3] = on_host["top_rows"]
    poses[:, 3, 3] = 1
    used_bytes = -(-len(matches) // 8)
    return RefittedPoses(poses, on_host["loose"][:, :used_bytes], on_host["tight"][:, :used_bytes])
