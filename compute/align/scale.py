"""Whether the source would fit better at another size: point-to-plane ICP with the scale as a seventh unknown.

The numbers here are tuned.
"""

import math
from typing import NamedTuple

import numpy as np

from voxlume.compute.align.correspondences import Correspondences, pair_up
from voxlume.compute.align.motions import Motions
from voxlume.compute.align.overlap import OverlapStats
from voxlume.compute.align.scan import thinned
from voxlume.compute.align.scan_pair import ScanPair
from voxlume.compute.geometry.pose import translation
from voxlume.kernels.interface import ICP_DAMPING, Array, Surface

REACHES = (6.0, 3.0, 1.5)  # voxels, for pairs, from the first stage to the last
STEPS = 10  # at most, in each
SETTLED_MOVE = 0.003  # of the reach
LEAST_PAIRS = 50
LEAST_STIFFNESS = 0.002  # of the scale, for each pair, once the pose has given way; three planes that meet have none
MOST_FACTOR = 1.5  # by which a fit may change the size; a source that shrinks to a point would fit anywhere

# A scale is wrong where the right one leaves less than a share of the error. Depth cameras err by a few percent
# themselves, so a small difference must explain more. Between these pairs, the share is interpolated.
SCALE_DIFFERENCES = (0.004, 0.02, 0.03, 0.06)
MOST_ERRORS_LEFT = (0.6, 0.65, 0.8, 0.93)

# Noticing it
NOTICING_POINTS = 800  # at most
# A fit is begun where the surfaces clash widely...
CLASH_CONFLICTS = 0.15
CLASH_NEAR_SHARE = 0.4  # of the probes
CLASH_CHANGE = 0.02  # a smaller change of the size does not explain that
# ...or where its first step changes the size by much...
LARGE_FIRST_STEP = 0.012
# ...or by a little, and predicts much less error or has much to explain.
SMALL_FIRST_STEP = 0.003
PROMISING_ERROR_LEFT = 0.8
PROMISING_MISFIT = 1.7  # the inliers' height, as a multiple of the scans' roughness


class ScaleFit(NamedTuple):
    pose: Array  # with the scale in it
    factor: float  # for the source
    error_left: float  # as a share of the error without the scale

    @property
    def is_wrong(self) -> bool:
        return bool(self.error_left < np.interp(abs(self.factor - 1), SCALE_DIFFERENCES, MOST_ERRORS_LEFT, left=0))


class _ScaleStep(NamedTuple):
    motion: Array  # 4x4
    factor: float
    length: float  # about how far it moves the points
    error_left: float  # predicted
    stiffness: float  # of the scale


def _step(pairs: Correspondences, allowed: Motions) -> _ScaleStep | None:
    """None where there are too few pairs."""
    if np.count_nonzero(pairs.weights) < LEAST_PAIRS:
        return None
    weights = pairs.weights / pairs.weights.sum()
    centre = pairs.points @ weights
    levers = pairs.points - centre[:, None]
    radius = math.sqrt(weights @ (levers * levers).sum(axis=0)) or 1
    columns = allowed.columns / np.repeat((radius, 1), 3)[:, None]
    by_source, by_target = (np.vstack((columns.T @ rows[:6], rows[6] / radius)) for rows in pairs.derivatives(centre))
    weighted = by_target * weights
    ridge = ICP_DAMPING * np.eye(len(weighted))
    stiffness = 1 / np.linalg.inv(weighted @ by_source.T + ridge)[-1, -1]
    step = np.linalg.solve(weighted @ by_target.T + ridge, -weighted @ pairs.heights)
    factor = math.exp(step[-1] / radius)
    scaling = translation(centre) @ np.diag((factor, factor, factor, 1)) @ translation(-centre)
    (rigid,) = Motions(columns @ step[:-1, None], centre).poses(1)
    error = weights @ pairs.heights**2
    error_left = weights @ (pairs.heights + step @ by_target) ** 2 / error if error else 1
    return _ScaleStep(rigid @ scaling, factor, float(np.linalg.norm(step)), error_left, stiffness)


def fit_scale(
    pair: ScanPair, sample: Surface, start: Array, voxel: float, allowed: Motions, least_change: float = 0
) -> ScaleFit | None:
    """From a rigid pose, with its `overlapping_sample`. None where the shapes do not hold the scale.

    It ends early, and roughly, where a stage has changed the size by less than `least_change`.
    """
    pose = start
    factor = 1.0
    for reach in np.multiply(REACHES, voxel):
        for _ in range(STEPS):
            step = _step(pair_up(pair, sample, pose, voxel, reach), allowed)
            if step is None or not 1 / MOST_FACTOR < factor * step.factor < MOST_FACTOR:
                return None
            pose = step.motion @ pose
            factor *= step.factor
            if step.length < SETTLED_MOVE * reach:
                break
        if abs(factor - 1) < least_change:
            break
    if step is None or step.stiffness < LEAST_STIFFNESS:
        return None

    # A point's loss is that of Tukey's weight. Those that have a partner at neither pose say nothing.
    before, after = (pair_up(pair, sample, each, voxel, REACHES[-1] * voxel).weights for each in (start, pose))
    loss_before, loss_after = ((1 - weights[before + after > 0] ** 1.5).sum() for weights in (before, after))
    return ScaleFit(pose, factor, loss_after / loss_before if loss_before else 1)


def find_wrong_scale(
    pair: ScanPair, sample: Surface, pose: Array, voxel: float, allowed: Motions, rigid: OverlapStats
) -> ScaleFit | None:
    """The fit with another scale, if that is clearly better than the `rigid` one at the pose."""
    sample = thinned(sample, NOTICING_POINTS)
    least_change = CLASH_CHANGE
    if not _clash_widely(rigid):
        least_change = 0
        first = _step(pair_up(pair, sample, pose, voxel, REACHES[0] * voxel), allowed)
        if first is None:
            return None
        has_misfit = rigid.mean_height > PROMISING_MISFIT * pair.roughness(voxel)
        least_step = SMALL_FIRST_STEP if has_misfit or first.error_left < PROMISING_ERROR_LEFT else LARGE_FIRST_STEP
        if abs(first.factor - 1) < least_step:
            return None
    fit = fit_scale(pair, sample, pose, voxel, allowed, least_change)
    return fit if fit is not None and fit.is_wrong else None


def _clash_widely(fit: OverlapStats) -> bool:
    return fit.conflict_share > CLASH_CONFLICTS and fit.overlap > CLASH_NEAR_SHARE * fit.inlier_ratio
