"""Exact farthest point sampling in a k-d tree.

A point's gap is its squared distance to the nearest pick.
Every node knows its box and its best point. A pick visits only the nodes whose box lies nearer than their largest
gap. Rounding is monotonic, so the distance to a box never exceeds the computed distance to a point inside it.
A point's key is its gap's bits above its negated index: the largest key is the next pick, ties included.
"""

import numpy as np

from voxlume.kernels import progress
from voxlume.kernels.cpu.binary_tree import END, FIRST, LEFT_CHILD, build_tree
from voxlume.kernels.cpu.lanes import (
    LANES,
    convert,
    in_all_lanes,
    lane_max,
    lane_numbers,
    load,
    reinterpret,
    store,
    where,
)
from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.cpu.vectors import Vector, dot, load_columns, minus
from voxlume.kernels.interface import Array

f32 = np.float32
LEAF = 128  # points: large, since a leaf is worked through in lanes, and the walk through the nodes is not
LOW_BITS = 0xFFFFFFFF  # of a key
PICKS_PER_CALL = 1 << 15  # between chances to cancel


@inline
def _outside(value: f32, low: f32, high: f32) -> f32:
    return max(low - value, value - high, f32(0))


@inline
def _gap_of(key: int) -> f32:
    return np.int32(key >> 32).view(f32)


@inline
def _lower_leaf(axes: Array, order: Array, gaps: Array, first: int, end: int, pick: Vector) -> int:
    """Lower a leaf's gaps by the pick, and give its largest key."""
    keys = in_all_lanes(0)
    for at in range(first, end, LANES):
        offsets = minus(load_columns(axes, at), pick)
        is_own = lane_numbers() < end - at
        lowered = min(load(gaps, at), where(is_own, dot(offsets, offsets), np.inf))
        store(gaps, at, lowered)
        negated_indices = (LOW_BITS - convert(load(order, at), np.int64)) & LOW_BITS
        keys = max(keys, where(is_own, convert(reinterpret(lowered, np.int32), np.int64) << 32 | negated_indices, 0))
    return int(lane_max(keys))


@kernel
def _pick(
    points: Array, tree: tuple[Array, ...], picks: Array, pick_gaps: Array, done: int, goal: int, floor: float
) -> int:
    """Continue from `done` picks to `goal`, or until the gaps fall to `floor` or to 0. Gives the number of picks."""
    axes, order, gaps, nodes, boxes, keys, visits = tree
    while done < goal and pick_gaps[done - 1] > floor:
        x, y, z = points[picks[done - 1], 0], points[picks[done - 1], 1], points[picks[done - 1], 2]
        # Down, breadth first. The first pick visits every node, since none has a key yet.
        visits[0] = 0
        visited = 0
        queued = 1
        while visited < queued:
            node = visits[visited]
            visited += 1
            a, b = nodes[node, FIRST], nodes[node, END]
            left = nodes[node, LEFT_CHILD]
            if left == 0:
                keys[node] = _lower_leaf(axes, order, gaps, a, b, (x, y, z))
                continue
            for child in range(left, left + 2):
                dx = _outside(x, boxes[child, 0], boxes[child, 3])
                dy = _outside(y, boxes[child, 1], boxes[child, 4])
                dz = _outside(z, boxes[child, 2], boxes[child, 5])
                if (dx * dx + dy * dy) + dz * dz < _gap_of(keys[child]) or done == 1:
                    visits[queued] = child
                    queued += 1
        # Up again, children before their parents.
        for i in range(queued - 1, -1, -1):
            parent = visits[i]
            left = nodes[parent, LEFT_CHILD]
            if left > 0:
                keys[parent] = max(keys[left], keys[left + 1])
        best = keys[0]
        if best >> 32 == 0:
            break
        picks[done] = LOW_BITS - (best & LOW_BITS)
        pick_gaps[done] = _gap_of(best)
        done += 1
    return done


def _sample(points: Array, first: int, floor: float, picks: Array, pick_gaps: Array) -> None:
    """Fill `picks` and `pick_gaps` for one cloud."""
    axes, order, nodes, boxes = build_tree(points, LEAF)
    order = np.pad(order, (0, LANES))
    gaps = np.full(len(order), np.inf, f32)
    keys, visits = np.zeros((2, len(nodes)), np.int64)
    tree = (axes, order, gaps, nodes, boxes, keys, visits)
    picks[0] = first
    pick_gaps[0] = np.inf
    done = goal = 1
    while done == goal and done < len(picks):
        progress.report("Sampling", done / len(picks) if floor < 0 else None)
        goal = min(done + PICKS_PER_CALL, len(picks))
        done = _pick(points, tree, picks, pick_gaps, done, goal, floor)
    if done < len(picks):  # every point left lies on a pick, or within the floor of one
        unpicked = np.ones(len(points), bool)
        unpicked[picks[:done]] = False
        picks[done:] = np.flatnonzero(unpicked)[: len(picks) - done]


def farthest_points(points: Array, ends: Array, counts: Array, first: int, floor: float) -> tuple[Array, Array]:
    points = np.ascontiguousarray(points)
    begins = np.append(0, ends[:-1])
    pick_ends = np.cumsum(counts)
    picks = np.zeros(pick_ends[-1], np.int64)
    gaps = np.zeros(pick_ends[-1], f32)

    def sample_cloud(i: int, _: int) -> None:
        if counts[i]:
            part = slice(pick_ends[i] - counts[i], pick_ends[i])
            _sample(points[begins[i] : ends[i]], first, float(floor), picks[part], gaps[part])
            picks[part] += begins[i]

    in_parallel(sample_cloud, len(ends), 1)
    return picks, gaps
