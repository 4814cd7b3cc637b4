"""The stages of aligning two depth frames."""

import math
from typing import Any

import numpy as np

from voxlume.compute.alignment.result import Alignment, Step, System, Verdict, describe_motion
from voxlume.compute.alignment.settings import DepthSettings
from voxlume.compute.backends import as_array, put
from voxlume.compute.data import Cloud, Image
from voxlume.compute.errors import DataError
from voxlume.compute.stages import StageCache, Staged, stage
from voxlume.kernels.interface import Array, DepthFilter, Frame, Intrinsics, Kernels

SOURCE, TARGET = 0, 1
FILTER_RADIUS, FILTER_SIGMA = 3, 4.5  # pixels
INLIER_SHARE_OF_RANGE = 0.015  # depth cameras err by up to about 1% of the distance
LEAST_OVERLAP = 0.4
LEAST_INLIERS = 0.7  # of the points that have a surface in their line of sight
LEAST_STIFFNESS = 0.004
SETTLED = 0.05  # of the inlier distance, for the last step


def as_depth(source: Any, name: str) -> Array:
    depth = as_array(source.data if isinstance(source, Image) else source, name)
    if depth.ndim != 2 or depth.size == 0:
        raise DataError(f"{name} must be a depth image with one channel, (H, W), not {depth.shape}.")
    return depth


def depth_scale_of(depth: Array, settings: DepthSettings) -> float:
    return settings.depth_scale or (1.0 if depth.dtype.kind == "f" else 1000.0)


def depth_cloud(depth: Array, intrinsics: Intrinsics, settings: DepthSettings) -> Cloud:
    """A host frame's measured points, in metres and unfiltered."""
    metres = depth.astype(np.float64) / depth_scale_of(depth, settings)
    rows, columns = np.nonzero((metres > 0) & (metres <= (settings.max_depth or 1e30)) & (depth != 65535))
    (fx, fy, cx, cy), z = intrinsics, metres[rows, columns]
    return Cloud(np.column_stack(((columns - cx) / fx * z, (rows - cy) / fy * z, z)))


def _judge(
    overlap: float, inliers: System, seen: System, coarse: System, travel: float, distance: float
) -> tuple[Verdict, str]:
    if inliers.pairs < 6 or seen.pairs * overlap / inliers.pairs < LEAST_OVERLAP:
        return (
            "low_overlap",
            f"Too little overlap: {overlap:.0%} of the source meets the target. Check the camera and the depth scale.",
        )
    if overlap < LEAST_OVERLAP or inliers.pairs < LEAST_INLIERS * seen.pairs:
        return (
            "not_converged",
            f"Not converged: only {overlap:.0%} of the source lies on the target. The frames may be too far apart; try a larger pair distance and more steps.",
        )
    # Noise tilts the fine normals enough to make a plane seem to hold the source in place.
    stiffness, motion = (coarse if coarse.pairs >= 100 else inliers).weakest_motion()
    if stiffness < LEAST_STIFFNESS:
        return "sliding", f"The shapes fit, but the source is free to {describe_motion(motion)}."
    if travel > SETTLED * distance:
        return "not_converged", "Not converged: the last step had no pairs, or still moved the source. Try more steps."
    return (
        "converged",
        f"Converged: {overlap:.0%} of the source lies on the target, with an error of {1000 * inliers.rmse:.2g} mm.",
    )


class Tracker(Staged):
    def __init__(self, kernels: Kernels, source: Array, target: Array, cache: StageCache | None = None) -> None:
        super().__init__(kernels, cache)
        self.depths = (source, target)

    @stage
    def _pyramid(self, which: int, intrinsics: Intrinsics, smoothing: DepthFilter) -> list[Frame]:
        return self.kernels.depth_pyramid(put(self.kernels, self.depths[which]), intrinsics, smoothing, 3)

    def pyramid(self, which: int, intrinsics: Intrinsics, settings: DepthSettings) -> list[Frame]:
        scale = depth_scale_of(self.depths[which], settings)
        smoothing = DepthFilter(scale, settings.max_depth or 1e30, FILTER_RADIUS, FILTER_SIGMA, settings.smoothing)
        return self._pyramid(which, intrinsics, smoothing)

    def align(self, intrinsics: Intrinsics, settings: DepthSettings, initial: Array) -> Alignment:
        source, target = (self.pyramid(which, intrinsics, settings) for which in (SOURCE, TARGET))
        # One step more than asked for, whose own update is not used, measures the last pose.
        schedule = [level for level, steps in zip((2, 1, 0), settings.steps, strict=True) for _ in range(steps)] + [0]
        gates = (settings.max_distance, math.cos(math.radians(settings.max_angle)))
        rows = self.kernels.to_host(self.kernels.icp_track(source, target, schedule, initial, *gates))
        poses = np.tile(np.eye(4), (len(rows), 1, 1))
        poses[:, :3] = rows[:, :12].reshape(-1, 3, 4)
        systems = [System(row[12:]) for row in rows]
        history = tuple(
            Step(pose, s.rmse, s.pairs, level) for pose, s, level in zip(poses, systems, schedule, strict=True)
        )

        def measure(level: int, distance: float) -> System:
            row = self.kernels.icp_track(source, target, [level], poses[-1], distance, 0.0)
            return System(self.kernels.to_host(row)[0, 12:])

        seen = measure(0, 1e15)
        distance = INLIER_SHARE_OF_RANGE * float(np.linalg.norm(seen.centre))
        inliers = measure(0, distance)
        overlap = inliers.pairs / max(int(self.xp.isfinite(source[0].normals[..., 2]).sum()), 1)
        travel = inliers.travel(poses[-2], poses[-1]) if len(poses) > 1 and systems[-2].pairs >= 6 else math.inf
        verdict, message = _judge(overlap, inliers, seen, measure(2, distance), travel, distance)
        return Alignment(poses[-1], overlap, distance, inliers.rmse, history, verdict, message)
