"""Searching for the pose between two scans, or between two sides that are each merged. The numbers here are tuned."""

from collections.abc import Sequence

import numpy as np

from voxlume.compute.align.multiway.scan_set import ScanSet
from voxlume.compute.align.ranking import PoseTrial
from voxlume.compute.align.registration import Registration
from voxlume.compute.align.verdict import OBVIOUS_CONFLICTS
from voxlume.kernels.interface import Array

JOINING_LOG_ODDS = 4.0
CLEAN_JOINING_LOG_ODDS = 2.0  # for a pose with an ample overlap and hardly a conflict
LEAST_VOXELS = 100  # of a scan: fewer show too little shape for a search


def _is_sure_enough_to_join(registration: Registration, trial: PoseTrial) -> bool:
    """Among many searches, some wrong pose would pass for one pair. Most such poses have conflicts."""
    is_clean = registration.fits_amply(trial.stats) and trial.stats.conflict_share <= OBVIOUS_CONFLICTS
    return trial.log_odds > (CLEAN_JOINING_LOG_ODDS if is_clean else JOINING_LOG_ODDS)


def search_between(
    scans: ScanSet, sources: Sequence[int], targets: Sequence[int], poses: Array, to_join: bool
) -> Array | None:
    """The poses, with the sources moved as one onto the targets. None unless that is trusted."""
    voxel = scans.voxels[[*sources, *targets]].max()
    source, source_pose = scans.merged(sources, poses)
    target, target_pose = scans.merged(targets, poses)
    if min(len(scan.downsampled(voxel, 0).points) for scan in (source, target)) < LEAST_VOXELS:
        return None
    registration = scans.registration_of(source, target, voxel)
    start = registration.constraint.nearest_allowed(np.linalg.inv(target_pose) @ source_pose)
    trials = registration.trials(start, searching=True)
    chosen = registration.choose(trials, start)
    if to_join and not _is_sure_enough_to_join(registration, trials[chosen]):
        return None
    alignment = registration.finish(trials, chosen, start, searching=True)
    if not alignment.trusted:
        return None
    motion = target_pose @ registration.pair.to_local(alignment.transform) @ np.linalg.inv(source_pose)
    moved = poses.copy()
    moved[list(sources)] = motion @ poses[list(sources)]
    return moved
