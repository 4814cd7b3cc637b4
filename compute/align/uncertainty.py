"""How far a pose could be off, as one standard deviation of the shift and the turn at the source's centre.

The errors of neighbouring points are alike, so the number of points alone would promise far too much. The overlap is
taken as a few dozen independent *patches* instead.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from voxlume.compute.align.correspondences import Correspondences
from voxlume.compute.align.overlap import OverlapStats
from voxlume.compute.align.result import NormalEquations
from voxlume.kernels.interface import Array
from voxlume.kernels.pose_fits import cross_matrix

PATCH_SIDE = 0.5  # of the overlap's radius; tuned
LEAST_PATCHES = 8  # a few more than there are motions
PATCHES_OF_A_FRAME = 50  # about as many as that side gives
RIDGE = 1e-9 * np.eye(6)  # keeps a stiffness with free motions invertible
FREE_SHARE = 0.1  # an axis with more than this share in a free motion is not known at all


class Uncertainty(NamedTuple):
    """Infinite along a free motion, and NaN where the overlap is too small to tell."""

    shift: Array  # along x, y and z
    turn: Array  # about them, in degrees
    scale: float = 0.0  # as a share of it


def unknown() -> Uncertainty:
    return Uncertainty(np.full(3, math.nan), np.full(3, math.nan), math.nan)


def _solutions(matrices: Array, columns: Array) -> Array:
    try:
        return np.linalg.solve(matrices, columns)
    except np.linalg.LinAlgError:  # one patch alone holds some motion
        return np.asarray(np.linalg.pinv(matrices) @ columns)


def uncertainty_by_jackknife(
    pairs: Correspondences, stats: OverlapStats, is_free: Array, may_scale: bool, place: Array
) -> Uncertainty:
    """At that place, from how the pose moves when each patch is left out in turn."""
    paired = np.flatnonzero(pairs.weights > 0)
    offsets = pairs.points.take(paired, axis=1) - stats.centre[:, None]
    x, y, z = np.floor(offsets / (PATCH_SIDE * stats.radius)).astype(np.int64)
    patches = (x << 40) + (y << 20) + z
    order = patches.argsort()
    ends = [*(np.flatnonzero(np.diff(patches[order])) + 1).tolist(), len(order)]
    if len(ends) < LEAST_PATCHES:
        return unknown()
    pairs = pairs.take(paired[order])

    # The unknowns, each as a rotation, a translation and a scale about the overlap's centre
    held = stats.motions(~is_free).columns
    unknowns = np.zeros((7, held.shape[1] + int(may_scale)))
    unknowns[:6, : held.shape[1]] = held
    if may_scale:
        unknowns[-1, -1] = 1 / stats.radius
    by_source, by_target = (unknowns.T @ rows for rows in pairs.derivatives(stats.centre))

    # Each patch's own normal equations: AtA beside Atb
    weighted = by_target * pairs.weights
    others = np.vstack((by_source, pairs.heights)).T
    systems = np.array([weighted[:, start:end] @ others[start:end] for start, end in pairwise((0, *ends))])
    without_each = systems.sum(axis=0) - systems
    steps = _solutions(without_each[..., :-1], without_each[..., -1:])[..., 0]

    to_place = np.eye(7)
    to_place[3:6, :3] = cross_matrix(stats.centre - place)
    to_place[3:6, 6] = place - stats.centre
    variances = ((to_place @ unknowns @ (steps - steps.mean(axis=0)).T) ** 2).sum(axis=1)
    free_at_place = to_place[:6, :6] @ stats.motions(is_free).columns
    free_at_place[:3] *= stats.radius
    return _uncertainty_from(variances[:6], free_at_place)._replace(scale=math.sqrt(variances[6]))


def uncertainty_of_system(system: NormalEquations, free_motions: Array | None) -> Uncertainty:
    """At the centre of its pairs. Their errors are not known one by one, so they are taken to be alike in each patch."""
    if system.pairs < LEAST_PATCHES or not system.radius:
        return unknown()
    stiffness = system.stiffness() / system.pairs + RIDGE
    variances = np.linalg.inv(stiffness).diagonal() * (system.rmse**2 / min(system.pairs, PATCHES_OF_A_FRAME))
    variances[:3] /= system.radius**2
    return _uncertainty_from(variances, free_motions)


def _uncertainty_from(variances: Array, free_motions: Array | None) -> Uncertainty:
    deviations = np.sqrt(abs(variances))
    if free_motions is not None:
        deviations[np.linalg.norm(free_motions, axis=1) > FREE_SHARE] = math.inf
    return Uncertainty(deviations[3:], np.degrees(deviations[:3]))
