"""Aligning two unordered clouds: propose poses, try each with a little ICP, refine the likeliest, and judge it.

`scan_pair.py` explains transforms, poses and voxels. The numbers here are tuned.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxlume.compute.align.cloud_icp import CloudIcp, PoseCandidate
from voxlume.compute.align.constraints import constraint_for
from voxlume.compute.align.correspondences import overlapping_sample, pair_up
from voxlume.compute.align.degeneracy import find_free_motions, turns_and_slides
from voxlume.compute.align.few_points import align_few_points, has_few_points
from voxlume.compute.align.inliers import measure_inliers
from voxlume.compute.align.overlap import OverlapStats
from voxlume.compute.align.ranking import (
    LIKELY_SHAPE_LOG_ODDS,
    SCALED_SHAPE_LOG_ODDS,
    SHAPE_WEIGHTS,
    PoseEvidence,
    PoseTrial,
    other_poses,
    stands_alone,
)
from voxlume.compute.align.result import Alignment, Rival
from voxlume.compute.align.scale import find_wrong_scale
from voxlume.compute.align.scan_pair import KEYPOINT_SPACING, ScanPair
from voxlume.compute.align.search import Matches
from voxlume.compute.align.settings import AlignSettings
from voxlume.compute.align.uncertainty import Uncertainty, uncertainty_by_jackknife
from voxlume.compute.align.verdict import AMPLE_OVERLAP, VerdictInputs, judge, shapes_fit
from voxlume.compute.geometry.pose import as_rigid_pose, rotation_degrees, translation
from voxlume.kernels import progress
from voxlume.kernels.interface import Array, Surface

# Keypoints of a scan. A large one is searched with few at first, and with many where that finds nothing.
FEW_KEYPOINTS = 15_000
MANY_KEYPOINTS = 250_000

# The first two trials. Coarse levels bring a rough start in, but can pull a good one away.
START = 0
COARSE_START = 1

LEAST_START_OVERLAP = 0.02  # of the probes, for a start that already fits
MOST_RIVALS = 8

SETTLED_MOVE = 0.05  # voxels: a last step that is longer means that ICP has not converged


class RefinedPose(NamedTuple):
    candidate: PoseCandidate
    stats: OverlapStats
    is_free: Array  # for each of their eigenmotions

    @property
    def free_motions(self) -> Array:
        return self.stats.eigenmotions[:, self.is_free]


class Registration:
    """One alignment of a pair. A `voxel` takes the place of the size that the settings give."""

    def __init__(self, pair: ScanPair, settings: AlignSettings, voxel: float | None = None) -> None:
        progress.report("Finding normals")
        self.pair = pair
        self.settings = settings
        self.voxel = voxel or pair.voxel(settings)
        self.roughness = pair.roughness(self.voxel)
        self.constraint = constraint_for(pair, settings.motion)
        self.icp = CloudIcp(pair, self.voxel, settings, self.constraint.motions)

    def align(self, initial: Array | None, also_search: bool = False) -> Alignment:
        """Find the transform from the source to the target. With an `initial` one, it searches only if told to."""
        start = self.start_pose(initial)
        searching = (initial is None and self.settings.search) or also_search
        if not searching and has_few_points(self.pair):
            return align_few_points(self.pair, self.settings, start)
        trials = self.trials(start, searching)
        return self.finish(trials, self.choose(trials, start), start, searching)

    def finish(self, trials: Sequence[PoseTrial], chosen: int, start: Array, searching: bool) -> Alignment:
        """Refine the chosen trial, and judge it."""
        progress.report("Refining")
        refined = self.refine(trials, chosen, start)

        is_likely, rivals = self._compare_with_others(chosen, trials) if searching else (False, ())
        if chosen == START or not searching:
            is_likely |= self._shape_log_odds(refined.stats) > LIKELY_SHAPE_LOG_ODDS
        return self._evaluate(refined, is_likely, rivals)

    # Choosing a pose

    def start_pose(self, initial: Array | None) -> Array:
        only_scaled = np.diag((self.pair.scale, self.pair.scale, self.pair.scale, 1.0))
        pose = self.pair.to_local(only_scaled if initial is None else initial)
        return self.constraint.nearest_allowed(as_rigid_pose(pose, "The starting pose"))

    def trials(self, start: Array, searching: bool) -> list[PoseTrial]:
        """Of the start, and when searching, of poses from matched features."""
        candidates = [PoseCandidate(start), self.icp.coarse_to_fine(start)]
        if not searching:
            return self._try_out(candidates, None)

        pose_fit = self.constraint.pose_fit
        poses, matches = self.pair.proposals(self.voxel, FEW_KEYPOINTS, pose_fit)
        candidates += self._as_candidates(poses)
        trials = self._try_out(candidates, matches)
        is_large = self.pair.keypoint_spacing(self.voxel, FEW_KEYPOINTS) > KEYPOINT_SPACING * self.voxel
        if not is_large or any(trial.is_likely for trial in trials):
            return trials

        # Nothing was found in a large scan, where its few keypoints may have been too coarse.
        poses, matches = self.pair.proposals(self.voxel, MANY_KEYPOINTS, pose_fit)
        candidates += self._as_candidates(poses + self.pair.proposals_from_plans(self.voxel, pose_fit))
        return self._try_out(candidates, matches)

    def trial_from(self, start: Array, coarse: bool = False) -> PoseTrial:
        """Of one pose alone. With `coarse`, it goes through the coarse levels first."""
        return self._try_out([self.icp.coarse_to_fine(start) if coarse else PoseCandidate(start)], None)[0]

    def _as_candidates(self, proposals: list[Array]) -> list[PoseCandidate]:
        return [PoseCandidate(self.constraint.nearest_allowed(pose)) for pose in proposals]

    def _try_out(self, candidates: list[PoseCandidate], matches: Matches | None) -> list[PoseTrial]:
        progress.report("Trying poses")
        candidates = self.icp.try_out(candidates)
        poses = np.array([candidate.pose for candidate in candidates])
        all_stats = self.pair.overlap_stats(poses, self.voxel, self.constraint.motions)
        agreeing = [0] * len(poses) if matches is None else matches.support(self.pair.kernels, poses).tolist()
        return [
            PoseTrial.of(candidate, stats, self._evidence(stats, count), matches is not None)
            for candidate, stats, count in zip(candidates, all_stats, agreeing, strict=True)
        ]

    def choose(self, trials: Sequence[PoseTrial], start: Array) -> int:
        """The likeliest trial. But a start that fits is kept, unless that trial is likely and clearly better."""
        best = max(range(len(trials)), key=lambda index: trials[index].log_odds)
        for index in (START, COARSE_START)[: len(trials)]:
            is_beaten = trials[best].is_likely and trials[best].clearly_beats(trials[index])
            if index == best or (not is_beaten and self._is_worth_keeping(index, trials[index].stats, start)):
                return index
        return best

    def _is_worth_keeping(self, index: int, stats: OverlapStats, start: Array) -> bool:
        """ICP finds a small overlap from almost anywhere, so that counts only if it was there before."""
        if self.fits_amply(stats):
            return True
        return index == START and stats.overlap >= LEAST_START_OVERLAP and self._already_fits(start)

    def _already_fits(self, start: Array) -> bool:
        stats = self.stats_at(start)
        return stats.overlap >= LEAST_START_OVERLAP and shapes_fit(stats, self.roughness)

    def _compare_with_others(self, chosen: int, trials: Sequence[PoseTrial]) -> tuple[bool, tuple[Rival, ...]]:
        """Whether the chosen trial is likely, and the other poses that it does not clearly beat."""
        trial = trials[chosen]
        poses = np.array([each.candidate.pose for each in trials])
        separations = self.pair.separations(poses, self.voxel)
        others = other_poses(chosen, trials, separations / self.voxel)
        rivals = tuple(
            Rival(
                self.pair.from_local(poses[index]),
                rotation_degrees(poses[index] @ np.linalg.inv(poses[chosen])),
                float(separations[chosen, index]) * self.pair.unit,
            )
            for index in others
            if not trial.clearly_beats(trials[index])
        )
        return trial.is_likely or stands_alone(trial, [trials[index] for index in others]), rivals[:MOST_RIVALS]

    # Refining it

    def refine(self, trials: Sequence[PoseTrial], chosen: int, start: Array) -> RefinedPose:
        refined = self._refine(self.icp, trials[chosen].candidate)
        return self._without_sliding(refined, start, chosen) if refined.is_free.any() else refined

    def _refine(self, icp: CloudIcp, candidate: PoseCandidate) -> RefinedPose:
        candidate = icp.refine(candidate)
        stats = self.stats_at(candidate.pose)
        return RefinedPose(candidate, stats, find_free_motions(self.pair, candidate.pose, stats, self.voxel))

    def _without_sliding(self, slid: RefinedPose, start: Array, chosen: int) -> RefinedPose:
        """Noise or the search has moved the source along the free motions. So it is aligned again without them."""
        icp = self.icp._replace(motions=slid.stats.motions(~slid.is_free))
        if chosen == START:
            return self._refine(icp, *icp.try_out([PoseCandidate(start)]))
        if chosen == COARSE_START:
            return self._refine(icp, *icp.try_out([icp.coarse_to_fine(start)]))
        if not self.fits_amply(slid.stats):
            return slid

        # The start was out of reach, but may fit once it is shifted across the slides as far as the search's pose.
        _, slides = turns_and_slides(slid.free_motions)
        shift = slid.candidate.pose[:3, 3] - start[:3, 3]
        (shifted,) = icp.try_out([icp.coarse_to_fine(translation(shift - slides.T @ slides @ shift) @ start)])
        stats = self.stats_at(shifted.pose)
        return self._refine(icp, shifted) if self.fits_amply(stats) else slid

    # Measuring the fit

    def stats_at(self, pose: Array) -> OverlapStats:
        return self.pair.overlap_stats(pose[None], self.voxel, self.constraint.motions)[0]

    def fits_amply(self, stats: OverlapStats) -> bool:
        return stats.overlap >= AMPLE_OVERLAP and shapes_fit(stats, self.roughness)

    def _evidence(self, stats: OverlapStats, matches: int) -> PoseEvidence:
        return PoseEvidence.of(stats, self.roughness, self.voxel, self.pair.radius, matches)

    def _shape_log_odds(self, stats: OverlapStats) -> float:
        return self._evidence(stats, matches=0).log_odds(SHAPE_WEIGHTS)

    def _evaluate(self, refined: RefinedPose, is_likely: bool, rivals: tuple[Rival, ...]) -> Alignment:
        """The result in the files' coordinates, with its figures and its verdict."""
        pair = self.pair
        candidate = refined.candidate
        transform = pair.from_local(candidate.pose)
        sample = overlapping_sample(pair, candidate.pose, self.voxel)
        fit = VerdictInputs(
            stats=refined.stats,
            roughness=self.roughness,
            is_likely=is_likely,
            free_motions=refined.free_motions,
            rivals=rivals,
            is_settled=candidate.last_move() < SETTLED_MOVE * self.voxel,
            needed_scale=self._needed_scale(sample, refined),
            inliers=measure_inliers(pair, transform, self.voxel),
        )
        verdict, message = judge(fit, self.settings)
        uncertainty = self._uncertainty(sample, refined)
        return Alignment(
            transform=transform,
            overlap=fit.inliers.overlap,
            inlier_distance=fit.inliers.distance,
            rmse=fit.inliers.rmse,
            history=candidate.history(pair),
            verdict=verdict,
            message=message,
            rivals=() if verdict == "sliding" else rivals,  # every pose along a free motion would be one
            plane_rmse=fit.inliers.plane_rmse,
            centre=pair.source.centre,
            shift_uncertainty=uncertainty.shift * pair.unit,
            turn_uncertainty=uncertainty.turn,
            scale_uncertainty=uncertainty.scale * pair.scale,
            needed_scale=fit.needed_scale,
        )

    def _needed_scale(self, sample: Surface, refined: RefinedPose) -> float | None:
        """Unrelated shapes also fit a little better at some other size, so the scaled pose must be a likely one."""
        pose = refined.candidate.pose
        scaled = find_wrong_scale(self.pair, sample, pose, self.voxel, self.constraint.motions, refined.stats)
        if scaled is None or self._shape_log_odds(self.stats_at(scaled.pose)) < SCALED_SHAPE_LOG_ODDS:
            return None
        return scaled.factor

    def _uncertainty(self, sample: Surface, refined: RefinedPose) -> Uncertainty:
        pose = refined.candidate.pose
        pairs = pair_up(self.pair, sample, pose, self.voxel, self.settings.reach / 2 * self.voxel)
        may_scale = self.settings.motion == "similarity"
        return uncertainty_by_jackknife(pairs, refined.stats, refined.is_free, may_scale, place=pose[:3, 3])
