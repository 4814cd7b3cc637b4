"""Searches in the k-d tree: the nearest points, surface normals and shape features. `cuda/neighbours.cu` has the rules.

Distances are squared throughout. A search starts with the root, node 0, on its stack and calls `_next_leaf` until the
stack is empty. Loops over a leaf take unsigned indices, which spare Numba's test for negative ones.
"""

import math
from functools import partial

import numpy as np

from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.cpu.tree import END, FIRST, LEFT_CHILD
from voxlume.kernels.interface import (
    FEATURE_BYTES,
    LEAST_PLANE_POINTS,
    NORMAL_NEIGHBOURS,
    STRAY_NEIGHBOURS,
    Array,
    Tree,
)

f32 = np.float32
DEEPEST = 1024  # halving a float32 range along three axes ends before this

TIE_MARGIN = 1.0001  # on the last neighbour's squared distance, so that it and its ties count
RIDGE = 1e-6  # of the trace: points on a line would otherwise have an adjugate of 0
SQUARINGS = 6  # which raise the ratio of the eigenvalues to the 64th power

# A feature has two rings of four histograms.
BINS = 8
RING = 4 * BINS
NEAR_RING = 0.36  # of the squared radius: the far ring starts at 0.6 of the radius
BLEND_REACH = 0.25  # of the squared radius
BELOW_ONE = 0.9999  # keeps the upper of a value's two bins inside the histogram

# Points in a task: fewer where each takes longer.
NEAREST_TASK_POINTS = 2048
NORMALS_TASK_POINTS = 1024
FEATURES_TASK_POINTS = 512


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
        while distance < limit and nodes[node, LEFT_CHILD]:
            left = nodes[node, LEFT_CHILD]
            to_left = _to_box(boxes, left, x, y, z)
            to_right = _to_box(boxes, left + 1, x, y, z)
            # Without branches: descend into the nearer child, and keep the other on the stack if it is in reach.
            node = left + (to_right < to_left)
            distance = min(to_left, to_right)
            stack[size] = left + (to_right >= to_left)
            size += max(to_left, to_right) < limit
        if distance < limit:
            return nodes[node, FIRST], nodes[node, END], size
    return 0, 0, 0


@kernel
def _nearest(tree: Tree, queries: Array, limit: f32, indices: Array, squared: Array) -> None:
    axes, order = tree[0], tree[1]
    stack = np.empty(DEEPEST, np.int64)
    previous = 0
    for query in range(len(queries)):
        x, y, z = queries[query, 0], queries[query, 1], queries[query, 2]
        best = _to_point(axes, previous, x, y, z)  # the answer before is often a near one
        if best < limit:
            found = previous
        else:
            best = limit
            found = -1
        stack[0] = 0
        size = 1
        while size:
            first, end, size = _next_leaf(tree, stack, size, best, x, y, z)
            for i in range(np.uint64(first), np.uint64(end)):
                distance = _to_point(axes, i, x, y, z)
                if distance < best:
                    best = distance
                    found = np.int64(i)
        previous = max(found, 0)
        indices[query] = order[found] if found >= 0 else np.int32(-1)
        squared[query] = best if found >= 0 else f32(np.inf)


def nearest(tree: Tree, queries: Array, max_distance: float = math.inf) -> tuple[Array, Array]:
    queries = np.ascontiguousarray(queries, f32)
    limit = f32(max_distance * max_distance)
    indices = np.empty(len(queries), np.int32)
    squared = np.empty(len(queries), f32)

    def search(start: int, stop: int) -> None:
        _nearest(tree, queries[start:stop], limit, indices[start:stop], squared[start:stop])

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


@inline
def _add_closest(tree: Tree, stack: Array, size: int, x: f32, y: f32, z: f32, closest: Array) -> None:
    """`closest` has the least distances so far, in rising order. Take in those from the nodes on the stack."""
    axes = tree[0]
    last = len(closest) - 1
    while size:
        first, end, size = _next_leaf(tree, stack, size, closest[last], x, y, z)
        for i in range(np.uint64(first), np.uint64(end)):
            distance = _to_point(axes, i, x, y, z)
            if distance < closest[last]:
                for place in range(last, 0, -1):  # an insertion without branches
                    closest[place] = max(min(closest[place], distance), closest[place - 1])
                closest[0] = min(closest[0], distance)


