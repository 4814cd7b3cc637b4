"""Launches `overlap.cu`."""

import cupy
import numpy as np

from voxlume.kernels.cuda.runtime import blocks_for, dense, device, function, packed, upload
from voxlume.kernels.cuda.tree import tree_argument
from voxlume.kernels.interface import OVERLAP_SUMS, Array, OverlapLimits, Surface, Tree

THREADS = 256  # as in overlap.cu
MOST_BLOCKS_PER_POSE = 8


def overlap_sums(probes: Surface, target: Surface, poses: Array, limits: OverlapLimits) -> Array:
    grid = len(poses), min(*blocks_for(len(probes.points), THREADS), MOST_BLOCKS_PER_POSE)
    partial_sums = cupy.empty((*grid, OVERLAP_SUMS), cupy.float64)
    top_rows = upload(poses[:, :3], np.float32)
    of_probes = (dense(probes.points), dense(probes.normals), len(probes.points))
    of_target = (tree_argument(target.tree), dense(target.normals))
    arguments = (*of_probes, *of_target, top_rows, packed("7f", *limits), partial_sums)
    function(device(), "overlap", "overlap_sums")(grid, (THREADS,), arguments)
    sums: Array = partial_sums.get().sum(axis=1)
    return sums


def inlier_sums(source: Tree, target: Surface, pose: Array, limit: float, disc: float) -> Array:
    grid = blocks_for(len(source[0]), THREADS)
    partial_sums = cupy.empty((*grid, 3), cupy.float64)
    of_target = (tree_argument(target.tree), dense(target.normals))
    arguments = (
        tree_argument(source),
        *of_target,
        packed("12f", *pose[:3].flat),
        float(limit),
        float(disc),
        partial_sums,
    )
    function(device(), "overlap", "inlier_sums")(grid, (THREADS,), arguments)
    sums: Array = partial_sums.get().sum(axis=0)
    return sums
