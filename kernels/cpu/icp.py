"""Projective point-to-plane ICP: pairs are found in float32, as on the GPU, and summed in float64."""

import math
from collections.abc import Sequence

import numpy as np

from voxlume.kernels.cpu.lanes import (
    CACHE_LINE,
    LANES,
    Lanes,
    convert,
    gather_fours,
    lane_max,
    lane_numbers,
    mask_bits,
    prefetch,
    where,
)
from voxlume.kernels.cpu.normal_equations import add_pairs, add_row, new_sums
from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.cpu.solve import advanced
from voxlume.kernels.cpu.vectors import Vector, dot, gather_rows, minus, plus, rotated, translation, widened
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
PREFETCH_PIXELS = 64  # ahead; tuned
TASK_PIXELS = 1 << 15  # fixed, so that the order of the sums does not depend on the number of cores


@inline
def _blend(a: Vector, b: Vector, share_of_b: Lanes) -> Vector:
    rest = 1 - share_of_b
    return a[0] * rest + b[0] * share_of_b, a[1] * rest + b[1] * share_of_b, a[2] * rest + b[2] * share_of_b


@inline
def _along_row(image: Array, first: int, offsets: Lanes, right: Lanes) -> Vector:
    """Two neighbouring pixels are six numbers, which two overlapping runs of four cover."""
    return _blend(gather_fours(image, first, offsets)[:3], gather_fours(image, first + 2, offsets)[1:], right)


@inline
def _bilinear(image: Array, pixels: Lanes, down: Lanes, right: Lanes) -> Vector:
    """Between the `pixels` and their neighbours below and to the right."""
    offsets = 3 * convert(pixels, np.int64)
    return _blend(_along_row(image, 0, offsets, right), _along_row(image, 3 * image.shape[1], offsets, right), down)


@inline
def _prefetch_pixels(image: Array, first: int) -> None:
    for at in range(0, 3 * LANES, CACHE_LINE // 4):
        prefetch(image, 3 * (first + PREFETCH_PIXELS) + at)


@kernel
def _add_sums(
    maps: tuple[Array, ...], camera: Array, pose: Array, limits: Array, sums: Array, first: int, last: int
) -> None:
    """Of a run of source pixels. p and n are the source's point and normal, q and m the target's.

    `camera` is (fx, fy, cx, cy), and `limits` the largest squared distance and the least cosine of a pair.
    """
    points, normals, target_points, target_normals = maps
    height, width, _ = target_points.shape
    for pixel in range(first, last, LANES):
        _prefetch_pixels(points, pixel)
        _prefetch_pixels(normals, pixel)
        own = min(lane_numbers(), last - 1 - pixel)
        p = plus(rotated(pose, gather_rows(points, pixel, own)), translation(pose))
        u = camera[0] * p[0] / p[2] + camera[2]
        v = camera[1] * p[1] / p[2] + camera[3]
        is_seen = (own == lane_numbers()) & (p[2] > 0) & (u >= 0) & (u < width - 1) & (v >= 0) & (v < height - 1)
        if not mask_bits(is_seen):
            continue
        column = math.floor(where(is_seen, u, 0))
        row = math.floor(where(is_seen, v, 0))
        seen_at = convert(row, np.int32) * width + convert(column, np.int32)
        lowest_row_at = lane_max(seen_at) + width
        _prefetch_pixels(target_points, lowest_row_at)
        _prefetch_pixels(target_normals, lowest_row_at)
        q = _bilinear(target_points, seen_at, v - row, u - column)
        m = _bilinear(target_normals, seen_at, v - row, u - column)
        n = rotated(pose, gather_rows(normals, pixel, own))
        offset = minus(p, q)
        distance = dot(offset, offset)
        cos = abs(dot(n, m))
        # A hole in any of the four maps makes one of these comparisons false.
        is_pair = is_seen & (distance <= limits[0]) & (distance < np.inf) & (cos >= limits[1]) & (cos < np.inf)
        wide_p, wide_m, wide_offset = widened(p, is_pair), widened(m, is_pair), widened(offset, is_pair)
        height_above = dot(wide_m, wide_offset)
        add_row(sums, wide_p, wide_m, wide_offset, 1.0)
        add_pairs(sums, wide_p, height_above * height_above, is_pair)


def _frame_sums(source: Frame, target: Frame, pose: Array, max_distance: float, min_cos: float) -> Array:
    images = (source.points, source.normals, target.points, target.normals)
    maps = tuple(np.ascontiguousarray(image, f32) for image in images)
    camera = np.array(target.intrinsics, f32)
    limits = np.array([f32(max_distance) ** 2, min_cos], f32)
    pose = np.array(pose, f32, order="C")

    def sums_of(first: int, last: int) -> Array:
        sums = new_sums()
        _add_sums(maps, camera, pose, limits, sums, first, last)
        return sums

    parts = in_parallel(sums_of, source.points.size // 3, TASK_PIXELS)
    return np.asarray(sum(parts, np.zeros((ICP_SUMS, LANES))).sum(axis=1))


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
