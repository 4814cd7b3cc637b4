"""The peaks of a vote, each with the evidence around it; `cuda/peaks.cu` gives the rules."""

import numpy as np

from voxlume.kernels.cone import make_cone, offsets_in
from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.interface import PEAK_COLUMNS, Array, Floats3, Ints3


@inline
def _is_maximum(votes: Array, z: int, y: int, x: int) -> bool:
    depth, height, width = votes.shape
    own = votes[z, y, x]
    if own <= 0 or own < votes[z, y, max(x - 1, 0)] or own < votes[z, y, min(x + 1, width - 1)]:
        return False
    for qz in range(max(z - 1, 0), min(z + 2, depth)):
        for qy in range(max(y - 1, 0), min(y + 2, height)):
            for qx in range(max(x - 1, 0), min(x + 2, width)):
                if votes[qz, qy, qx] > own or (votes[qz, qy, qx] == own and (qz, qy, qx) < (z, y, x)):
                    return False
    return True


@kernel
def _mark(votes: Array, voters: Array, marks: Array, weights: Array, first: int, last: int) -> None:
    for line in range(first, last):
        z, y = divmod(line, votes.shape[1])
        for x in range(votes.shape[2]):
            marks[z, y, x] = _is_maximum(votes, z, y, x)
            weights[z, y, x] = np.sqrt(voters[z, y, x, 0] ** 2 + voters[z, y, x, 1] ** 2 + voters[z, y, x, 2] ** 2)


@inline
def _vertex(before: float, own: float, after: float, inner: bool) -> float:
    bend = 2 * np.float64(own) - before - after
    return 0.5 * (np.float64(after) - before) / bend if inner and bend > 0 else 0.0


@kernel
def _measure(
    volumes: tuple[Array, ...], marks: Array, places: Array, offsets: Array, close: Array, rows: Array
) -> None:
    votes, first_votes, weights = volumes
    depth, height, width = votes.shape
    for peak in range(len(places)):
        z, y, x = places[peak, 0], places[peak, 1], places[peak, 2]
        own, weight, voxels = votes[z, y, x], 0.0, 0
        for i in range(len(offsets)):
            qz, qy, qx = np.uint64(z + offsets[i, 0]), np.uint64(y + offsets[i, 1]), np.uint64(x + offsets[i, 2])
            if qz < np.uint64(depth) and qy < np.uint64(height) and qx < np.uint64(width):
                weight, voxels = weight + weights[qz, qy, qx], voxels + 1
                if close[i] and marks[qz, qy, qx]:
                    other = votes[qz, qy, qx]
                    if other > own or (other == own and 2 * i < len(offsets)):
                        voxels = 0
                        break
        row = rows[peak]
        row[0] = z + _vertex(votes[max(z - 1, 0), y, x], own, votes[min(z + 1, depth - 1), y, x], 0 < z < depth - 1)
        row[1] = y + _vertex(votes[z, max(y - 1, 0), x], own, votes[z, min(y + 1, height - 1), x], 0 < y < height - 1)
        row[2] = x + _vertex(votes[z, y, max(x - 1, 0)], own, votes[z, y, min(x + 1, width - 1)], 0 < x < width - 1)
        row[3], row[4], row[5], row[6] = own, first_votes[z, y, x], weight, voxels


def peaks(votes: Array, first_votes: Array, voters: Array, radius: Ints3, scale: Floats3) -> Array:
    marks, weights = np.empty(votes.shape, bool), np.empty_like(votes)
    lines = votes.shape[0] * votes.shape[1]
    in_parallel(lambda a, b: _mark(votes, voters, marks, weights, a, b), lines, (1 << 16) // votes.shape[2])
    places = np.column_stack(np.unravel_index(np.flatnonzero(marks), marks.shape))
    offsets = offsets_in(make_cone(votes.shape, radius, 1.0, scale))
    close, rows = np.linalg.norm(offsets * scale, axis=1) <= 1, np.empty((len(places), len(PEAK_COLUMNS)))
    volumes = (votes, first_votes, weights)
    in_parallel(lambda a, b: _measure(volumes, marks, places[a:b], offsets, close, rows[a:b]), len(places), 2048)
    return rows[rows[:, -1] > 0]
