"""Measuring the link between two scans whose poses are about known. The numbers here are tuned."""

from typing import NamedTuple

import numpy as np

from voxlume.compute.align.multiway.adjustment import PoseLink
from voxlume.compute.align.multiway.scan_set import ScanSet
from voxlume.compute.align.ranking import LIKELY_SHAPE_LOG_ODDS, PoseTrial
from voxlume.compute.align.registration import START, Registration
from voxlume.compute.align.verdict import LEAST_INLIERS, LEAST_OVERLAP, shapes_fit
from voxlume.kernels.interface import Array

LEAST_LOG_ODDS = -2.0  # of the shapes alone: fewer than a pair by itself needs, since other links have led to this pose
SMALL_MOVE = 2.0  # voxels: a fit that has moved the source by less confirms its start...
NEAR_MOVE = 6.0  # ...and by less than this, it is still the same pose
LEAST_OWN_OVERLAP = 0.1  # of a fit that has moved it further
LEAST_INFORMATION = 1e-4  # for a shift, of at most 1: a link holds even its free motions a little...
LEAST_GIVEN_INFORMATION = 0.1  # ...and one that the user has made holds them even where the scans do not touch


class LinkFit(NamedTuple):
    link: PoseLink
    moved: float  # voxels: how far ICP has moved the source
    log_odds: float  # of the shapes alone
    is_free: bool  # some motion is not held

    @property
    def is_convincing(self) -> bool:
        """Where ICP has hardly moved the source, the start is evidence enough. Otherwise the shapes must give it."""
        return self.moved <= SMALL_MOVE or (
            self.log_odds > LIKELY_SHAPE_LOG_ODDS and self.link.overlap >= LEAST_OWN_OVERLAP
        )


def _ordered(scans: ScanSet, first: int, second: int) -> tuple[int, int]:
    """The smaller scan is the source, so that the overlap is a share of that."""
    registration = scans.registration(first, second)
    smaller, _ = registration.pair.smaller_and_larger(registration.voxel)
    return (first, second) if smaller is scans.scans[first] else (second, first)


def _measured(
    registration: Registration, source: int, target: int, pose: Array, free_motions: Array, is_given: bool = False
) -> PoseLink:
    """`free_motions` are columns, about the place of the source's centre and in the target's directions."""
    equations, points = registration.icp.equations_at(pose)
    matrix = equations.matrix
    matrix = matrix / (np.trace(matrix[3:, 3:]) or 1)  # that is the sum of the pairs' weights
    # Noise tilts the normals, and so seems to hold the free motions too. That part is taken off.
    along_free = matrix @ free_motions
    matrix -= along_free @ np.linalg.pinv(free_motions.T @ along_free) @ along_free.T

    to_target = np.kron(np.eye(2), pose[:3, :3])
    squared_radius = (registration.pair.source.radius or 1) ** 2
    least = (LEAST_GIVEN_INFORMATION if is_given else LEAST_INFORMATION) * np.diag(np.repeat((squared_radius, 1), 3))
    information = to_target.T @ matrix @ to_target + least
    overlap = equations.pairs / points
    return PoseLink(
        source, target, pose, information, equations.pairs, equations.rmse, overlap, registration.voxel, is_given
    )


def link_as_it_is(scans: ScanSet, first: int, second: int, poses: Array, is_given: bool = False) -> PoseLink:
    """It keeps the two scans at these poses, whether they fit or not."""
    source, target = _ordered(scans, first, second)
    pose = np.linalg.inv(poses[target]) @ poses[source]
    registration = scans.registration(source, target)
    link = _measured(registration, source, target, pose, np.zeros((6, 0)), is_given)
    if not is_given:
        return link
    stats = registration.stats_at(pose)
    return link._replace(shapes_fit=stats.overlap >= LEAST_OVERLAP and shapes_fit(stats, registration.roughness))


def _is_plausible(registration: Registration, trial: PoseTrial) -> bool:
    stats = trial.stats
    if stats.inliers < LEAST_INLIERS or stats.overlap < LEAST_OVERLAP:
        return False
    return trial.shape_log_odds > LEAST_LOG_ODDS or registration.fits_amply(stats)


def fit_link(scans: ScanSet, first: int, second: int, poses: Array, from_afar: bool) -> LinkFit | None:
    """By ICP from these poses, and if need be through the coarse levels. None where the shapes do not fit."""
    source, target = _ordered(scans, first, second)
    registration = scans.registration(source, target)
    start = registration.constraint.nearest_allowed(np.linalg.inv(poses[target]) @ poses[source])
    trials = [registration.trial_from(start)]
    if from_afar and not trials[START].is_likely:
        trials.append(registration.trial_from(start, coarse=True))
    chosen = registration.choose(trials, start)
    if not _is_plausible(registration, trials[chosen]):
        return None

    refined = registration.refine(trials, chosen, start)
    pose = refined.candidate.pose
    free_motions = refined.stats.motions(refined.is_free).about(pose[:3, 3])
    link = _measured(registration, source, target, pose, free_motions)
    return LinkFit(link, voxels_moved(scans, link, poses), trials[chosen].shape_log_odds, bool(refined.is_free.any()))


def voxels_moved(scans: ScanSet, link: PoseLink, poses: Array) -> float:
    """How far the link puts its source's points from where the poses do, on average."""
    both = np.array((link.pose, np.linalg.inv(poses[link.target]) @ poses[link.source]))
    return float(scans.registration(link.source, link.target).pair.separations(both, link.voxel)[0, 1] / link.voxel)
