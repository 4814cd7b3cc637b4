"""Two clouds, prepared for alignment with each other.

A `transform` is in the files' coordinates. A `pose` is between the scans' local frames (see `scan.py`), in which
lengths count in `unit`s. Both lead from the source to the target. Most distances are multiples of `voxel`, the voxel
size of level 0; each further level doubles it.

The numbers here are tuned.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from voxlume.compute.align.matching import match_keypoints
from voxlume.compute.align.motions import Motions
from voxlume.compute.align.overlap import OverlapStats, overlap_sums, stats_from
from voxlume.compute.align.plan_search import propose_from_plans
from voxlume.compute.align.scan import FIT_PROBES, Scan, ScanPoints, are_flat_scans, extent_of, local_points
from voxlume.compute.align.search import Proposals, propose_poses
from voxlume.compute.align.settings import AlignSettings
from voxlume.compute.geometry.pose import move_points, translation
from voxlume.compute.geometry.pose_fits import pair_sums
from voxlume.compute.runtime.backends import host
from voxlume.compute.runtime.stages import StageCache, Staged, stage
from voxlume.kernels import progress
from voxlume.kernels.interface import Array, Kernels, Surface
from voxlume.kernels.pose_fits import PoseFit

T = TypeVar("T")

# The voxel size
VOXELS_IN_RADIUS = 50  # of the smaller cloud...
LEAST_VOXEL_IN_SPACINGS = 0.7  # ...unless that is finer than the points of either can show
VOXEL_RANGE = (1e-5, 100.0)  # units, for a size that is set: what the voxel grid's fixed point can serve
FARTHEST_START = 1e15  # units: squared distances must stay finite in float32

KEYPOINT_SPACING = 2.0  # voxels
FACET_DISC = 1.5  # point spacings: with that radius, the discs leave no holes
DISTANCE_PROBES = 32  # that measure how far apart two poses are


class TargetDistances(NamedTuple):
    """From some points to the target, on the device, in `unit`s."""

    partners: Array  # the nearest point's index; -1 where none lies within the limit
    distances: Array  # infinite there
    heights: Array  # along the partner's normal, with either sign


class ScanPair(Staged):
    """What does not depend on the pose is cached from one alignment to the next.

    The source is first enlarged by `scale`, so a rigid pose stands for a transform with that scale.
    """

    def __init__(self, source: Scan, target: Scan, cache: StageCache | None, scale: float = 1) -> None:
        super().__init__(target.kernels, cache)
        self.source = source
        self.target = target
        self.scale = scale
        self.unit = target.unit
        self.radius = _smaller_radius(source.radius, target.radius)  # in `unit`s

    @classmethod
    def of(
        cls, kernels: Kernels, source: ScanPoints, target: ScanPoints, cache: StageCache, scale: float = 1
    ) -> "ScanPair":
        """With the smaller scan's radius as the `unit`."""
        extents = extent_of(source.points), extent_of(target.points)
        unit = _smaller_radius(extents[0].radius * scale, extents[1].radius)
        is_flat = are_flat_scans(extents)
        source_scan = Scan(kernels, source, "source", extents[0], unit / scale, is_flat, cache)
        target_scan = Scan(kernels, target, "target", extents[1], unit, is_flat, cache)
        return cls(source_scan, target_scan, cache, scale)

    def resized(self, scale: float) -> "ScanPair":
        if scale == self.scale:
            return self
        assert self.cache is not None
        return ScanPair.of(self.kernels, self.source.cloud, self.target.cloud, self.cache, scale)

    def of_both(self, measure: Callable[[Scan], T]) -> tuple[T, T]:
        """Of the source and of the target."""
        return self.kernels.side_by_side(partial(measure, self.source), partial(measure, self.target))

    # Units and frames

    def voxel(self, settings: AlignSettings) -> float:
        """The voxel size of level 0, in `unit`s."""
        if settings.voxel is not None:
            least, most = VOXEL_RANGE
            return min(max(settings.voxel / self.unit, least), most)
        return voxel_for(max(self.of_both(Scan.spacing)))

    def voxel_of_target(self) -> float:
        """As if the source were as dense as the target."""
        return voxel_for(self.target.spacing())

    def to_local(self, transform: Array) -> Array:
        pose = translation(-self.target.centre) @ transform @ translation(self.source.centre)
        pose[:3, 3] = (pose[:3, 3] / self.unit).clip(-FARTHEST_START, FARTHEST_START)
        pose[:3, :3] /= self.scale
        return np.asarray(pose)

    def from_local(self, pose: Array) -> Array:
        transform = pose.copy()
        transform[:3, :3] *= self.scale
        transform[:3, 3] = pose[:3, 3] * self.unit + self.target.centre - transform[:3, :3] @ self.source.centre
        return transform

    def smaller_and_larger(self, voxel: float) -> tuple[Scan, Scan]:
        """Poses are tried and measured with points of the smaller scan, since most of the larger may lie elsewhere."""
        is_source_smaller = len(self.source.downsampled(voxel, 0).points) <= len(
            self.target.downsampled(voxel, 0).points
        )
        return (self.source, self.target) if is_source_smaller else (self.target, self.source)

    # Proposing poses

    @stage
    def keypoint_spacing(self, voxel: float, most_keypoints: int) -> float:
        """To have like features, both scans' keypoints get the same spacing: a wider one where they would be too many."""
        wanted = KEYPOINT_SPACING * voxel
        # The results are cached. Both are started before either is read, so that a GPU does not wait for the host.
        self.of_both(lambda scan: scan.start_sampling(voxel, wanted, most_keypoints))
        return max(scan.reached_spacing(voxel, wanted, most_keypoints) for scan in (self.source, self.target))

    @stage
    def proposals(self, voxel: float, most_keypoints: int, fit: PoseFit) -> Proposals:
        progress.report("Matching shapes")
        spacing = self.keypoint_spacing(voxel, most_keypoints)
        source, target = self.of_both(
            lambda scan: scan.keypoints(voxel, KEYPOINT_SPACING * voxel, most_keypoints, spacing)
        )
        return propose_poses(self.kernels, match_keypoints(self.kernels, source, target), spacing, fit)

    @stage
    def proposals_from_plans(self, voxel: float, fit: PoseFit) -> list[Array]:
        progress.report("Matching plans")
        smaller, larger = self.smaller_and_larger(voxel)
        surfaces = (scan.downsampled(voxel, 0) for scan in (smaller, larger))
        scan, whole_map = (Surface(host(surface.points), host(surface.normals)) for surface in surfaces)
        points = host(smaller.probes(voxel, DISTANCE_PROBES).points)
        poses = []
        for pose in propose_from_plans(scan, whole_map, voxel):
            sides = (points, move_points(points, pose))
            # Fitting the pose again makes it one that the motion allows.
            poses.append(fit(pair_sums(*(sides if smaller is self.source else sides[::-1])))[0])
        return poses

    # Measuring poses

    def measured_surfaces(self, voxel: float) -> tuple[Surface, Surface]:
        """The source's and the target's, for the last refinement."""
        return self.kernels.side_by_side(
            partial(self.source.evenly_spread, voxel), partial(self.target.full_resolution, voxel)
        )

    def overlap_stats(self, poses: Array, voxel: float, allowed: Motions) -> list[OverlapStats]:
        """How the smaller scan lies on the larger, at each of the (K, 4, 4) poses."""
        smaller, larger = self.smaller_and_larger(voxel)
        probes = smaller.probes(voxel, FIT_PROBES)
        onto_larger = poses if smaller is self.source else np.linalg.inv(poses)
        sums = overlap_sums(self.kernels, probes, larger.downsampled(voxel, 0), onto_larger, voxel)

        # The sums are in the larger scan's directions, and about the place where the smaller's centre lands.
        frames = np.tile(np.eye(4), (len(poses), 1, 1))
        if smaller is self.source:
            frames[:, :3, 3] = poses[:, :3, 3]
        else:
            frames[:, :3, :3] = poses[:, :3, :3]
        return stats_from(sums, len(probes.points), frames, allowed, voxel)

    @stage
    def roughness(self, voxel: float) -> float:
        """In voxels: the mean height that inliers would have from the scans' noise and curvature alone."""
        return math.hypot(*self.of_both(lambda scan: scan.roughness(voxel)))

    def separations(self, poses: Array, voxel: float) -> Array:
        """(K, K): for each two of the poses, how far apart they put the smaller scan's points, on average."""
        smaller, _ = self.smaller_and_larger(voxel)
        points = host(smaller.probes(voxel, DISTANCE_PROBES).points)
        onto_larger = poses if smaller is self.source else np.linalg.inv(poses)
        moved = onto_larger[:, :3, :3] @ points.T + onto_larger[:, :3, 3:]
        x, y, z = (coordinates[:, None] - coordinates for coordinates in moved.swapaxes(0, 1))
        return np.asarray(np.sqrt(x * x + y * y + z * z).mean(axis=2))

    def target_disc(self) -> float:
        """Each point of a mesh stands for a disc of its facet, with this radius. A cloud's points have the radius 0."""
        return 0.0 if self.target.cloud.facet_normals is None else FACET_DISC * self.target.spacing()

    def distances_to_target(
        self, transform: Array, voxel: float, points: Array | None, limit: float
    ) -> TargetDistances:
        """Of `points` in the source's coordinates, or with None of its own. The `limit` is in the files' units."""
        if points is None:
            local = self.source.points()
        else:
            local = local_points(self.kernels, points, self.source.centre, self.source.unit)
        target = self.target.full_resolution(voxel)
        offsets = self.kernels.move_points(local, self.to_local(transform))
        partners, squared = self.kernels.nearest(target.tree, offsets, limit / self.unit)
        offsets -= target.points.take(partners, axis=0)
        offsets *= target.normals.take(partners, axis=0)
        heights = offsets[:, 0] + offsets[:, 1] + offsets[:, 2]
        if not self.target_disc():
            return TargetDistances(partners, self.xp.sqrt(squared), heights)
        aside = self.xp.sqrt((squared - heights * heights).clip(0)) - np.float32(self.target_disc())
        return TargetDistances(partners, self.xp.hypot(heights, aside.clip(0)), heights)


def voxel_for(spacing: float) -> float:
    """The automatic size, for a scan of radius 1 whose points have this spacing."""
    voxel = max(1 / VOXELS_IN_RADIUS, LEAST_VOXEL_IN_SPACINGS * spacing)
    return float(f"{voxel:.2g}")  # rounded, so that the same pair gets the same one however it is turned


def _smaller_radius(first: float, second: float) -> float:
    """Of those that are not 0."""
    return min(first, second) or max(first, second) or 1.0
