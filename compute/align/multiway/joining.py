"""Joining scans into groups: as they lie, by searching pairs, and by searching the merged surroundings of those.

Every join is first checked against all that is placed, since symmetric mistakes agree with each other pair by pair.
Each scan gets only a few searches that fail, so the work grows in step with the scans. The numbers here are tuned.
"""

import itertools
from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np

from voxlume.compute.align.multiway.layout import Layout
from voxlume.compute.align.multiway.links import NEAR_MOVE, SMALL_MOVE, LinkFit, fit_link, link_as_it_is
from voxlume.compute.align.multiway.neighbours import LINKS_OF_A_SCAN, best_neighbours, most_overlapping
from voxlume.compute.align.multiway.pose_graph import Pair, PoseLink
from voxlume.compute.align.multiway.scan_set import ScanSet
from voxlume.compute.align.ranking import LIKELY_LOG_ODDS, LIKELY_SHAPE_LOG_ODDS, PoseTrial
from voxlume.compute.align.registration import Registration
from voxlume.compute.align.verdict import OBVIOUS_CONFLICTS
from voxlume.kernels import progress
from voxlume.kernels.interface import Array

JOINING_LOG_ODDS = 4.0
CLEAN_JOINING_LOG_ODDS = 2.0  # for a pose with an ample overlap and hardly a conflict
MOST_FAILED_PAIRS = 5  # for each scan
MOST_FAILED_SURROUNDINGS = 2  # likewise
MOST_MERGED_SCANS = 6  # on each side
LEAST_CHECK_LOG_ODDS = (
    -1.0
)  # of the merged sides' shapes. Right joins were seen down to 0.3, and most wrong ones far below
LEAST_VOXELS = 100  # of a scan: fewer show too little shape for a search


def _agrees_with_what_is_placed(layout: Layout, link: PoseLink) -> bool:
    """Whether the two groups fit wherever the link would make them meet."""
    poses = layout.joined_by(link)
    sources = layout.group_of(link.source)
    targets = layout.group_of(link.target)
    overlaps = layout.neighbours.overlaps(sources, targets, poses)
    near_sources = {link.source, *most_overlapping(sources, overlaps.max(axis=1), MOST_MERGED_SCANS)}
    near_targets = {link.target, *most_overlapping(targets, overlaps.max(axis=0), MOST_MERGED_SCANS)}
    if len(near_sources) == len(near_targets) == 1:
        return True
    source, source_pose = layout.scans.merged(sorted(near_sources), poses)
    target, target_pose = layout.scans.merged(sorted(near_targets), poses)
    registration = layout.scans.registration_of(source, target, link.voxel)
    trial = registration.trial_from(np.linalg.inv(target_pose) @ source_pose)
    return trial.shape_log_odds > LEAST_CHECK_LOG_ODDS or registration.fits_amply(trial.stats)


def _join_if_it_agrees(layout: Layout, link: PoseLink) -> bool:
    agrees = _agrees_with_what_is_placed(layout, link)
    if agrees:
        layout.add(link)
    return agrees


def _joining(layout: Layout) -> AbstractContextManager[None]:
    joins = len(layout.groups) - len(np.unique(layout.groups))
    return progress.within(f"Joining scans: {joins + 1} of {len(layout.groups)}", joins, len(layout.groups))


# As they lie


def _confirms_stated_poses(fit: LinkFit) -> bool:
    """The further ICP has moved the source, the more evidence it needs."""
    if fit.moved <= SMALL_MOVE:
        return True
    return fit.is_convincing and not fit.is_free and (fit.moved <= NEAR_MOVE or fit.log_odds > LIKELY_LOG_ODDS)


def _lie_in_one_frame(layout: Layout, overlaps: Array) -> bool:
    """Whether most scans already fit the one that they overlap most, with no motion free."""
    scans = layout.scans
    poses = scans.starting_poses()
    fitting = 0
    for scan, other in enumerate(overlaps.argmax(axis=1).tolist()):
        fit = fit_link(scans, scan, other, poses, from_afar=False) if overlaps[scan, other] else None
        if fit is not None and not fit.is_free and fit.moved <= NEAR_MOVE and fit.log_odds > LIKELY_SHAPE_LOG_ODDS:
            fitting += 1
        if len(scans) / 2 < max(fitting, scan + 1 - fitting):  # the rest cannot change the answer
            break
    return fitting > len(scans) / 2


