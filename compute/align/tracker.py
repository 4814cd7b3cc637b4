"""Aligning two depth frames by projective point-to-plane ICP.

Each frame is filtered and made into a pyramid of point and normal maps. ICP runs from the coarse level to the fine, and
pairs each source point with the target's surface in its line of sight. That needs a small motion; where it fails, the
frames are aligned as clouds and tracked again. Distances are in metres.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from voxlume.compute.align.degeneracy import describe_free_motions
from voxlume.compute.align.motions import Motions
from voxlume.compute.align.registration import Registration
from voxlume.compute.align.result import Alignment, NormalEquations, Step, Verdict, poses_in
from voxlume.compute.align.scan import ScanPoints
from voxlume.compute.align.scan_pair import ScanPair
from voxlume.compute.align.settings import AlignSettings, DepthSettings
from voxlume.compute.align.uncertainty import uncertainty_of_system
from voxlume.compute.model.data import Cloud, Image
from voxlume.compute.model.errors import DataError
from voxlume.compute.model.nodata import nodata_of
from voxlume.compute.runtime.backends import as_array, put
from voxlume.compute.runtime.stages import StageCache, Staged, stage
from voxlume.kernels.interface import (
    EVALUATION_ROWS,
    PAIRS,
    POSE_VALUES,
    ROW_SUMS,
    SQUARED_ERROR,
    Array,
    DepthFilter,
    Frame,
    Intrinsics,
    Kernels,
)

SOURCE, TARGET = 0, 1
FINE, MIDDLE, COARSE = 0, 1, 2  # the pyramid's levels: the full, a half and a quarter of the resolution
LEVELS = 3
IDENTITY = np.eye(4)

SATURATED = 65535  # a stored value that is no measurement
NO_FAR_LIMIT = 1e30  # metres: finite, so that an infinite depth is still left out
# The bilateral filter; tuned
FILTER_RADIUS = 3  # pixels
FILTER_SIGMA = 4.5  # pixels

INLIER_SHARE_OF_RANGE = 0.015  # depth cameras err by up to about 1% of the distance
LEAST_PAIRS = 6  # one for each degree of freedom
# What a trusted pose needs; tuned
LEAST_OVERLAP = 0.4  # of the source's points
LEAST_INLIER_RATIO = 0.7  # of the points that have a surface in their line of sight
SETTLED_MOVE = 0.05  # of the inlier distance, for the last step
LEAST_STIFFNESS = 0.004  # of the weakest motion, as a share of the strongest's
LEAST_SHAPE_POINTS = 100  # fewer show too little of a shape to judge or to match it; tuned
FALLBACK_CACHE_BYTES = 1 << 30


def as_depth(source: Any, name: str) -> Array:
    """The (H, W) values of an `Image` or an array. `name` is what error messages call it."""
    depth = as_array(source.data if isinstance(source, Image) else source, name)
    if depth.ndim != 2 or depth.size == 0:
        raise DataError(f"{name} must be a depth image with one channel, (H, W), not {depth.shape}.")
    nodata = nodata_of(source.metadata, depth.dtype) if isinstance(source, Image) else None
    return depth if nodata is None else depth * (depth != nodata)  # zero means no measurement


def depth_scale_of(depth: Array, settings: DepthSettings) -> float:
    """The stored value of one metre. Unless it is set, floats are metres and integers millimetres."""
    return settings.depth_scale or (1.0 if depth.dtype.kind == "f" else 1000.0)


def depth_cloud(depth: Array, intrinsics: Intrinsics, settings: DepthSettings) -> Cloud:
    """A host frame's measured points, in metres and unfiltered."""
    metres = depth.astype(np.float64) / depth_scale_of(depth, settings)
    far_limit = settings.max_depth or NO_FAR_LIMIT
    rows, columns = np.nonzero((metres > 0) & (metres <= far_limit) & (depth != SATURATED))
    fx, fy, cx, cy = intrinsics
    z = metres[rows, columns]
    x = (columns - cx) / fx * z
    y = (rows - cy) / fy * z
    return Cloud(np.column_stack((x, y, z)))


