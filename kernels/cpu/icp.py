"""Projective point-to-plane ICP: pairs are found in float32, as on the GPU, and summed in float64."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from voxlume.kernels.cpu.lanes import LANES, Lanes, convert, lane_max, lane_numbers, mask_bits, prefetch, where
from voxlume.kernels.cpu.normal_equations import add_pairs, add_row, new_sums
from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel, side_by_side
from voxlume.kernels.cpu.solve import advanced
from voxlume.kernels.cpu.vectors import Vector, dot, load_columns, minus, plus, rotated, translation, widened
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
PREFETCH_PIXELS = 192  # ahead; tuned
TASK_PIXELS = 1 << 15  # fixed, so that the order of the sums does not depend on the number of cores
MARGIN = LANES  # values before and after a plane, so that lanes can be loaded about any of its pixels
PLANES = 6
POINTS, NORMALS = 0, 3  # the first of their three planes


class FrameByCoordinate(NamedTuple):
    """Each coordinate of the points and of the normals has a *plane* of its own, with the pixels in their order."""

    planes: Array  # (PLANES, MARGIN + H * W + MARGIN)
    height: int
    width: int
    camera: Array  # fx, fy, cx, cy

    @classmethod
    def of(cls, frame: Frame) -> "FrameByCoordinate":
        height, width, _ = frame.points.shape
        planes = np.empty((PLANES, MARGIN + height * width + MARGIN), f32)
        planes[:, :MARGIN] = planes[:, -MARGIN:] = np.nan
        for plane, values in zip(
            planes, (*np.moveaxis(frame.points, 2, 0), *np.moveaxis(frame.normals, 2, 0)), strict=True
        ):
            plane[MARGIN:-MARGIN].reshape(height, width)[...] = values
        return cls(planes, height, width, np.array(frame.intrinsics, f32))


@inline
def _load_vectors(planes: Array, first_plane: int, pixel: int) -> Vector:
    """Of LANES pixels in a row."""
    return load_columns(planes, first_plane * planes.shape[1] + MARGIN + pixel)


@inline
def _prefetch_ahead(planes: Array, pixel: int) -> None:
    for plane in range(PLANES):
        prefetch(planes, plane * planes.shape[1] + pixel + PREFETCH_PIXELS)


@inline
def _blend(a: Vector, b: Vector, share_of_b: Lanes) -> Vector:
    rest = 1 - share_of_b
    return a[0] * rest + b[0] * share_of_b, a[1] * rest + b[1] * share_of_b, a[2] * rest + b[2] * share_of_b


@inline
def _bilinear(planes: Array, first_plane: int, pixel: int, width: int, down: Lanes, right: Lanes) -> Vector:
    """Between LANES pixels in a row, and their neighbours below and to the right."""
    upper = _blend(_load_vectors(planes, first_plane, pixel), _load_vectors(planes, first_plane, pixel + 1), right)
    below = pixel + width
    lower = _blend(_load_vectors(planes, first_plane, below), _load_vectors(planes, first_plane, below + 1), right)
    return _blend(upper, lower, down)


@inline
def _chosen(mask: Lanes, a: Vector, otherwise: Vector) -> Vector:
    return where(mask, a[0], otherwise[0]), where(mask, a[1], otherwise[1]), where(mask, a[2], otherwise[2])


@inline
def _look_up(planes: Array, width: int, u: Lanes, v: Lanes, is_seen: Lanes) -> tuple[Vector, Vector]:
    """The points and the normals at these places in a frame.

    Neighbours in the source mostly land on neighbours. So all lanes whose pixels have the same *shift* are loaded at once.
    """
    column = math.floor(where(is_seen, u, 0))
    row = math.floor(where(is_seen, v, 0))
    shifts = convert(row, np.int32) * width + convert(column, np.int32) - lane_numbers()
    down, right = v - row, u - column
    points = normals = (u, u, u)  # any values
    is_waiting = is_seen
    while mask_bits(is_waiting):
        shift = lane_max(where(is_waiting, shifts, -LANES))
        _prefetch_ahead(planes, shift + width)
        is_served = shifts == shift
        points = _chosen(is_served, _bilinear(planes, POINTS, shift, width, down, right), points)
        normals = _chosen(is_served, _bilinear(planes, NORMALS, shift, width, down, right), normals)
        is_waiting &= ~is_served
    return points, normals


@kernel
def _add_sums(
    source: Array, target: FrameByCoordinate, pose: Array, limits: Array, sums: Array, first: int, last: int
) -> None:
    """Of a run of pixels in the source's planes. p and n are the source's point and normal, q and m the target's.

    `limits` are the largest squared distance and the least cosine of a pair.
    """
    planes, height, width, camera = target
    for pixel in range(first, last, LANES):
        _prefetch_ahead(source, pixel)
        p = plus(rotated(pose, _load_vectors(source, POINTS, pixel)), translation(pose))
        u = camera[0] * p[0] / p[2] + camera[2]
        v = camera[1] * p[1] / p[2] + camera[3]
        is_seen = (p[2] > 0) & (u >= 0) & (u < width - 1) & (v >= 0) & (v < height - 1)
        if not mask_bits(is_seen):
            continue
        q, m = _look_up(planes, width, u, v, is_seen)
        n = rotated(pose, _load_vectors(source, NORMALS, pixel))
        offset = minus(p, q)
        distance = dot(offset, offset)
        cos = abs(dot(n, m))
        # A hole in any of the four maps makes one of these comparisons false.
        is_pair = is_seen & (distance <= limits[0]) & (distance < np.inf) & (cos >= limits[1]) & (cos < np.inf)
        wide_p, wide_m, wide_offset = widened(p, is_pair), widened(m, is_pair), widened(offset, is_pair)
        height_above = dot(wide_m, wide_offset)
        add_row(sums, wide_p, wide_m, wide_offset, 1.0)
        add_pairs(sums, wide_p, height_above * height_above, is_pair)


def _frame_sums(
    source: FrameByCoordinate, target: FrameByCoordinate, pose: Array, max_distance: float, min_cos: float
) -> Array:
    limits = np.array([f32(max_distance) ** 2, min_cos], f32)
    pose = np.array(pose, f32, order="C")

    def sums_of(first: int, last: int) -> Array:
        sums = new_sums()
        _add_sums(source.planes, target, pose, limits, sums, first, last)
        return sums

    parts = in_parallel(sums_of, source.height * source.width, TASK_PIXELS)
    return np.asarray(sum(parts, np.zeros((ICP_SUMS, LANES))).sum(axis=1))


def _by_coordinate(frames: Sequence[Frame]) -> list[FrameByCoordinate]:
    return list(map(FrameByCoordinate.of, frames))


def _evaluate(
    source: Sequence[FrameByCoordinate], target: Sequence[FrameByCoordinate], pose: Array, inlier_share: float
) -> list[Array]:
    """The sums of the EVALUATION_ROWS."""
    all_pairs = _frame_sums(source[0], target[0], pose, np.inf, 0)
    all_pairs[SQUARED_ERROR] = np.count_nonzero(np.isfinite(source[0].planes[NORMALS + 2]))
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
    sources, targets = side_by_side(partial(_by_coordinate, source), partial(_by_coordinate, target))
    evaluation_rows = EVALUATION_ROWS if inlier_share > 0 else 0
    history = np.zeros((len(schedule) + evaluation_rows, ICP_ROW_VALUES))
    for row, level in zip(history, schedule, strict=False):
        row[ROW_POSE] = pose[:3].ravel()
        row[ROW_SUMS] = _frame_sums(sources[level], targets[level], pose, max_distance, min_cos)
        pose, _ = advanced(pose, row[ROW_SUMS], motions)
    if evaluation_rows:
        history[-evaluation_rows:, ROW_POSE] = pose[:3].ravel()
        history[-evaluation_rows:, ROW_SUMS] = _evaluate(sources, targets, pose, inlier_share)
    return history
