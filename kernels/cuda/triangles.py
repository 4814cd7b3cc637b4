"""Launches `triangles.cu`."""

import cupy

from voxlume.kernels.cuda.runtime import blocks_for, dense, device, function
from voxlume.kernels.cuda.tree import tree_argument, tree_over
from voxlume.kernels.interface import TOUCHING, Array, Tree

THREADS = 64


def triangle_tree(corners: Array) -> Tree:
    corners = dense(corners, cupy.float32)
    return *tree_over(corners.sum(axis=1), corners), corners


def mesh_distances(tree: Tree, queries: Array) -> Array:
    size = len(queries)
    distances: Array = cupy.empty(size, cupy.float32)
    arguments = (tree_argument(tree[:2]), tree[2], dense(queries, cupy.float32), size, TOUCHING, distances)
    function(device(), "triangles", "mesh_distances")(blocks_for(size, THREADS), (THREADS,), arguments)
    return distances
