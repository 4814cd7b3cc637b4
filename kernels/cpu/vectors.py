"""Vectors in 3-D, as tuples. Their parts are numbers, or lanes of them."""

from typing import Any, TypeAlias

import numpy as np

from voxlume.kernels.cpu.lanes import Lanes, convert, gather_threes, load, where
from voxlume.kernels.cpu.runtime import inline
from voxlume.kernels.interface import Array

Vector: TypeAlias = tuple[Any, Any, Any]


@inline
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def plus_times(a: Vector, b: Vector, factor: Any) -> Vector:
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@inline
def dot(a: Vector, b: Vector) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def rotated(pose: Array, a: Vector) -> Vector:
    return (
        pose[0, 0] * a[0] + pose[0, 1] * a[1] + pose[0, 2] * a[2],
        pose[1, 0] * a[0] + pose[1, 1] * a[1] + pose[1, 2] * a[2],
        pose[2, 0] * a[0] + pose[2, 1] * a[1] + pose[2, 2] * a[2],
    )


@inline
def translation(pose: Array) -> Vector:
    return pose[0, 3], pose[1, 3], pose[2, 3]


@inline
def row_of(array: Array, row: int) -> Vector:
    """Of an (N, 3) array."""
    return array[row, 0], array[row, 1], array[row, 2]


@inline
def gather_rows(array: Array, first: int, rows: Lanes) -> Vector:
    """Of a contiguous (..., 3) array. The int32 `rows` count from `first`."""
    vector: Vector = gather_threes(array, 3 * first, 3 * convert(rows, np.int64))
    return vector


@inline
def widened(a: Vector, is_used: Lanes) -> Vector:
    """As float64, and 0 in the lanes that are not used, where it may be NaN."""
    return (
        convert(where(is_used, a[0], 0), np.float64),
        convert(where(is_used, a[1], 0), np.float64),
        convert(where(is_used, a[2], 0), np.float64),
    )


@inline
def load_columns(array: Array, first: int) -> Vector:
    """LANES of them, of a contiguous (3, N) array."""
    return load(array, first), load(array, array.shape[1] + first), load(array, 2 * array.shape[1] + first)
