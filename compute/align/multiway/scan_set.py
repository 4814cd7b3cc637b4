"""Many scans, each thinned and prepared once for all its pairs.

They share one `unit`, and each has a local frame about its own centre (see `scan.py`). The numbers here are tuned.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from voxlume.compute.align.constraints import MOTIONS_IN_SPACE
from voxlume.compute.align.motions import ALL_MOTIONS
from voxlume.compute.align.registration import Registration
from voxlume.compute.align.scan import Extent, Scan, ScanPoints, are_flat_scans, extent_of, local_points
from voxlume.compute.align.scan_pair import VOXEL_RANGE, ScanPair, voxel_for
from voxlume.compute.align.settings import AlignSettings
from voxlume.compute.geometry.points import require_finite
from voxlume.compute.geometry.pose import move_points, translation
from voxlume.compute.runtime.backends import host
from voxlume.compute.runtime.stages import UNLIMITED, StageCache
from voxlume.kernels import progress
from voxlume.kernels.interface import Array, Kernels

THINNING_SIDE = 1 / 150  # of a scan's radius: a third of its finest automatic voxel
MOST_THINNED_POINTS = 200_000
BLOCK_POINTS = 500_000  # are thinned at a time, so that a larger scan needs no more memory
VOXEL_SPREAD = 2.5  # scans whose own voxel sizes lie within this factor of a median one share that


class ThinnedScan(NamedTuple):
    """On the host, at its starting pose."""

    points: Array
    extent: Extent  # of all its points
    is_stated: bool  # somebody has stated that pose


def thin_scan(
    kernels: Kernels, points: Array, name: str, start: Array, is_stated: bool, voxel: float | None
) -> ThinnedScan:
    """The means in small cubes, which are finer than a `voxel` that is set."""
    extent = extent_of(points)
    radius = extent.radius or 1.0
    side = THINNING_SIDE if voxel is None else float(np.clip(voxel / radius / 2, VOXEL_RANGE[0], THINNING_SIDE))
    means = kernels.xp.zeros((0, 3), np.float32)
    for first in range(0, len(points), BLOCK_POINTS):
        progress.checkpoint()
        block = local_points(kernels, points[first : first + BLOCK_POINTS], extent.centre, radius)
        require_finite(kernels.xp, block, name, first)
        means = kernels.voxel_means(kernels.xp.concatenate((means, block)), side)
        while len(means) > MOST_THINNED_POINTS:
            side *= math.sqrt(2)
            means = kernels.voxel_means(means, side)

    thinned = move_points(host(means).astype(np.float64) * radius + extent.centre, start)
    plane_normal = None if extent.plane_normal is None else start[:3, :3] @ extent.plane_normal
    moved = Extent(move_points(extent.centre, start), extent.radius, plane_normal, move_points(extent.probes, start))
    return ThinnedScan(thinned, moved, is_stated)


class ScanSet:
    """The scans go by their indices. A scan's `voxel` is local, and a pair uses the larger of its two."""

    def __init__(
        self, kernels: Kernels, thinned: Sequence[ThinnedScan], settings: AlignSettings, unit: float | None = None
    ) -> None:
        self.kernels = kernels
        self.settings = settings
        self.is_stated = np.array([scan.is_stated for scan in thinned])
        extents = [scan.extent for scan in thinned]
        self.unit = unit or statistics.median_low(extent.radius for extent in extents) or 1.0
        self._is_flat = are_flat_scans(extents)
        self.scans = [self._prepared(scan.points, scan.extent) for scan in thinned]
        self.voxels = self._shared_voxels()
        self.motions = MOTIONS_IN_SPACE.get(settings.motion, ALL_MOTIONS).columns  # that the adjustment may make

    def __len__(self) -> int:
        return len(self.scans)

    def _prepared(self, points: Array, extent: Extent) -> Scan:
        return Scan(self.kernels, ScanPoints(points), "a scan", extent, self.unit, self._is_flat, StageCache(UNLIMITED))

    def _shared_voxels(self) -> Array:
        """All scans of one thing get one size, so that their features compare. Far smaller or larger ones get another."""
        if self.settings.voxel is not None:
            return np.full(len(self), np.clip(self.settings.voxel / self.unit, *VOXEL_RANGE))
        radii = [scan.radius or 1.0 for scan in self.scans]
        own = np.array(
            [radius * voxel_for(scan.spacing() / radius) for scan, radius in zip(self.scans, radii, strict=True)]
        )
        shared = np.zeros(len(self))
        while not shared.all():
            median = statistics.median_low(own[shared == 0])
            is_like = (shared == 0) & (abs(np.log(own / median)) < math.log(VOXEL_SPREAD))
            shared[is_like] = float(f"{median:.2g}")
        return np.asarray(shared.clip(*VOXEL_RANGE))

    def starting_poses(self) -> Array:
        """(K, 4, 4): from each scan's local frame to that of the first, as they lie."""
        origin = self.scans[0].centre
        return np.array([translation((scan.centre - origin) / self.unit) for scan in self.scans])

    def registration(self, source: int, target: int) -> Registration:
        voxel = max(self.voxels[source], self.voxels[target])
        return self.registration_of(self.scans[source], self.scans[target], voxel)

    def registration_of(self, source: Scan, target: Scan, voxel: float) -> Registration:
        motion = "rigid" if self.settings.motion == "none" else self.settings.motion
        return Registration(ScanPair(source, target, cache=None), replace(self.settings, motion=motion), float(voxel))

    def merged(self, members: Sequence[int], poses: Array) -> tuple[Scan, Array]:
        """Those scans at their poses as one, and the pose of its own local frame."""
        if len(members) == 1:
            return self.scans[members[0]], poses[members[0]]
        parts = [self.scans[index].evenly_spread(self.voxels[index]).points for index in members]
        moved = [move_points(host(part), poses[index]) for part, index in zip(parts, members, strict=True)]
        points = np.concatenate(moved) * self.unit
        extent = extent_of(points)
        return self._prepared(points, extent), translation(extent.centre / self.unit)
