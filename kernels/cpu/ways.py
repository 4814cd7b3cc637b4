"""Voters that each name one voxel: casting their votes, finding the peaks, and following them back. See `cuda/ways.cu`."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.interface import (
    CENTRE_SCORE,
    LEAST_VOTING_LOGIT,
    VOTE_PEAK_COLUMNS,
    WAY,
    WEIGHT,
    WHOLE_VOTE,
    Array,
    Floats3,
    Ints3,
    SubvoxelPositions,
)

TASK_VOXELS = 1 << 16  # enough to pay for handing a task out


@inline
def _end_of_way(voxel: int, way: float, longest: int, side: int) -> int:
    return min(max(voxel + int(np.rint(min(max(way, -longest), longest))), 0), side - 1)


@kernel
def _cast(voters: Array, longest: int, votes: Array) -> None:
    """On one thread, since a vote may land anywhere."""
    depth, height, width = votes.shape
    for z in range(depth):
        for y in range(height):
            for x in range(width):
                logit = voters[z, y, x, WEIGHT]
                if logit > LEAST_VOTING_LOGIT:
                    to_z = _end_of_way(z, voters[z, y, x, WAY], longest, depth)
                    to_y = _end_of_way(y, voters[z, y, x, WAY + 1], longest, height)
                    to_x = _end_of_way(x, voters[z, y, x, WAY + 2], longest, width)
                    votes[to_z, to_y, to_x] += np.rint(WHOLE_VOTE / (1 + np.exp(-logit))) / WHOLE_VOTE


def cast_votes(voters: Array, longest: int) -> Array:
    votes = np.zeros(voters.shape[:3], np.float32)  # which holds these sums exactly
    _cast(voters, longest, votes)
    return votes


@inline
def _is_highest(votes: Array, z: int, y: int, x: int, reach: int) -> bool:
    depth, height, width = votes.shape
    vote = votes[z, y, x]
    if vote < max(votes[z, y, max(x - 1, 0)], votes[z, y, min(x + 1, width - 1)]):
        return False
    if vote < max(votes[z, max(y - 1, 0), x], votes[z, min(y + 1, height - 1), x]):
        return False
    for qz in range(max(z - reach, 0), min(z + reach + 1, depth)):
        for qy in range(max(y - reach, 0), min(y + reach + 1, height)):
            for qx in range(max(x - reach, 0), min(x + reach + 1, width)):
                wins = votes[qz, qy, qx] > vote or (votes[qz, qy, qx] == vote and (qz, qy, qx) < (z, y, x))
                if wins and (qz - z) ** 2 + (qy - y) ** 2 + (qx - x) ** 2 <= reach**2:
                    return False
    return True


@kernel
def _mark_peaks(votes: Array, reach: int, least: float, marks: Array, first: int, last: int) -> None:
    for line in range(first, last):
        z, y = divmod(line, votes.shape[1])
        for x in range(votes.shape[2]):
            marks[z, y, x] = votes[z, y, x] > least and _is_highest(votes, z, y, x, reach)


@inline
def _refined(votes: Array, index: int, position: int, side: int, stride: int) -> float:
    """The top of the parabola through a vote and its two neighbours along an axis.

    `peaks.py` has its own, since Numba's cache would not notice an edit to a shared one.
    """
    if position == 0 or position == side - 1:
        return position
    before, middle, after = (
        np.float64(votes[index - stride]),
        np.float64(votes[index]),
        np.float64(votes[index + stride]),
    )
    curvature = 2 * middle - before - after
    return float(position + (0.5 * (after - before) / curvature if curvature > 0 else 0))


@kernel
def _describe_peaks(votes: Array, voters: Array, image: Array, indices: Array, rows: Array) -> None:
    depth, height, width, _ = voters.shape
    for peak, index in enumerate(indices):
        line, x = divmod(index, width)
        z, y = divmod(line, height)
        rows[peak, 0] = _refined(votes, index, z, depth, height * width)
        rows[peak, 1] = _refined(votes, index, y, height, width)
        rows[peak, 2] = _refined(votes, index, x, width, 1)
        score = -np.inf
        brightness = 0.0
        for dz, dy, dx in np.ndindex(3, 3, 3):
            qz = min(max(z + dz - 1, 0), depth - 1)
            qy = min(max(y + dy - 1, 0), height - 1)
            qx = min(max(x + dx - 1, 0), width - 1)
            score = max(score, voters[qz, qy, qx, CENTRE_SCORE])
            brightness += image[qz, qy, qx]
        rows[peak, 3] = score
        rows[peak, 4] = index
        rows[peak, 5] = votes[index]
        rows[peak, 6] = brightness / 27


def vote_peaks(votes: Array, voters: Array, image: Array, reach: int, least: float) -> Array:
    depth, height, width = votes.shape
    marks = np.empty(votes.shape, bool)
    in_parallel(partial(_mark_peaks, votes, reach, least, marks), depth * height, TASK_VOXELS // width)
    indices = np.flatnonzero(marks)
    rows = np.empty((len(indices), len(VOTE_PEAK_COLUMNS)))
    _describe_peaks(votes.ravel(), voters, image, indices, rows)
    return rows


@inline
def _squared_distance(centre: Array, radii: Floats3, z: int, y: int, x: int) -> np.float32:
    return np.float32(
        ((z - centre[0]) / radii[0]) ** 2 + ((y - centre[1]) / radii[1]) ** 2 + ((x - centre[2]) / radii[2]) ** 2
    )


@inline
def _within(centre: float, radius: float, side: int) -> range:
    return range(max(int(np.ceil(centre - radius)), 0), min(int(np.floor(centre + radius)) + 1, side))


@kernel
def _claim_voxels(centres: Array, radii: Floats3, owners: Array) -> None:
    depth, height, width = owners.shape
    for index, centre in enumerate(centres):
        for z in _within(centre[0], radii[0], depth):
            for y in _within(centre[1], radii[1], height):
                for x in _within(centre[2], radii[2], width):
                    distance = _squared_distance(centre, radii, z, y, x)
                    owner = owners[z, y, x]
                    if distance <= 1 and (
                        not owner or distance < _squared_distance(centres[owner - 1], radii, z, y, x)
                    ):
                        owners[z, y, x] = index + 1


def nearest_centres(shape: Ints3, centres: Array, radii: Floats3) -> Array:
    owners = np.zeros(shape, np.int32)
    rz, ry, rx = map(float, radii)
    _claim_voxels(np.ascontiguousarray(centres, np.float64), (rz, ry, rx), owners)
    return owners


@kernel
def _follow(
    voters: Array,
    owners: Array,
    samples: tuple[SubvoxelPositions, ...],
    longest: int,
    out: Array,
    first: int,
    last: int,
) -> None:
    """Each line of the result comes from one line of voters, which is interpolated along z and y first."""
    depth, height, width, values = voters.shape
    along_z, along_y, along_x = samples
    line = np.empty(width * values, np.float32)
    for row in range(first, last):
        out_z, out_y = divmod(row, out.shape[1])
        z, share_z = along_z.voxels[out_z], along_z.fractions[out_z]
        y, share_y = along_y.voxels[out_y], along_y.fractions[out_y]
        next_z, next_y = min(z + 1, depth - 1), min(y + 1, height - 1)
        front_top, front_bottom = voters[z, y].ravel(), voters[z, next_y].ravel()
        back_top, back_bottom = voters[next_z, y].ravel(), voters[next_z, next_y].ravel()
        for i in range(len(line)):
            front = _between(front_top[i], front_bottom[i], share_y)
            line[i] = _between(front, _between(back_top[i], back_bottom[i], share_y), share_z)

        for out_x in range(out.shape[2]):
            x, share_x = along_x.voxels[out_x], along_x.fractions[out_x]
            left, right = x * values, min(x + 1, width - 1) * values
            owner = 0
            if _between(line[left + WEIGHT], line[right + WEIGHT], share_x) > 0:
                way_z = share_z + _between(line[left + WAY], line[right + WAY], share_x)
                way_y = share_y + _between(line[left + WAY + 1], line[right + WAY + 1], share_x)
                way_x = share_x + _between(line[left + WAY + 2], line[right + WAY + 2], share_x)
                to_z = _end_of_way(z, way_z, longest, depth)
                owner = owners[to_z, _end_of_way(y, way_y, longest, height), _end_of_way(x, way_x, longest, width)]
            out[out_z, out_y, out_x] = owner


@inline
def _between(first: float, second: float, share: float) -> float:
    return first + share * (second - first)


def follow_votes(voters: Array, owners: Array, samples: Sequence[SubvoxelPositions], longest: int) -> Array:
    depth, height, width = (len(axis.voxels) for axis in samples)
    out = np.empty((depth, height, width), np.int32)
    work = partial(_follow, np.ascontiguousarray(voters), owners, tuple(samples), longest, out)
    in_parallel(work, depth * height, TASK_VOXELS // width)
    return out
