"""Aligning two unordered clouds: propose poses, try each with a little ICP, refine the best, and judge it.

A `transform` is in the files' coordinates. A `pose` is between the scans' local frames (see `scan.py`), in which
lengths count in `unit`s. Most distances are multiples of `voxel`, the voxel size of level 0; each further level
doubles it.

The numbers here are tuned.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from voxlume.compute.align.overlap import OverlapStats, judge, measure_overlap, probes_of
from voxlume.compute.align.result import Alignment, NormalEquations, Step, poses_in
from voxlume.compute.align.scan import Scan, extent_of
from voxlume.compute.align.search import propose_poses
from voxlume.compute.align.settings import AlignSettings
from voxlume.compute.geometry.pose import move_points, rotation_degrees, translation
from voxlume.compute.runtime.backends import host
from voxlume.compute.runtime.stages import StageCache, Staged, stage
from voxlume.kernels import progress
from voxlume.kernels.interface import (
    GENERALIZED,
    POINT_TO_PLANE,
    POINT_TO_POINT,
    ROW_SUMS,
    Array,
    Kernels,
    Pairing,
    Surface,
)

METRICS = {"plane": POINT_TO_PLANE, "point": POINT_TO_POINT, "gicp": GENERALIZED}

# The voxel size
VOXELS_IN_RADIUS = 50  # of the smaller cloud...
LEAST_VOXEL_IN_SPACINGS = 0.7  # ...unless that is finer than the points of either can show
VOXEL_RANGE = (1e-5, 100.0)  # units, for a size that is set: what the voxel grid's fixed point can serve
FARTHEST_START = 1e15  # units: squared distances must stay finite in float32

# Proposing and trying poses
KEYPOINT_SPACING = 2.0  # voxels
COARSE_LEVELS = (4, 3, 2)  # that bring a rough start in
LEAST_LEVEL_POINTS = 100  # a coarse level with fewer shows too little of the shape, and is skipped
TRIAL_LEVEL = 1  # at which all poses are tried
TRIAL_STEPS = 12  # at most, at each level
TRIAL_POINTS = 2048  # of the source, at most
TIED_SCORE = 0.97  # poses with this share of the highest score fit alike
RIVAL_DISTANCE = 6.0  # voxels: a pose that puts the points this far from the best one's, on average, is another pose
RIVAL_PROBE_STRIDE = 16  # few probes are enough for that average

# ICP
LEAST_NORMAL_COS = 0.5  # points whose normals differ by more than 60 degrees are not paired
# It stops at a step shorter than its level's voxel size divided by one of these.
TRIAL_PRECISION = 30
REFINE_PRECISION = 100
FINAL_PRECISION = 1000

# The result
SETTLED_MOVE = 0.05  # voxels: a last step that is longer means that ICP has not converged
INLIER_VOXELS = 1.5  # the inlier distance...
INLIER_SPACINGS = 2  # ...unless this many of the target's point spacings are more


class PoseCandidate(NamedTuple):
    """A pose, and the steps of ICP that led to it. Their poses are local too."""

    pose: Array
    steps: tuple[Step, ...] = ()
    last_move: float = math.inf  # how far the last step moved the source; 0 where ICP stopped by itself


class Trial(NamedTuple):
    """A candidate after its trial, and how well it fits."""

    candidate: PoseCandidate
    stats: OverlapStats


class Registration(Staged):
    """A pair of clouds. What does not depend on the pose is cached from one alignment to the next."""

    def __init__(self, kernels: Kernels, source: Array, target: Array, cache: StageCache) -> None:
        super().__init__(kernels, cache)
        source_extent = extent_of(source)
        target_extent = extent_of(target)
        radii = (source_extent.radius, target_extent.radius)
        self.unit = min(radii) or max(radii) or 1.0  # the smaller radius, of those that are not 0
        self.source = Scan(kernels, source, "source", source_extent.centre, self.unit, cache)
        self.target = Scan(kernels, target, "target", target_extent.centre, self.unit, cache)

    def align(self, settings: AlignSettings, initial: Array | None) -> Alignment:
        """Find the transform from the source to the target. With an `initial` one, there is no search."""
        progress.report("Finding normals")
        voxel = self.voxel(settings)
        start = self._to_local(np.eye(4) if initial is None else initial)
        searching = initial is None and settings.search

        # Coarse levels bring a rough start in, but can pull a good one away: both ways are tried.
        candidates = [self._coarse_icp(start, voxel, settings), PoseCandidate(start)]
        if searching:
            candidates += [PoseCandidate(pose) for pose in self._proposals(voxel)]

        progress.report("Trying poses")
        trials = self._try_all(candidates, voxel, settings)
        best = _best_trial(trials)
        rival = self._describe_rival(best, trials, voxel) if searching else None

        progress.report("Refining")
        refined = self._icp_on_voxels(best.candidate, voxel, settings)
        refined = self._icp_on_points(refined, voxel, settings)
        return self._evaluate(refined, voxel, rival)

    # Units and frames

    def voxel(self, settings: AlignSettings) -> float:
        """The voxel size of level 0, in `unit`s."""
        if settings.voxel is not None:
            least, most = VOXEL_RANGE
            return min(max(settings.voxel / self.unit, least), most)
        spacing = max(self.source.spacing(), self.target.spacing())
        voxel = max(1 / VOXELS_IN_RADIUS, LEAST_VOXEL_IN_SPACINGS * spacing)
        return float(f"{voxel:.2g}")  # rounded, so that the same pair gets the same one however it is turned

    def _to_local(self, transform: Array) -> Array:
        pose = translation(-self.target.centre) @ transform @ translation(self.source.centre)
        pose[:3, 3] = (pose[:3, 3] / self.unit).clip(-FARTHEST_START, FARTHEST_START)
        return np.asarray(pose)

    def _from_local(self, pose: Array) -> Array:
        transform = pose.copy()
        transform[:3, 3] = pose[:3, 3] * self.unit + self.target.centre - pose[:3, :3] @ self.source.centre
        return transform

    # Choosing a pose

    @stage
    def _proposals(self, voxel: float) -> list[Array]:
        """Poses from matching shape features. To have like features, both clouds' keypoints get the same spacing."""
        progress.report("Matching shapes")
        wanted = KEYPOINT_SPACING * voxel
        spacing = max(self.source.reached_spacing(voxel, wanted), self.target.reached_spacing(voxel, wanted))
        source = self.source.keypoints(voxel, wanted, spacing)
        target = self.target.keypoints(voxel, wanted, spacing)
        return propose_poses(self.kernels, source, target, spacing)

    def _try_all(self, candidates: list[PoseCandidate], voxel: float, settings: AlignSettings) -> list[Trial]:
        """A little ICP for each, and then how much of the smaller cloud lies on the larger."""
        candidates = [self._trial_icp(candidate, voxel, TRIAL_LEVEL, settings) for candidate in candidates]
        forward = self._source_is_smaller(voxel)
        return [Trial(candidate, self._overlap_at(candidate.pose, voxel, forward)) for candidate in candidates]

    def _describe_rival(self, best: Trial, trials: list[Trial], voxel: float) -> str | None:
        """In words, how far from the best pose another lies that fits about as well. None where there is none."""
        forward = self._source_is_smaller(voxel)
        probes = self._probes(forward, voxel).points[::RIVAL_PROBE_STRIDE]

        def probes_at(pose: Array) -> Array:
            return move_points(probes, pose if forward else np.linalg.inv(pose))

        best_pose = best.candidate.pose
        for candidate, stats in trials:
            if not stats.rivals(best.stats):
                continue
            distance = float(np.linalg.norm(probes_at(candidate.pose) - probes_at(best_pose), axis=1).mean())
            if distance > RIVAL_DISTANCE * voxel:
                angle = rotation_degrees(candidate.pose @ np.linalg.inv(best_pose))
                return f"{angle:.0f}° and {distance * self.unit:.3g}"
        return None

    def _source_is_smaller(self, voxel: float) -> bool:
        return len(self.source.downsampled(voxel, 0).points) <= len(self.target.downsampled(voxel, 0).points)

    # ICP, from coarse to fine

    def _coarse_icp(self, pose: Array, voxel: float, settings: AlignSettings) -> PoseCandidate:
        """Through the coarse levels, where points are paired from far away."""
        candidate = PoseCandidate(pose)
        for level in COARSE_LEVELS:
            fewest = min(len(scan.downsampled(voxel, level).points) for scan in (self.source, self.target))
            if fewest >= LEAST_LEVEL_POINTS:
                candidate = self._trial_icp(candidate, voxel, level, settings)
        return candidate

    def _trial_icp(self, candidate: PoseCandidate, voxel: float, level: int, settings: AlignSettings) -> PoseCandidate:
        """A few steps of point-to-plane ICP at one level, with few of the source's points."""
        source = self.source.downsampled(voxel, level)
        target = self.target.downsampled(voxel, level)
        stride = len(source.points) // TRIAL_POINTS + 1
        source = Surface(source.points[::stride].copy(), source.normals[::stride].copy())
        level_voxel = voxel * 2**level
        pairing = _pairing(POINT_TO_PLANE, settings.reach * level_voxel, level_voxel / TRIAL_PRECISION)
        return self._icp(candidate, source, target, pairing, TRIAL_STEPS, history_level=level + 1)

    def _icp_on_voxels(self, candidate: PoseCandidate, voxel: float, settings: AlignSettings) -> PoseCandidate:
        """With the chosen metric, on all of level 0."""
        source = self.source.downsampled(voxel, 0)
        target = self.target.downsampled(voxel, 0)
        pairing = _pairing(METRICS[settings.metric], settings.reach * voxel, voxel / REFINE_PRECISION)
        return self._icp(candidate, source, target, pairing, settings.max_steps, history_level=1)

    def _icp_on_points(self, candidate: PoseCandidate, voxel: float, settings: AlignSettings) -> PoseCandidate:
        """With the chosen metric, on measured points, which are paired as if their level had half the voxel size."""
        source = self.source.evenly_spread(voxel)
        target = self.target.full_resolution(voxel)
        pairing = _pairing(METRICS[settings.metric], settings.reach / 2 * voxel, voxel / FINAL_PRECISION)
        return self._icp(candidate, source, target, pairing, settings.max_steps, history_level=0)

    def _icp(
        self,
        candidate: PoseCandidate,
        source: Surface,
        target: Surface,
        pairing: Pairing,
        max_steps: int,
        history_level: int,
    ) -> PoseCandidate:
        """Continue a candidate with ICP. The history counts the measured points as level 0, and the voxels from 1."""
        progress.checkpoint()
        anchor = candidate.pose[:3, 3]  # where the source's centre lands: turning about it keeps the levers short
        # A row has the pose before its step, so it takes one more to see the last pose.
        rows = host(self.kernels.icp_refine(source, target, candidate.pose[None], pairing, max_steps + 1))[0]
        rows = rows[rows.any(axis=1)]  # the steps that were not needed are zeros
        poses = poses_in(rows)
        systems = [NormalEquations(row[ROW_SUMS]) for row in rows]
        ran_out_of_steps = len(rows) > max_steps
        last_move = systems[-1].displacement(poses[-2], poses[-1]) if ran_out_of_steps else 0.0
        poses[:, :3, 3] += anchor
        steps = (
            Step(pose, system.rmse * self.unit, system.pairs, history_level)
            for pose, system in zip(poses, systems, strict=True)
        )
        return PoseCandidate(poses[-1], (*candidate.steps, *steps), last_move)

    # Measuring the fit

    def _evaluate(self, candidate: PoseCandidate, voxel: float, rival: str | None) -> Alignment:
        """The result in the files' coordinates, with its figures and its verdict."""
        transform = self._from_local(candidate.pose)
        inlier_distance = max(INLIER_VOXELS * voxel, INLIER_SPACINGS * self.target.spacing()) * self.unit
        overlap, rmse = self._overlap_and_rmse(transform, inlier_distance)

        forward = self._overlap_at(candidate.pose, voxel, forward=True)
        backward = self._overlap_at(candidate.pose, voxel, forward=False)
        settled = candidate.last_move < SETTLED_MOVE * voxel
        verdict, message = judge(forward, backward, settled, rival)
        if verdict == "converged":
            message += f": {overlap:.0%} of the source lies on the target, with an error of {rmse:.3g}."

        history = tuple(step._replace(transform=self._from_local(step.transform)) for step in candidate.steps)
        return Alignment(transform, overlap, inlier_distance, rmse, history, verdict, message)

    def _overlap_and_rmse(self, transform: Array, inlier_distance: float) -> tuple[float, float]:
        """The share of all source points that are inliers, and their root mean square distance."""
        _, distances = self.distances(transform, limit=inlier_distance)
        inliers = distances[self.xp.isfinite(distances)]
        squared_error = float((inliers * inliers).sum())
        return len(inliers) / len(distances), math.sqrt(squared_error / max(len(inliers), 1))

    def distances(self, transform: Array, points: Array | None = None, limit: float = math.inf) -> tuple[Array, Array]:
        """For the source's points, or for `points` in its coordinates: the nearest target point's index and distance.

        All is in the files' units. Where none lies within `limit`, the index is -1 and the distance infinite.
        """
        if points is None:
            local_points = self.source.points()
        else:
            local_points = self.kernels.to_device(((points - self.source.centre) / self.unit).astype(np.float32))
        tree = self.target.tree()
        pose = self._to_local(transform)
        # The moved points have no name, so that they are freed before the distances are converted.
        nearest, squared = self.kernels.nearest(tree, _move_on_device(self.xp, local_points, pose), limit / self.unit)
        return nearest, self.xp.sqrt(squared).astype(np.float64) * self.unit

    def _overlap_at(self, pose: Array, voxel: float, forward: bool) -> OverlapStats:
        """How the source's probes lie on the target, or if not `forward`, the target's on the source."""
        other = self.target if forward else self.source
        surface = other.downsampled(voxel, 0)
        probes = self._probes(forward, voxel)
        return measure_overlap(self.kernels, probes, surface, pose if forward else np.linalg.inv(pose), voxel)

    @stage
    def _probes(self, of_source: bool, voxel: float) -> Surface:
        scan = self.source if of_source else self.target
        return probes_of(scan.downsampled(voxel, 0))


def _best_trial(trials: list[Trial]) -> Trial:
    """Of poses that fit alike, the earliest is the likeliest: those from the start come before the proposals."""
    highest = max(trial.stats.score for trial in trials)
    return next(trial for trial in trials if trial.stats.score >= TIED_SCORE * highest)


def _pairing(metric: int, max_distance: float, tolerance: float) -> Pairing:
    """A point-to-point error is the pair's whole distance. The others are a part of it, and get a narrower weight."""
    tukey_width = max_distance if metric == POINT_TO_POINT else max_distance / 2
    return Pairing(metric, max_distance, tukey_width, LEAST_NORMAL_COS, tolerance)


def _move_on_device(xp: Any, points: Array, pose: Array) -> Array:
    """Like `move_points`, in float32 and without a matrix library."""
    columns = xp.asarray(pose[:3].T.astype(np.float32))
    moved: Array = points[:, :1] * columns[0] + points[:, 1:2] * columns[1] + points[:, 2:] * columns[2] + columns[3]
    return moved
