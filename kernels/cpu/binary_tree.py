"""A k-d tree whose nodes are cut across the middle of their longest side.

It serves farthest point sampling and meshes, whose work in a leaf is too long for the wide tree of `tree.py` to pay.
"""

import numpy as np

from voxlume.kernels.cpu.runtime import inline, kernel
from voxlume.kernels.cpu.tree import bounds, padded_columns
from voxlume.kernels.interface import Array

f32 = np.float32
FIRST, END, LEFT_CHILD = range(3)  # a node's columns. A leaf has the left child 0; the right child follows the left.
NODES_PER_FULL_LEAF = 3  # of room at first, which doubles when it runs out


@inline
def _partition(axes: Array, order: Array, first: int, end: int, axis: int, middle: float) -> int:
    """Gives where the points from `middle` on begin. Every point is swapped, so that no branch is mispredicted."""
    split = np.uint64(first)
    for i in range(np.uint64(first), np.uint64(end)):
        is_below = axes[np.uint64(axis), i] < middle
        for row in range(3):
            axes[row, i], axes[row, split] = axes[row, split], axes[row, i]
        order[i], order[split] = order[split], order[i]
        split += np.uint64(is_below)
    return np.int64(split)


@kernel
def _split_nodes(
    axes: Array, order: Array, leaf: int, nodes: Array, boxes: Array, node: int, used: int
) -> tuple[int, int]:
    """From `node` on, until all of the `used` nodes are done or the room runs out. Gives both numbers anew."""
    while node < used and used + 2 <= len(nodes):
        first, end = nodes[node, FIRST], nodes[node, END]
        longest = 0
        for axis in range(3):
            boxes[node, axis], boxes[node, 3 + axis] = bounds(axes, axis, first, end)
            if boxes[node, 3 + axis] - boxes[node, axis] > boxes[node, 3 + longest] - boxes[node, longest]:
                longest = axis
        if end - first > leaf:
            middle = (np.float64(boxes[node, longest]) + boxes[node, 3 + longest]) / 2
            split = _partition(axes, order, first, end, longest, middle)
            cut = split if first < split < end else (first + end) // 2  # points at one place are halved
            nodes[node, LEFT_CHILD] = used
            nodes[used, FIRST], nodes[used, END] = first, cut
            nodes[used + 1, FIRST], nodes[used + 1, END] = cut, end
            used += 2
        node += 1
    return node, used


def build_tree(points: Array, leaf: int) -> tuple[Array, Array, Array, Array]:
    """The sorted points as `padded_columns`, their indices, the nodes, and their boxes as a low and a high corner."""
    axes = padded_columns(points)
    order = np.arange(len(points), dtype=np.uint32)
    nodes = np.zeros((NODES_PER_FULL_LEAF * (len(points) // leaf + 1), 3), np.int64)
    boxes = np.empty((len(nodes), 6), f32)
    nodes[0, END] = len(points)
    done, used = _split_nodes(axes, order, leaf, nodes, boxes, 0, 1)
    while done < used:
        nodes, boxes = (np.concatenate((array, np.zeros_like(array))) for array in (nodes, boxes))
        done, used = _split_nodes(axes, order, leaf, nodes, boxes, done, used)
    return axes, order, nodes[:used], boxes[:used]