def join_as_they_lie(layout: Layout, only_these_poses: bool) -> None:
    """The scans whose poses are stated, or all if they evidently share a frame. Such poses may hold what slides."""
    scans = layout.scans
    poses = scans.starting_poses()
    everything = np.arange(len(scans))
    overlaps = layout.neighbours.overlaps(everything, everything, poses)
    with _joining(layout):
        are_all_placed = only_these_poses or scans.is_placed.all() or _lie_in_one_frame(layout, overlaps)
    if not are_all_placed:
        overlaps *= np.outer(scans.is_placed, scans.is_placed)

    sliding = []  # they come last, so that a link which holds the pose is preferred
    for pair in best_neighbours(overlaps, LINKS_OF_A_SCAN):
        with _joining(layout):
            fit = None if layout.are_joined(*pair) else fit_link(scans, *pair, poses, from_afar=True)
            if fit is None or not _confirms_stated_poses(fit):
                continue
            if fit.is_free:
                sliding.append(fit.link)
            elif fit.moved <= SMALL_MOVE or _agrees_with_what_is_placed(layout, fit.link):
                layout.add(fit.link)
                layout.fitted.add(pair)
    for link in sliding:
        layout.add(link)
        layout.fitted.add(link.ends)


# By searching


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


def _join_pair(layout: Layout, first: int, second: int) -> bool:
    poses = search_between(layout.scans, [first], [second], layout.scans.starting_poses(), to_join=True)
    if poses is None:
        return False
    link = link_as_it_is(layout.scans, first, second, poses)
    is_joined = _join_if_it_agrees(layout, link)
    if is_joined:
        layout.fitted.add(link.ends)
    return is_joined


def join_pairs(layout: Layout, likely_pairs: Sequence[Pair]) -> None:
    """Those, and then each scan with the next, since scans often come in the order in which they were taken."""
    failures = np.zeros(len(layout.scans), int)
    tried = set()
    for pair in likely_pairs:
        if not layout.are_joined(*pair) and failures[list(pair)].max() < MOST_FAILED_PAIRS:
            tried.add(pair)
            with _joining(layout):
                failures[list(pair)] += not _join_pair(layout, *pair)
    for pair in itertools.pairwise(range(len(layout.scans))):
        if not layout.are_joined(*pair) and pair not in tried:
            with _joining(layout):
                _join_pair(layout, *pair)


def _surroundings(layout: Layout, scan: int) -> tuple[int, ...]:
    """The scan, with those of its group that overlap it most."""
    members = layout.group_of(scan)
    (overlaps,) = layout.neighbours.overlaps(np.array([scan]), members, layout.poses)
    return tuple(sorted((scan, *most_overlapping(members, overlaps, MOST_MERGED_SCANS - 1))))


def _join_merged(layout: Layout, sources: Sequence[int], targets: Sequence[int]) -> bool:
    poses = search_between(layout.scans, sources, targets, layout.poses, to_join=True)
    if poses is None:
        return False
    overlaps = layout.neighbours.overlaps(np.array(sources), np.array(targets), poses)
    source, target = divmod(int(overlaps.argmax()), len(targets))
    return _join_if_it_agrees(layout, link_as_it_is(layout.scans, sources[source], targets[target], poses))


def join_surroundings(layout: Layout, likely_pairs: Sequence[Pair]) -> None:
    """A scan that overlaps several others a little may overlap them well together."""
    failures = np.zeros(len(layout.scans), int)
    tried = set()
    for pair in likely_pairs:
        if layout.are_joined(*pair) or failures[list(pair)].max() >= MOST_FAILED_SURROUNDINGS:
            continue
        sources, targets = (_surroundings(layout, scan) for scan in pair)
        sides = frozenset((sources, targets))
        if sides not in tried and len(sources) + len(targets) > 2:
            tried.add(sides)
            with _joining(layout):
                failures[list(pair)] += not _join_merged(layout, sources, targets)
