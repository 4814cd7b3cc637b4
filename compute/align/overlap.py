"""How well two clouds coincide at a pose.

*Probes* of one cloud look for their nearest point in the other. An *inlier* lies on the other's surface, with a like
normal. A *conflict* lies straight in front of that surface or behind it, where the other scan would have seen it, and so
speaks against the pose. Any other probe may just show what the other scan did not see.

The *stiffness* is ICP's matrix AtA for (rotation, translation) about the inliers' centre, with rotations measured by how
far they move the inliers. Here each product has one normal from either cloud, so that their noise cancels.

The numbers here are tuned.
"""

from typing import NamedTuple

import numpy as np

from voxlume.compute.align.motions import Motions
from voxlume.compute.align.result import ATA_INDICES
from voxlume.kernels import interface
from voxlume.kernels.interface import Array, Kernels, OverlapLimits, Surface
from voxlume.kernels.pose_fits import cross_matrix

INLIER_DISTANCE = 2.0  # voxels, to the nearest point
INLIER_HEIGHT = 0.75  # voxels, above that point's tangent plane
INLIER_COS = 0.8  # of the angle between the normals: about 37 degrees
NEAR_DISTANCE = 4.0  # voxels
CONFLICT_DISTANCE = 10.0  # voxels
CONFLICT_HEIGHT = 1.5  # voxels
CONFLICT_COS = 0.9  # of the angle between the normal and the way to the probe: about 26 degrees

NEGLIGIBLE_STIFFNESS = 1e-5  # for each probe: that of a slope of 0.3%

TO_CROSS_MATRIX = np.array(
    [cross_matrix(axis).ravel() for axis in np.eye(3)]
)  # a vector times this is its `cross_matrix`, flattened


class OverlapStats(NamedTuple):
    """How the probes lie on the other cloud. Places and directions are the target's."""

    inliers: int
    overlap: float  # the inliers' share of all probes
    inlier_ratio: float  # their share of the probes that come near the other surface, and do not just continue it
    conflict_share: float  # of the conflicts and those near probes together
    mean_height: float  # of the inliers, in voxels
    mean_squared_height: float
    centre: Array  # of the inliers
    radius: float  # their root mean square distance from it

    # Of the motions that are allowed, each in rising order
    stiffnesses: Array  # the eigenvalues, for each probe
    eigenmotions: Array  # (6, count)
    agreements: Array  # the stiffness, as a share of that of the inliers and the conflicts together

    def motions(self, which: Array) -> Motions:
        """Those of the eigenmotions. Each moves the inliers by about 1."""
        columns = self.eigenmotions[:, which].copy()
        columns[:3] /= self.radius
        return Motions(columns, self.centre)


def overlap_sums(kernels: Kernels, probes: Surface, surface: Surface, poses: Array, voxel: float) -> Array:
    """On the host, for (K, 4, 4) poses that move the probes onto the surface."""
    limits = OverlapLimits(
        INLIER_DISTANCE * voxel,
        INLIER_HEIGHT * voxel,
        INLIER_COS,
        NEAR_DISTANCE * voxel,
        CONFLICT_DISTANCE * voxel,
        CONFLICT_HEIGHT * voxel,
        CONFLICT_COS,
    )
    return kernels.overlap_sums(probes, surface, poses, limits)


def _shares(part: Array, whole: Array) -> Array:
    """The generalized eigenvalues of two stacks of stiffnesses."""
    padded = whole + NEGLIGIBLE_STIFFNESS * np.eye(whole.shape[-1])
    values, vectors = np.linalg.eigh(padded)
    whitening = vectors / np.sqrt(values.clip(NEGLIGIBLE_STIFFNESS))[..., None, :]
    return np.linalg.eigvalsh(whitening.mT @ part @ whitening).clip(0, 1)


def stats_from(sums: Array, probes: int, frames: Array, allowed: Motions, voxel: float) -> list[OverlapStats]:
    """One for each row of sums. The (K, 4, 4) `frames` take the places in those sums to the target's."""
    inliers = sums[:, interface.INLIERS]
    near = sums[:, interface.NEAR_PROBES]
    conflicts = sums[:, interface.CONFLICTS]
    per_inlier = sums / inliers.clip(1)[:, None]
    centres = per_inlier[:, interface.INLIER_POSITION]
    variances = per_inlier[:, interface.INLIER_SQUARED_POSITION] - (centres * centres).sum(axis=1)
    radii = np.sqrt(variances.clip(voxel**2))

    # A row J about the centre, with its rotation measured at the radius and in the target's directions, is `change` J.
    rotations = frames[:, :3, :3]
    change = np.zeros((len(sums), 6, 6))
    change[:, :3, :3] = rotations / radii[:, None, None]
    change[:, :3, 3:] = -change[:, :3, :3] @ (centres @ TO_CROSS_MATRIX).reshape(-1, 3, 3)
    change[:, 3:, 3:] = rotations
    change = allowed.columns.T @ change
    cross, of_inliers, of_conflicts = (
        change @ sums[:, part][:, ATA_INDICES] @ change.mT / probes
        for part in (interface.CROSS_STIFFNESS, interface.INLIER_STIFFNESS, interface.CONFLICT_STIFFNESS)
    )
    stiffnesses, eigenvectors = np.linalg.eigh(cross)

    return list(
        map(
            OverlapStats,
            inliers.astype(int).tolist(),
            (inliers / probes).tolist(),
            (inliers / near.clip(1)).tolist(),
            (conflicts / (conflicts + near).clip(1)).tolist(),
            (per_inlier[:, interface.INLIER_HEIGHT] / voxel).tolist(),
            (per_inlier[:, interface.INLIER_SQUARED_HEIGHT] / voxel**2).tolist(),
            np.einsum("kij,kj->ki", rotations, centres) + frames[:, :3, 3],
            radii.tolist(),
            stiffnesses,
            allowed.columns @ eigenvectors,
            _shares(cross, of_inliers + of_conflicts),
        )
    )
