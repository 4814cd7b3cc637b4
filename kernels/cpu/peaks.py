"""The peaks of a vote, each with the evidence around it; `cuda/peaks.cu` gives the rules."""

from functools import partial

import numpy as np

from voxlume.kernels.cone import offsets_around_peak
from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.interface import PEAK_COLUMNS, Array, Floats3, Ints3

# Enough to pay for handing a task out.
TASK_VOXELS = 1 << 16
TASK_PEAKS = 2048


@inline
def _is_maximum(votes: Array, z: int, y: int, x: int) -> bool:
    """Whether none of the 26 neighbours is higher, or equal and earlier in memory."""
    depth, height, width = votes.shape
    vote = votes[z, y, x]
    if vote <= 0 or vote < votes[z, y, max(x - 1, 0)] or vote < votes[z, y, min(x + 1, width - 1)]:
        return False
    for qz in range(max(z - 1, 0), min(z + 2, depth)):
        for qy in range(max(y - 1, 0), min(y + 2, height)):
            for qx in range(max(x - 1, 0), min(x + 2, width)):
                if votes[qz, qy, qx] > vote or (votes[qz, qy, qx] == vote and (qz, qy, qx) < (z, y, x)):
                    return False
    return True


@kernel
def _mark(votes: Array, voters: Array, marks: Array, weights: Array, first: int, last: int) -> None:
    """Mark the maxima and take the voters' lengths, in a run of lines."""
    for line in range(first, last):
        z, y = divmod(line, votes.shape[1])
        for x in range(votes.shape[2]):
            marks[z, y, x] = _is_maximum(votes, z, y, x)
            weights[z, y, x] = np.sqrt(voters[z, y, x, 0] ** 2 + voters[z, y, x, 1] ** 2 + voters[z, y, x, 2] ** 2)


@inline
def _vertex(before: float, middle: float, after: float, inner: bool) -> float:
    """The offset of the top of the parabola through three values; 0 at the border, where `inner` is false."""
    curvature = 2 * np.float64(middle) - before - after
    return 0.5 * (np.float64(after) - before) / curvature if inner and curvature > 0 else 0.0


@kernel
def _measure(
    volumes: tuple[Array, ...], marks: Array, places: Array, offsets: Array, close: Array, rows: Array
) -> None:
    """Fill a row of PEAK_COLUMNS for each maximum. It has 0 voxels if a higher one lies at a `close` offset."""
    votes, first_votes, weights = volumes
    depth, height, width = votes.shape
    for peak in range(len(places)):
        z, y, x = places[peak, 0], places[peak, 1], places[peak, 2]
        vote = votes[z, y, x]
        weight = 0.0
        voxels = 0
        for i in range(len(offsets)):
            # Unsigned, so that one comparison tests both ends of an axis.
            qz, qy, qx = np.uint64(z + offsets[i, 0]), np.uint64(y + offsets[i, 1]), np.uint64(x + offsets[i, 2])
            if qz < np.uint64(depth) and qy < np.uint64(height) and qx < np.uint64(width):
                weight += weights[qz, qy, qx]
                voxels += 1
                if close[i] and marks[qz, qy, qx]:
                    other = votes[qz, qy, qx]
                    # The first half of the offsets lie earlier in memory.
                    if other > vote or (other == vote and 2 * i < len(offsets)):
                        voxels = 0
                        break
        row = rows[peak]
        row[0] = z + _vertex(votes[max(z - 1, 0), y, x], vote, votes[min(z + 1, depth - 1), y, x], 0 < z < depth - 1)
        row[1] = y + _vertex(votes[z, max(y - 1, 0), x], vote, votes[z, min(y + 1, height - 1), x], 0 < y < height - 1)
        row[2] = x + _vertex(votes[z, y, max(x - 1, 0)], vote, votes[z, y, min(x + 1, width - 1)], 0 < x < width - 1)
        row[3] = vote
        row[4] = first_votes[z, y, x]
        row[5] = weight
        row[6] = voxels


def peaks(votes: Array, first_votes: Array, voters: Array, radius: Ints3, scale: Floats3) -> Array:
    depth, height, width = votes.shape
    marks = np.empty(votes.shape, bool)
    weights = np.empty_like(votes)
    in_parallel(partial(_mark, votes, voters, marks, weights), depth * height, TASK_VOXELS // width)

    places = np.column_stack(np.unravel_index(np.flatnonzero(marks), marks.shape))
    offsets, close = offsets_around_peak(votes.shape, radius, scale)
    rows = np.empty((len(places), len(PEAK_COLUMNS)))
    volumes = (votes, first_votes, weights)
    in_parallel(lambda a, b: _measure(volumes, marks, places[a:b], offsets, close, rows[a:b]), len(places), TASK_PEAKS)
    return rows[rows[:, -1] > 0]