@inline
def _fit_plane(tree: Tree, stack: Array, x: f32, y: f32, z: f32, limit: f32, normal: Array) -> float:
    """Fill `normal` with that of the points within `limit`, and give their number."""
    axes = tree[0]
    stack[0] = 0
    size = 1
    n = sx = sy = sz = xx = xy = xz = yy = yz = zz = 0.0  # the offsets' count, sums and second moments
    while size:
        first, end, size = _next_leaf(tree, stack, size, limit, x, y, z)
        for i in range(np.uint64(first), np.uint64(end)):
            if _to_point(axes, i, x, y, z) < limit:
                dx, dy, dz = np.float64(axes[0, i] - x), np.float64(axes[1, i] - y), np.float64(axes[2, i] - z)
                n += 1
                sx, sy, sz = sx + dx, sy + dy, sz + dz
                xx += dx * dx
                xy += dx * dy
                xz += dx * dz
                yy += dy * dy
                yz += dy * dz
                zz += dz * dz
    normal[0], normal[1], normal[2] = _least_variance_direction(
        xx - sx * sx / n, xy - sx * sy / n, xz - sx * sz / n, yy - sy * sy / n, yz - sy * sz / n, zz - sz * sz / n
    )
    return n


@kernel
def _normals(tree: Tree, queries: Array, normals: Array, reaches: Array) -> None:
    """One search finds how far the neighbours reach, and a second sums all within that, so that ties need no rule."""
    stack = np.empty(DEEPEST, np.int64)
    closest = np.empty(min(NORMAL_NEIGHBOURS, tree[1].size), f32)
    for query in range(len(queries)):
        x, y, z = queries[query, 0], queries[query, 1], queries[query, 2]
        closest[:] = np.inf
        stack[0] = 0
        _add_closest(tree, stack, 1, x, y, z, closest)
        _fit_plane(tree, stack, x, y, z, closest[-1] * f32(TIE_MARGIN), normals[query])
        reaches[query] = math.sqrt(closest[-1])


@kernel
def _ball_normals(tree: Tree, queries: Array, limit: f32, normals: Array) -> None:
    stack = np.empty(DEEPEST, np.int64)
    for query in range(len(queries)):
        x, y, z = queries[query, 0], queries[query, 1], queries[query, 2]
        if _fit_plane(tree, stack, x, y, z, limit, normals[query]) < LEAST_PLANE_POINTS:
            normals[query] = 0


def ball_normals(tree: Tree, queries: Array, radius: float) -> Array:
    queries = np.ascontiguousarray(queries, f32)
    normals = np.empty(queries.shape, f32)
    limit = f32(radius * radius)
    in_parallel(lambda a, b: _ball_normals(tree, queries[a:b], limit, normals[a:b]), len(queries), NORMALS_TASK_POINTS)
    return normals


@inline
def _between_boxes(boxes: Array, first: int, second: int) -> f32:
    dx = max(boxes[first, 0] - boxes[second, 3], boxes[second, 0] - boxes[first, 3], f32(0))
    dy = max(boxes[first, 1] - boxes[second, 4], boxes[second, 1] - boxes[first, 4], f32(0))
    dz = max(boxes[first, 2] - boxes[second, 5], boxes[second, 2] - boxes[first, 5], f32(0))
    return (dx * dx + dy * dy) + dz * dz


@inline
def _leaf_and_siblings(tree: Tree, point: int, siblings: Array, gaps: Array) -> tuple[int, int]:
    """The point's leaf, and its depth. Fill in each level's other node, and its distance from that leaf."""
    nodes, boxes = tree[2], tree[3]
    node = depth = 0
    while nodes[node, LEFT_CHILD]:
        left = nodes[node, LEFT_CHILD]
        is_right = point >= nodes[left, END]
        siblings[depth] = left + 1 - is_right
        node = left + is_right
        depth += 1
    for level in range(depth):
        gaps[level] = _between_boxes(boxes, node, siblings[level])
    return node, depth


@kernel
def _neighbour_distances(tree: Tree, means: Array, begin: int, stop: int) -> None:
    """A search starts in the point's own leaf, and not at the root, so that its time hardly grows with the tree's depth."""
    axes, order, nodes = tree[0], tree[1], tree[2]
    stack = np.empty(2 * DEEPEST, np.int64)
    siblings = np.empty(DEEPEST, np.int64)
    gaps = np.empty(DEEPEST, f32)
    closest = np.empty(min(STRAY_NEIGHBOURS + 1, order.size), f32)  # the first is the point itself
    leaf, depth = _leaf_and_siblings(tree, begin, siblings, gaps)
    for point in range(begin, stop):
        if point >= nodes[leaf, END]:
            leaf, depth = _leaf_and_siblings(tree, point, siblings, gaps)
        x, y, z = axes[0, point], axes[1, point], axes[2, point]
        closest[:] = np.inf
        stack[0] = leaf
        _add_closest(tree, stack, 1, x, y, z, closest)
        size = 0
        for level in range(depth):
            stack[size] = siblings[level]
            size += gaps[level] < closest[-1]
        _add_closest(tree, stack, size, x, y, z, closest)
        total = f32(0)
        for distance in closest:
            total += np.sqrt(distance)
        means[order[point]] = total / f32(max(len(closest) - 1, 1))


