"""The points of a cloud within a cylinder about each core point. `cuda/cylinders.cu` has the rules."""

import math

import numpy as np

from voxlume.kernels.cpu.neighbours import DEEPEST
from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.cpu.tree import END, FIRST, LEFT_CHILD
from voxlume.kernels.interface import BOX_MARGIN, Array, Tree

f32 = np.float32
TASK_POINTS = 1024
Vector = tuple[f32, f32, f32]


@inline
def _squared_across(offset: Vector, axis: Vector) -> f32:
    x = offset[1] * axis[2] - offset[2] * axis[1]
    y = offset[2] * axis[0] - offset[0] * axis[2]
    z = offset[0] * axis[1] - offset[1] * axis[0]
    return x * x + y * y + z * z


@inline
def _reach_along(cos: f32, radius: float, depth: float) -> f32:
    return f32(BOX_MARGIN * (abs(cos) * depth + math.sqrt(max(1 - float(cos * cos), 0.0)) * radius))


@inline
def _may_meet(boxes: Array, node: int, core: Vector, axis: Vector, reach: Vector, radius: f32) -> bool:
    low = boxes[node, 0] - core[0], boxes[node, 1] - core[1], boxes[node, 2] - core[2]
    high = boxes[node, 3] - core[0], boxes[node, 4] - core[1], boxes[node, 5] - core[2]
    is_beside = (
        (max(low[0], -high[0]) > reach[0]) | (max(low[1], -high[1]) > reach[1]) | (max(low[2], -high[2]) > reach[2])
    )
    if is_beside:
        return False
    # Twice the way to its centre, against its whole diagonal
    doubled = low[0] + high[0], low[1] + high[1], low[2] + high[2]
    x, y, z = high[0] - low[0], high[1] - low[1], high[2] - low[2]
    widest = radius + radius + np.sqrt(x * x + y * y + z * z)
    return bool(_squared_across(doubled, axis) <= widest * widest)


@kernel
def _moments(tree: Tree, cores: Array, axes: Array, radius: float, depth: float, out: Array) -> None:
    points, nodes, boxes = tree[0], tree[2], tree[3]
    stack = np.empty(DEEPEST, np.int64)
    squared_radius = f32(radius * radius)
    most_height = f32(depth)
    wider = f32(BOX_MARGIN * radius)
    for index in range(len(cores)):
        core = cores[index, 0], cores[index, 1], cores[index, 2]
        axis = axes[index, 0], axes[index, 1], axes[index, 2]
        reach = (
            _reach_along(axis[0], radius, depth),
            _reach_along(axis[1], radius, depth),
            _reach_along(axis[2], radius, depth),
        )
        count = total = squares = 0.0
        stack[0] = 0
        size = 0 if axis == (0, 0, 0) else 1
        while size:
            size -= 1
            node = stack[size]
            left = nodes[node, LEFT_CHILD]
            if left:
                for child in (left, left + 1):
                    stack[size] = child
                    size += _may_meet(boxes, child, core, axis, reach, wider)
                continue
            for i in range(np.uint64(nodes[node, FIRST]), np.uint64(nodes[node, END])):
                offset = points[0, i] - core[0], points[1, i] - core[1], points[2, i] - core[2]
                height = offset[0] * axis[0] + offset[1] * axis[1] + offset[2] * axis[2]
                is_inside = np.float64((abs(height) <= most_height) & (_squared_across(offset, axis) <= squared_radius))
                count += is_inside
                total += is_inside * height
                squares += is_inside * height * height
        mean = total / max(count, 1)
        out[index, 0], out[index, 1], out[index, 2] = count, mean, max(squares / max(count, 1) - mean * mean, 0)


def cylinder_moments(tree: Tree, cores: Array, axes: Array, radius: float, depth: float) -> Array:
    cores = np.ascontiguousarray(cores, f32)
    axes = np.ascontiguousarray(axes, f32)
    moments = np.empty(cores.shape, f32)

    def measure(start: int, stop: int) -> None:
        _moments(tree, cores[start:stop], axes[start:stop], float(radius), float(depth), moments[start:stop])

    in_parallel(measure, len(cores), TASK_POINTS)
    return moments
