"""The two ways through the tree of `tree.py`. Distances are squared.

A *range search* has a fixed limit, and takes the leaves in any order. Its stack holds the children still to be visited.

A *nearest search* lowers its limit as it goes, so it takes the nearest child first. Each of its steps waits for the one
before, and its branches are hard to predict. So a *batch* of searches takes each step together, without branches.
"""

from typing import NamedTuple

import numpy as np

from voxlume.kernels.cpu.lanes import (
    LANES,
    Lanes,
    aligned_empty,
    lane_min,
    lane_numbers,
    list_lanes,
    load,
    reinterpret,
    store,
    where,
)
from voxlume.kernels.cpu.runtime import inline
from voxlume.kernels.cpu.tree import DEEPEST, END, FIRST, NODE
from voxlume.kernels.cpu.vectors import Vector, dot, minus, row_of
from voxlume.kernels.interface import Array, Tree

f32 = np.float32
u64 = np.uint64  # an unsigned index spares Numba's test for a negative one
BATCH = 64  # searches; tuned
LARGEST_KEY = 2**31 - 1


@inline
def child_boxes(tree: Tree, node: int) -> tuple[Vector, Vector]:
    boxes = tree[3]
    at = node * 6 * LANES
    low = load(boxes, at), load(boxes, at + LANES), load(boxes, at + 2 * LANES)
    high = load(boxes, at + 3 * LANES), load(boxes, at + 4 * LANES), load(boxes, at + 5 * LANES)
    return low, high


@inline
def _to_children(tree: Tree, node: int, query: Vector) -> Lanes:
    low, high = child_boxes(tree, node)
    below, above = minus(low, query), minus(query, high)
    outside = max(max(below[0], above[0]), 0), max(max(below[1], above[1]), 0), max(max(below[2], above[2]), 0)
    return dot(outside, outside)


@inline
def child_field(tree: Tree, child: int, field: int) -> int:
    """FIRST, END or NODE. A child is numbered by where its first field lies."""
    return int(tree[2].flat[u64(child + field * LANES)])


# Range searches


def new_stack() -> Array:
    return np.empty(DEEPEST * LANES, np.int32)


@inline
def push_children(stack: Array, size: int, node: int, wanted: Lanes) -> int:
    """Gives the stack's new size."""
    return list_lanes(stack, size, wanted, node * 3 * LANES)


@inline
def start_range_search(tree: Tree, stack: Array, query: Vector, limit: f32) -> int:
    """Gives the stack's size. Call `next_leaf` until that is 0."""
    return push_children(stack, 0, 0, _to_children(tree, 0, query) < limit)


@inline
def next_leaf(tree: Tree, stack: Array, size: int, query: Vector, limit: f32) -> tuple[int, int, int]:
    """The run of points in the next leaf that is nearer than `limit`, which may be empty, and the stack's new size."""
    while size:
        size -= 1
        child = stack[u64(size)]
        node = child_field(tree, child, NODE)
        if not node:
            return child_field(tree, child, FIRST), child_field(tree, child, END), size
        size = push_children(stack, size, node, _to_children(tree, node, query) < limit)
    return 0, 0, 0


# Nearest searches


class Batch(NamedTuple):
    """The state of up to BATCH searches, which are known by their *slots*."""

    distances: Array  # for each depth and slot: to the children of the node there; infinite for those already visited
    nodes: Array  # for each depth and slot
    depths: Array  # for each slot
    running: Array  # the slots of the searches that have not ended
    to_open: Array  # rows of a slot and the inner node that it has reached
    leaves: Array  # rows of a slot and the leaf that it has reached, as a child's number


def new_batch() -> Batch:
    lists = (np.empty(shape, np.uint32) for shape in ((DEEPEST, BATCH), BATCH, BATCH, (BATCH, 2), (BATCH, 2)))
    return Batch(aligned_empty((DEEPEST, BATCH, LANES), f32), *lists)


@inline
def _open(tree: Tree, batch: Batch, slot: int, node: int, query: Vector) -> None:
    place = batch.depths[slot] * BATCH + slot
    store(batch.distances, place * LANES, _to_children(tree, node, query))
    batch.nodes.flat[u64(place)] = node
    batch.depths[slot] += 1


@inline
def start_batch(tree: Tree, batch: Batch, queries: Array, first: int) -> int:
    """Of the queries from `first` on. Gives how many searches are running. Call `step_batch` until that is 0."""
    running = min(BATCH, len(queries) - first)
    for slot in range(np.uint32(running)):
        batch.running[slot] = slot
        batch.depths[slot] = 0
        _open(tree, batch, slot, np.uint32(0), row_of(queries, u64(first + slot)))
    return running


@inline
def step_batch(tree: Tree, batch: Batch, running: int, queries: Array, first: int, limits: Array) -> tuple[int, int]:
    """Each search goes down to its nearest child within its limit, or else up.

    Gives how many are still running, and how many have reached the `batch.leaves`, whose points the caller looks at.
    """
    still_running = opened = leaves = 0
    for index in range(u64(running)):
        slot = batch.running[index]
        depth = batch.depths[slot] - 1
        place = depth * BATCH + slot
        distances = load(batch.distances, place * LANES)
        # With its lane in the last bits of its distance, one minimum finds the nearest child.
        keys = reinterpret(distances, np.int32) & -LANES | lane_numbers()
        key = lane_min(where(distances < limits[u64(first + slot)], keys, LARGEST_KEY))
        goes_down = key < LARGEST_KEY
        lane = key & LANES - 1
        store(batch.distances, place * LANES, where(lane_numbers() == lane, np.inf, distances))
        child = batch.nodes.flat[u64(place)] * 3 * LANES + lane
        node = child_field(tree, child, NODE)

        # The search is written to the end of each list, but only the right lists grow.
        batch.to_open[u64(opened), 0], batch.to_open[u64(opened), 1] = slot, node
        opened += goes_down & (node > 0)
        batch.leaves[u64(leaves), 0], batch.leaves[u64(leaves), 1] = slot, child
        leaves += goes_down & (node == 0)
        batch.depths[slot] = depth + goes_down
        batch.running[u64(still_running)] = slot
        still_running += depth + goes_down > 0
    for index in range(u64(opened)):
        slot = batch.to_open[index, 0]
        _open(tree, batch, slot, batch.to_open[index, 1], row_of(queries, u64(first + slot)))
    return still_running, leaves
