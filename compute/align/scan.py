"""One cloud, prepared for alignment: centred, in units of about its size, and at several resolutions.

In that *local* frame float32 is exact enough even for survey coordinates, and no threshold depends on the file's
units. All lengths that the methods of `Scan` take and give are local.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from voxlume.compute.align.flat_scans import curve_normals, lies_on_curves, plane_normal_of
from voxlume.compute.align.matching import Keypoints
from voxlume.compute.align.overlap import overlap_sums
from voxlume.compute.geometry.points import probe_points, require_finite
from voxlume.compute.geometry.quantiles import sorted_quantile
from voxlume.compute.runtime.backends import host, put
from voxlume.compute.runtime.stages import StageCache, Staged, stage
from voxlume.kernels.interface import INLIER_HEIGHT, INLIERS, NORMAL_NEIGHBOURS, Array, Kernels, Surface, Tree

# These bound the time for a large cloud; tuned.
MOST_EVEN_POINTS = 100_000  # of the source, in the last refinement
MOST_WEIGHED_POINTS = 20_000  # among which probes are chosen

FIT_PROBES = 1500  # that measure how a pose fits; tuned
FEATURE_RADIUS = 9.0  # keypoint spacings: the neighbourhood that a feature describes; tuned
RARE_DIRECTION = 0.003  # a direction that holds a smaller share of the normals gets no more probes for that; tuned

# A point is a stray beyond this many times the distance from the median that holds this share of the points; tuned.
STRAY_FACTOR = 3
STRAY_QUANTILE = 0.9


class ScanPoints(NamedTuple):
    """In the file's coordinates."""

    points: Array
    facet_normals: Array | None = None  # of points that stand for a mesh


class Extent(NamedTuple):
    """Where a cloud lies and how large it is, in its file's units."""

    centre: Array
    radius: float  # the root mean square distance from the centre
    plane_normal: Array | None  # where all of it lies in one plane
    probes: Array  # the points that all this is of


def extent_of(points: Array) -> Extent:
    """Estimated from a few points, without the strays."""
    # As three rows, along which NumPy is several times as fast
    axes = host(probe_points(points)).T.astype(np.float64, order="C")
    axes = _columns_where(np.isfinite(axes).all(axis=0), axes)
    is_measured = axes.any(axis=0)  # a scanner may write 0 0 0 for a large share of its points
    if not is_measured.any():
        return Extent(np.zeros(3), 0.0, None, axes.T)
    middle = sorted_quantile(np.sort(_columns_where(is_measured, axes)).T, 0.5)
    distances = np.sqrt(((axes - middle[:, None]) ** 2).sum(axis=0))
    farthest = STRAY_FACTOR * sorted_quantile(np.sort(distances[is_measured]), STRAY_QUANTILE)
    axes = _columns_where(distances <= farthest, axes)
    centre = axes.mean(axis=1)
    offsets = axes - centre[:, None]
    covariance = offsets @ offsets.T / offsets.shape[1]
    return Extent(centre, math.sqrt(covariance.trace()), plane_normal_of(covariance), axes.T)


def _columns_where(is_kept: Any, columns: Array) -> Array:
    return columns if is_kept.all() else columns.compress(is_kept, axis=1)


def are_flat_scans(extents: Sequence[Extent]) -> bool:
    """Only the smallest must trace curves. A larger one may be a map, whose walls look like a filled plane from afar."""
    if any(extent.plane_normal is None for extent in extents):
        return False
    smallest = min(extents, key=lambda extent: extent.radius)
    return lies_on_curves((smallest.probes - smallest.centre) / smallest.radius)


def local_points(kernels: Kernels, points: Array, centre: Array, unit: float) -> Array:
    """As float32 on the device."""
    return kernels.centre_points(put(kernels, points), centre, unit)[0]


def thinned(surface: Surface, most_points: int) -> Surface:
    stride = len(surface.points) // most_points + 1
    if stride == 1:
        return Surface(surface.points, surface.normals)
    return Surface(surface.points[::stride].copy(), surface.normals[::stride].copy())


