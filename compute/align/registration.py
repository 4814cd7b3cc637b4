"""Aligning two unordered clouds: propose poses, try each with a little ICP, refine the likeliest, and judge it.

`scan_pair.py` explains transforms, poses and voxels. The numbers here are tuned.
"""

from collections.abc import Sequence

import numpy as np

from voxlume.compute.align.cloud_icp import CloudIcp, PoseCandidate
from voxlume.compute.align.constraints import constraint_for
from voxlume.compute.align.degeneracy import find_free_motions
from voxlume.compute.align.inliers import measure_inliers
from voxlume.compute.align.overlap import Fit
from voxlume.compute.align.point_pairs import overlapping_sample, pair_up
from voxlume.compute.align.ranking import LIKELY_SHAPE_ODDS, SHAPE_WEIGHTS, Evidence, Trial, other_poses, stands_alone
from voxlume.compute.align.result import Alignment, Rival
from voxlume.compute.align.scale import find_wrong_scale
from voxlume.compute.align.scan_pair import KEYPOINT_SPACING, ScanPair
from voxlume.compute.align.search import Matches
from voxlume.compute.align.settings import AlignSettings
from voxlume.compute.align.uncertainty import Uncertainty, covariance_of_patches, uncertainty_at, unknown
from voxlume.compute.align.verdict import AMPLE_OVERLAP, Findings, judge, shapes_fit
from voxlume.compute.geometry.pose import as_rigid_pose, rotation_degrees
from voxlume.kernels import progress
from voxlume.kernels.interface import Array, Surface

# Keypoints of a scan. A large one is searched with few at first, and with many where that finds nothing.
FEW_KEYPOINTS = 15_000
MANY_KEYPOINTS = 250_000

START, START_FROM_AFAR = (
    0,
    1,
)  # the first two trials: coarse levels bring a rough start in, but can pull a good one away
LEAST_START_OVERLAP = 0.02  # of the probes, for a start that already fits
MOST_RIVALS = 8

SETTLED_MOVE = 0.05  # voxels: a last step that is longer means that ICP has not converged


