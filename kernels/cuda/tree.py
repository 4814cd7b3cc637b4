"""Launches `tree.cu`."""

import cupy
import numpy as np

from voxlume.kernels.cuda.curve import curve_order
from voxlume.kernels.cuda.runtime import blocks_for, dense, device, function, packed, upload
from voxlume.kernels.interface import Array, Tree

LEAF = 8  # points, as in tree.cuh
THREADS = 128


def point_tree(points: Array) -> Tree:
    points = dense(points, cupy.float32)
    return tree_over(points, points[:, None])


def tree_over(points: Array, corners: Array) -> Tree:
    """Of items that are ordered by their dense `points`, and whose boxes hold their dense (N, count, 3) `corners`."""
    size = len(points)
    filled_leaves = -(-size // LEAF)
    leaves = 1 << (filled_leaves - 1).bit_length()  # the tree is complete
    order = spatial_order(points)
    ordered = cupy.empty((filled_leaves * LEAF, 4), cupy.float32)
    boxes = cupy.empty((2 * leaves, 8), cupy.float32)
    arrivals = cupy.zeros(leaves, cupy.uint32)
    arguments = (corners, corners.shape[1], order, size, leaves, ordered, boxes, arrivals)
    function(device(), "tree", "build_tree")(blocks_for(leaves, THREADS), (THREADS,), arguments)
    return ordered[:size], boxes


def spatial_order(points: Array) -> Array:
    return curve_order(dense(points, cupy.float32), upload(np.array([len(points)], np.int64)))


def tree_argument(tree: Tree) -> Array:
    """The kernels' `Tree`."""
    points, boxes = (dense(array) for array in tree)
    return packed("2Q2i", points.data.ptr, boxes.data.ptr, len(boxes) // 2, len(points))
