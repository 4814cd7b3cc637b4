"""Nearest-neighbour ICP. `cuda/refine.cu` has the rules."""

from functools import partial

import numpy as np

from voxlume.kernels.cpu.lanes import LANES, gather, in_all_lanes, lane_numbers, where
from voxlume.kernels.cpu.moving import move_points
from voxlume.kernels.cpu.neighbours import nearest_in_order
from voxlume.kernels.cpu.normal_equations import add_pairs, add_row, new_sums
from voxlume.kernels.cpu.runtime import in_parallel, kernel
from voxlume.kernels.cpu.search import packet_size_for
from voxlume.kernels.cpu.solve import advanced
from voxlume.kernels.cpu.tree import in_spatial_order
from voxlume.kernels.cpu.vectors import dot, gather_rows, minus, plus, plus_times, rotated, translation, widened
from voxlume.kernels.interface import (
    GENERALIZED,
    ICP_ROW_VALUES,
    POINT_TO_PLANE,
    POINT_TO_POINT,
    ROW_POSE,
    ROW_SUMS,
    Array,
    Pairing,
    Surface,
)

f32 = np.float32
FLATNESS = 0.999  # leaves a disc a thousandth of its variance along its normal
TASK_POINTS = 4096  # fixed, so that the order of the sums does not depend on the number of cores


@kernel
def _add_sums(
    source: tuple[Array, ...],
    target: tuple[Array, ...],
    pose: Array,
    partners: Array,
    rule: tuple[int, float, float],
    sums: Array,
) -> None:
    """Of the source's points and their `partners` in the target. Each p is relative to the anchor, as the `pose` is."""
    points, normals, moved = source
    target_points, target_normals = target
    metric, width, min_cos = rule
    zero, one = in_all_lanes(0.0), in_all_lanes(1.0)
    for first in range(0, len(points), LANES):
        own = min(lane_numbers(), len(points) - 1 - first)
        partner = gather(partners, first, own)
        is_pair = (own == lane_numbers()) & (partner >= 0)
        partner = max(partner, 0)
        p = widened(plus(rotated(pose, gather_rows(points, first, own)), translation(pose)), is_pair)
        n = widened(rotated(pose, gather_rows(normals, first, own)), is_pair)
        m = widened(gather_rows(target_normals, 0, partner), is_pair)
        offset = minus(
            widened(gather_rows(moved, first, own), is_pair), widened(gather_rows(target_points, 0, partner), is_pair)
        )
        cos = dot(n, m)
        error = dot(offset, offset) if metric == POINT_TO_POINT else dot(m, offset) * dot(m, offset)
        is_pair &= (abs(cos) >= min_cos) & (error < width * width)
        weight = where(is_pair, 1 - error / (width * width), 0)
        weight *= weight  # Tukey's

        if metric == POINT_TO_PLANE:
            add_row(sums, p, m, offset, weight)
        else:
            for axis in ((one, zero, zero), (zero, one, zero), (zero, zero, one)):
                add_row(sums, p, axis, offset, weight / 2)
        if metric == GENERALIZED:
            for sign in (1.0, -1.0):
                share = FLATNESS / 4 / (2 - FLATNESS * (1 + sign * cos))
                add_row(sums, p, plus_times(n, m, sign), offset, weight * share)
        add_pairs(sums, p, error, is_pair)


def pair_sums(source: Surface, target: Surface, pose: Array, moved: Array, partners: Array, pairing: Pairing) -> Array:
    """`moved` are the source's points under the `pose`, and `partners` their nearest in the target, or -1."""
    rule = (pairing.metric, float(pairing.width), float(pairing.min_cos))
    sums = new_sums()
    _add_sums((source.points, source.normals, moved), (target.points, target.normals), pose, partners, rule, sums)
    return sums


def _pair_and_sum(
    source: Surface, target: Surface, pose: Array, anchor: Array, pairing: Pairing, start: int, stop: int
) -> Array:
    part = Surface(source.points[start:stop], source.normals[start:stop])
    moved = move_points(part.points, pose, anchor)
    partners, _ = nearest_in_order(
        target.tree, moved, packet_size_for(target.tree, len(source.points)), pairing.max_distance
    )
    return pair_sums(part, target, pose, moved, partners, pairing)


def _history(
    source: Surface, target: Surface, start: Array, pairing: Pairing, steps: int, motions: Array | None
) -> Array:
    anchor = start[:3, 3].astype(f32)
    pose = start.copy()
    pose[:3, 3] = 0
    history = np.zeros((steps, ICP_ROW_VALUES))
    for row in history:
        task = partial(_pair_and_sum, source, target, pose.astype(f32), anchor, pairing)
        row[ROW_POSE] = pose[:3].ravel()
        row[ROW_SUMS] = np.sum(in_parallel(task, len(source.points), TASK_POINTS), axis=(0, 2))
        pose, step_length = advanced(pose, row[ROW_SUMS], motions)
        if step_length < pairing.tolerance:
            break
    return history


def icp_refine(
    source: Surface, target: Surface, poses: Array, pairing: Pairing, steps: int, motions: Array | None = None
) -> Array:
    source = in_spatial_order(source)

    def refine(index: int, _: int) -> Array:
        return _history(source, target, poses[index], pairing, steps, motions)

    return np.array(in_parallel(refine, len(poses), 1))