class DepthTracker(Staged):
    """A pair of depth frames from one camera."""

    def __init__(self, kernels: Kernels, source: Array, target: Array, cache: StageCache | None = None) -> None:
        super().__init__(kernels, cache)
        self.depths = (source, target)

    def align(self, intrinsics: Intrinsics, settings: DepthSettings, initial: Array | None) -> Alignment:
        """Find the motion from the source's camera to the target's."""
        tracked = self._track(intrinsics, settings, IDENTITY if initial is None else initial)
        if tracked.verdict in ("converged", "sliding") or not settings.fallback:
            return tracked
        return self._recover(tracked, intrinsics, settings, initial)

    def pyramid(self, which: int, intrinsics: Intrinsics, settings: DepthSettings) -> list[Frame]:
        """The filtered maps of the SOURCE or the TARGET, from fine to coarse."""
        scale = depth_scale_of(self.depths[which], settings)
        far_limit = settings.max_depth or NO_FAR_LIMIT
        smoothing = DepthFilter(scale, far_limit, FILTER_RADIUS, FILTER_SIGMA, settings.smoothing)
        return self._pyramid(which, intrinsics, smoothing)

    @stage
    def _pyramid(self, which: int, intrinsics: Intrinsics, smoothing: DepthFilter) -> list[Frame]:
        return self.kernels.depth_pyramid(put(self.kernels, self.depths[which]), intrinsics, smoothing, LEVELS)

    def _track(self, intrinsics: Intrinsics, settings: DepthSettings, initial: Array) -> Alignment:
        """All steps of ICP run in one call, so that the host waits for the device only once."""
        source = self.pyramid(SOURCE, intrinsics, settings)
        target = self.pyramid(TARGET, intrinsics, settings)
        coarse_steps, middle_steps, fine_steps = settings.steps
        schedule = [COARSE] * coarse_steps + [MIDDLE] * middle_steps + [FINE] * fine_steps
        min_cos = math.cos(math.radians(settings.max_angle))
        arguments = (source, target, schedule, initial, settings.max_distance, min_cos, INLIER_SHARE_OF_RANGE)
        rows = self.kernels.to_host(self.kernels.icp_track(*arguments))
        degeneracy = _free_and_held(_shape_system(rows))
        if degeneracy is None:
            return _evaluate(rows, schedule, None)

        # Noise has moved the source along the free motions, so it is tracked again without them.
        free, held = degeneracy
        rows = self.kernels.to_host(self.kernels.icp_track(*arguments, held.for_kernel(np.zeros(3))))
        return _evaluate(rows, schedule, free)

    def _recover(
        self, failed: Alignment, intrinsics: Intrinsics, settings: DepthSettings, initial: Array | None
    ) -> Alignment:
        """Align the frames as clouds, and track again from there. Where that is no better, the failure stands."""
        source = self.valid_points(SOURCE, intrinsics, settings)
        target = self.valid_points(TARGET, intrinsics, settings)
        if min(len(source), len(target)) < LEAST_SHAPE_POINTS:
            return failed
        rough = _align_as_clouds(self.kernels, source, target, initial)
        if rough.verdict == "ambiguous":
            return replace(failed, verdict=rough.verdict, message=rough.message)
        if not rough.trusted:
            return failed
        fine_only = replace(settings, steps=(0, 0, settings.steps[2]))
        tracked = self._track(intrinsics, fine_only, rough.transform)
        if tracked.overlap > failed.overlap:
            return replace(tracked, history=(*rough.history, *tracked.history))
        return failed

    def valid_points(self, which: int, intrinsics: Intrinsics, settings: DepthSettings) -> Array:
        """(N, 3): a frame's filtered points at half the resolution, without the holes."""
        points = self.pyramid(which, intrinsics, settings)[MIDDLE].points
        valid: Array = points[self.xp.isfinite(points[..., 2])]
        return valid


def _align_as_clouds(kernels: Kernels, source: Array, target: Array, initial: Array | None) -> Alignment:
    pair = ScanPair.of(kernels, ScanPoints(source), ScanPoints(target), StageCache(FALLBACK_CACHE_BYTES))
    return Registration(pair, AlignSettings()).align(initial)


