"""Searching the tree of `tree.py`. Distances are squared.

A search keeps the children that it has still to visit on a stack. It is for one query, or for a *packet* of LANES
queries that lie near each other, each with a limit of its own. A packet visits a child if any of its queries would.
That is more work than its queries would do apart, but it is done in lanes, and takes far fewer mispredicted branches.
"""

from typing import NamedTuple

import numpy as np

from voxlume.kernels.cpu.lanes import (
    LANES,
    Lanes,
    lane_max,
    lane_min,
    lane_numbers,
    list_lanes,
    load,
    mask_bits,
)
from voxlume.kernels.cpu.runtime import inline
from voxlume.kernels.cpu.tree import BOXES, CHILDREN, END, FIRST, MAX_DEPTH, NODE, ORDER
from voxlume.kernels.cpu.vectors import Vector, dot, gather_rows, minus
from voxlume.kernels.interface import Array, Tree

f32 = np.float32
u64 = np.uint64  # an unsigned index spares Numba's test for a negative one
MOST_POINTS_PER_QUERY = 50  # for packets to pay; tuned


@inline
def child_boxes(tree: Tree, node: int) -> tuple[Vector, Vector]:
    boxes = tree[BOXES]
    at = node * 6 * LANES
    low = load(boxes, at), load(boxes, at + LANES), load(boxes, at + 2 * LANES)
    high = load(boxes, at + 3 * LANES), load(boxes, at + 4 * LANES), load(boxes, at + 5 * LANES)
    return low, high


@inline
def _squared_gap(below: Vector, above: Vector) -> Lanes:
    """Given by how much something lies below a box along each axis, and by how much above it."""
    outside = max(max(below[0], above[0]), 0), max(max(below[1], above[1]), 0), max(max(below[2], above[2]), 0)
    return dot(outside, outside)


@inline
def _to_children(tree: Tree, node: int, query: Vector) -> Lanes:
    low, high = child_boxes(tree, node)
    return _squared_gap(minus(low, query), minus(query, high))


@inline
def child_field(tree: Tree, child: int, field: int) -> int:
    """FIRST, END or NODE. A child is numbered by where its first field lies."""
    return np.int64(tree[CHILDREN].flat[u64(child + field * LANES)])


def new_stack() -> Array:
    return np.empty(MAX_DEPTH * LANES, np.int32)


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


class QueryPacket(NamedTuple):
    queries: Vector
    low: Vector  # the corners of its box
    high: Vector


def packet_size_for(tree: Tree, query_count: int) -> int:
    """Queries that are few beside the tree's points share too little of their way, and go alone."""
    return LANES if query_count * MOST_POINTS_PER_QUERY >= tree[ORDER].size else 1


@inline
def _least(values: Lanes) -> f32:
    """NaN is left out, so that such a query keeps no other from its neighbours."""
    least: f32 = lane_min(min(np.inf, values))
    return least


@inline
def packet_from(queries: Array, first: int, packet_size: int) -> QueryPacket:
    """Of (N, 3) queries. Its last query fills the lanes that are left."""
    rows = min(lane_numbers(), min(packet_size, len(queries) - first) - 1)
    x, y, z = gather_rows(queries, first, rows)
    low = _least(x), _least(y), _least(z)
    return QueryPacket((x, y, z), low, (-_least(-x), -_least(-y), -_least(-z)))


@inline
def open_for_packet(tree: Tree, stack: Array, size: int, node: int, packet: QueryPacket, limits: Lanes) -> int:
    """Push a node's children, the nearest last. A search begins with node 0, and then calls `next_packet_leaf`."""
    low, high = child_boxes(tree, node)
    gaps = _squared_gap(minus(low, packet.high), minus(packet.low, high))
    is_in_reach = gaps < lane_max(limits)
    is_nearest = gaps <= lane_min(gaps)
    size = push_children(stack, size, node, is_in_reach & ~is_nearest)
    return push_children(stack, size, node, is_in_reach & is_nearest)


@inline
def next_packet_leaf(tree: Tree, stack: Array, size: int, packet: QueryPacket, limits: Lanes) -> tuple[int, int, int]:
    """Like `next_leaf`. The limits may have fallen since the last call."""
    boxes = tree[BOXES]
    while size:
        size -= 1
        child = stack[u64(size)]
        at = 2 * child - (child & LANES - 1)  # a node has twice as many rows of boxes as of fields
        low = boxes.flat[u64(at)], boxes.flat[u64(at + LANES)], boxes.flat[u64(at + 2 * LANES)]
        high = boxes.flat[u64(at + 3 * LANES)], boxes.flat[u64(at + 4 * LANES)], boxes.flat[u64(at + 5 * LANES)]
        if not mask_bits(_squared_gap(minus(low, packet.queries), minus(packet.queries, high)) < limits):
            continue
        node = child_field(tree, child, NODE)
        if not node:
            return child_field(tree, child, FIRST), child_field(tree, child, END), size
        size = open_for_packet(tree, stack, size, node, packet, limits)
    return 0, 0, 0
