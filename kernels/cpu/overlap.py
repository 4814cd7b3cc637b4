"""How a cloud's probes lie on another cloud. `OverlapLimits` has the rules."""

import math

import numpy as np

from voxlume.kernels.cpu.moving import move_points
from voxlume.kernels.cpu.neighbours import nearest_in_order
from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.cpu.search import packet_size_for
from voxlume.kernels.cpu.tree import in_spatial_order
from voxlume.kernels.cpu.vectors import Vector, cross, dot, minus, rotated, row_of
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

# For the kernels, which index with plain numbers
CROSS_START: int = CROSS_STIFFNESS.start
INLIER_START: int = INLIER_STIFFNESS.start
CONFLICT_START: int = CONFLICT_STIFFNESS.start


@inline
def _as_float64(a: Vector) -> Vector:
    return np.float64(a[0]), np.float64(a[1]), np.float64(a[2])


@inline
def _add_stiffness(sums: Array, entry: int, p: Vector, n: Vector, m: Vector) -> None:
    """Add the upper triangle of the symmetric part of J(n) J(m)^T, from this entry on."""
    a = cross(p, n) + n
    b = cross(p, m) + m
    for i in range(6):
        for j in range(i, 6):
            sums[entry] += (a[i] * b[j] + a[j] * b[i]) / 2
            entry += 1


@kernel
def _add_sums(
    probes: tuple[Array, ...],
    target: tuple[Array, ...],
    pose: Array,
    partners: Array,
    limits: OverlapLimits,
    sums: Array,
) -> None:
    """Of the probes and their `partners` in the target. Each p is relative to the pose's translation."""
    points, normals, moved = probes
    target_points, target_normals = target
    for i in range(len(points)):
        partner = partners[i]
        if partner < 0:
            continue
        p = _as_float64(rotated(pose, row_of(points, i)))
        n = _as_float64(rotated(pose, row_of(normals, i)))
        m = _as_float64(row_of(target_normals, partner))
        cos = dot(n, m)
        if cos < 0:
            m = -m[0], -m[1], -m[2]
        offset = minus(_as_float64(row_of(moved, i)), _as_float64(row_of(target_points, partner)))
        distance = math.sqrt(dot(offset, offset))
        height = abs(dot(offset, m))
        coplanar = height < limits.inlier_height and abs(cos) > limits.inlier_cos
        inlier = coplanar and distance < limits.inlier_distance

        sums[NEAR_PROBES] += inlier or (not coplanar and distance < limits.near_distance)
        if inlier:
            _add_stiffness(sums, CROSS_START, p, n, m)
            _add_stiffness(sums, INLIER_START, p, n, n)
            sums[INLIERS] += 1
            for k, value in enumerate((height, height * height, p[0], p[1], p[2], dot(p, p))):
                sums[INLIER_HEIGHT + k] += value  # and on through INLIER_SQUARED_POSITION
        elif height > limits.conflict_height and height > limits.conflict_cos * distance:
            _add_stiffness(sums, CONFLICT_START, p, n, n)
            sums[CONFLICTS] += 1


def probe_sums(
    probes: Surface, target: Surface, pose: Array, moved: Array, partners: Array, limits: OverlapLimits
) -> Array:
    """`moved` are the probes under the `pose`, and `partners` their nearest in the target, or -1."""
    limits = OverlapLimits(*map(float, limits))
    sums = np.zeros(OVERLAP_SUMS)
    _add_sums((probes.points, probes.normals, moved), (target.points, target.normals), pose, partners, limits, sums)
    return sums


def overlap_sums(probes: Surface, target: Surface, poses: Array, limits: OverlapLimits) -> Array:
    probes = in_spatial_order(probes)
    packet_size = packet_size_for(target.tree, len(probes.points))

    def sums_at(index: int, _: int) -> Array:
        pose = np.ascontiguousarray(poses[index], f32)
        moved = move_points(probes.points, pose)
        partners = nearest_in_order(target.tree, moved, packet_size, limits.conflict_distance)[0]
        return probe_sums(probes, target, pose, moved, partners, limits)

    return np.array(in_parallel(sums_at, len(poses), 1))
