"""Searches in the k-d tree: the nearest point, surface normals and shape features. `cuda/neighbours.cu` has the rules."""

import math

import numpy as np

from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.interface import FEATURE_BYTES, NORMAL_NEIGHBOURS, Array, Tree

f32 = np.float32
DEEPEST = 1024  # halving a float32 range along three axes ends before this


@inline
def _to_box(boxes: Array, node: int, x: f32, y: f32, z: f32) -> f32:
    dx = max(boxes[node, 0] - x, x - boxes[node, 3], f32(0))
    dy = max(boxes[node, 1] - y, y - boxes[node, 4], f32(0))
    dz = max(boxes[node, 2] - z, z - boxes[node, 5], f32(0))
    return (dx * dx + dy * dy) + dz * dz


@inline
def _to_point(axes: Array, i: int, x: f32, y: f32, z: f32) -> f32:
    dx, dy, dz = axes[0, i] - x, axes[1, i] - y, axes[2, i] - z
    return f32((dx * dx + dy * dy) + dz * dz)


@inline
def _next_leaf(tree: Tree, stack: Array, size: int, limit: f32, x: f32, y: f32, z: f32) -> tuple[int, int, int]:
    """The run of points in the next leaf that is nearer than `limit`, and the stack's new size. (0, 0, 0) at the end."""
    nodes, boxes = tree[2], tree[3]
    while size:
        size -= 1
        node = stack[size]
        distance = _to_box(boxes, node, x, y, z)
        while distance < limit and nodes[node, 2]:
            left = nodes[node, 2]
            a, b = _to_box(boxes, left, x, y, z), _to_box(boxes, left + 1, x, y, z)
            node, distance = left + (b < a), min(a, b)
            stack[size] = left + (b >= a)
            size += max(a, b) < limit
        if distance < limit:
            return nodes[node, 0], nodes[node, 1], size
    return 0, 0, 0


@kernel
def _nearest(tree: Tree, queries: Array, limit: f32, indices: Array, squared: Array) -> None:
    axes, order, stack, last = tree[0], tree[1], np.empty(DEEPEST, np.int64), 0
    for query in range(len(queries)):
        x, y, z = queries[query, 0], queries[query, 1], queries[query, 2]
        best = _to_point(axes, last, x, y, z)  # the answer before is often a near one
        best, found = (best, last) if best < limit else (limit, -1)
        stack[0], size = 0, 1
        while size:
            first, end, size = _next_leaf(tree, stack, size, best, x, y, z)
            for i in range(np.uint64(first), np.uint64(end)):
                distance = _to_point(axes, i, x, y, z)
                if distance < best:
                    best, found = distance, np.int64(i)
        last = max(found, 0)
        indices[query], squared[query] = (order[found], best) if found >= 0 else (np.int32(-1), f32(np.inf))


def nearest(tree: Tree, queries: Array, max_distance: float = math.inf) -> tuple[Array, Array]:
    queries, limit = np.ascontiguousarray(queries, f32), f32(max_distance * max_distance)
    indices, squared = np.empty(len(queries), np.int32), np.empty(len(queries), f32)
    in_parallel(lambda a, b: _nearest(tree, queries[a:b], limit, indices[a:b], squared[a:b]), len(queries), 2048)
    return indices, squared


@inline
def _flattest(xx: float, xy: float, xz: float, yy: float, yz: float, zz: float) -> tuple[float, float, float]:
    ridge = 1e-6 * (xx + yy + zz)
    xx, yy, zz = xx + ridge, yy + ridge, zz + ridge
    xx, xy, xz, yy, yz, zz = (
        yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy, xx * zz - xz * xz, xy * xz - xx * yz, xx * yy - xy * xy,
    )  # fmt: skip
    for _ in range(6):
        over = 1 / (xx + yy + zz) ** 2
        xx, xy, xz, yy, yz, zz = (
            (xx * xx + xy * xy + xz * xz) * over, (xx * xy + xy * yy + xz * yz) * over,
            (xx * xz + xy * yz + xz * zz) * over, (xy * xy + yy * yy + yz * yz) * over,
            (xy * xz + yy * yz + yz * zz) * over, (xz * xz + yz * yz + zz * zz) * over,
        )  # fmt: skip
    x, y, z = (xx, xy, xz) if xx >= max(yy, zz) else (xy, yy, yz) if yy >= zz else (xz, yz, zz)
    length = math.sqrt(x * x + y * y + z * z)
    return (x / length, y / length, z / length) if length > 0 else (0.0, 0.0, 0.0)


