"""The poses that an alignment may end at: those that its motion allows. Flat scans also stay in their plane."""

from typing import NamedTuple

import numpy as np

from voxlume.compute.align.motions import ALL_MOTIONS, Motions
from voxlume.compute.align.scan_pair import ScanPair
from voxlume.compute.geometry.pose_fits import LEVEL_FIT, RIGID_FIT, fit_for, shortest_turn
from voxlume.kernels.interface import Array
from voxlume.kernels.pose_fits import PoseFit

PARALLEL_SINE = 1e-3  # planes that differ by less are taken to be parallel
ALL_AXES = np.eye(3)
Z_AXIS = ALL_AXES[2:]
NO_AXES = ALL_AXES[:0]


class MotionConstraint(NamedTuple):
    motions: Motions  # ICP's steps
    pose_fit: PoseFit  # to matched points
    plane_normals: tuple[Array, Array] | None = None  # of flat scans: the source's and the target's
    may_tilt: bool = True  # to lay a flat source in the target's plane

    def nearest_allowed(self, pose: Array) -> Array:
        """A flat source is laid in the target's plane. Both planes go through their scan's centre."""
        if self.plane_normals is None:
            return pose
        source_normal, normal = self.plane_normals
        laid = pose.copy()
        laid[:3, 3] -= normal * (normal @ pose[:3, 3])
        if self.may_tilt:
            moved_normal = pose[:3, :3] @ source_normal
            same_side_up = moved_normal if moved_normal @ normal >= 0 else -moved_normal
            laid[:3, :3] = shortest_turn(same_side_up, normal) @ pose[:3, :3]
        return laid


MOTIONS_IN_SPACE = {"level": Motions.of_axes(Z_AXIS, ALL_AXES), "shift": Motions.of_axes(NO_AXES, ALL_AXES)}


def _are_parallel(first: Array, second: Array) -> bool:
    return bool(np.linalg.norm(np.cross(first, second)) < PARALLEL_SINE)


def constraint_for(pair: ScanPair, motion: str) -> MotionConstraint:
    """A scale is fitted apart from the pose, and a pose that is only judged is compared with a rigid fit."""
    in_space = MotionConstraint(MOTIONS_IN_SPACE.get(motion, ALL_MOTIONS), fit_for(motion))
    source_normal = pair.source.plane_normal
    normal = pair.target.plane_normal
    if source_normal is None or normal is None:
        return in_space

    normals = source_normal, normal
    in_plane = np.linalg.svd(normal[None])[2][1:]
    turning = Motions.of_axes(normal[None], in_plane)
    if motion == "level" and _are_parallel(normal, Z_AXIS[0]):
        return MotionConstraint(turning, LEVEL_FIT, normals, may_tilt=False)
    if motion in MOTIONS_IN_SPACE:
        return MotionConstraint(Motions.of_axes(NO_AXES, in_plane), in_space.pose_fit, normals, may_tilt=False)
    if not _are_parallel(*normals):  # then it is not known which side is up
        return MotionConstraint(turning, RIGID_FIT, normals)
    return MotionConstraint(turning, PoseFit(axis=tuple(normal.tolist())), normals)