class Scan(Staged):
    """A cloud whose local coordinates are `(cloud - centre) / unit`. `name` is what error messages call it.

    `is_flat` says that it is a 2-D laser scan.
    """

    def __init__(
        self,
        kernels: Kernels,
        cloud: ScanPoints,
        name: str,
        extent: Extent,
        unit: float,
        is_flat: bool,
        cache: StageCache | None,
    ) -> None:
        super().__init__(kernels, cache)
        self.cloud = cloud
        self.name = name
        self.centre = extent.centre
        self.radius = extent.radius / unit
        self.plane_normal = extent.plane_normal if is_flat else None
        self.unit = unit

    @stage
    def points(self) -> Array:
        """All points in the local frame, as float32 on the device."""
        points, is_finite = self.kernels.centre_points(put(self.kernels, self.cloud.points), self.centre, self.unit)
        if not is_finite:
            require_finite(self.xp, points, self.name)
        return points

    @stage
    def tree(self) -> Tree:
        return self.kernels.point_tree(self.points())

    @stage
    def spacing(self) -> float:
        """The usual distance between neighbours, if they lie on a surface, or in a flat scan on a curve."""
        radii = host(self.kernels.normal_reaches(self.tree(), probe_points(self.points())))
        radius = float(sorted_quantile(np.sort(radii[radii > 0]), 0.5)) if radii.any() else 0.0
        if self.plane_normal is not None:
            return 2 * radius / NORMAL_NEIGHBOURS
        # A disc of that radius holds NORMAL_NEIGHBOURS points, each on a square of the spacing.
        return radius / math.sqrt(NORMAL_NEIGHBOURS / math.pi)

    @stage
    def voxel_means(self, voxel: float, level: int) -> Array:
        """In voxels of `voxel * 2**level`. Each level is made from the one below."""
        finer = self.voxel_means(voxel, level - 1) if level else self.points()
        return self.kernels.voxel_means(finer, voxel * 2**level)

    @stage
    def downsampled(self, voxel: float, level: int) -> Surface:
        """The `voxel_means`, with their normals and their tree."""
        points = self.voxel_means(voxel, level)
        tree = self.kernels.point_tree(points)
        if self.plane_normal is None:
            normals = self.kernels.surface_normals(tree, points, query_tree=tree)
        else:
            normals = self.kernels.to_device(curve_normals(host(points), self.plane_normal))
        return Surface(points, normals, tree)

    @stage
    def probes(self, voxel: float, count: int) -> Surface:
        """At most that many points of level 0, so chosen that the normals of all three directions get an equal share.

        In a scan that is mostly ground, most probes are then on what stands on it.
        """
        return self.kernels.sample_by_leverage(self.thinned(voxel, MOST_WEIGHED_POINTS), count, RARE_DIRECTION)

    @stage
    def thinned(self, voxel: float, most_points: int) -> Surface:
        """Of level 0."""
        return thinned(self.downsampled(voxel, 0), most_points)

    @stage
    def roughness(self, voxel: float) -> float:
        """In voxels: the mean height of its probes above its own next coarser level."""
        probes = self.probes(voxel, FIT_PROBES)
        (sums,) = overlap_sums(self.kernels, probes, self.downsampled(voxel, 1), np.eye(4)[None], voxel)
        return float(sums[INLIER_HEIGHT] / max(sums[INLIERS], 1) / voxel)

    @stage
    def full_resolution(self, voxel: float) -> Surface:
        """All measured points, with their tree: the target of the last refinement."""
        if self.cloud.facet_normals is not None:
            return Surface(self.points(), self.kernels.to_device(self.cloud.facet_normals), self.tree())
        return self._with_normals(self.points(), voxel, self.tree())

    @stage
    def evenly_spread(self, voxel: float) -> Surface:
        """Measured points, one for each half voxel, so that the dense middle of a sweep does not outweigh the rest."""
        means = self.kernels.voxel_means(self.points(), voxel / 2)
        stride = len(means) // MOST_EVEN_POINTS + 1
        nearest = self.kernels.nearest(self.tree(), means[::stride])[0]
        return self._with_normals(self.kernels.take_vectors(self.points(), nearest), voxel)

    def _with_normals(self, points: Array, voxel: float, tree: Tree = ()) -> Surface:
        """Normals come from the voxels: among the points themselves, noise or scan lines can hide the surface."""
        finest = self.downsampled(voxel, 0)
        nearest = self.kernels.nearest(finest.tree, points, query_tree=tree)[0]
        return Surface(points, self.kernels.take_vectors(finest.normals, nearest), tree)

    @stage
    def start_sampling(self, voxel: float, spacing: float, most: int) -> tuple[Array, Array]:
        """The kernel's part of `farthest_points`. A GPU is still at work when this returns."""
        points = self.downsampled(voxel, 0).points
        ends = np.array([len(points)])
        counts = np.array([min(len(points), most)])
        return self.kernels.farthest_points(points, ends, counts, 0, spacing * spacing)

    @stage
    def farthest_points(self, voxel: float, spacing: float, most: int) -> tuple[Array, Array]:
        """Farthest point sampling of level 0, down to `spacing` or up to the `most` picks.

        Gives the picks, and on the host each one's *gap*: its distance to the earlier ones.
        """
        picks, squared_gaps = self.start_sampling(voxel, spacing, most)
        squared_gaps = np.append(host(squared_gaps), 0)  # so that some gap is always at the floor
        count = int(np.argmax(squared_gaps[1:] <= np.float32(spacing * spacing))) + 1
        gaps = np.sqrt(np.append(np.inf, squared_gaps[1:count]))
        return picks[:count], gaps

    def reached_spacing(self, voxel: float, spacing: float, most: int) -> float:
        """The spacing that `farthest_points` came down to: a wider one where it ran out of picks."""
        _, gaps = self.farthest_points(voxel, spacing, most)
        if len(gaps) < most:
            return spacing
        return max(spacing, float(gaps[-1]))

    @stage
    def keypoints(self, voxel: float, spacing: float, most: int, least_gap: float) -> Keypoints:
        """Those of the `farthest_points` that lie at least `least_gap` apart."""
        picks, gaps = self.farthest_points(voxel, spacing, most)
        finest = self.downsampled(voxel, 0)
        picks = picks[: int((gaps >= least_gap).sum())]
        points = self.kernels.take_vectors(finest.points, picks)
        normals = self.kernels.take_vectors(finest.normals, picks)
        tree = self.kernels.point_tree(points)
        return Keypoints(points, normals, self.kernels.shape_features(tree, normals, FEATURE_RADIUS * least_gap))
