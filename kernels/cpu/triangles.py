"""The signed distance from each query to the nearest point of a mesh. `cuda/triangles.cu` has the rules.

Its tree is the k-d tree of the triangles' centres, with boxes that are grown to hold the triangles.
"""

import math

import numpy as np

from voxlume.kernels.cpu.binary_tree import END, FIRST, LEFT_CHILD, build_tree
from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.cpu.tree import MAX_DEPTH
from voxlume.kernels.cpu.vectors import Vector, cross, dot, minus, plus_times
from voxlume.kernels.interface import TOUCHING, Array, Tree

f32 = np.float32
LEAF = 2  # the most triangles in a leaf
TASK_POINTS = 2048
Triangle = tuple[Vector, Vector, Vector]


@kernel
def _grow_boxes(corners: Array, nodes: Array, boxes: Array) -> None:
    """Children come after their parent."""
    for node in range(len(nodes) - 1, -1, -1):
        left = nodes[node, LEFT_CHILD]
        for axis in range(3):
            if left:
                boxes[node, axis] = min(boxes[left, axis], boxes[left + 1, axis])
                boxes[node, 3 + axis] = max(boxes[left, 3 + axis], boxes[left + 1, 3 + axis])
            else:
                along_axis = corners[nodes[node, FIRST] : nodes[node, END], :, axis]
                boxes[node, axis] = along_axis.min()
                boxes[node, 3 + axis] = along_axis.max()


def triangle_tree(corners: Array) -> Tree:
    _, order, nodes, boxes = build_tree(corners[:, 0] + corners[:, 1] + corners[:, 2], LEAF)
    ordered = np.ascontiguousarray(corners.take(order, axis=0), f32)
    _grow_boxes(ordered, nodes, boxes)
    return ordered, nodes, boxes


@inline
def _relative_to(corners: Array, i: int, p: Vector) -> Triangle:
    a = corners[i, 0, 0], corners[i, 0, 1], corners[i, 0, 2]
    b = corners[i, 1, 0], corners[i, 1, 1], corners[i, 1, 2]
    c = corners[i, 2, 0], corners[i, 2, 1], corners[i, 2, 2]
    return minus(a, p), minus(b, p), minus(c, p)


@inline
def _area_vector(triangle: Triangle) -> Vector:
    a, b, c = triangle
    return cross(minus(b, a), minus(c, a))


@inline
def _nearest_on_edge(start: Vector, end: Vector) -> Vector:
    along = minus(end, start)
    share = -dot(start, along) / dot(along, along)
    return plus_times(start, along, min(share, f32(1)) if share > 0 else f32(0))


@inline
def _nearer(one: Vector, other: Vector) -> Vector:
    return one if dot(one, one) <= dot(other, other) else other


@inline
def _nearest_on(triangle: Triangle) -> Vector:
    a, b, c = triangle
    n = _area_vector(triangle)
    least_side = min(dot(cross(a, minus(b, a)), n), dot(cross(b, minus(c, b)), n), dot(cross(c, minus(a, c)), n))
    if least_side > 0:
        return plus_times((f32(0), f32(0), f32(0)), n, dot(n, a) / dot(n, n))
    return _nearer(_nearer(_nearest_on_edge(a, b), _nearest_on_edge(b, c)), _nearest_on_edge(c, a))


@inline
def _angle_at_origin(triangle: Triangle, twice_area: f32, limit: f32) -> f32:
    a, b, c = triangle
    for corner, after, before in ((a, b, c), (b, c, a), (c, a, b)):
        if dot(corner, corner) < limit:
            return f32(math.atan2(twice_area, dot(minus(after, corner), minus(before, corner))))
    return f32(math.pi)


@inline
def _to_box(boxes: Array, node: int, p: Vector) -> f32:
    x = max(boxes[node, 0] - p[0], p[0] - boxes[node, 3], f32(0))
    y = max(boxes[node, 1] - p[1], p[1] - boxes[node, 4], f32(0))
    z = max(boxes[node, 2] - p[2], p[2] - boxes[node, 5], f32(0))
    return f32(x * x + y * y + z * z)


@inline
def _next_leaf(tree: Tree, stack: Array, size: int, limit: f32, p: Vector) -> tuple[int, int, int]:
    """The triangles of the next leaf that is nearer than the squared `limit`, and the stack's new size. (0, 0, 0) at the end."""
    _, nodes, boxes = tree
    while size:
        size -= 1
        node = stack[size]
        distance = _to_box(boxes, node, p)
        while distance < limit and nodes[node, LEFT_CHILD]:
            left = nodes[node, LEFT_CHILD]
            to_left = _to_box(boxes, left, p)
            to_right = _to_box(boxes, left + 1, p)
            node = left + (to_right < to_left)
            distance = min(to_left, to_right)
            stack[size] = left + (to_right >= to_left)
            size += max(to_left, to_right) < limit
        if distance < limit:
            return nodes[node, FIRST], nodes[node, END], size
    return 0, 0, 0


@inline
def _normal_at(tree: Tree, stack: Array, place: Vector, limit: f32) -> Vector:
    normal = f32(0), f32(0), f32(0)
    stack[0] = 0
    size = 1
    while size:
        first, end, size = _next_leaf(tree, stack, size, limit, place)
        for i in range(first, end):
            triangle = _relative_to(tree[0], i, place)
            nearest = _nearest_on(triangle)
            n = _area_vector(triangle)
            twice_area = np.sqrt(dot(n, n))
            if dot(nearest, nearest) < limit and twice_area > 0:
                normal = plus_times(normal, n, _angle_at_origin(triangle, twice_area, limit) / twice_area)
    return normal


@kernel
def _distances(tree: Tree, queries: Array, out: Array) -> None:
    corners = tree[0]
    stack = np.empty(MAX_DEPTH, np.int64)
    found = 0
    for query in range(len(queries)):
        p = queries[query, 0], queries[query, 1], queries[query, 2]
        way = _nearest_on(_relative_to(corners, found, p))  # the answer before is often a near one
        squared = dot(way, way)
        stack[0] = 0
        size = 1
        while size:
            first, end, size = _next_leaf(tree, stack, size, squared, p)
            for i in range(first, end):
                nearest = _nearest_on(_relative_to(corners, i, p))
                if dot(nearest, nearest) < squared:
                    way, squared, found = nearest, dot(nearest, nearest), i

        distance = np.sqrt(squared)
        touching = f32(TOUCHING * (1 + distance))
        normal = _normal_at(tree, stack, plus_times(p, way, f32(1)), touching * touching)
        out[query] = -distance if dot(way, normal) > 0 else distance


def mesh_distances(tree: Tree, queries: Array) -> Array:
    queries = np.ascontiguousarray(queries, f32)
    distances = np.empty(len(queries), f32)
    in_parallel(lambda a, b: _distances(tree, queries[a:b], distances[a:b]), len(queries), TASK_POINTS)
    return distances
