"""ICP between two clouds, from coarse to fine. `scan_pair.py` explains its poses and its voxels.

The numbers here are tuned.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxlume.compute.align.motions import Motions
from voxlume.compute.align.result import NormalEquations, Step, poses_in
from voxlume.compute.align.scan_pair import ScanPair
from voxlume.compute.align.settings import AlignSettings
from voxlume.compute.runtime.backends import host
from voxlume.kernels import progress
from voxlume.kernels.interface import GENERALIZED, POINT_TO_PLANE, POINT_TO_POINT, ROW_SUMS, Array, Pairing, Surface

METRICS = {"plane": POINT_TO_PLANE, "point": POINT_TO_POINT, "gicp": GENERALIZED}
LEAST_NORMAL_COS = 0.5  # points whose normals differ by more than 60 degrees are not paired

# Bringing a rough start in
COARSE_LEVELS = (4, 3, 2, 1)
LEAST_LEVEL_POINTS = 100  # a level at which the smaller scan would have fewer shows too little shape, and is skipped
POINTS_PER_COARSER_POINT = 3  # about, on a measured surface
COARSE_STEPS = 12  # at most, at each level

# Trying poses
TRIAL_PROBES = 500
TRIAL_STAGES = ((2, 8), (1, 6))  # the pair distance as a multiple of level 0's, and the most steps
TRIAL_PRECISION = 15  # ICP stops at a step shorter than its level's voxel size divided by this...

# Refining
REFINE_POINTS = 5000  # at most, of the voxels
REFINE_PRECISION = 100  # ...or by this...
FINAL_PRECISION = 1000  # ...or by this...
FINAL_ROUGHNESS = 0.02  # ...unless this share of the scans' roughness is more


class IcpRun(NamedTuple):
    """The steps of one stage."""

    rows: Array  # from the kernel
    poses: Array  # of those rows, from the source to the target
    level: int  # the history counts the measured points as level 0, and the voxels from 1
    ran_out_of_steps: bool


class PoseCandidate(NamedTuple):
    """A pose, and the ICP that led to it."""

    pose: Array
    runs: tuple[IcpRun, ...] = ()

    def last_move(self) -> float:
        """How far the last step moved the source; 0 where ICP stopped by itself."""
        if not self.runs:
            return math.inf
        rows = self.runs[-1].rows
        if not self.runs[-1].ran_out_of_steps:
            return 0.0
        before, after = poses_in(rows[-2:])
        return NormalEquations(rows[-1, ROW_SUMS]).displacement(before, after)

    def history(self, pair: ScanPair) -> tuple[Step, ...]:
        """In the files' coordinates."""
        steps = []
        for run in self.runs:
            for pose, row in zip(run.poses, run.rows, strict=True):
                system = NormalEquations(row[ROW_SUMS])
                steps.append(Step(pair.from_local(pose), system.rmse * pair.unit, system.pairs, run.level))
        return tuple(steps)