@kernel
def _normals(tree: Tree, queries: Array, normals: Array, reaches: Array) -> None:
    axes, stack, k = tree[0], np.empty(DEEPEST, np.int64), min(NORMAL_NEIGHBOURS, tree[1].size)
    closest = np.empty(k, f32)
    for query in range(len(queries)):
        x, y, z = queries[query, 0], queries[query, 1], queries[query, 2]
        closest[:], stack[0], size = np.inf, 0, 1
        while size:
            first, end, size = _next_leaf(tree, stack, size, closest[k - 1], x, y, z)
            for i in range(np.uint64(first), np.uint64(end)):
                distance = _to_point(axes, i, x, y, z)
                if distance < closest[k - 1]:
                    for place in range(k - 1, 0, -1):
                        closest[place] = max(min(closest[place], distance), closest[place - 1])
                    closest[0] = min(closest[0], distance)
        limit, stack[0], size = closest[k - 1] * f32(1.0001), 0, 1
        n = sx = sy = sz = xx = xy = xz = yy = yz = zz = 0.0
        while size:
            first, end, size = _next_leaf(tree, stack, size, limit, x, y, z)
            for i in range(np.uint64(first), np.uint64(end)):
                if _to_point(axes, i, x, y, z) < limit:
                    dx, dy, dz = np.float64(axes[0, i] - x), np.float64(axes[1, i] - y), np.float64(axes[2, i] - z)
                    n, sx, sy, sz = n + 1, sx + dx, sy + dy, sz + dz
                    xx, xy, xz, yy, yz, zz = (
                        xx + dx * dx,
                        xy + dx * dy,
                        xz + dx * dz,
                        yy + dy * dy,
                        yz + dy * dz,
                        zz + dz * dz,
                    )
        normals[query, 0], normals[query, 1], normals[query, 2] = _flattest(
            xx - sx * sx / n, xy - sx * sy / n, xz - sx * sz / n, yy - sy * sy / n, yz - sy * sz / n, zz - sz * sz / n
        )
        reaches[query] = math.sqrt(closest[k - 1])


def surface_normals(tree: Tree, queries: Array) -> tuple[Array, Array]:
    queries = np.ascontiguousarray(queries, f32)
    normals, reaches = np.empty(queries.shape, f32), np.empty(len(queries), f32)
    in_parallel(lambda a, b: _normals(tree, queries[a:b], normals[a:b], reaches[a:b]), len(queries), 1024)
    return normals, reaches


@inline
def _count_angle(counts: Array, first: int, share: float) -> None:
    place = min(max(share, 0.0), 0.9999) * 7
    counts[first + int(place)] += 1 - (place - int(place))
    counts[first + int(place) + 1] += place - int(place)


@kernel
def _own_angles(tree: Tree, normals: Array, limit: f32, angles: Array, begin: int, stop: int) -> None:
    axes, order, stack = tree[0], tree[1], np.empty(DEEPEST, np.int64)
    for own in range(begin, stop):
        x, y, z, counts = axes[0, own], axes[1, own], axes[2, own], angles[order[own]]
        nx, ny, nz = normals[order[own], 0], normals[order[own], 1], normals[order[own], 2]
        stack[0], size = 0, 1
        while size:
            first, end, size = _next_leaf(tree, stack, size, limit, x, y, z)
            for i in range(first, end):
                distance = _to_point(axes, i, x, y, z)
                if 0 < distance < limit:
                    over, ring = 1 / math.sqrt(distance), 32 * (distance > 0.36 * limit)
                    dx, dy, dz = (axes[0, i] - x) * over, (axes[1, i] - y) * over, (axes[2, i] - z) * over
                    mx, my, mz = normals[order[i], 0], normals[order[i], 1], normals[order[i], 2]
                    cos = nx * mx + ny * my + nz * mz
                    twist = (ny * mz - nz * my) * dx + (nz * mx - nx * mz) * dy + (nx * my - ny * mx) * dz
                    _count_angle(counts, ring, abs(nx * dx + ny * dy + nz * dz))
                    _count_angle(counts, ring + 8, abs(mx * dx + my * dy + mz * dz))
                    _count_angle(counts, ring + 16, math.sqrt(max(1 - abs(cos), 0.0)))
                    _count_angle(counts, ring + 24, 0.5 + 2 * twist * cos)
        for ring in (0, 32):
            total = max(counts[ring : ring + 8].sum(), 1)
            for i in range(ring, ring + 32):
                counts[i] /= total


@kernel
def _blend_angles(tree: Tree, limit: f32, angles: Array, features: Array, begin: int, stop: int) -> None:
    axes, order, stack, total = tree[0], tree[1], np.empty(DEEPEST, np.int64), np.empty(FEATURE_BYTES, f32)
    for own in range(begin, stop):
        x, y, z = axes[0, own], axes[1, own], axes[2, own]
        total[:], stack[0], size, count = 0, 0, 1, 0
        while size:
            first, end, size = _next_leaf(tree, stack, size, limit, x, y, z)
            for i in range(first, end):
                if _to_point(axes, i, x, y, z) < limit:
                    count, other = count + 1, angles[order[i]]
                    for b in range(FEATURE_BYTES):
                        total[b] += other[b]
        for b in range(FEATURE_BYTES):
            features[order[own], b] = 255 * math.sqrt((angles[order[own], b] + total[b] / count) / 2) + 0.5


def shape_features(tree: Tree, normals: Array, radius: float) -> Array:
    size, limit, normals = len(normals), f32(radius * radius), np.ascontiguousarray(normals, f32)
    angles, features = np.zeros((size, FEATURE_BYTES), f32), np.empty((size, FEATURE_BYTES), np.uint8)
    in_parallel(lambda a, b: _own_angles(tree, normals, limit, angles, a, b), size, 512)
    in_parallel(lambda a, b: _blend_angles(tree, f32(0.25) * limit, angles, features, a, b), size, 512)
    return features