def _shape_system(rows: Array) -> NormalEquations:
    """That of the coarse inliers, if they are enough. Noise tilts the fine normals until a plane seems to hold the source."""
    coarse = NormalEquations(rows[-1, ROW_SUMS])
    return coarse if coarse.pairs >= LEAST_SHAPE_POINTS else NormalEquations(rows[-2, ROW_SUMS])


def _free_and_held(system: NormalEquations) -> tuple[Array, Motions] | None:
    """The eigenmotions that are free, and the others. None where all are held."""
    stiffness = system.stiffness()
    eigenvalues = np.linalg.eigvalsh(stiffness)
    is_free = eigenvalues <= LEAST_STIFFNESS * eigenvalues[-1]
    if not is_free[0]:
        return None
    eigenmotions = np.linalg.eigh(stiffness)[1]
    held = eigenmotions[:, ~is_free]
    held[:3] /= system.radius or 1
    return eigenmotions[:, is_free], Motions(held, np.array(system.centre))


def _evaluate(rows: Array, schedule: list[int], free_motions: Array | None) -> Alignment:
    """The result in the rows of `icp_track`: one for each step, and then three that measure the last pose."""
    visible, inliers = map(NormalEquations, rows[-EVALUATION_ROWS:-1, ROW_SUMS])
    steps = len(schedule)
    poses = poses_in(rows[: steps + 1])
    pairs = list(map(int, rows[:steps, POSE_VALUES + PAIRS].tolist()))
    squared_errors = rows[:steps, POSE_VALUES + SQUARED_ERROR].tolist()
    errors = [math.sqrt(squared / (count or 1)) for squared, count in zip(squared_errors, pairs, strict=True)]
    # The last pose's pairs are its inliers.
    history = tuple(map(Step, poses, (*errors, inliers.rmse), (*pairs, inliers.pairs), (*schedule, FINE)))

    inlier_distance = INLIER_SHARE_OF_RANGE * math.hypot(*visible.centre)
    source_points = float(visible.sums[SQUARED_ERROR])  # that row has their number in place of its error
    overlap = inliers.pairs / max(source_points, 1)
    last_move = math.inf
    if steps and pairs[-1] >= LEAST_PAIRS:
        last_move = inliers.displacement(poses[-2], poses[-1])
    still_moving = last_move > SETTLED_MOVE * inlier_distance
    verdict, message = _judge(overlap, visible, inliers, free_motions, still_moving)
    pose = poses[-1]
    centre = (inliers.centre - pose[:3, 3]).dot(pose[:3, :3])
    uncertainty = uncertainty_of_system(inliers, free_motions)
    return Alignment(
        transform=pose,
        overlap=overlap,
        inlier_distance=inlier_distance,
        rmse=inliers.rmse,
        history=history,
        verdict=verdict,
        message=message,
        plane_rmse=inliers.rmse if inliers.pairs else math.nan,
        centre=centre,
        shift_uncertainty=uncertainty.shift,
        turn_uncertainty=uncertainty.turn,
    )


def _judge(
    overlap: float,
    visible: NormalEquations,
    inliers: NormalEquations,
    free_motions: Array | None,
    still_moving: bool,
) -> tuple[Verdict, str]:
    """The verdict and its message. `visible` has all source points with a target surface in their line of sight."""
    visible_share = visible.pairs * overlap / (inliers.pairs or 1)
    if inliers.pairs < LEAST_PAIRS or visible_share < LEAST_OVERLAP:
        return (
            "low_overlap",
            f"Too little overlap: {overlap:.0%} of the source meets the target. Check the camera and the depth scale.",
        )
    if overlap < LEAST_OVERLAP or inliers.pairs < LEAST_INLIER_RATIO * visible.pairs:
        return (
            "not_converged",
            f"Not converged: only {overlap:.0%} of the source lies on the target. "
            "The frames may be too far apart; try a larger pair distance and more steps.",
        )
    if free_motions is not None:
        return "sliding", describe_free_motions(free_motions)
    if still_moving:
        return "not_converged", "Not converged: the last step had no pairs, or still moved the source. Try more steps."
    return (
        "converged",
        f"Converged: {overlap:.0%} of the source lies on the target, with an error of {1000 * inliers.rmse:.2g} mm.",
    )
