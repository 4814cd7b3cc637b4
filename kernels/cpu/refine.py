"""Nearest-neighbour ICP. `cuda/refine.cu` has the rules."""

from functools import partial

import numpy as np

from voxlume.kernels.cpu.neighbours import nearest
from voxlume.kernels.cpu.normal_equations import ATB_START
from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.cpu.solve import advanced
from voxlume.kernels.interface import (
    GENERALIZED,
    ICP_ROW_VALUES,
    ICP_SUMS,
    POINT_TO_PLANE,
    ROW_POSE,
    ROW_SUMS,
    SQUARED_ERROR,
    Array,
    Pairing,
    Surface,
)

f32 = np.float32
FLATNESS = 0.999  # leaves a disc a thousandth of its variance along its normal
TASK_POINTS = 2048  # fixed, so that the order of the sums does not depend on the number of cores
Vector = tuple[float, float, float]


@inline
def _add_row(sums: Array, p: Vector, m: Vector, offset: Vector, weight: float) -> None:
    """Add the row [p x m, m] = -m . offset to the normal equations."""
    a = (p[1] * m[2] - p[2] * m[1], p[2] * m[0] - p[0] * m[2], p[0] * m[1] - p[1] * m[0], m[0], m[1], m[2])
    b = -(m[0] * offset[0] + m[1] * offset[1] + m[2] * offset[2])
    entry = 0
    for i in range(6):
        for j in range(i, 6):
            sums[entry] += weight * a[i] * a[j]
            entry += 1
        sums[ATB_START + i] += weight * a[i] * b


@inline
def _vector(array: Array, i: int) -> Vector:
    return np.float64(array[i, 0]), np.float64(array[i, 1]), np.float64(array[i, 2])


@kernel
def _sums(
    source: tuple[Array, ...], target: tuple[Array, ...], partners: Array, rule: tuple[int, float, float]
) -> Array:
    """The ICP_SUMS of moved source points and their `partners` in the target. `levers` are relative to the anchor."""
    levers, source_points, source_normals = source
    metric, width, min_cos = rule
    sums = np.zeros(ICP_SUMS)
    target_points, target_normals = target
    for i in range(len(source_points)):
        if partners[i] < 0:
            continue
        p = _vector(levers, i)
        point = _vector(source_points, i)
        n = _vector(source_normals, i)
        q = _vector(target_points, partners[i])
        m = _vector(target_normals, partners[i])
        offset = (point[0] - q[0], point[1] - q[1], point[2] - q[2])
        cos = n[0] * m[0] + n[1] * m[1] + n[2] * m[2]
        error = offset[0] ** 2 + offset[1] ** 2 + offset[2] ** 2
        if metric in (POINT_TO_PLANE, GENERALIZED):
            error = (m[0] * offset[0] + m[1] * offset[1] + m[2] * offset[2]) ** 2
        if abs(cos) < min_cos or error >= width * width:
            continue
        weight = (1 - error / (width * width)) ** 2  # Tukey's
        if metric == POINT_TO_PLANE:
            _add_row(sums, p, m, offset, weight)
        else:
            for axis in ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)):
                _add_row(sums, p, axis, offset, weight / 2)
        if metric == GENERALIZED:
            for sign in (1, -1):
                both = (n[0] + sign * m[0], n[1] + sign * m[1], n[2] + sign * m[2])
                _add_row(sums, p, both, offset, weight * FLATNESS / 4 / (2 - FLATNESS * (1 + sign * cos)))
        for k, value in enumerate((error, p[0], p[1], p[2], p[0] ** 2 + p[1] ** 2 + p[2] ** 2, 1.0)):
            sums[SQUARED_ERROR + k] += value  # and on through POSITION, SQUARED_POSITION and PAIRS
    return sums


@kernel
def moved_points(points: Array, pose: Array, shift: Array) -> Array:
    out = np.empty_like(points)
    for i in range(len(points)):
        for a in range(3):
            out[i, a] = pose[a, 0] * points[i, 0] + pose[a, 1] * points[i, 1] + pose[a, 2] * points[i, 2] + shift[a]
    return out


def _pair_and_sum(
    source: Surface, target: Surface, pose: Array, anchor: Array, pairing: Pairing, start: int, stop: int
) -> Array:
    levers = moved_points(source.points[start:stop], pose, pose[:3, 3])
    normals = moved_points(source.normals[start:stop], pose, np.zeros(3, f32))
    points = levers + anchor
    partners, _ = nearest(target.tree, points, pairing.max_distance)
    rule = (pairing.metric, float(pairing.width), float(pairing.min_cos))
    return _sums((levers, points, normals), (target.points, target.normals), partners, rule)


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
        row[ROW_SUMS] = sum(in_parallel(task, len(source.points), TASK_POINTS))
        pose, step_length = advanced(pose, row[ROW_SUMS], motions)
        if step_length < pairing.tolerance:
            break
    return history


def icp_refine(
    source: Surface, target: Surface, poses: Array, pairing: Pairing, steps: int, motions: Array | None = None
) -> Array:
    def refine(index: int, _: int) -> Array:
        return _history(source, target, poses[index], pairing, steps, motions)

    return np.array(in_parallel(refine, len(poses), 1))
