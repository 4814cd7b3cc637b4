"""Shape features: histograms of the angles between a point and its neighbours. `cuda/neighbours.cu` has the rules."""

import math

import numpy as np

from voxlume.kernels.cpu.lanes import (
    LANES,
    Lanes,
    aligned_full,
    bit_count,
    in_all_lanes,
    lane_numbers,
    lane_sum,
    load,
    lowest_bit,
    mask_bits,
    store,
    where,
)
from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.cpu.search import new_stack, next_leaf, start_range_search
from voxlume.kernels.cpu.tree import ORDER, POINTS
from voxlume.kernels.cpu.vectors import cross, dot, load_columns, minus
from voxlume.kernels.interface import FEATURE_BYTES, Array, Tree

f32 = np.float32
TASK_POINTS = 512

# A feature has two rings of four histograms.
BINS = 8
RING = 4 * BINS
NEAR_RING = 0.36  # of the squared radius: the far ring starts at 0.6 of the radius
BLEND_REACH = 0.25  # of the squared radius
BELOW_ONE = 0.9999  # keeps the upper of a value's two bins inside the histogram


@inline
def _count_angles(counts: Array, histogram: int, shares: Lanes, is_near: Lanes, is_far: Lanes) -> None:
    """Split each value from 0 to 1 between its two nearest bins. Each lane has `counts` of its own."""
    place = min(max(0, shares), BELOW_ONE) * (BINS - 1)
    for number in range(BINS):
        part = max(1 - abs(place - number), 0)
        at = (histogram * BINS + number) * LANES
        store(counts, at, load(counts, at) + where(is_near, part, 0))
        store(counts, at + RING * LANES, load(counts, at + RING * LANES) + where(is_far, part, 0))


@kernel
def _point_histograms(
    tree: Tree, stack: Array, normals: Array, limit: f32, counts: Array, histograms: Array, begin: int, stop: int
) -> None:
    """Of four angles between a point, with the normal n, and each neighbour, with m and the direction d.

    `normals` lie as the tree's points do, and so do the `histograms`. `counts` are (FEATURE_BYTES, LANES) zeros.
    """
    points = tree[POINTS]
    for point in range(begin, stop):
        query = points[0, point], points[1, point], points[2, point]
        n = normals[0, point], normals[1, point], normals[2, point]
        in_near_ring = in_far_ring = 0
        size = start_range_search(tree, stack, query, limit)
        while size:
            first, end, size = next_leaf(tree, stack, size, query, limit)
            for at in range(first, end, LANES):
                offsets = minus(load_columns(tree[POINTS], at), query)
                distances = dot(offsets, offsets)
                is_neighbour = (distances > 0) & (distances < limit) & (lane_numbers() < end - at)
                is_far = is_neighbour & (distances > NEAR_RING * limit)
                is_near = is_neighbour & ~is_far
                in_near_ring += bit_count(mask_bits(is_near))
                in_far_ring += bit_count(mask_bits(is_far))
                m = load_columns(normals, at)
                scale = 1 / math.sqrt(distances)
                cos = dot(n, m)
                twist = dot(cross(n, m), offsets) * scale
                shares = (
                    abs(dot(n, offsets)) * scale,
                    abs(dot(m, offsets)) * scale,
                    math.sqrt(max(1 - abs(cos), 0)),
                    0.5 + 2 * twist * cos,
                )
                for histogram in range(4):
                    _count_angles(counts, histogram, shares[histogram], is_near, is_far)
        for number in range(FEATURE_BYTES):
            neighbours = in_near_ring if number < RING else in_far_ring
            histograms[point, number] = lane_sum(load(counts, number * LANES)) / max(neighbours, 1)
            store(counts, number * LANES, in_all_lanes(f32(0)))


@kernel
def _blend_histograms(
    tree: Tree, stack: Array, limit: f32, histograms: Array, totals: Array, features: Array, begin: int, stop: int
) -> None:
    """Half a point's histograms and half the mean of those within `limit`; roots even out the bins' noise."""
    points, order = tree[POINTS], tree[ORDER]
    for point in range(begin, stop):
        query = points[0, point], points[1, point], points[2, point]
        count = 0
        size = start_range_search(tree, stack, query, limit)
        while size:
            first, end, size = next_leaf(tree, stack, size, query, limit)
            for at in range(first, end, LANES):
                offsets = minus(load_columns(tree[POINTS], at), query)
                bits = mask_bits((dot(offsets, offsets) < limit) & (lane_numbers() < end - at))
                count += bit_count(bits)
                while bits:
                    other = (at + lowest_bit(bits)) * FEATURE_BYTES
                    for number in range(0, FEATURE_BYTES, LANES):
                        store(totals, number, load(totals, number) + load(histograms, other + number))
                    bits &= bits - 1
        for number in range(FEATURE_BYTES):
            blend = (histograms[point, number] + totals[number] / count) / 2
            features[order[point], number] = 255 * math.sqrt(blend) + 0.5
            totals[number] = 0


def shape_features(tree: Tree, normals: Array, radius: float) -> Array:
    points, order = tree[:2]
    sorted_normals = np.zeros_like(points)
    sorted_normals[:, : order.size] = normals[order].T
    limit = f32(radius * radius)
    histograms = np.empty((order.size, FEATURE_BYTES), f32)
    features = np.empty((order.size, FEATURE_BYTES), np.uint8)

    def count(start: int, stop: int) -> None:
        counts = aligned_full((FEATURE_BYTES, LANES), 0, f32)
        _point_histograms(tree, new_stack(), sorted_normals, limit, counts, histograms, start, stop)

    def blend(start: int, stop: int) -> None:
        totals = aligned_full((FEATURE_BYTES,), 0, f32)
        _blend_histograms(tree, new_stack(), f32(BLEND_REACH) * limit, histograms, totals, features, start, stop)

    in_parallel(count, order.size, TASK_POINTS)
    in_parallel(blend, order.size, TASK_POINTS)
    return features
