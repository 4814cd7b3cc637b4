"""Matching shape features, and the matches that agree on one pose. `cuda/matching.cu` has the rules."""

import math

import numpy as np

from voxlume.kernels.cpu.lanes import LANES, lane_numbers, list_lanes
from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.cpu.vectors import Vector, dot, load_columns, minus
from voxlume.kernels.interface import Array, RefittedPoses
from voxlume.kernels.pose_fits import PoseFit

QUERY_BATCH = 128  # bounds the matrix of products
TASK_SEEDS = 128  # enough to pay for handing a task out

TURNS = 24  # bins of the turn, 15 degrees each
MIN_BASELINE = 3  # in tolerances: a match nearer to the seed says little about the turn
MAX_TILT = 0.25  # how far |cos| between two matches' normals may differ from cloud to cloud
NORMAL_SLACK = 0.15  # height for each unit of distance, since the seed's normal is inexact
MOMENTS = 16  # 1, p, q and q p^T

SOURCE_POINT, SOURCE_NORMAL, TARGET_POINT, TARGET_NORMAL = 0, 3, 6, 9  # where each starts in a match


def closest_features(queries: Array, features: Array, penalties: Array) -> tuple[Array, Array]:
    """Every product and sum is a whole number below 2^24, so float32 matrix products are exact."""
    candidates = features.astype(np.float32)
    closest = np.empty(len(queries), np.int32)
    # (|f|^2 + penalty) / 2 - q . f orders the features as |q - f|^2 + penalty does.
    half_norms = ((candidates * candidates).sum(axis=1) + penalties.astype(np.float32)) / 2
    for start in range(0, len(queries), QUERY_BATCH):
        batch = slice(start, start + QUERY_BATCH)
        products = queries[batch].astype(np.float32) @ candidates.T
        closest[batch] = np.subtract(half_norms, products, out=products).argmin(axis=1)
    differences = queries.astype(np.int32) - features[closest]
    return closest, (differences * differences).sum(axis=1, dtype=np.int32) + penalties[closest]


@inline
def _at(columns: Array, first: int, i: int) -> Vector:
    return columns[first, i], columns[first + 1, i], columns[first + 2, i]


@inline
def _lanes_at(columns: Array, first: int, i: int) -> Vector:
    return load_columns(columns, first * columns.shape[1] + i)


@inline
def _list_compatible(columns: Array, size: int, seed: int, tolerance: np.float32, compatible: Array) -> int:
    """The matches that pass the cheap tests of distance and tilt. Gives how many there are."""
    count = 0
    for j in range(0, size, LANES):
        p = minus(_lanes_at(columns, SOURCE_POINT, j), _at(columns, SOURCE_POINT, seed))
        q = minus(_lanes_at(columns, TARGET_POINT, j), _at(columns, TARGET_POINT, seed))
        source_cos = dot(_at(columns, SOURCE_NORMAL, seed), _lanes_at(columns, SOURCE_NORMAL, j))
        target_cos = dot(_at(columns, TARGET_NORMAL, seed), _lanes_at(columns, TARGET_NORMAL, j))
        length = math.sqrt(dot(p, p))
        is_as_far = (abs(length - math.sqrt(dot(q, q))) < tolerance) & (length > MIN_BASELINE * tolerance)
        is_as_tilted = abs(abs(source_cos) - abs(target_cos)) < MAX_TILT
        count = list_lanes(compatible, count, is_as_far & is_as_tilted & (lane_numbers() < size - j), j)
    return count


@inline
def _offset(columns: Array, first: int, i: int, j: int) -> Vector:
    return minus(_at(columns, first, j), _at(columns, first, i))


@inline
def _bearing(n: Vector, d: Vector) -> float:
    """The angle of d about n, in the frame of Duff and others."""
    sign = 1.0 if n[2] >= 0 else -1.0
    a = -1 / (sign + n[2])
    tangent = (1 + sign * n[0] * n[0] * a, sign * n[0] * n[1] * a, -sign * n[0])
    bitangent = (n[0] * n[1] * a, sign + n[1] * n[1] * a, -n[1])
    return math.atan2(dot(bitangent, d), dot(tangent, d))


@inline
def _add_moments(sums: Array, columns: Array, match: int) -> None:
    p = _at(columns, SOURCE_POINT, match)
    q = _at(columns, TARGET_POINT, match)
    sums[0] += 1
    for a in range(3):
        sums[1 + a] += p[a]
        sums[4 + a] += q[a]
        for b in range(3):
            sums[7 + 3 * a + b] += q[a] * p[b]


