"""Searches in the tree of a cloud: the nearest points, and surface normals. `cuda/neighbours.cu` has the rules.

Distances are squared throughout. The kernels take `packet_size` queries at a time, which must come in a `spatial_order`.
They store all lanes of each packet, so their results need room for LANES more.
"""

import math
from collections.abc import Callable

import numpy as np

from voxlume.kernels.cpu.lanes import (
    LANES,
    Lanes,
    aligned_empty,
    convert,
    gather,
    in_all_lanes,
    lane_numbers,
    load,
    mask_bits,
    store,
    where,
)
from voxlume.kernels.cpu.moving import take_vectors
from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.cpu.search import (
    QueryPacket,
    new_stack,
    next_packet_leaf,
    open_for_packet,
    packet_from,
    packet_size_for,
)
from voxlume.kernels.cpu.tree import ORDER, POINTS, spatial_order
from voxlume.kernels.cpu.vectors import Vector, dot, minus, widened
from voxlume.kernels.interface import LEAST_PLANE_POINTS, NORMAL_NEIGHBOURS, STRAY_NEIGHBOURS, Array, Tree

f32 = np.float32
u64 = np.uint64  # an unsigned index spares Numba's test for a negative one
TIE_MARGIN = 1.0001  # on the last neighbour's squared distance, so that it and its ties count
RIDGE = 1e-6  # of the trace: points on a line would otherwise have an adjugate of 0
SQUARINGS = 6  # which raise the ratio of the eigenvalues to the 64th power

# Points in a task: fewer where each takes longer.
NEAREST_TASK_POINTS = 4096
NORMALS_TASK_POINTS = 1024


def _in_spatial_order(work: Callable[[Array, Array], None], queries: Array, grain: int, query_tree: Tree = ()) -> None:
    """`work(some queries, their indices)`, on all cores."""
    queries = np.ascontiguousarray(queries, f32)
    order = query_tree[ORDER] if query_tree else spatial_order(queries)

    def work_on_run(start: int, stop: int) -> None:
        indices = order[start:stop].astype(np.intp)
        work(take_vectors(queries, indices), indices)

    in_parallel(work_on_run, len(order), grain)


@inline
def _offsets(tree: Tree, point: int, packet: QueryPacket) -> Vector:
    """From the queries to one of the tree's points."""
    points = tree[POINTS]
    return minus((points[0, point], points[1, point], points[2, point]), packet.queries)


@kernel
def _nearest(
    tree: Tree, stack: Array, queries: Array, packet_size: int, limit: f32, indices: Array, squared: Array
) -> None:
    for first_query in range(0, len(queries), packet_size):
        packet = packet_from(queries, first_query, packet_size)
        best = in_all_lanes(limit)
        found = in_all_lanes(np.int32(-1))
        size = open_for_packet(tree, stack, 0, 0, packet, best)
        while size:
            first, end, size = next_packet_leaf(tree, stack, size, packet, best)
            for point in range(u64(first), u64(end)):
                offsets = _offsets(tree, point, packet)
                distances = dot(offsets, offsets)
                found = where(distances < best, point, found)
                best = min(best, distances)
        store(indices, first_query, where(found >= 0, gather(tree[ORDER], 0, max(found, 0)), -1))
        store(squared, first_query, where(found >= 0, best, np.inf))


def nearest_in_order(tree: Tree, queries: Array, packet_size: int, max_distance: float) -> tuple[Array, Array]:
    """On one core, for dense float32 queries that are in a spatial order already."""
    indices = np.empty(len(queries) + LANES, np.int32)
    squared = np.empty(len(indices), f32)
    _nearest(tree, new_stack(), queries, packet_size, f32(max_distance * max_distance), indices, squared)
    return indices[: len(queries)], squared[: len(queries)]


def nearest(tree: Tree, queries: Array, max_distance: float = math.inf, query_tree: Tree = ()) -> tuple[Array, Array]:
    indices = np.empty(len(queries), np.int32)
    squared = np.empty(len(queries), f32)

    def search(some: Array, places: Array) -> None:
        indices[places], squared[places] = nearest_in_order(
            tree, some, packet_size_for(tree, len(queries)), max_distance
        )

    _in_spatial_order(search, queries, NEAREST_TASK_POINTS, query_tree)
    return indices, squared


@kernel
def _knn_distances(tree: Tree, stack: Array, queries: Array, packet_size: int, closest: Array, out: Array) -> None:
    """Fill each column of `out` with a query's least distances in rising order. `closest` has room for a packet's."""
    rows = range(0, closest.size, LANES)
    for first_query in range(0, len(queries), packet_size):
        packet = packet_from(queries, first_query, packet_size)
        farthest = in_all_lanes(f32(np.inf))
        for row in rows:
            store(closest, row, farthest)
        size = open_for_packet(tree, stack, 0, 0, packet, farthest)
        while size:
            first, end, size = next_packet_leaf(tree, stack, size, packet, farthest)
            for point in range(u64(first), u64(end)):
                offsets = _offsets(tree, point, packet)
                distances = dot(offsets, offsets)
                if mask_bits(distances < farthest):  # an insertion without branches
                    before = in_all_lanes(f32(0))
                    for row in rows:
                        held = load(closest, row)
                        farthest = max(min(held, distances), before)
                        store(closest, row, farthest)
                        before = held
        for rank in range(len(closest)):
            store(out, rank * out.shape[1] + first_query, load(closest, rank * LANES))