def neighbour_distances(tree: Tree) -> Array:
    means = np.empty(tree[1].size, f32)
    in_parallel(partial(_neighbour_distances, tree, means), len(means), NEAREST_TASK_POINTS)
    return means


def surface_normals(tree: Tree, queries: Array) -> tuple[Array, Array]:
    queries = np.ascontiguousarray(queries, f32)
    normals = np.empty(queries.shape, f32)
    reaches = np.empty(len(queries), f32)
    in_parallel(
        lambda a, b: _normals(tree, queries[a:b], normals[a:b], reaches[a:b]), len(queries), NORMALS_TASK_POINTS
    )
    return normals, reaches


@inline
def _count_angle(counts: Array, first: int, share: float) -> None:
    """Split a value from 0 to 1 between the two nearest bins of the histogram that starts at `first`."""
    place = min(max(share, 0.0), BELOW_ONE) * (BINS - 1)
    lower = int(place)
    counts[first + lower] += 1 - (place - lower)
    counts[first + lower + 1] += place - lower


@kernel
def _point_histograms(tree: Tree, normals: Array, limit: f32, histograms: Array, begin: int, stop: int) -> None:
    """Histograms of four angles between a point, with the normal n, and each neighbour, with m and the direction d."""
    axes, order = tree[0], tree[1]
    stack = np.empty(DEEPEST, np.int64)
    for point in range(begin, stop):
        x, y, z = axes[0, point], axes[1, point], axes[2, point]
        counts = histograms[order[point]]
        nx, ny, nz = normals[order[point], 0], normals[order[point], 1], normals[order[point], 2]
        stack[0] = 0
        size = 1
        while size:
            first, end, size = _next_leaf(tree, stack, size, limit, x, y, z)
            for i in range(first, end):
                distance = _to_point(axes, i, x, y, z)
                if 0 < distance < limit:
                    scale = 1 / math.sqrt(distance)
                    ring = RING if distance > NEAR_RING * limit else 0
                    dx, dy, dz = (axes[0, i] - x) * scale, (axes[1, i] - y) * scale, (axes[2, i] - z) * scale
                    mx, my, mz = normals[order[i], 0], normals[order[i], 1], normals[order[i], 2]
                    cos = nx * mx + ny * my + nz * mz
                    twist = (ny * mz - nz * my) * dx + (nz * mx - nx * mz) * dy + (nx * my - ny * mx) * dz
                    _count_angle(counts, ring, abs(nx * dx + ny * dy + nz * dz))
                    _count_angle(counts, ring + BINS, abs(mx * dx + my * dy + mz * dz))
                    _count_angle(counts, ring + 2 * BINS, math.sqrt(max(1 - abs(cos), 0.0)))
                    _count_angle(counts, ring + 3 * BINS, 0.5 + 2 * twist * cos)
        for ring in (0, RING):
            neighbours = max(counts[ring : ring + BINS].sum(), 1)
            for i in range(ring, ring + RING):
                counts[i] /= neighbours


@kernel
def _blend_histograms(tree: Tree, limit: f32, histograms: Array, features: Array, begin: int, stop: int) -> None:
    """Half a point's histograms and half the mean of those within `limit`; roots even out the bins' noise."""
    axes, order = tree[0], tree[1]
    stack = np.empty(DEEPEST, np.int64)
    total = np.empty(FEATURE_BYTES, f32)
    for point in range(begin, stop):
        x, y, z = axes[0, point], axes[1, point], axes[2, point]
        total[:] = 0
        count = 0
        stack[0] = 0
        size = 1
        while size:
            first, end, size = _next_leaf(tree, stack, size, limit, x, y, z)
            for i in range(first, end):
                if _to_point(axes, i, x, y, z) < limit:
                    count += 1
                    other = histograms[order[i]]
                    for b in range(FEATURE_BYTES):
                        total[b] += other[b]
        for b in range(FEATURE_BYTES):
            blend = (histograms[order[point], b] + total[b] / count) / 2
            features[order[point], b] = 255 * math.sqrt(blend) + 0.5


def shape_features(tree: Tree, normals: Array, radius: float) -> Array:
    normals = np.ascontiguousarray(normals, f32)
    size = len(normals)
    limit = f32(radius * radius)
    histograms = np.zeros((size, FEATURE_BYTES), f32)
    in_parallel(partial(_point_histograms, tree, normals, limit, histograms), size, FEATURES_TASK_POINTS)
    features = np.empty((size, FEATURE_BYTES), np.uint8)
    blend_limit = f32(BLEND_REACH) * limit
    in_parallel(partial(_blend_histograms, tree, blend_limit, histograms, features), size, FEATURES_TASK_POINTS)
    return features
