"""A k-d tree whose nodes are cut across the middle of their longest side.

It serves farthest point sampling and meshes, whose work in a leaf is too long for the wide tree of `tree.py` to pay.
"""

import numpy as np

from voxlume.kernels.cpu.runtime import kernel
from voxlume.kernels.interface import Array

f32 = np.float32
DEEPEST = 1024  # halving a float32 range along three axes ends before this
FIRST, END, LEFT_CHILD = range(3)  # a node's columns. A leaf has the left child 0; the right child follows the left.
INITIAL_NODES = 64  # room that doubles when it runs out
MAGNITUDE_BITS = 0x7FFFFFFF  # of a float32


@kernel
def build_tree(axes: Array, order: Array, leaf: int) -> tuple[Array, Array]:
    """Sort `axes` (3, N) and `order` into a tree. Gives the nodes, and their boxes as a low and a high corner."""
    nodes = np.zeros((INITIAL_NODES, 3), np.int64)
    boxes = np.empty((INITIAL_NODES, 6), f32)
    nodes[0, END] = order.size
    used = 1
    node = 0
    while node < used:
        first, end = nodes[node, FIRST], nodes[node, END]
        for axis in range(3):
            # As integers with the negative half reversed, floats keep their order and the loop vectorises.
            bits = axes[axis, first:end].view(np.int32)
            low, high = np.int32(0x7FFFFFFF), np.int32(-0x80000000)
            for i in range(bits.size):
                ordered = np.int32(bits[i] ^ (bits[i] >> 31 & MAGNITUDE_BITS))
                low, high = min(low, ordered), max(high, ordered)
            box_bits = boxes[node].view(np.int32)
            box_bits[axis] = low ^ (low >> 31 & MAGNITUDE_BITS)
            box_bits[3 + axis] = high ^ (high >> 31 & MAGNITUDE_BITS)
        if end - first > leaf:
            axis = int(np.argmax(boxes[node, 3:] - boxes[node, :3]))
            middle = (np.float64(boxes[node, axis]) + boxes[node, 3 + axis]) / 2
            xs, ys, zs = axes[0], axes[1], axes[2]
            along = axes[axis]
            # Every point is swapped, so that the partition has no branch to mispredict.
            split = np.uint64(first)
            for i in range(np.uint64(first), np.uint64(end)):
                below = along[i] < middle
                xs[i], xs[split] = xs[split], xs[i]
                ys[i], ys[split] = ys[split], ys[i]
                zs[i], zs[split] = zs[split], zs[i]
                order[i], order[split] = order[split], order[i]
                split += np.uint64(below)
            cut = int(split) if first < split < end else (first + end) // 2  # points at one place are halved
            if used + 2 > len(nodes):
                nodes = np.concatenate((nodes, np.zeros_like(nodes)))
                boxes = np.concatenate((boxes, boxes))
            nodes[node, LEFT_CHILD] = used
            nodes[used, FIRST], nodes[used, END] = first, cut
            nodes[used + 1, FIRST], nodes[used + 1, END] = cut, end
            used += 2
        node += 1
    return nodes[:used], boxes[:used]
