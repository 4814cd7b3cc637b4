"""Rigid transforms as 4x4 float64 matrices."""

import math
from typing import Any

import numpy as np

from voxlume.compute.backends import as_array, host
from voxlume.compute.data import Cloud
from voxlume.compute.errors import DataError
from voxlume.kernels.interface import Array


def as_pose(matrix: Any, name: str) -> Array:
    if matrix is None:
        return np.eye(4)
    pose = host(as_array(matrix, name)).astype(np.float64)
    if pose.shape != (4, 4) or not np.isfinite(pose).all():
        raise DataError(f"{name} must be a 4x4 matrix of finite numbers, and has the shape {pose.shape}.")
    return pose


def as_rigid_pose(matrix: Any, name: str) -> Array:
    """The nearest rigid transform to a matrix that is one up to rounding."""
    pose = as_pose(matrix, name)
    if matrix is not None:
        left, stretches, right = np.linalg.svd(pose[:3, :3])
        if (
            abs(stretches - 1).max() > 0.01
            or np.linalg.det(pose[:3, :3]) < 0
            or abs(pose[3] - (0, 0, 0, 1)).max() > 1e-6
        ):
            raise DataError(f"{name} must be a rotation and a translation, with 0 0 0 1 as its last row.")
        pose[:3, :3], pose[3] = left @ right, (0, 0, 0, 1)
    return pose


def move_points(points: Array, pose: Array) -> Array:
    return np.asarray(points @ pose[:3, :3].T + pose[:3, 3])


def move_cloud(cloud: Cloud, pose: Array) -> Cloud:
    normals = None if cloud.normals is None else (cloud.normals @ pose[:3, :3].T).astype(cloud.normals.dtype)
    return Cloud(move_points(cloud.points, pose), cloud.colors, normals, cloud.fields, cloud.metadata)


def degrees_turned(pose: Array) -> float:
    skew = pose[:3, :3] - pose[:3, :3].T
    return math.degrees(math.atan2(math.hypot(skew[0, 1], skew[0, 2], skew[1, 2]), np.trace(pose[:3, :3]) - 1))


def matrix_text(pose: Array) -> str:
    """Four lines at full precision, as CloudCompare and `numpy.loadtxt` read them."""
    return "".join(" ".join(repr(value) for value in row) + "\n" for row in pose.tolist())
