"""Searches in the tree of a cloud: the nearest points, and surface normals. `cuda/neighbours.cu` has the rules.

Distances are squared throughout.
"""

import math

import numpy as np

from voxlume.kernels.cpu.lanes import (
    LANES,
    Lanes,
    aligned_full,
    bit_count,
    in_all_lanes,
    lane_min,
    lane_numbers,
    lane_sum,
    load,
    lowest_bit,
    mask_bits,
    shifted_up,
    store,
)
from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.cpu.search import (
    BATCH,
    Batch,
    child_field,
    new_batch,
    new_stack,
    next_leaf,
    start_batch,
    start_range_search,
    step_batch,
)
from voxlume.kernels.cpu.tree import END, FIRST
from voxlume.kernels.cpu.vectors import Vector, dot, load_columns, minus, row_of, widened
from voxlume.kernels.interface import LEAST_PLANE_POINTS, NORMAL_NEIGHBOURS, STRAY_NEIGHBOURS, Array, Tree

f32 = np.float32
u64 = np.uint64
TIE_MARGIN = 1.0001  # on the last neighbour's squared distance, so that it and its ties count
RIDGE = 1e-6  # of the trace: points on a line would otherwise have an adjugate of 0
SQUARINGS = 6  # which raise the ratio of the eigenvalues to the 64th power

# Points in a task: fewer where each takes longer.
NEAREST_TASK_POINTS = 4096
NORMALS_TASK_POINTS = 1024


@inline
def _distances_from(points: Array, first: int, query: Vector) -> Lanes:
    offsets = minus(load_columns(points, first), query)
    return dot(offsets, offsets)


@kernel
def _nearest(tree: Tree, batch: Batch, queries: Array, indices: Array, squared: Array) -> None:
    """`squared` begins as the limits, and `indices` as -1."""
    points, order = tree[0], tree[1]
    for first in range(0, len(queries), BATCH):
        running = start_batch(tree, batch, queries, first)
        while running:
            running, leaves = step_batch(tree, batch, running, queries, first, squared)
            for leaf in range(u64(leaves)):
                i = u64(first + batch.leaves[leaf, 0])
                # A leaf has at most two sets of lanes. It does no harm to look at the points after its end.
                at = child_field(tree, batch.leaves[leaf, 1], FIRST)
                lower = _distances_from(points, at, row_of(queries, i))
                upper = _distances_from(points, at + LANES, row_of(queries, i))
                least = lane_min(min(lower, upper))
                is_least = mask_bits(lower == least) | mask_bits(upper == least) << LANES
                indices[i] += (at + lowest_bit(is_least | 1 << 2 * LANES) - indices[i]) * (least < squared[i])
                squared[i] = min(squared[i], least)
    for i in range(u64(len(queries))):
        if indices[i] >= 0:
            indices[i] = order[u64(indices[i])]
        else:
            squared[i] = np.inf


def nearest(tree: Tree, queries: Array, max_distance: float = math.inf) -> tuple[Array, Array]:
    queries = np.ascontiguousarray(queries, f32)
    indices = np.full(len(queries), -1, np.int32)
    squared = np.full(len(queries), max_distance * max_distance, f32)

    def search(start: int, stop: int) -> None:
        _nearest(tree, new_batch(), queries[start:stop], indices[start:stop], squared[start:stop])

    in_parallel(search, len(queries), NEAREST_TASK_POINTS)
    return indices, squared


@inline
def _least_variance_direction(
    xx: float, xy: float, xz: float, yy: float, yz: float, zz: float
) -> tuple[float, float, float]:
    """For a covariance matrix, it is the adjugate's dominant eigenvector, which repeated squaring brings out."""
    ridge = RIDGE * (xx + yy + zz)
    xx, yy, zz = xx + ridge, yy + ridge, zz + ridge
    xx, xy, xz, yy, yz, zz = (  # the adjugate
        yy * zz - yz * yz,
        xz * yz - xy * zz,
        xy * yz - xz * yy,
        xx * zz - xz * xz,
        xy * xz - xx * yz,
        xx * yy - xy * xy,
    )
    for _ in range(SQUARINGS):
        scale = 1 / (xx + yy + zz) ** 2
        xx, xy, xz, yy, yz, zz = (
            (xx * xx + xy * xy + xz * xz) * scale,
            (xx * xy + xy * yy + xz * yz) * scale,
            (xx * xz + xy * yz + xz * zz) * scale,
            (xy * xy + yy * yy + yz * yz) * scale,
            (xy * xz + yy * yz + yz * zz) * scale,
            (xz * xz + yz * yz + zz * zz) * scale,
        )
    # Every row now lies along the eigenvector; the one with the largest diagonal entry is the longest.
    if xx >= max(yy, zz):
        x, y, z = xx, xy, xz
    elif yy >= zz:
        x, y, z = xy, yy, yz
    else:
        x, y, z = xz, yz, zz
    length = math.sqrt(x * x + y * y + z * z)
    return (x / length, y / length, z / length) if length > 0 else (0.0, 0.0, 0.0)


