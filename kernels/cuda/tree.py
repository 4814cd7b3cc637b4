"""Launches `tree.cu`."""

import cupy

from voxlume.kernels.cuda.curve import curve_order
from voxlume.kernels.cuda.runtime import blocks_for, dense, device, function, packed
from voxlume.kernels.interface import Array, Tree

LEAF = 8


def point_tree(points: Array) -> Tree:
    points, size = dense(points, cupy.float32), len(points)
    filled = -(-size // LEAF)
    leaves, order = 1 << (filled - 1).bit_length(), curve_order(points, cupy.full(1, size, cupy.int64))
    ordered, boxes = cupy.empty((filled * LEAF, 4), cupy.float32), cupy.empty((2 * leaves, 8), cupy.float32)
    arguments = (points, order, size, leaves, ordered, boxes, cupy.zeros(leaves, cupy.uint32))
    function(device(), "tree", "build_tree")(blocks_for(leaves, 128), (128,), arguments)
    return ordered[:size], boxes


def tree_argument(tree: Tree) -> Array:
    points, boxes = (dense(array) for array in tree)
    return packed("2Q2i", points.data.ptr, boxes.data.ptr, len(boxes) // 2, len(points))
