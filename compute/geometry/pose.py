"""Rigid transforms as 4x4 float64 matrices on the host: checking and applying them.

A pose takes the point p to `pose[:3, :3] @ p + pose[:3, 3]`. Where that is said, it may scale too.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from voxlume.compute.geometry.cloud_metadata import CoordinateGrid, grid_of, sensor_poses_of
from voxlume.compute.geometry.reference_system import ReferenceSystem
from voxlume.compute.model.data import Cloud
from voxlume.compute.model.errors import DataError
from voxlume.compute.runtime.backends import as_array, host
from voxlume.kernels.interface import Array

LAST_ROW = (0, 0, 0, 1)
LAST_ROW_TOLERANCE = 1e-6
# How far a rotation's singular values may lie from 1
MOST_SCALE_ERROR = 0.01  # admits a matrix that was written with few digits
NEGLIGIBLE_SCALE_ERROR = 1e-12  # float64 rounding: such a matrix is kept bit for bit


def as_pose(matrix: Any, name: str) -> Array:
    """A float64 copy of any finite 4x4 matrix; the identity for None. `name` is what error messages call it."""
    if matrix is None:
        return np.eye(4)
    pose = host(as_array(matrix, name)).astype(np.float64)
    if pose.shape != (4, 4) or not np.isfinite(pose).all():
        raise DataError(f"{name} must be a 4x4 matrix of finite numbers, and has the shape {pose.shape}.")
    return pose


def as_rigid_pose(matrix: Any, name: str) -> Array:
    """The nearest rigid transform to a matrix that is one up to rounding."""
    pose = as_pose(matrix, name)
    if matrix is None:
        return pose
    u, scales, vt = np.linalg.svd(pose[:3, :3])
    scale_error = abs(scales - 1).max()
    mirrors = np.linalg.det(pose[:3, :3]) < 0
    projects = abs(pose[3] - LAST_ROW).max() > LAST_ROW_TOLERANCE
    if scale_error > MOST_SCALE_ERROR or mirrors or projects:
        raise DataError(f"{name} must be a rotation and a translation, with 0 0 0 1 as its last row.")
    if scale_error > NEGLIGIBLE_SCALE_ERROR:
        pose[:3, :3] = u @ vt
    pose[3] = LAST_ROW
    return pose


def scale_of(matrix: Array) -> float:
    """By how much it enlarges; exactly 1 for a matrix that is rigid up to float64's rounding."""
    scale = float(np.cbrt(np.linalg.det(matrix[:3, :3])))
    return 1.0 if abs(scale - 1) <= NEGLIGIBLE_SCALE_ERROR else scale


def as_scaled_pose(matrix: Any, name: str) -> Array:
    """A matrix that, up to rounding, turns, shifts, and scales by one factor. It is kept as it is."""
    pose = as_pose(matrix, name)
    scale = scale_of(pose)
    if not 0 < scale < math.inf:
        raise DataError(
            f"{name} must be a rotation and a translation, perhaps with a scale, but it mirrors or flattens."
        )
    as_rigid_pose(pose @ np.diag((1 / scale, 1 / scale, 1 / scale, 1)), name)
    pose[3] = LAST_ROW
    return pose


def translation(by: Array) -> Array:
    """The pose that only shifts."""
    pose = np.eye(4)
    pose[:3, 3] = by
    return pose


def pose_from_quaternion(quaternion: Sequence[float], shift: Sequence[float]) -> Array:
    """From w, x, y and z, of any length. Four zeros, which some programs write for no rotation, are taken as that."""
    from scipy.spatial.transform import Rotation  # slow to import, and seldom needed

    pose = translation(np.array(shift))
    if any(quaternion):
        pose[:3, :3] = Rotation.from_quat(quaternion, scalar_first=True).as_matrix()
    return as_pose(pose, "A pose")


def quaternion_of(pose: Array) -> Array:
    """Its rotation as w, x, y and z."""
    from scipy.spatial.transform import Rotation

    return np.asarray(Rotation.from_matrix(pose[:3, :3]).as_quat(canonical=True, scalar_first=True))


def rotation_degrees(pose: Array) -> float:
    """The angle of a pose's rotation, from 0 to 180."""
    rotation = pose[:3, :3] / scale_of(pose)
    skew = rotation - rotation.T
    twice_sine = math.hypot(skew[0, 1], skew[0, 2], skew[1, 2])
    twice_cosine = np.trace(rotation) - 1
    return math.degrees(math.atan2(twice_sine, twice_cosine))


def rotation_vector(pose: Array) -> Array:
    """Along the axis of its rotation, and as long as the angle in degrees."""
    rotation = pose[:3, :3]
    degrees = rotation_degrees(pose)
    skew = rotation - rotation.T
    axis = np.array([skew[2, 1], skew[0, 2], skew[1, 0]])
    if degrees > 90:  # towards a half turn the skew part vanishes, and gives only the sign
        unmoved = np.linalg.eigh(rotation + rotation.T)[1][:, -1]
        axis = unmoved if unmoved @ axis >= 0 else -unmoved
    return np.asarray(degrees * axis / (np.linalg.norm(axis) or 1))


def matrix_text(pose: Array) -> str:
    """Four lines at full precision, as CloudCompare and `numpy.loadtxt` read them."""
    lines = (" ".join(map(repr, row)) for row in pose.tolist())
    return "\n".join(lines) + "\n"


def move_points(points: Array, pose: Array) -> Array:
    """Apply a pose to (N, 3) points on the host."""
    return np.asarray(points @ pose[:3, :3].T + pose[:3, 3])


def move_cloud(cloud: Cloud, pose: Array, into: ReferenceSystem | None = None) -> Cloud:
    """Apply a pose to a cloud's points, normals and sensors. It leaves its reference system, for the one given or none."""
    scale = scale_of(pose)
    unscaled = np.diag((1 / scale, 1 / scale, 1 / scale, 1))  # for what is turned and shifted, but keeps its size
    normals = cloud.normals
    if normals is not None:
        normals = (normals @ (pose @ unscaled)[:3, :3].T).astype(
            normals.dtype if normals.dtype.kind == "f" else np.float32
        )
    sensors = tuple(sensor._replace(matrix=pose @ sensor.matrix @ unscaled) for sensor in sensor_poses_of(cloud))
    metadata = {**cloud.metadata, "reference_system": into, "sensor_poses": sensors}
    if grid := grid_of(cloud):
        # A rotation mixes the axes, so each needs the finest scale.
        metadata["grid"] = CoordinateGrid(np.full(3, scale * abs(grid.scales).min()), offsets=None)
    return Cloud(move_points(cloud.points, pose), cloud.colors, normals, cloud.fields, metadata)