@kernel
def _closest(tree: Tree, batch: Batch, queries: Array, count: int, limits: Array, closest: Array) -> None:
    """Give each row of `closest`, which has 2 * LANES places, the `count` least distances in rising order.

    It begins as infinity, and so do the `limits`.
    """
    for first in range(0, len(queries), BATCH):
        running = start_batch(tree, batch, queries, first)
        while running:
            running, leaves = step_batch(tree, batch, running, queries, first, limits)
            for leaf in range(u64(leaves)):
                i = u64(first + batch.leaves[leaf, 0])
                at, end = child_field(tree, batch.leaves[leaf, 1], FIRST), child_field(tree, batch.leaves[leaf, 1], END)
                row = np.int64(i) * 2 * LANES
                lower, upper = load(closest, row), load(closest, row + LANES)
                bits = 0
                for offset in range(0, 2 * LANES, LANES):  # the row holds the leaf's distances meanwhile
                    distances = _distances_from(tree[0], at + offset, row_of(queries, i))
                    store(closest, row + offset, distances)
                    bits |= mask_bits(distances < limits[i]) << offset
                bits &= (1 << end - at) - 1
                while bits:  # an insertion into the sorted lanes
                    distance = closest[i, u64(lowest_bit(bits))]
                    upper = max(min(upper, distance), shifted_up(upper, lower))
                    lower = max(min(lower, distance), shifted_up(lower, in_all_lanes(f32(0))))
                    bits &= bits - 1
                store(closest, row, lower)
                store(closest, row + LANES, upper)
                limits[i] = closest[i, u64(count - 1)]


def _closest_distances(tree: Tree, queries: Array, count: int) -> Array:
    """(N, count), or fewer where the tree has fewer points."""
    count = min(count, tree[1].size)
    closest = aligned_full((len(queries), 2 * LANES), np.inf, f32)
    _closest(tree, new_batch(), queries, count, np.full(len(queries), np.inf, f32), closest)
    return closest[:, :count]


@kernel
def _fit_planes(tree: Tree, stack: Array, queries: Array, limits: Array, least_points: int, normals: Array) -> None:
    """To the points within each query's limit."""
    for i in range(len(queries)):
        query = row_of(queries, i)
        count = 0
        sx = sy = sz = xx = xy = xz = yy = yz = zz = in_all_lanes(0.0)  # the offsets' sums and second moments
        size = start_range_search(tree, stack, query, limits[i])
        while size:
            first, end, size = next_leaf(tree, stack, size, query, limits[i])
            for at in range(first, end, LANES):
                offsets = minus(load_columns(tree[0], at), query)
                is_near = (dot(offsets, offsets) < limits[i]) & (lane_numbers() < end - at)
                count += bit_count(mask_bits(is_near))
                x, y, z = widened(offsets, is_near)
                sx, sy, sz = sx + x, sy + y, sz + z
                xx, xy, xz = xx + x * x, xy + x * y, xz + x * z
                yy, yz, zz = yy + y * y, yz + y * z, zz + z * z
        x_sum, y_sum, z_sum = lane_sum(sx), lane_sum(sy), lane_sum(sz)
        normal = _least_variance_direction(
            lane_sum(xx) - x_sum * x_sum / count,
            lane_sum(xy) - x_sum * y_sum / count,
            lane_sum(xz) - x_sum * z_sum / count,
            lane_sum(yy) - y_sum * y_sum / count,
            lane_sum(yz) - y_sum * z_sum / count,
            lane_sum(zz) - z_sum * z_sum / count,
        )
        normals[i, 0], normals[i, 1], normals[i, 2] = normal if count >= least_points else (0.0, 0.0, 0.0)


def surface_normals(tree: Tree, queries: Array) -> tuple[Array, Array]:
    """One search finds how far the neighbours reach, and a second sums all within that, so that ties need no rule."""
    queries = np.ascontiguousarray(queries, f32)
    normals = np.empty(queries.shape, f32)
    reaches = np.empty(len(queries), f32)

    def fit(start: int, stop: int) -> None:
        farthest = _closest_distances(tree, queries[start:stop], NORMAL_NEIGHBOURS)[:, -1]
        limits = farthest * f32(TIE_MARGIN)
        _fit_planes(tree, new_stack(), queries[start:stop], limits, 1, normals[start:stop])
        reaches[start:stop] = np.sqrt(farthest)

    in_parallel(fit, len(queries), NORMALS_TASK_POINTS)
    return normals, reaches


def ball_normals(tree: Tree, queries: Array, radius: float) -> Array:
    queries = np.ascontiguousarray(queries, f32)
    normals = np.empty(queries.shape, f32)

    def fit(start: int, stop: int) -> None:
        limits = np.full(stop - start, radius * radius, f32)
        _fit_planes(tree, new_stack(), queries[start:stop], limits, LEAST_PLANE_POINTS, normals[start:stop])

    in_parallel(fit, len(queries), NORMALS_TASK_POINTS)
    return normals


def neighbour_distances(tree: Tree) -> Array:
    points, order = tree[:2]
    means = np.empty(order.size, f32)

    def measure(start: int, stop: int) -> None:
        queries = np.ascontiguousarray(points[:, start:stop].T)
        closest = _closest_distances(tree, queries, STRAY_NEIGHBOURS + 1)  # the first is the point itself
        means[order[start:stop]] = sum(np.sqrt(closest).T) / f32(max(closest.shape[1] - 1, 1))

    in_parallel(measure, order.size, NEAREST_TASK_POINTS)
    return means
