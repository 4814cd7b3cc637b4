"""A few of the source's measured points, paired with the target's, on the host. All lengths are local."""

from typing import NamedTuple

import numpy as np

from voxlume.compute.align.cloud_icp import LEAST_NORMAL_COS
from voxlume.compute.align.scan_pair import ScanPair
from voxlume.compute.geometry.pose import move_points
from voxlume.compute.runtime.backends import host
from voxlume.kernels.interface import Array, Surface

SAMPLE_POINTS = 3000  # at most
SAMPLE_REACH = 6.0  # voxels: the sample is of the points that lie this near the target


class Correspondences(NamedTuple):
    """In the target's frame. A point without a partner has the weight 0."""

    points: Array  # the source's
    source_normals: Array
    normals: Array  # the target's, flipped to agree with the source's
    heights: Array  # along those normals
    weights: Array  # Tukey's

    def rows(self, centre: Array) -> tuple[Array, Array]:
        """How each height changes with a rotation, a translation and a scale, by either cloud's normals.

        The scale's lever ends halfway between the partners. With the source's noise in it, shrinking would pay.
        """
        levers = self.points - centre
        x, y, z = levers.T

        def rows_by(normals: Array) -> Array:
            nx, ny, nz = normals.T
            by_scale = x * nx + y * ny + z * nz - self.heights / 2
            return np.array((y * nz - z * ny, z * nx - x * nz, x * ny - y * nx, nx, ny, nz, by_scale)).T

        return rows_by(self.source_normals), rows_by(self.normals)


def overlapping_sample(pair: ScanPair, pose: Array, voxel: float) -> Surface:
    """On the host, in the source's frame."""
    spread = pair.source.evenly_spread(voxel)
    moved = pair.kernels.move_points(spread.points, pose)
    nearest, _ = pair.kernels.nearest(pair.target.tree(), moved, SAMPLE_REACH * voxel)
    chosen = np.flatnonzero(host(nearest) >= 0)
    chosen = pair.kernels.to_device(chosen[:: len(chosen) // SAMPLE_POINTS + 1])
    return Surface(host(spread.points.take(chosen, axis=0)), host(spread.normals.take(chosen, axis=0)))


def pair_up(pair: ScanPair, sample: Surface, pose: Array, voxel: float, reach: float) -> Correspondences:
    """As ICP does, with pairs up to `reach` apart. The pose may have a scale near 1."""
    target = pair.target.full_resolution(voxel)
    points = move_points(sample.points, pose)
    source_normals = sample.normals @ pose[:3, :3].T
    nearest, _ = pair.kernels.nearest(target.tree, pair.kernels.to_device(points.astype(np.float32)), reach)
    normals = host(target.normals.take(nearest, axis=0)).astype(np.float64)
    cosines = np.einsum("ij,ij->i", source_normals, normals)
    normals *= np.where(cosines < 0, -1, 1)[:, None]
    heights = np.einsum("ij,ij->i", points - host(target.points.take(nearest, axis=0)), normals)

    is_paired = (host(nearest) >= 0) & (abs(cosines) >= LEAST_NORMAL_COS)
    weights = is_paired * (1 - (2 * heights / reach) ** 2).clip(0) ** 2
    return Correspondences(points, source_normals, normals, heights, weights)
