"""The poses that an alignment may end at. Flat scans stay in their plane."""

from typing import NamedTuple

import numpy as np

from voxlume.compute.align.motions import ALL_MOTIONS, Motions
from voxlume.compute.align.scan_pair import ScanPair
from voxlume.compute.align.search import PoseFit
from voxlume.compute.geometry.pose_fits import TurnFit, kabsch, shortest_turn
from voxlume.kernels.interface import Array

PARALLEL_SINE = 1e-3  # planes that differ by less are taken to be parallel


class Constraint(NamedTuple):
    motions: Motions  # ICP's steps
    fit: PoseFit  # of a pose to matched points
    plane_normals: tuple[Array, Array] | None = None  # of flat scans: the source's and the target's

    def allowed_start(self, pose: Array) -> Array:
        """A flat source is laid in the target's plane. Both planes go through their scan's centre."""
        if self.plane_normals is None:
            return pose
        source_normal, normal = self.plane_normals
        moved_normal = pose[:3, :3] @ source_normal
        laid = np.eye(4)
        laid[:3, :3] = (
            shortest_turn(moved_normal if moved_normal @ normal >= 0 else -moved_normal, normal) @ pose[:3, :3]
        )
        laid[:3, 3] = pose[:3, 3] - normal * (normal @ pose[:3, 3])
        return laid


def constraint_for(pair: ScanPair) -> Constraint:
    source_normal = pair.source.plane_normal
    normal = pair.target.plane_normal
    if source_normal is None or normal is None:
        return Constraint(ALL_MOTIONS, kabsch)
    in_plane = np.linalg.svd(normal[None])[2][1:]
    # Scans that lie in parallel planes are the same side up. Of others, that is not known.
    are_parallel = np.linalg.norm(np.cross(source_normal, normal)) < PARALLEL_SINE
    fit: PoseFit = kabsch
    if are_parallel:
        fit = TurnFit(tuple(normal.tolist()))
    return Constraint(Motions.of_axes(normal[None], in_plane), fit, (source_normal, normal))
