"""Projective point-to-plane ICP: pairs are found in float32, as on the GPU, and summed in float64."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.cpu.solve import ATB_START, advanced
from voxlume.kernels.interface import (
    EVALUATION_ROWS,
    ICP_ROW_VALUES,
    ICP_SUMS,
    PAIRS,
    POSITION,
    ROW_POSE,
    ROW_SUMS,
    SQUARED_ERROR,
    Array,
    Frame,
)

f32 = np.float32
TASK_PIXELS = 1 << 14  # fixed, so that the order of the sums does not depend on the number of cores
Vector = tuple[f32, f32, f32]


@inline
def _rotate(pose: Array, x: f32, y: f32, z: f32) -> Vector:
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z,
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z,
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z,
    )


@inline
def _bilinear(image: Array, y: int, x: int, axis: int, weight_y: f32, weight_x: f32) -> f32:
    upper = image[y, x, axis] * (f32(1) - weight_x) + image[y, x + 1, axis] * weight_x
    lower = image[y + 1, x, axis] * (f32(1) - weight_x) + image[y + 1, x + 1, axis] * weight_x
    return f32(upper * (f32(1) - weight_y) + lower * weight_y)


@inline
def _sample(image: Array, y: int, x: int, weight_y: f32, weight_x: f32) -> Vector:
    return (
        _bilinear(image, y, x, 0, weight_y, weight_x),
        _bilinear(image, y, x, 1, weight_y, weight_x),
        _bilinear(image, y, x, 2, weight_y, weight_x),
    )


@kernel
def _sums(maps: tuple[Array, ...], camera: Array, pose: Array, limits: Array, first: int, last: int) -> Array:
    """The ICP_SUMS of a run of source rows. p and n are the source's point and normal, q and m the target's.

    `camera` is (fx, fy, cx, cy), and `limits` the largest squared distance and the least cosine of a pair.
    """
    points, normals, target_points, target_normals = maps
    height, width = target_points.shape[:2]
    sums = np.zeros(ICP_SUMS)
    for y in range(first, last):
        for x in range(points.shape[1]):
            px, py, pz = _rotate(pose, points[y, x, 0], points[y, x, 1], points[y, x, 2])
            px, py, pz = px + pose[0, 3], py + pose[1, 3], pz + pose[2, 3]
            u = camera[0] * px / pz + camera[2]
            v = camera[1] * py / pz + camera[3]
            if not (pz > 0 and 0 <= u < width - 1 and 0 <= v < height - 1):
                continue
            column, row = int(u), int(v)
            qx, qy, qz = _sample(target_points, row, column, v - f32(row), u - f32(column))
            mx, my, mz = _sample(target_normals, row, column, v - f32(row), u - f32(column))
            nx, ny, nz = _rotate(pose, normals[y, x, 0], normals[y, x, 1], normals[y, x, 2])
            dx, dy, dz = px - qx, py - qy, pz - qz
            distance = dx * dx + dy * dy + dz * dz
            cos = abs(nx * mx + ny * my + nz * mz)
            # A hole in any of the four maps makes one of these comparisons false.
            if not (distance <= limits[0] and distance < np.inf and limits[1] <= cos < np.inf):
                continue
            b = -(mx * dx + my * dy + mz * dz)
            a = (py * mz - pz * my, pz * mx - px * mz, px * my - py * mx, mx, my, mz)
            entry = 0
            for i in range(6):
                for j in range(i, 6):
                    sums[entry] += a[i] * a[j]
                    entry += 1
                sums[ATB_START + i] += a[i] * b
            for i, value in enumerate((b * b, px, py, pz, px * px + py * py + pz * pz, f32(1))):
                sums[SQUARED_ERROR + i] += value  # and on through POSITION, SQUARED_POSITION and PAIRS
    return sums


def _frame_sums(source: Frame, target: Frame, pose: Array, max_distance: float, min_cos: float) -> Array:
    images = (source.points, source.normals, target.points, target.normals)
    maps = tuple(np.ascontiguousarray(image, f32) for image in images)
    limits = np.array([f32(max_distance) ** 2, min_cos], f32)
    task = partial(_sums, maps, np.array(target.intrinsics, f32), pose.astype(f32), limits)
    height, width = source.points.shape[:2]
    parts = in_parallel(task, height, TASK_PIXELS // max(width, 1))
    return np.asarray(sum(parts, np.zeros(ICP_SUMS)))


def _evaluate(source: Sequence[Frame], target: Sequence[Frame], pose: Array, inlier_share: float) -> list[Array]:
    """The sums of the EVALUATION_ROWS."""
    all_pairs = _frame_sums(source[0], target[0], pose, np.inf, 0)
    all_pairs[SQUARED_ERROR] = np.isfinite(source[0].normals[..., 2]).sum()
    distance = inlier_share * float(np.linalg.norm(all_pairs[POSITION])) / max(all_pairs[PAIRS], 1)
    fine_inliers = _frame_sums(source[0], target[0], pose, distance, 0)
    coarse_inliers = _frame_sums(source[-1], target[-1], pose, distance, 0)
    return [all_pairs, fine_inliers, coarse_inliers]


def icp_track(
    source: Sequence[Frame],
    target: Sequence[Frame],
    schedule: Sequence[int],
    pose: Array,
    max_distance: float,
    min_cos: float,
    inlier_share: float = 0,
    motions: Array | None = None,
) -> Array:
    evaluation_rows = EVALUATION_ROWS if inlier_share > 0 else 0
    history = np.zeros((len(schedule) + evaluation_rows, ICP_ROW_VALUES))
    for row, level in zip(history, schedule, strict=False):
        row[ROW_POSE] = pose[:3].ravel()
        row[ROW_SUMS] = _frame_sums(source[level], target[level], pose, max_distance, min_cos)
        pose, _ = advanced(pose, row[ROW_SUMS], motions)
    if evaluation_rows:
        history[-evaluation_rows:, ROW_POSE] = pose[:3].ravel()
        history[-evaluation_rows:, ROW_SUMS] = _evaluate(source, target, pose, inlier_share)
    return history
