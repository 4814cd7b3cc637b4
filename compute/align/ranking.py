"""Ranking poses by the odds that they are right.

Overlap alone would let a floor or a wall decide, since they overlap at any pose along them. The log-odds are instead a
weighted sum of the few figures in `PoseEvidence`. `training/poses` fits the weights, and docs/pose-rule.md says on what.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxlume.compute.align.cloud_icp import PoseCandidate
from voxlume.compute.align.overlap import OverlapStats
from voxlume.kernels.interface import Array

# These are added to figures that may be 0; tuned.
LEAST_AGREEMENT = 0.03
LEAST_EXTENT = 0.05  # radii of the smaller scan
LEAST_HEIGHT = 0.02  # voxels
LEAST_NEAR_MISSES = 0.1
LEAST_MISSES = 0.02

LEAST_MISFIT = 0.6  # inliers that lie closer than this say no more; nor do none at all; tuned
COARSE_VOXEL = 0.05  # radii: beyond this the scans show less of their shape, and their extent counts for less; tuned

WEAKEST_MOTIONS = 3  # a plane leaves that many free


class PoseEvidence(NamedTuple):
    """What speaks for a pose or against it, in the terms of `overlap.py`. It also holds a weight for each figure."""

    constant: float
    agreement: float  # log, for the three least certain motions: how far the probes that bear on them are inliers
    extent: float  # log: the inliers' radius, relative to the smaller scan's. A small patch fits in many places
    misfit: float  # log: the inliers' mean height, relative to the scans' roughness
    conflicts: float  # their share
    unexplained_conflicts: float  # their share of all that misses, which is small where noise causes them
    near_misses: float  # log: the share of near misses. Fine detail has many, and the flat faces that fit anywhere few
    matches: float  # log: how many feature matches agree with the pose

    @classmethod
    def of(cls, stats: OverlapStats, roughness: float, voxel: float, radius: float, matches: int) -> "PoseEvidence":
        """`radius` is the smaller scan's."""
        near_misses = 1 - stats.inlier_ratio
        return cls(
            constant=1.0,
            agreement=float(np.log(stats.agreements[:WEAKEST_MOTIONS] + LEAST_AGREEMENT).mean()),
            extent=math.log(stats.radius * min(COARSE_VOXEL / voxel, 1 / radius) + LEAST_EXTENT),
            misfit=math.log(max((stats.mean_height + LEAST_HEIGHT) / (roughness + LEAST_HEIGHT), LEAST_MISFIT)),
            conflicts=stats.conflict_share,
            unexplained_conflicts=stats.conflict_share / (stats.conflict_share + near_misses + LEAST_MISSES),
            near_misses=math.log(near_misses + LEAST_NEAR_MISSES),
            matches=math.log(matches + 1),
        )

    def log_odds(self, weights: "PoseEvidence") -> float:
        return float(np.dot(weights, self))


SEARCH_WEIGHTS = PoseEvidence(
    constant=4.8,
    agreement=2.4,
    extent=3.6,
    misfit=-1.9,
    conflicts=-17.7,
    unexplained_conflicts=-4.1,
    near_misses=3.2,
    matches=1.4,
)
SHAPE_WEIGHTS = PoseEvidence(
    constant=10.0,
    agreement=3.2,
    extent=3.6,
    misfit=-2.3,
    conflicts=-16.3,
    unexplained_conflicts=-6.1,
    near_misses=2.8,
    matches=0.0,
)

# The log-odds that a trusted pose needs; tuned
LIKELY_LOG_ODDS = 3.0  # where it was searched for...
LONE_LOG_ODDS = 0.5  # ...or else these...
LONE_LEAD = 5.0  # ...with this lead over every other pose
LIKELY_SHAPE_LOG_ODDS = 1.0  # where it was given, which speaks for it
SCALED_SHAPE_LOG_ODDS = 0.0  # where its scale is to be named as the right one
CLEAR_LEAD = 3.0  # over every other pose...
CLEAR_SHAPE_LEAD = 1.0  # ...and by the shapes alone, since matches fall at random among places that are alike

# A pose that fits fully; tuned
FULL_OVERLAP = 0.8
FULL_MISFIT = 1.5
FULL_AGREEMENT = 0.5
EQUAL_OVERLAP = 0.03  # two such poses whose shares differ by less than these fit alike
EQUAL_CONFLICTS = 0.003

# A pose at which the whole scan fits, beside one at which a part does; tuned
WHOLE_OVERLAP = 0.9
PARTIAL_OVERLAP = 0.65
CLEARLY_MORE_CONFLICTS = 0.02

DISTINCT_DISTANCE = 6.0  # voxels: poses that put the points this far apart, on average, are different poses


class PoseTrial(NamedTuple):
    """A candidate after a little ICP, and its log-odds."""

    candidate: PoseCandidate
    stats: OverlapStats
    evidence: PoseEvidence
    shape_log_odds: float  # from the fit alone
    log_odds: float  # with the matches, where there was a search

    @classmethod
    def of(
        cls, candidate: PoseCandidate, stats: OverlapStats, evidence: PoseEvidence, is_searched: bool
    ) -> "PoseTrial":
        shape_log_odds = evidence.log_odds(SHAPE_WEIGHTS)
        log_odds = evidence.log_odds(SEARCH_WEIGHTS) if is_searched else shape_log_odds
        return cls(candidate, stats, evidence, shape_log_odds, log_odds)

    @property
    def is_likely(self) -> bool:
        """Whether it would be trusted if no other pose were known."""
        return self.log_odds > LIKELY_LOG_ODDS

    def clearly_beats(self, other: "PoseTrial") -> bool:
        leads = (
            self.log_odds > other.log_odds + CLEAR_LEAD
            and self.shape_log_odds > other.shape_log_odds + CLEAR_SHAPE_LEAD
        )
        return (leads and not other.fits_as_fully_as(self)) or self._explains_far_more_than(other)

    def _explains_far_more_than(self, other: "PoseTrial") -> bool:
        """The whole scan fits at this pose, but only a part of it at the other, and with conflicts."""
        return (
            self.stats.overlap >= WHOLE_OVERLAP
            and other.stats.overlap <= PARTIAL_OVERLAP
            and other.stats.conflict_share > self.stats.conflict_share + CLEARLY_MORE_CONFLICTS
        )

    def fits_as_fully_as(self, other: "PoseTrial") -> bool:
        """As a symmetric part does at each of its poses, although at one of them even its noise may fit."""
        return (
            self.stats.overlap >= max(FULL_OVERLAP, other.stats.overlap - EQUAL_OVERLAP)
            and self.stats.conflict_share <= other.stats.conflict_share + EQUAL_CONFLICTS
            and self.evidence.misfit <= math.log(FULL_MISFIT)
            and self.stats.agreements[0] >= FULL_AGREEMENT
        )


def other_poses(chosen: int, trials: Sequence[PoseTrial], separations: Array) -> list[int]:
    """One trial for each pose but the chosen one, the likeliest first. `separations` are in voxels."""
    distinct = [chosen]
    for index in sorted(range(len(trials)), key=lambda index: -trials[index].log_odds):
        if (separations[index, distinct] > DISTINCT_DISTANCE).all():
            distinct.append(index)
    return distinct[1:]


def stands_alone(trial: PoseTrial, others: Sequence[PoseTrial]) -> bool:
    return trial.log_odds > LONE_LOG_ODDS and all(trial.log_odds > other.log_odds + LONE_LEAD for other in others)
