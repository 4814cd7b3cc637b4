"""How a cloud's probes lie on another cloud. `OverlapLimits` has the rules."""

import math

import numpy as np

from voxlume.kernels.cpu.neighbours import nearest
from voxlume.kernels.cpu.refine import moved_points
from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.interface import (
    CONFLICT_STIFFNESS,
    CONFLICTS,
    CROSS_STIFFNESS,
    INLIER_HEIGHT,
    INLIER_STIFFNESS,
    INLIERS,
    NEAR_PROBES,
    OVERLAP_SUMS,
    Array,
    OverlapLimits,
    Surface,
)

f32 = np.float32
Vector = tuple[float, float, float]

# For the kernels, which index with plain numbers
CROSS_START: int = CROSS_STIFFNESS.start
INLIER_START: int = INLIER_STIFFNESS.start
CONFLICT_START: int = CONFLICT_STIFFNESS.start


@inline
def _vector(array: Array, i: int, sign: float) -> Vector:
    return sign * array[i, 0], sign * array[i, 1], sign * array[i, 2]


@inline
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def _add_stiffness(sums: Array, entry: int, p: Vector, n: Vector, m: Vector) -> None:
    """Add the upper triangle of the symmetric part of J(n) J(m)^T, from this entry on."""
    a = (p[1] * n[2] - p[2] * n[1], p[2] * n[0] - p[0] * n[2], p[0] * n[1] - p[1] * n[0], n[0], n[1], n[2])
    b = (p[1] * m[2] - p[2] * m[1], p[2] * m[0] - p[0] * m[2], p[0] * m[1] - p[1] * m[0], m[0], m[1], m[2])
    for i in range(6):
        for j in range(i, 6):
            sums[entry] += (a[i] * b[j] + a[j] * b[i]) / 2
            entry += 1


@kernel
def _sums(probes: tuple[Array, ...], target: tuple[Array, ...], partners: Array, limits: OverlapLimits) -> Array:
    """Of moved probes and their `partners` in the target. `levers` are relative to the pose's translation."""
    levers, points, normals = probes
    target_points, target_normals = target
    sums = np.zeros(OVERLAP_SUMS)
    for i in range(len(points)):
        partner = partners[i]
        if partner < 0:
            continue
        p = _vector(levers, i, 1.0)
        point = _vector(points, i, 1.0)
        n = _vector(normals, i, 1.0)
        q = _vector(target_points, partner, 1.0)
        cos = _dot(n, _vector(target_normals, partner, 1.0))
        m = _vector(target_normals, partner, -1.0 if cos < 0 else 1.0)
        offset = (point[0] - q[0], point[1] - q[1], point[2] - q[2])
        distance = math.sqrt(_dot(offset, offset))
        height = abs(_dot(offset, m))
        coplanar = height < limits.inlier_height and abs(cos) > limits.inlier_cos
        inlier = coplanar and distance < limits.inlier_distance

        sums[NEAR_PROBES] += inlier or (not coplanar and distance < limits.near_distance)
        if inlier:
            _add_stiffness(sums, CROSS_START, p, n, m)
            _add_stiffness(sums, INLIER_START, p, n, n)
            sums[INLIERS] += 1
            for k, value in enumerate((height, height * height, p[0], p[1], p[2], _dot(p, p))):
                sums[INLIER_HEIGHT + k] += value  # and on through INLIER_SQUARED_POSITION
        elif height > limits.conflict_height and height > limits.conflict_cos * distance:
            _add_stiffness(sums, CONFLICT_START, p, n, n)
            sums[CONFLICTS] += 1
    return sums


def overlap_sums(probes: Surface, target: Surface, poses: Array, limits: OverlapLimits) -> Array:
    limits = OverlapLimits(*map(float, limits))
    no_shift = np.zeros(3, f32)

    def sums_at(index: int, _: int) -> Array:
        pose = np.ascontiguousarray(poses[index], f32)
        levers = moved_points(probes.points, pose, no_shift)
        normals = moved_points(probes.normals, pose, no_shift)
        points = levers + pose[:3, 3]
        partners = nearest(target.tree, points, limits.conflict_distance)[0]
        return _sums((levers, points, normals), (target.points, target.normals), partners, limits)

    return np.array(in_parallel(sums_at, len(poses), 1))
