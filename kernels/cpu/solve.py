"""What every kind of ICP shares: the step that the normal equations ask for."""

import math

import numpy as np

from voxlume.kernels.cpu.normal_equations import ATB_START
from voxlume.kernels.cpu.runtime import inline, kernel
from voxlume.kernels.cpu.vectors import cross, dot, plus_times
from voxlume.kernels.interface import ICP_DAMPING, PAIRS, Array

MIN_PAIRS = 6  # one for each degree of freedom
MIN_DAMPING = 1e-30  # keeps a diagonal of zeros solvable
MIN_ANGLE = 1e-12  # radians: Rodrigues' formula divides by the angle
ALL_MOTIONS = np.eye(6)


@inline
def _confine(sums: Array, motions: Array, system: Array) -> None:
    """Fill the 6x7 system for how far to go along each column M of `motions`: Mt AtA M beside Mt Atb."""
    for i in range(6):
        for j in range(7):
            system[i, j] = 0
        for k in range(6):
            system[i, 6] += motions[k, i] * sums[ATB_START + k]
            for m in range(6):
                row, column = min(k, m), max(k, m)
                ata = sums[row * (11 - row) // 2 + column]  # in the upper triangle
                for j in range(6):
                    system[i, j] += motions[k, i] * ata * motions[m, j]


@inline
def _damp_and_eliminate(system: Array) -> None:
    """Leaves a diagonal system. Rotation and translation have different units, so each is damped by its own mean diagonal."""
    for first in range(0, 6, 3):
        mean_diagonal = (system[first, first] + system[first + 1, first + 1] + system[first + 2, first + 2]) / 3
        for i in range(first, first + 3):
            system[i, i] += ICP_DAMPING * mean_diagonal + MIN_DAMPING
    for k in range(6):
        for i in range(6):
            factor = system[i, k] / system[k, k] if i != k else 0.0
            for j in range(7):
                system[i, j] -= factor * system[k, j]


@kernel
def _advance(pose: Array, sums: Array, motions: Array, system: Array, step: Array) -> float:
    """Move the `pose`, and give the step's length. `system` and `step` are zeros to work in."""
    _confine(sums, motions, system)
    _damp_and_eliminate(system)
    squared_length = 0.0
    for i in range(6):
        for j in range(6):
            step[i] += motions[i, j] * system[j, 6] / system[j, j]
        squared_length += step[i] * step[i]
    if sums[PAIRS] < MIN_PAIRS or not squared_length < math.inf:
        return 0.0

    # Rodrigues' formula turns each column of the pose.
    turn = step[0], step[1], step[2]
    angle = max(math.sqrt(dot(turn, turn)), MIN_ANGLE)
    half_sine = math.sin(angle / 2) / angle
    for j in range(4):
        column = pose[0, j], pose[1, j], pose[2, j]
        across = cross(turn, column)
        turned = plus_times(column, across, math.sin(angle) / angle)
        pose[0, j], pose[1, j], pose[2, j] = plus_times(turned, cross(turn, across), 2 * half_sine * half_sine)
    for i in range(3):
        pose[i, 3] += step[3 + i]
    return math.sqrt(squared_length)


def advanced(pose: Array, sums: Array, motions: Array | None) -> tuple[Array, float]:
    """The pose after the damped step that `sums` asks for, and that step's length."""
    motions = ALL_MOTIONS if motions is None else np.ascontiguousarray(motions, np.float64)
    pose = np.array(pose, np.float64, order="C")
    return pose, _advance(pose, sums, motions, np.zeros((6, 7)), np.zeros(6))