class Registration:
    """One alignment of a pair."""

    def __init__(self, pair: ScanPair, settings: AlignSettings) -> None:
        progress.report("Finding normals")
        self.pair = pair
        self.settings = settings
        self.voxel = pair.voxel(settings)
        self.roughness = pair.roughness(self.voxel)
        self.constraint = constraint_for(pair, settings.motion)
        self.icp = CloudIcp(pair, self.voxel, settings, self.constraint.motions)

    def align(self, initial: Array | None, also_search: bool = False) -> Alignment:
        """Find the transform from the source to the target. With an `initial` one, it searches only if told to."""
        start = self.start_pose(initial)
        searching = (initial is None and self.settings.search) or also_search
        trials = self.trials(start, searching)
        chosen = self._choose(trials, start)

        progress.report("Refining")
        refined = self.icp.refine(trials[chosen].candidate)
        fit = self._fit(refined.pose)
        is_free = find_free_motions(self.pair, refined.pose, fit, self.voxel)
        if is_free.any() and chosen in (START, START_FROM_AFAR):
            # Noise has moved the source along the free motions, so it is aligned again without them.
            refined = self._refine_start(start, chosen, self.icp._replace(motions=fit.motions(~is_free)))

        is_likely, rivals = self._compare_with_others(chosen, trials) if searching else (False, ())
        if chosen == START or not searching:
            is_likely |= self._shape_odds(fit) > LIKELY_SHAPE_ODDS
        return self._evaluate(refined, fit, is_likely, is_free, rivals)

    # Choosing a pose

    def start_pose(self, initial: Array | None) -> Array:
        pose = self.pair.to_local(np.eye(4) if initial is None else initial)
        return self.constraint.nearest_allowed(as_rigid_pose(pose, "The starting pose"))

    def trials(self, start: Array, searching: bool) -> list[Trial]:
        """Of the start, and when searching, of poses from matched features."""
        candidates = [PoseCandidate(start), self.icp.from_afar(start)]
        if not searching:
            return self._try_out(candidates, None)

        fit = self.constraint.fit
        poses, matches = self.pair.proposals(self.voxel, FEW_KEYPOINTS, fit)
        candidates += self._as_candidates(poses)
        trials = self._try_out(candidates, matches)
        is_large = self.pair.keypoint_spacing(self.voxel, FEW_KEYPOINTS) > KEYPOINT_SPACING * self.voxel
        if not is_large or any(trial.is_likely for trial in trials):
            return trials

        # Nothing was found in a large scan, where its few keypoints may have been too coarse.
        poses, matches = self.pair.proposals(self.voxel, MANY_KEYPOINTS, fit)
        candidates += self._as_candidates(poses + self.pair.proposals_from_plans(self.voxel, fit))
        return self._try_out(candidates, matches)

    def _as_candidates(self, proposals: list[Array]) -> list[PoseCandidate]:
        return [PoseCandidate(self.constraint.nearest_allowed(pose)) for pose in proposals]

    def _try_out(self, candidates: list[PoseCandidate], matches: Matches | None) -> list[Trial]:
        progress.report("Trying poses")
        candidates = self.icp.try_out(candidates)
        poses = np.array([candidate.pose for candidate in candidates])
        fits = self.pair.fits(poses, self.voxel, self.constraint.motions)
        agreeing = [0] * len(poses) if matches is None else matches.support(self.pair.kernels, poses).tolist()
        return [
            Trial.of(candidate, fit, Evidence.of(fit, self.roughness, self.voxel, count), matches is not None)
            for candidate, fit, count in zip(candidates, fits, agreeing, strict=True)
        ]

    def _choose(self, trials: Sequence[Trial], start: Array) -> int:
        """The likeliest trial. But a start that fits is kept, unless that trial is likely and clearly better."""
        best = max(range(len(trials)), key=lambda index: trials[index].odds)
        for index in (START, START_FROM_AFAR):
            trial = trials[index]
            if index == best:
                break
            if trials[best].is_likely and trials[best].clearly_beats(trial):
                continue
            if trial.fit.overlap >= AMPLE_OVERLAP and shapes_fit(trial.fit, self.roughness):
                return index
            if index == START and trial.fit.overlap >= LEAST_START_OVERLAP and self._already_fits(start):
                return index
        return best

    def _already_fits(self, start: Array) -> bool:
        fit = self._fit(start)
        return fit.overlap >= LEAST_START_OVERLAP and shapes_fit(fit, self.roughness)

    def _compare_with_others(self, chosen: int, trials: Sequence[Trial]) -> tuple[bool, tuple[Rival, ...]]:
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

    @staticmethod
    def _refine_start(start: Array, chosen: int, icp: CloudIcp) -> PoseCandidate:
        candidate = icp.from_afar(start) if chosen == START_FROM_AFAR else PoseCandidate(start)
        return icp.refine(*icp.try_out([candidate]))

    # Measuring the fit

    def _fit(self, pose: Array) -> Fit:
        return self.pair.fits(pose[None], self.voxel, self.constraint.motions)[0]

    def _shape_odds(self, fit: Fit) -> float:
        return Evidence.of(fit, self.roughness, self.voxel, matches=0).odds(SHAPE_WEIGHTS)

    def _evaluate(
        self, candidate: PoseCandidate, fit: Fit, is_likely: bool, is_free: Array, rivals: tuple[Rival, ...]
    ) -> Alignment:
        """The result in the files' coordinates, with its figures and its verdict."""
        pair = self.pair
        transform = pair.from_local(candidate.pose)
        inliers = measure_inliers(pair, transform, self.voxel)
        is_settled = candidate.last_move() < SETTLED_MOVE * self.voxel
        free_motions = fit.eigenmotions[:, is_free]
        sample = overlapping_sample(pair, candidate.pose, self.voxel)
        needed_scale = self._needed_scale(sample, candidate.pose, fit)
        findings = Findings(fit, self.roughness, is_likely, free_motions, rivals, is_settled, needed_scale, inliers)
        verdict, message = judge(findings)
        uncertainty = self._uncertainty(sample, candidate.pose, fit, is_free)
        return Alignment(
            transform=transform,
            overlap=inliers.overlap,
            inlier_distance=inliers.distance,
            rmse=inliers.rmse,
            history=candidate.history(pair),
            verdict=verdict,
            message=message,
            rivals=() if verdict == "sliding" else rivals,  # every pose along a free motion would be one
            plane_rmse=inliers.plane_rmse,
            centre=pair.source.centre,
            shift_uncertainty=uncertainty.shift * pair.unit,
            turn_uncertainty=uncertainty.turn,
        )

    def _needed_scale(self, sample: Surface, pose: Array, fit: Fit) -> float | None:
        """Unrelated shapes also fit a little better at some other size, so the scaled pose must be a likely one."""
        scaled = find_wrong_scale(self.pair, sample, pose, self.voxel, self.constraint.motions, fit)
        if scaled is None or self._shape_odds(self._fit(scaled.pose)) < 0:
            return None
        return scaled.factor

    def _uncertainty(self, sample: Surface, pose: Array, fit: Fit, is_free: Array) -> Uncertainty:
        pairs = pair_up(self.pair, sample, pose, self.voxel, self.settings.reach / 2 * self.voxel)
        covariance = covariance_of_patches(pairs, fit.motions(~is_free), fit.radius)
        if covariance is None:
            return unknown()
        return uncertainty_at(pose[:3, 3], covariance, fit.centre, fit.eigenmotions[:, is_free])
