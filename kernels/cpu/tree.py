"""A k-d tree whose nodes are cut across the middle of their longest side."""

import numpy as np

from voxlume.kernels.cpu.runtime import kernel
from voxlume.kernels.interface import Array, Tree

f32 = np.float32
LEAF = 24


@kernel
def build_tree(axes: Array, order: Array, leaf: int) -> tuple[Array, Array]:
    """Sort `axes` (3, N) and `order` into a tree. Gives each node's (first, end, left child or 0) and its box."""
    nodes, boxes = np.zeros((64, 3), np.int64), np.empty((64, 6), f32)
    nodes[0, 1] = order.size
    used, node = 1, 0
    while node < used:
        first, end = nodes[node, 0], nodes[node, 1]
        for axis in range(3):
            # As integers with the negative half reversed, floats keep their order and the loop vectorises.
            bits = axes[axis, first:end].view(np.int32)
            low, high = np.int32(0x7FFFFFFF), np.int32(-0x80000000)
            for i in range(bits.size):
                ordered = np.int32(bits[i] ^ (bits[i] >> 31 & 0x7FFFFFFF))
                low, high = min(low, ordered), max(high, ordered)
            box_bits = boxes[node].view(np.int32)
            box_bits[axis], box_bits[3 + axis] = low ^ (low >> 31 & 0x7FFFFFFF), high ^ (high >> 31 & 0x7FFFFFFF)
        if end - first > leaf:
            axis = int(np.argmax(boxes[node, 3:] - boxes[node, :3]))
            middle = (np.float64(boxes[node, axis]) + boxes[node, 3 + axis]) / 2
            xs, ys, zs, along = axes[0], axes[1], axes[2], axes[axis]
            split = np.uint64(first)
            for i in range(np.uint64(first), np.uint64(end)):
                below = along[i] < middle
                xs[i], xs[split] = xs[split], xs[i]
                ys[i], ys[split] = ys[split], ys[i]
                zs[i], zs[split] = zs[split], zs[i]
                order[i], order[split] = order[split], order[i]
                split += np.uint64(below)
            cut = int(split) if first < split < end else (first + end) // 2  # all at one place
            if used + 2 > len(nodes):
                nodes, boxes = np.concatenate((nodes, np.zeros_like(nodes))), np.concatenate((boxes, boxes))
            nodes[node, 2] = used
            nodes[used, 0], nodes[used, 1], nodes[used + 1, 0], nodes[used + 1, 1] = first, cut, cut, end
            used += 2
        node += 1
    return nodes[:used], boxes[:used]


def point_tree(points: Array) -> Tree:
    axes, order = np.array(points.T, f32, order="C"), np.arange(len(points), dtype=np.int32)
    return (axes, order, *build_tree(axes, order, LEAF))