class CloudIcp(NamedTuple):
    """ICP that takes only steps among its `motions`, which are in the target's frame."""

    pair: ScanPair
    voxel: float
    settings: AlignSettings
    motions: Motions

    def coarse_to_fine(self, pose: Array) -> PoseCandidate:
        """Through the coarse levels, where points are paired from far away."""
        candidate = PoseCandidate(pose)
        smaller, larger = self.pair.smaller_and_larger(self.voxel)
        probes = smaller.probes(self.voxel, TRIAL_PROBES)
        for level in COARSE_LEVELS:
            if len(smaller.downsampled(self.voxel, 0).points) < LEAST_LEVEL_POINTS * POINTS_PER_COARSER_POINT**level:
                continue
            level_voxel = self.voxel * 2**level
            pairing = _pairing(POINT_TO_PLANE, self.settings.reach * level_voxel, level_voxel / TRIAL_PRECISION)
            surfaces = probes, larger.downsampled(self.voxel, level)
            (candidate,) = self._run(
                [candidate], surfaces, pairing, COARSE_STEPS, level + 1, larger is self.pair.source
            )
            if not NormalEquations(candidate.runs[-1].rows[0, ROW_SUMS]).pairs:  # finer levels reach less far still
                break
        return candidate

    def try_out(self, candidates: Sequence[PoseCandidate]) -> list[PoseCandidate]:
        """A few steps for each, with few points."""
        smaller, larger = self.pair.smaller_and_larger(self.voxel)
        surfaces = smaller.probes(self.voxel, TRIAL_PROBES), larger.downsampled(self.voxel, 0)
        for factor, steps in TRIAL_STAGES:
            pairing = _pairing(POINT_TO_PLANE, factor * self.settings.reach * self.voxel, self.voxel / TRIAL_PRECISION)
            candidates = self._run(candidates, surfaces, pairing, steps, 1, larger is self.pair.source)
        return list(candidates)

    def refine(self, candidate: PoseCandidate) -> PoseCandidate:
        """With the chosen metric: on level 0, and then on measured points, as if their level had half its voxel size."""
        voxel = self.voxel
        metric = METRICS[self.settings.metric]
        steps = self.settings.max_steps

        smaller, larger = self.pair.smaller_and_larger(voxel)
        surfaces = smaller.thinned(voxel, REFINE_POINTS), larger.downsampled(voxel, 0)
        pairing = _pairing(metric, self.settings.reach * voxel, voxel / REFINE_PRECISION)
        (candidate,) = self._run([candidate], surfaces, pairing, steps, 1, larger is self.pair.source)

        surfaces = self.pair.measured_surfaces(voxel)
        tolerance = voxel * max(1 / FINAL_PRECISION, FINAL_ROUGHNESS * self.pair.roughness(voxel))
        pairing = _pairing(metric, self.settings.reach / 2 * voxel, tolerance)
        (candidate,) = self._run([candidate], surfaces, pairing, steps, 0, moves_target=False)
        return candidate

    def equations_at(self, pose: Array) -> tuple[NormalEquations, int]:
        """Of the measured points, point to plane and about the source's centre. Also how many points were tried."""
        surfaces = self.pair.measured_surfaces(self.voxel)
        pairing = _pairing(POINT_TO_PLANE, self.settings.reach / 2 * self.voxel, tolerance=0)
        rows = host(self.pair.kernels.icp_refine(*surfaces, pose[None], pairing, 1))
        return NormalEquations(rows[0, 0, ROW_SUMS]), len(surfaces[0].points)

    def without_source_normals(self, candidate: PoseCandidate) -> PoseCandidate:
        """Point to plane, with all the source's points and a pair distance that halves from stage to stage."""
        points = self.pair.source.points()
        surfaces = Surface(points, self.pair.xp.zeros_like(points)), self.pair.target.full_resolution(self.voxel)
        for level in (*COARSE_LEVELS[1:], 0):
            reach = self.settings.reach * self.voxel * 2**level
            pairing = _pairing(POINT_TO_PLANE, reach, self.voxel / REFINE_PRECISION)._replace(min_cos=0)
            (candidate,) = self._run([candidate], surfaces, pairing, self.settings.max_steps, 0, moves_target=False)
        return candidate

    def _run(
        self,
        candidates: Sequence[PoseCandidate],
        surfaces: tuple[Surface, Surface],
        pairing: Pairing,
        max_steps: int,
        level: int,
        moves_target: bool,
    ) -> list[PoseCandidate]:
        """Continue the candidates, by moving the first surface onto the second."""
        progress.checkpoint()
        starts = np.array([candidate.pose for candidate in candidates])
        motions = self.motions
        if moves_target:
            starts = np.linalg.inv(starts)
            motions = motions.moved(starts[0])
        # Several candidates share only such motions as are the same about any anchor.
        kernel_motions = motions.for_kernel(starts[0, :3, 3])
        # A row has the pose before its step, so it takes one more to see the last pose.
        histories = host(self.pair.kernels.icp_refine(*surfaces, starts, pairing, max_steps + 1, kernel_motions))

        poses = poses_in(histories.reshape(-1, histories.shape[2])).reshape(len(starts), -1, 4, 4)
        poses[..., :3, 3] += starts[:, None, :3, 3]
        is_used = histories.any(axis=2)  # the steps that were not needed are zeros
        if moves_target:
            poses[is_used] = np.linalg.inv(poses[is_used])

        continued = []
        for index, rows in enumerate(is_used.sum(axis=1).tolist()):
            run = IcpRun(histories[index, :rows], poses[index, :rows], level, ran_out_of_steps=rows > max_steps)
            continued.append(PoseCandidate(run.poses[-1], (*candidates[index].runs, run)))
        return continued


def _pairing(metric: int, max_distance: float, tolerance: float) -> Pairing:
    """A point-to-point error is the pair's whole distance. The others are a part of it, and get a narrower weight."""
    tukey_width = max_distance if metric == POINT_TO_POINT else max_distance / 2
    return Pairing(metric, max_distance, tukey_width, LEAST_NORMAL_COS, tolerance)
