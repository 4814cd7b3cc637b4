"""Matching shape features, and the matches that agree on one pose. `cuda/matching.cu` has the rules."""

import math

import numpy as np

from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.interface import Array

TURNS = 24
Vector = tuple[float, float, float]


def closest_features(queries: Array, features: Array) -> Array:
    """Every product and sum is a whole number below 2^24, so float32 matrix products are exact."""
    known, closest = features.astype(np.float32), np.empty(len(queries), np.int32)
    halves = (known * known).sum(axis=1) / 2
    for start in range(0, len(queries), 128):
        products = queries[start : start + 128].astype(np.float32) @ known.T
        closest[start : start + 128] = np.subtract(halves, products, out=products).argmin(axis=1)
    return closest


@inline
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def _at(columns: Array, first: int, i: int) -> Vector:
    return columns[first, i], columns[first + 1, i], columns[first + 2, i]


@inline
def _offset(columns: Array, first: int, i: int, j: int) -> Vector:
    a, b = _at(columns, first, i), _at(columns, first, j)
    return b[0] - a[0], b[1] - a[1], b[2] - a[2]


@inline
def _bearing(n: Vector, d: Vector) -> float:
    sign = 1.0 if n[2] >= 0 else -1.0
    a = -1 / (sign + n[2])
    across = (1 + sign * n[0] * n[0] * a, sign * n[0] * n[1] * a, -sign * n[0])
    return math.atan2(_dot((n[0] * n[1] * a, sign + n[1] * n[1] * a, -n[1]), d), _dot(across, d))


@kernel
def _agreeing(columns: Array, tolerance: np.float32, sums: Array, begin: int, stop: int) -> None:
    size = columns.shape[1]
    alike, ballots = np.empty(size, np.bool_), np.empty((2 * size, 3), np.int32)
    for i in range(begin, stop):
        n, m, counts, cast = _at(columns, 3, i), _at(columns, 9, i), np.zeros((2, TURNS), np.int32), 0
        for j in range(size):
            p, q = _offset(columns, 0, i, j), _offset(columns, 6, i, j)
            length, tilt = np.sqrt(_dot(p, p)), abs(_dot(n, _at(columns, 3, j))) - abs(_dot(m, _at(columns, 9, j)))
            alike[j] = (abs(length - np.sqrt(_dot(q, q))) < tolerance) & (length > 3 * tolerance) & (abs(tilt) < 0.25)
        for j in np.flatnonzero(alike):
            p, q = _offset(columns, 0, i, j), _offset(columns, 6, i, j)
            for flipped, sign in enumerate((1, -1)):
                if abs(_dot(p, n) - sign * _dot(q, m)) < tolerance + 0.15 * math.sqrt(_dot(p, p)):
                    turn = int(((sign * _bearing(m, q) - _bearing(n, p)) / (2 * math.pi) + 2) * TURNS) % TURNS
                    counts[flipped, turn] += 1
                    ballots[cast, 0], ballots[cast, 1], ballots[cast, 2], cast = j, flipped, turn, cast + 1
        best = 0
        for flipped in range(2):
            for turn in range(TURNS):
                best = max(
                    best, (counts[flipped, turn] + counts[flipped, (turn + 1) % TURNS]) << 6 | flipped << 5 | turn
                )
        for ballot in range(cast):
            if ballots[ballot, 1] == best >> 5 & 1 and (ballots[ballot, 2] - (best & 31)) % TURNS < 2:
                p, q = _at(columns, 0, ballots[ballot, 0]), _at(columns, 6, ballots[ballot, 0])
                sums[i, 0] += 1
                for a in range(3):
                    sums[i, 1 + a] += p[a]
                    sums[i, 4 + a] += q[a]
                    for b in range(3):
                        sums[i, 7 + 3 * a + b] += q[a] * p[b]


def agreeing_matches(matches: Array, tolerance: float) -> Array:
    columns, sums = np.array(matches.T, np.float32, order="C"), np.zeros((len(matches), 16))
    in_parallel(lambda a, b: _agreeing(columns, np.float32(tolerance), sums, a, b), len(matches), 128)
    return sums
