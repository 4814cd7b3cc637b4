"""The points of a cloud within a cylinder about each core point. `cuda/cylinders.cu` has the rules."""

import math

import numpy as np

from voxlume.kernels.cpu.lanes import (
    LANES,
    Lanes,
    bit_count,
    convert,
    in_all_lanes,
    lane_numbers,
    lane_sum,
    mask_bits,
    where,
)
from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.cpu.search import child_boxes, child_field, new_stack, push_children
from voxlume.kernels.cpu.tree import END, FIRST, NODE, POINTS
from voxlume.kernels.cpu.vectors import Vector, cross, dot, load_columns, minus, plus, row_of
from voxlume.kernels.interface import BOX_MARGIN, Array, Tree

f32 = np.float32
TASK_POINTS = 1024


@inline
def _squared_across(offset: Vector, axis: Vector) -> Lanes:
    across = cross(offset, axis)
    return dot(across, across)


@inline
def _reach_along(cos: f32, radius: float, depth: float) -> f32:
    return f32(BOX_MARGIN * (abs(cos) * depth + math.sqrt(max(1 - float(cos * cos), 0.0)) * radius))


@inline
def _may_meet(tree: Tree, node: int, core: Vector, axis: Vector, reach: Vector, radius: f32) -> Lanes:
    """For each of the node's children."""
    low, high = child_boxes(tree, node)
    low, high = minus(low, core), minus(high, core)
    is_in_reach = (
        (max(low[0], -high[0]) <= reach[0]) & (max(low[1], -high[1]) <= reach[1]) & (max(low[2], -high[2]) <= reach[2])
    )
    # Twice the way to its centre, against its whole diagonal
    diagonal = minus(high, low)
    widest = radius + radius + math.sqrt(dot(diagonal, diagonal))
    return is_in_reach & (_squared_across(plus(low, high), axis) <= widest * widest)


@kernel
def _moments(tree: Tree, stack: Array, cores: Array, axes: Array, radius: float, depth: float, out: Array) -> None:
    for index in range(len(cores)):
        core = row_of(cores, index)
        axis = row_of(axes, index)
        reach = (
            _reach_along(axis[0], radius, depth),
            _reach_along(axis[1], radius, depth),
            _reach_along(axis[2], radius, depth),
        )
        count = 0
        totals = squares = in_all_lanes(0.0)
        wider = f32(BOX_MARGIN * radius)
        size = 0 if axis == (0, 0, 0) else push_children(stack, 0, 0, _may_meet(tree, 0, core, axis, reach, wider))
        while size:
            size -= 1
            child = stack[size]
            node = child_field(tree, child, NODE)
            if node:
                size = push_children(stack, size, node, _may_meet(tree, node, core, axis, reach, wider))
                continue
            end = child_field(tree, child, END)
            for at in range(child_field(tree, child, FIRST), end, LANES):
                offsets = minus(load_columns(tree[POINTS], at), core)
                heights = dot(offsets, axis)
                is_inside = (abs(heights) <= depth) & (_squared_across(offsets, axis) <= radius * radius)
                is_inside &= lane_numbers() < end - at
                count += bit_count(mask_bits(is_inside))
                inside_heights = convert(where(is_inside, heights, 0), np.float64)
                totals += inside_heights
                squares += inside_heights * inside_heights
        mean = lane_sum(totals) / max(count, 1)
        out[index, 0], out[index, 1], out[index, 2] = (
            count,
            mean,
            max(lane_sum(squares) / max(count, 1) - mean * mean, 0),
        )


def cylinder_moments(tree: Tree, cores: Array, axes: Array, radius: float, depth: float) -> Array:
    cores = np.ascontiguousarray(cores, f32)
    axes = np.ascontiguousarray(axes, f32)
    moments = np.empty(cores.shape, f32)

    def measure(start: int, stop: int) -> None:
        _moments(
            tree, new_stack(), cores[start:stop], axes[start:stop], float(radius), float(depth), moments[start:stop]
        )

    in_parallel(measure, len(cores), TASK_POINTS)
    return moments