def _closest_distances(tree: Tree, queries: Array, packet_size: int, count: int) -> Array:
    """(count, N + LANES). There are fewer rows where the tree has fewer points."""
    count = min(count, tree[ORDER].size)
    out = np.zeros((count, len(queries) + LANES), f32)
    _knn_distances(tree, new_stack(), queries, packet_size, aligned_empty((count, LANES), f32), out)
    return out


@inline
def _least_variance_direction(xx: Lanes, xy: Lanes, xz: Lanes, yy: Lanes, yz: Lanes, zz: Lanes) -> Vector:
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
        trace = xx + yy + zz
        scale = 1 / (trace * trace)
        xx, xy, xz, yy, yz, zz = (
            (xx * xx + xy * xy + xz * xz) * scale,
            (xx * xy + xy * yy + xz * yz) * scale,
            (xx * xz + xy * yz + xz * zz) * scale,
            (xy * xy + yy * yy + yz * yz) * scale,
            (xy * xz + yy * yz + yz * zz) * scale,
            (xz * xz + yz * yz + zz * zz) * scale,
        )
    # Every row now lies along the eigenvector; the one with the largest diagonal entry is the longest.
    is_first, is_second = xx >= max(yy, zz), yy >= zz
    x = where(is_first, xx, where(is_second, xy, xz))
    y = where(is_first, xy, where(is_second, yy, yz))
    z = where(is_first, xz, where(is_second, yz, zz))
    length = math.sqrt(x * x + y * y + z * z)
    return x / length, y / length, z / length


@kernel
def _fit_planes(
    tree: Tree, stack: Array, queries: Array, packet_size: int, all_limits: Array, least_points: int, normals: Array
) -> None:
    """To the points within each query's limit. `normals` are (3, N + LANES), and 0 where there is no plane."""
    for first_query in range(0, len(queries), packet_size):
        packet = packet_from(queries, first_query, packet_size)
        limits = gather(all_limits, first_query, min(lane_numbers(), packet_size - 1))
        # The offsets' count, sums and second moments
        n = sx = sy = sz = xx = xy = xz = yy = yz = zz = in_all_lanes(0.0)
        size = open_for_packet(tree, stack, 0, 0, packet, limits)
        while size:
            first, end, size = next_packet_leaf(tree, stack, size, packet, limits)
            for point in range(u64(first), u64(end)):
                offsets = _offsets(tree, point, packet)
                is_near = dot(offsets, offsets) < limits
                if not mask_bits(is_near):
                    continue
                x, y, z = widened(offsets, is_near)
                n += where(is_near, 1.0, 0)
                sx, sy, sz = sx + x, sy + y, sz + z
                xx, xy, xz = xx + x * x, xy + x * y, xz + x * z
                yy, yz, zz = yy + y * y, yz + y * z, zz + z * z
        normal = _least_variance_direction(
            xx - sx * sx / n, xy - sx * sy / n, xz - sx * sz / n, yy - sy * sy / n, yz - sy * sz / n, zz - sz * sz / n
        )
        has_plane = (n >= least_points) & (dot(normal, normal) < np.inf)
        for axis in range(3):
            store(normals, axis * normals.shape[1] + first_query, convert(where(has_plane, normal[axis], 0), f32))


def plane_normals(tree: Tree, queries: Array, packet_size: int, limits: Array, least_points: int) -> Array:
    """There are LANES more `limits` than queries."""
    normals = np.empty((3, len(limits)), f32)
    _fit_planes(tree, new_stack(), queries, packet_size, limits, least_points, normals)
    return normals.T[: len(queries)]


def surface_normals(tree: Tree, queries: Array, query_tree: Tree = ()) -> Array:
    """One search finds how far the neighbours reach, and a second sums all within that, so that ties need no rule."""
    normals = np.empty(queries.shape, f32)
    packet_size = packet_size_for(tree, len(queries))

    def fit(some: Array, places: Array) -> None:
        farthest = _closest_distances(tree, some, packet_size, NORMAL_NEIGHBOURS)[-1]
        normals[places] = plane_normals(tree, some, packet_size, farthest * f32(TIE_MARGIN), 1)

    _in_spatial_order(fit, queries, NORMALS_TASK_POINTS, query_tree)
    return normals


def normal_reaches(tree: Tree, queries: Array) -> Array:
    reaches = np.empty(len(queries), f32)

    def measure(some: Array, places: Array) -> None:
        farthest = _closest_distances(tree, some, packet_size_for(tree, len(queries)), NORMAL_NEIGHBOURS)[-1]
        reaches[places] = np.sqrt(farthest[: len(some)])

    _in_spatial_order(measure, queries, NORMALS_TASK_POINTS)
    return reaches


def ball_normals(tree: Tree, queries: Array, radius: float) -> Array:
    normals = np.empty(queries.shape, f32)

    def fit(some: Array, places: Array) -> None:
        limits = np.full(len(some) + LANES, radius * radius, f32)
        normals[places] = plane_normals(tree, some, packet_size_for(tree, len(queries)), limits, LEAST_PLANE_POINTS)

    _in_spatial_order(fit, queries, NORMALS_TASK_POINTS)
    return normals


def neighbour_distances(tree: Tree) -> Array:
    points, order = tree[:2]
    means = np.empty(order.size, f32)

    def measure(start: int, stop: int) -> None:
        queries = np.ascontiguousarray(points[:, start:stop].T)
        closest = _closest_distances(tree, queries, LANES, STRAY_NEIGHBOURS + 1)  # the first is the point itself
        totals = np.sqrt(closest).sum(axis=0)[: len(queries)]
        means[order[start:stop]] = totals / f32(max(len(closest) - 1, 1))

    in_parallel(measure, order.size, NEAREST_TASK_POINTS)
    return means
