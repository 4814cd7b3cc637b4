"""Projective point-to-plane ICP: pairs are found in float32, as on the GPU, and summed in float64."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.interface import (
    ATA,
    ATB,
    AUDIT_ROWS,
    ICP_DAMPING,
    ICP_SUMS,
    PAIRS,
    POSITION,
    SQUARED_ERROR,
    Array,
    Frame,
)

f32 = np.float32
Vector = tuple[f32, f32, f32]


@inline
def _rotate(pose: Array, x: f32, y: f32, z: f32) -> Vector:
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z,
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z,
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z,
    )


@inline
def _bilinear(image: Array, y: int, x: int, c: int, b: f32, a: f32) -> f32:
    upper = image[y, x, c] * (f32(1) - a) + image[y, x + 1, c] * a
    lower = image[y + 1, x, c] * (f32(1) - a) + image[y + 1, x + 1, c] * a
    return f32(upper * (f32(1) - b) + lower * b)


@inline
def _sample(image: Array, y: int, x: int, b: f32, a: f32) -> Vector:
    return _bilinear(image, y, x, 0, b, a), _bilinear(image, y, x, 1, b, a), _bilinear(image, y, x, 2, b, a)


@kernel
def _sums(maps: tuple[Array, ...], camera: Array, pose: Array, gates: Array, first: int, last: int) -> Array:
    points, normals, target_points, target_normals = maps
    height, width = target_points.shape[:2]
    sums = np.zeros(ICP_SUMS)
    for y in range(first, last):
        for x in range(points.shape[1]):
            px, py, pz = _rotate(pose, points[y, x, 0], points[y, x, 1], points[y, x, 2])
            px, py, pz = px + pose[0, 3], py + pose[1, 3], pz + pose[2, 3]
            u, v = camera[0] * px / pz + camera[2], camera[1] * py / pz + camera[3]
            if not (pz > 0 and 0 <= u < width - 1 and 0 <= v < height - 1):
                continue
            column, row = int(u), int(v)
            qx, qy, qz = _sample(target_points, row, column, v - f32(row), u - f32(column))
            mx, my, mz = _sample(target_normals, row, column, v - f32(row), u - f32(column))
            nx, ny, nz = _rotate(pose, normals[y, x, 0], normals[y, x, 1], normals[y, x, 2])
            dx, dy, dz = px - qx, py - qy, pz - qz
            distance, cos = dx * dx + dy * dy + dz * dz, abs(nx * mx + ny * my + nz * mz)
            if not (distance <= gates[0] and distance < np.inf and gates[1] <= cos < np.inf):
                continue
            b = -(mx * dx + my * dy + mz * dz)
            a = (py * mz - pz * my, pz * mx - px * mz, px * my - py * mx, mx, my, mz)
            entry = 0
            for i in range(6):
                for j in range(i, 6):
                    sums[entry] += a[i] * a[j]
                    entry += 1
                sums[21 + i] += a[i] * b
            for i, value in enumerate((b * b, px, py, pz, px * px + py * py + pz * pz, f32(1))):
                sums[27 + i] += value
    return sums


def advanced(pose: Array, sums: Array) -> tuple[Array, Array]:
    """The pose after the damped step that `sums` asks for, and that step."""
    matrix = np.zeros((6, 6))
    matrix[np.triu_indices(6)] = sums[ATA]
    matrix += np.triu(matrix, 1).T
    matrix += np.diag(np.repeat(ICP_DAMPING * matrix.diagonal().reshape(2, 3).mean(axis=1) + 1e-30, 3))
    step = np.linalg.solve(matrix, sums[ATB]) if sums[PAIRS] >= 6 else np.zeros(6)
    if not np.isfinite(step).all():
        return pose, np.zeros(6)
    x, y, z = step[:3]
    skew, angle = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]), max(math.hypot(x, y, z), 1e-12)
    motion = np.eye(4)
    motion[:3, :3] += math.sin(angle) / angle * skew + 2 * (math.sin(angle / 2) / angle) ** 2 * skew @ skew
    motion[:3, 3] = step[3:]
    return motion @ pose, step


def icp_track(
    source: Sequence[Frame],
    target: Sequence[Frame],
    schedule: Sequence[int],
    pose: Array,
    max_distance: float,
    min_cos: float,
    inlier_share: float = 0,
) -> Array:
    def sums(level: int, distance: float, cos: float) -> Array:
        maps = tuple(np.ascontiguousarray(image, f32) for image in (*source[level][:2], *target[level][:2]))
        gates = np.array([f32(distance) ** 2, cos], f32)
        band = partial(_sums, maps, np.array(target[level].intrinsics, f32), pose.astype(f32), gates)
        return np.asarray(
            sum(in_parallel(band, len(maps[0]), (1 << 14) // max(maps[0].shape[1], 1)), np.zeros(ICP_SUMS))
        )

    history = np.zeros((len(schedule) + AUDIT_ROWS * (inlier_share > 0), 12 + ICP_SUMS))
    for row, level in zip(history, schedule, strict=False):
        row[:12], row[12:] = pose[:3].ravel(), sums(level, max_distance, min_cos)
        pose, _ = advanced(pose, row[12:])
    if inlier_share:
        history[-AUDIT_ROWS:, :12], audit = pose[:3].ravel(), history[-AUDIT_ROWS:, 12:]
        audit[0] = sums(0, np.inf, 0)
        audit[0, SQUARED_ERROR] = np.isfinite(source[0].normals[..., 2]).sum()
        distance = inlier_share * float(np.linalg.norm(audit[0, POSITION])) / max(audit[0, PAIRS], 1)
        audit[1], audit[2] = sums(0, distance, 0), sums(len(source) - 1, distance, 0)
    return history
