"""What every kind of ICP shares: the step that the normal equations ask for."""

import math

import numpy as np

from voxlume.kernels.cpu.runtime import inline, kernel
from voxlume.kernels.interface import ATB, ICP_DAMPING, PAIRS, Array

ATB_START: int = ATB.start  # for the kernels, which index with plain numbers
MIN_PAIRS = 6  # one for each degree of freedom
MIN_DAMPING = 1e-30  # keeps a diagonal of zeros solvable
MIN_ANGLE = 1e-12  # radians: Rodrigues' formula divides by the angle
ALL_MOTIONS = np.eye(6)


@inline
def _product(left: Array, right: Array) -> Array:
    """Numba's own matrix product takes seconds to compile."""
    out = np.zeros((left.shape[0], right.shape[1]))
    for i in range(left.shape[0]):
        for k in range(left.shape[1]):
            for j in range(right.shape[1]):
                out[i, j] += left[i, k] * right[k, j]
    return out


@inline
def _confined_system(sums: Array, motions: Array) -> Array:
    """6x7, for how far to go along each column M of `motions`: Mt AtA M beside Mt Atb."""
    ata = np.empty((6, 6))
    entry = 0
    for i in range(6):
        for j in range(i, 6):
            ata[i, j] = ata[j, i] = sums[entry]
            entry += 1
    ata_motions = _product(ata, motions)
    system = np.zeros((6, 7))
    for i in range(6):
        for k in range(6):
            for j in range(6):
                system[i, j] += motions[k, i] * ata_motions[k, j]
            system[i, 6] += motions[k, i] * sums[ATB_START + k]
    return system


@inline
def _damped_solution(system: Array) -> Array:
    """(6, 1), by elimination. Rotation and translation have different units, so each is damped by its own mean diagonal."""
    for first in (0, 3):
        mean_diagonal = (system[first, first] + system[first + 1, first + 1] + system[first + 2, first + 2]) / 3
        for i in range(first, first + 3):
            system[i, i] += ICP_DAMPING * mean_diagonal + MIN_DAMPING
    for k in range(6):
        for i in range(6):
            factor = system[i, k] / system[k, k] if i != k else 0.0
            for j in range(7):
                system[i, j] -= factor * system[k, j]
    solution = np.empty((6, 1))
    for i in range(6):
        solution[i, 0] = system[i, 6] / system[i, i]
    return solution


@inline
def _motion(step: Array) -> Array:
    """The 4x4 matrix of a rotation vector and a translation, by Rodrigues' formula."""
    x, y, z = step[0, 0], step[1, 0], step[2, 0]
    skew = np.zeros((3, 3))
    skew[2, 1], skew[0, 2], skew[1, 0] = x, y, z
    skew[1, 2], skew[2, 0], skew[0, 1] = -x, -y, -z
    squared_skew = _product(skew, skew)
    angle = max(math.sqrt(x * x + y * y + z * z), MIN_ANGLE)
    motion = np.zeros((4, 4))
    motion[3, 3] = 1
    for i in range(3):
        for j in range(3):
            motion[i, j] = (i == j) + math.sin(angle) / angle * skew[i, j]
            motion[i, j] += 2 * (math.sin(angle / 2) / angle) ** 2 * squared_skew[i, j]
        motion[i, 3] = step[3 + i, 0]
    return motion


@kernel
def _advanced(pose: Array, sums: Array, motions: Array) -> tuple[Array, float]:
    step = _product(motions, _damped_solution(_confined_system(sums, motions)))
    squared_length = 0.0
    for i in range(6):
        squared_length += step[i, 0] ** 2
    if sums[PAIRS] < MIN_PAIRS or not math.isfinite(squared_length):
        return pose, 0.0
    return _product(_motion(step), pose), math.sqrt(squared_length)


def advanced(pose: Array, sums: Array, motions: Array | None) -> tuple[Array, float]:
    """The pose after the damped step that `sums` asks for, and that step's length."""
    motions = ALL_MOTIONS if motions is None else np.ascontiguousarray(motions, np.float64)
    return _advanced(np.array(pose, np.float64, order="C"), sums, motions)
