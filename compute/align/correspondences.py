"""A few of the source's measured points, paired with the target's, on the host. All lengths are local."""

from typing import NamedTuple

import numpy as np

from voxlume.compute.align.cloud_icp import LEAST_NORMAL_COS
from voxlume.compute.align.scan_pair import ScanPair
from voxlume.compute.runtime.backends import host
from voxlume.kernels.interface import Array, Kernels, Surface

SAMPLE_POINTS = 3000  # at most
SAMPLE_REACH = 6.0  # voxels: the sample is of the points that lie this near the target


class Correspondences(NamedTuple):
    """In the target's frame. A point without a partner has the weight 0.

    Each pair is a column, since NumPy is several times as fast along rows that are long.
    """

    points: Array  # (3, N): the source's
    source_normals: Array
    normals: Array  # the target's, flipped to agree with the source's
    heights: Array  # along those normals
    weights: Array  # Tukey's

    def take(self, indices: Array) -> "Correspondences":
        return Correspondences(*(array.take(indices, axis=-1) for array in self))

    def derivatives(self, centre: Array) -> tuple[Array, Array]:
        """(7, N): how each height changes with a rotation, a translation and a scale, by either cloud's normals.

        The scale's lever ends halfway between the partners. With the source's noise in it, shrinking would pay.
        """
        x, y, z = self.points - centre[:, None]

        def along(normals: Array) -> Array:
            nx, ny, nz = normals
            by_scale = x * nx + y * ny + z * nz - self.heights / 2
            return np.array((y * nz - z * ny, z * nx - x * nz, x * ny - y * nx, nx, ny, nz, by_scale))

        return along(self.source_normals), along(self.normals)


def _on_host(kernels: Kernels, surface: Surface, indices: Array) -> Surface:
    points, normals = (kernels.take_vectors(vectors, indices) for vectors in (surface.points, surface.normals))
    return Surface(host(points), host(normals))


def _as_columns(vectors: Array) -> Array:
    return vectors.T.astype(np.float64, order="C")


def overlapping_sample(pair: ScanPair, pose: Array, voxel: float) -> Surface:
    """On the host, in the source's frame."""
    kernels = pair.kernels
    spread = pair.source.evenly_spread(voxel)
    nearest, _ = kernels.nearest(pair.target.tree(), kernels.move_points(spread.points, pose), SAMPLE_REACH * voxel)
    chosen = np.flatnonzero(host(nearest) >= 0)
    return _on_host(kernels, spread, kernels.to_device(chosen[:: len(chosen) // SAMPLE_POINTS + 1]))


def pair_up(pair: ScanPair, sample: Surface, pose: Array, voxel: float, reach: float) -> Correspondences:
    """As ICP does, with pairs up to `reach` apart. The pose may have a scale near 1."""
    kernels = pair.kernels
    target = pair.target.full_resolution(voxel)
    points = pose[:3, :3] @ _as_columns(sample.points) + pose[:3, 3:]
    nearest, _ = kernels.nearest(target.tree, kernels.to_device(points.T.astype(np.float32, order="C")), reach)
    partners = _on_host(kernels, target, nearest)

    source_normals = pose[:3, :3] @ _as_columns(sample.normals)
    normals = _as_columns(partners.normals)
    cosines = (source_normals * normals).sum(axis=0)
    normals *= np.copysign(1, cosines)
    heights = ((points - _as_columns(partners.points)) * normals).sum(axis=0)

    is_paired = (host(nearest) >= 0) & (abs(cosines) >= LEAST_NORMAL_COS)
    weights = is_paired * np.maximum(1 - (2 * heights / reach) ** 2, 0) ** 2
    return Correspondences(points, source_normals, normals, heights, weights)