@kernel
def _agreeing(
    columns: Array, tolerance: np.float32, scratch: tuple[Array, ...], sums: Array, begin: int, stop: int
) -> None:
    """For a run of seeds, sum the moments of the matches that agree on a sign and a turn. A match is a column."""
    size = len(sums)
    compatible, votes, counts = scratch
    for seed in range(begin, stop):
        n = _at(columns, SOURCE_NORMAL, seed)
        m = _at(columns, TARGET_NORMAL, seed)
        for index in range(counts.size):
            counts.flat[index] = 0
        vote_count = 0
        for index in range(_list_compatible(columns, size, seed, tolerance, compatible)):
            j = np.int64(compatible[index])
            p = _offset(columns, SOURCE_POINT, seed, j)
            q = _offset(columns, TARGET_POINT, seed, j)
            for flipped in range(2):
                sign = 1 - 2 * flipped
                height_error = abs(dot(p, n) - sign * dot(q, m))
                if height_error < tolerance + NORMAL_SLACK * math.sqrt(dot(p, p)):
                    angle = sign * _bearing(m, q) - _bearing(n, p)
                    turn = int((angle / (2 * math.pi) + 2) * TURNS) % TURNS  # two more turns make it positive
                    counts[flipped, turn] += 1
                    votes[vote_count, 0], votes[vote_count, 1], votes[vote_count, 2] = j, flipped, turn
                    vote_count += 1

        # The two neighbouring turns with the most votes. Packed into one number, ties fall as on the GPU.
        best = 0
        for flipped in range(2):
            for turn in range(TURNS):
                total = counts[flipped, turn] + counts[flipped, (turn + 1) % TURNS]
                best = max(best, total << 6 | flipped << 5 | turn)
        best_flipped = best >> 5 & 1
        best_turn = best & 31

        for vote in range(vote_count):
            if votes[vote, 1] == best_flipped and (votes[vote, 2] - best_turn) % TURNS < 2:
                _add_moments(sums[seed], columns, np.int64(votes[vote, 0]))


def agreeing_matches(matches: Array, tolerance: float) -> Array:
    columns = np.zeros((matches.shape[1], len(matches) + LANES), np.float32)  # with room to load lanes from the last
    columns[:, : len(matches)] = matches.T
    sums = np.zeros((len(matches), MOMENTS))

    def add_sums(start: int, stop: int) -> None:
        compatible = np.empty(len(matches) + LANES, np.int32)
        votes = np.empty((2 * len(matches), 3), np.int32)  # the match, whether it flips the normal, and its turn
        counts = np.empty((2, TURNS), np.int32)
        _agreeing(columns, np.float32(tolerance), (compatible, votes, counts), sums, start, stop)

    in_parallel(add_sums, len(matches), TASK_SEEDS)
    return sums


@kernel
def _inliers(columns: Array, poses: Array, limit: np.float32, sums: Array, is_inlier: Array) -> None:
    for k in range(len(poses)):
        x, y, z = poses[k, 0], poses[k, 1], poses[k, 2]
        rotation = (x[0], x[1], x[2]), (y[0], y[1], y[2]), (z[0], z[1], z[2])
        shift = x[3], y[3], z[3]
        # The test has a loop of its own, without branches, so that it can vectorise.
        for j in range(columns.shape[1]):
            p = _at(columns, SOURCE_POINT, j)
            q = _at(columns, TARGET_POINT, j)
            error = (
                dot(rotation[0], p) + shift[0] - q[0],
                dot(rotation[1], p) + shift[1] - q[1],
                dot(rotation[2], p) + shift[2] - q[2],
            )
            is_inlier[k, j] = dot(error, error) < limit
        for j in range(columns.shape[1]):
            if is_inlier[k, j]:
                _add_moments(sums[k], columns, j)


def _inlier_matches(matches: Array, poses: Array, tolerance: float) -> tuple[Array, Array]:
    """For each pose, the sums over its inliers, and whether each match is one."""
    columns = np.array(matches.T, np.float32, order="C")
    sums = np.zeros((len(poses), MOMENTS))
    is_inlier = np.empty((len(poses), len(matches)), np.bool_)
    _inliers(columns, np.array(poses, np.float32, order="C"), np.float32(tolerance**2), sums, is_inlier)
    return sums, is_inlier


def inlier_counts(matches: Array, poses: Array, tolerance: float) -> Array:
    return _inlier_matches(matches, poses, tolerance)[0][:, 0]


def refit_poses(matches: Array, sums: Array, fit: PoseFit, loose: float, tight: float) -> RefittedPoses:
    poses = fit(sums)
    for tolerance in (loose, tight):
        poses = fit(_inlier_matches(matches, poses, tolerance)[0])
    are_inliers = (_inlier_matches(matches, poses, tolerance)[1] for tolerance in (loose, tight))
    return RefittedPoses(poses, *(np.packbits(each, axis=1, bitorder="little") for each in are_inliers))
