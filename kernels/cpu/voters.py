"""Making voters from a volume, and turning them between passes; `cuda/voters.cu` gives the rules."""

import math
from functools import partial

import numpy as np

from voxlume.kernels.cone import make_cone, offsets_in
from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.interface import Array, Floats3, Ints3

f32 = np.float32
ROUNDING_NOISE = 2e-6  # as a share of the value: a smaller difference is the blur's rounding

# Enough to pay for handing a task out. Turning takes longer for each voxel.
TASK_VOXELS = 1 << 16
TURNING_TASK_VOXELS = 1 << 14


def median_changes(probes: Array) -> Array:
    probes = probes.reshape(len(probes), -1)
    padded = np.concatenate((probes[:1], probes, probes[-1:]))
    differences = np.sort(padded[2:] - padded[:-2], axis=1)  # NaN comes last
    middle = (~np.isnan(differences)).sum(axis=1) // 2
    return np.asarray(np.nan_to_num(differences[np.arange(len(differences)), middle]))


@inline
def _slope(after: f32, before: f32, drift: f32, gain: float) -> f32:
    step = after - before - drift
    return step * f32(gain) if abs(step) > f32(ROUNDING_NOISE) * abs(after) else f32(0)


@kernel
def _voters(volume: Array, gains: Floats3, drift: Array, out: Array, first: int, last: int) -> None:
    depth, height, width = volume.shape
    for line in range(first, last):
        z, y = divmod(line, height)
        back, front = volume[max(z - 1, 0), y], volume[min(z + 1, depth - 1), y]
        up, row, down = volume[z, max(y - 1, 0)], volume[z, y], volume[z, min(y + 1, height - 1)]
        for x in range(width):
            gz = _slope(front[x], back[x], drift[z], gains[0])
            gy = _slope(down[x], up[x], f32(0), gains[1])
            gx = _slope(row[min(x + 1, width - 1)], row[max(x - 1, 0)], f32(0), gains[2])
            squared = np.float64(gz) ** 2 + np.float64(gy) ** 2 + np.float64(gx) ** 2
            if 0 < squared < np.inf:
                shrink = 1 / math.sqrt(math.sqrt(squared))
                out[z, y, x, 0], out[z, y, x, 1], out[z, y, x, 2] = gz * shrink, gy * shrink, gx * shrink


def voters(volume: Array, gains: Floats3, drift: Array) -> Array:
    volume = np.ascontiguousarray(volume)
    depth, height, width = volume.shape
    out = np.zeros((depth, height, width, 3), f32)
    in_parallel(partial(_voters, volume, gains, drift, out), depth * height, TASK_VOXELS // width)
    return out


@kernel
def _turn(
    voters: Array, votes: Array, offsets: Array, units: Array, cos: float, out: Array, first: int, last: int
) -> None:
    """Point each voter of a run of lines at its strongest vote. `units`, (3, N), are the directions of the `offsets`."""
    depth, height, width = votes.shape
    dots = np.empty(len(offsets), f32)
    for line in range(first, last):
        z, y = divmod(line, height)
        for x in range(width):
            gz, gy, gx = voters[z, y, x, 0], voters[z, y, x, 1], voters[z, y, x, 2]
            weight = np.sqrt(gz * gz + gy * gy + gx * gx)
            if weight == 0:
                continue
            for i in range(dots.size):
                dots[i] = gz * units[0, i] + gy * units[1, i] + gx * units[2, i]
            min_dot = f32(cos) * weight
            best = f32(0)
            for i in range(dots.size):
                if dots[i] >= min_dot:
                    qz, qy, qx = z + offsets[i, 0], y + offsets[i, 1], x + offsets[i, 2]
                    if 0 <= qz < depth and 0 <= qy < height and 0 <= qx < width and votes[qz, qy, qx] > best:
                        best = votes[qz, qy, qx]
                        for axis in range(3):
                            out[z, y, x, axis] = weight * units[axis, i]


def turn_voters(voters: Array, votes: Array, radius: Ints3, cos_phi: float, scale: Floats3) -> Array:
    offsets = offsets_in(make_cone(votes.shape, radius, cos_phi, scale))
    scaled = offsets * scale
    units = np.ascontiguousarray(scaled.T / np.linalg.norm(scaled, axis=1), f32)
    depth, height, width = votes.shape
    out = voters.copy()
    turn_lines = partial(_turn, voters, votes, offsets, units, cos_phi, out)
    in_parallel(turn_lines, depth * height, TURNING_TASK_VOXELS // width)
    return out
