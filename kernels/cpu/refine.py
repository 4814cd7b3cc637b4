"""Nearest-neighbour ICP. `cuda/refine.cu` has the rules."""

import math
from functools import partial

import numpy as np

from voxlume.kernels.cpu.icp import advanced
from voxlume.kernels.cpu.neighbours import nearest
from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.interface import GENERALIZED, ICP_SUMS, POINT_TO_PLANE, Array, Pairing, Surface

f32 = np.float32
FLATNESS = 0.999
Vector = tuple[float, float, float]


@inline
def _add_row(sums: Array, p: Vector, m: Vector, offset: Vector, weight: float) -> None:
    a = (p[1] * m[2] - p[2] * m[1], p[2] * m[0] - p[0] * m[2], p[0] * m[1] - p[1] * m[0], m[0], m[1], m[2])
    b, entry = -(m[0] * offset[0] + m[1] * offset[1] + m[2] * offset[2]), 0
    for i in range(6):
        for j in range(i, 6):
            sums[entry] += weight * a[i] * a[j]
            entry += 1
        sums[21 + i] += weight * a[i] * b


@inline
def _row(array: Array, i: int) -> Vector:
    return np.float64(array[i, 0]), np.float64(array[i, 1]), np.float64(array[i, 2])


@kernel
def _sums(own: tuple[Array, ...], theirs: tuple[Array, ...], partners: Array, rule: tuple[int, float, float]) -> Array:
    (levers, points, normals), (metric, width, min_cos), sums = own, rule, np.zeros(ICP_SUMS)
    for i in range(len(points)):
        if partners[i] < 0:
            continue
        p, at, n = _row(levers, i), _row(points, i), _row(normals, i)
        q, m = _row(theirs[0], partners[i]), _row(theirs[1], partners[i])
        offset, cos = (at[0] - q[0], at[1] - q[1], at[2] - q[2]), n[0] * m[0] + n[1] * m[1] + n[2] * m[2]
        error = offset[0] ** 2 + offset[1] ** 2 + offset[2] ** 2
        if metric in (POINT_TO_PLANE, GENERALIZED):
            error = (m[0] * offset[0] + m[1] * offset[1] + m[2] * offset[2]) ** 2
        if abs(cos) < min_cos or error >= width * width:
            continue
        weight = (1 - error / (width * width)) ** 2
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
            sums[27 + k] += value
    return sums


@kernel
def _moved(points: Array, pose: Array, shift: Array) -> Array:
    out = np.empty_like(points)
    for i in range(len(points)):
        for a in range(3):
            out[i, a] = pose[a, 0] * points[i, 0] + pose[a, 1] * points[i, 1] + pose[a, 2] * points[i, 2] + shift[a]
    return out


def _band(source: Surface, target: Surface, pose: Array, anchor: Array, pairing: Pairing, a: int, b: int) -> Array:
    levers, normals = _moved(source.points[a:b], pose, pose[:3, 3]), _moved(source.normals[a:b], pose, np.zeros(3, f32))
    points = levers + anchor
    partners, _ = nearest(target.tree, points, pairing.max_distance)
    rule = (pairing.metric, float(pairing.width), float(pairing.min_cos))
    return _sums((levers, points, normals), (target.points, target.normals), partners, rule)


def icp_refine(source: Surface, target: Surface, pose: Array, anchor: Array, pairing: Pairing, steps: int) -> Array:
    history = np.zeros((steps, 12 + ICP_SUMS))
    for row in history:
        band = partial(_band, source, target, pose.astype(f32), anchor.astype(f32), pairing)
        row[:12], row[12:] = pose[:3].ravel(), sum(in_parallel(band, len(source.points), 2048))
        pose, step = advanced(pose, row[12:])
        if math.hypot(*step) < pairing.tolerance:
            break
    return history
