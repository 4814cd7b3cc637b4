"""Launches `triangles.cu`."""

import cupy

from voxlume.kernels.cuda.runtime import dense, device, function, launch_for_rows
from voxlume.kernels.cuda.tree import tree_argument, tree_over
from voxlume.kernels.interface import TOUCHING, Array, Tree

THREADS = 64
SEARCH_STEPS = 20_000  # a guess, for a place far from the mesh


def triangle_tree(corners: Array) -> Tree:
    corners = dense(corners, cupy.float32)
    return *tree_over(corners.sum(axis=1), corners), corners


def mesh_distances(tree: Tree, queries: Array) -> Array:
    distances: Array = cupy.empty(len(queries), cupy.float32)
    rows = (dense(queries, cupy.float32), distances)
    kernel = function(device(), "triangles", "mesh_distances")
    launch_for_rows(kernel, THREADS, SEARCH_STEPS, rows, tree_argument(tree[:2]), tree[2], TOUCHING)
    return distances
