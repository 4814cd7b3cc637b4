"""The settings of alignment, for clouds and for depth frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from voxlume.compute.align.cameras import INTRINSICS, PRESETS
from voxlume.compute.align.cleaning import ScanCleaning
from voxlume.compute.align.control_points import pose_from_pairs
from voxlume.compute.align.distances.settings import DistanceSettings
from voxlume.compute.geometry.classes import MOST_CLASS
from voxlume.compute.geometry.pose import LAST_ROW, MOST_SCALE_ERROR, as_scaled_pose, scale_of
from voxlume.compute.model.errors import DataError
from voxlume.compute.model.settings import Settings, documented, reset, setting, setting_from, specs
from voxlume.kernels.interface import Array, Intrinsics

MOTIONS = {
    "rigid": "Turn and shift",
    "level": "Turn about z, and shift",
    "shift": "Shift only",
    "similarity": "Turn, shift and scale",
    "none": "None: only judge",
}
SCALING_MOTIONS = ("similarity", "none")  # those whose start may have a scale
POSE_PARTS = tuple(f"m{row}{column}" for row in range(3) for column in range(4))


def checked_start(matrix: Any, name: str, motion: str) -> Array:
    """As it is: mending a rounded rotation about 0 0 0 would move a survey by metres. Errors call it by the `name`."""
    pose = as_scaled_pose(matrix, name)
    scale = scale_of(pose)
    if motion not in SCALING_MOTIONS and abs(scale - 1) > MOST_SCALE_ERROR:
        raise DataError(
            f"{name} must be a rotation and a translation, but it scales by {scale:.4g}. "
            "For clouds, the motion similarity (turn, shift and scale) allows that."
        )
    return pose


@documented
@dataclass(frozen=True, kw_only=True)
class AlignSettings(Settings):
    """How `align_clouds` finds and refines a pose."""

    motion: str = setting(
        "rigid", str, "Motion", "What may change, from the starting pose. A scale needs pairs or a near start if it "
        "differs by more than about a tenth. With none, the pose is kept and only judged.", choices=MOTIONS,
    )  # fmt: skip
    metric: str = setting(
        "plane", str, "Metric", "What is made small. Point to plane suits surfaces; generalized suits sparse sweeps.",
        choices={"plane": "Point to plane", "point": "Point to point", "gicp": "Generalized ICP"},
    )  # fmt: skip
    search: bool = setting(
        True, bool, "Search from any pose", "Also match shapes, in case the source lies far from its place. "
        "With a starting pose there is no search.", only={"motion": ("rigid", "level", "shift", "similarity")},
    )  # fmt: skip
    voxel: float | None = setting(
        None, float, "Voxel size", "The size of the details that are aligned. Unless set: a 50th of the smaller "
        "cloud's radius, or about its point spacing.", unit="units", positive=True, slider=(1e-3, 10), log=True,
        unset="Automatic", scope="file",
    )  # fmt: skip
    reach: float = setting(
        3.0, float, "Pair distance", "Points further apart than this many voxels of the current level are not paired.",
        unit="voxels", low=0.5, high=100, slider=(1, 10), log=True,
    )  # fmt: skip
    max_steps: int = setting(
        30, int, "Most steps", "At each of the two finest levels. A level ends sooner when the source stops moving.",
        unit="steps", low=1, high=500, slider=(1, 100),
    )  # fmt: skip
    region: tuple[float, float, float, float, float, float] | None = setting(
        None, float, "Stable region", "Fit only to what the target has inside this box, such as ground that has not "
        "changed. It is in the target's coordinates.",
        unit="units", parts=("x0", "y0", "z0", "x1", "y1", "z1"), unset="Whole target", scope="file",
    )  # fmt: skip
    classes: tuple[int, ...] | None = setting(
        None, int, "Classes", "Fit only the points of these LAS classes, such as 2 for ground and 6 for buildings. "
        "A cloud without classes is used whole.", many=True, low=0, high=MOST_CLASS, form="CLASS", unset="All",
    )  # fmt: skip


@documented
@dataclass(frozen=True, kw_only=True)
class DepthSettings(Settings):
    """How `align_depth` filters and tracks depth frames."""

    depth_scale: float | None = setting(
        None, float, "Depth scale", "The stored value of one metre. Unless set: 1000 for integers, 1 for floats.",
        unit="per m", positive=True, slider=(1, 10000), log=True, unset="By type",
    )  # fmt: skip
    max_distance: float = setting(
        0.1, float, "Pair distance", "Points further apart than this are not paired.",
        unit="m", positive=True, slider=(0.005, 1), log=True,
    )  # fmt: skip
    max_angle: float = setting(
        30.0, float, "Pair angle", "Points whose normals differ by more than this are not paired.",
        unit="°", positive=True, high=90, slider=(1, 90),
    )  # fmt: skip
    max_depth: float | None = setting(
        None, float, "Far limit", "Ignore what is further from the camera, where depth is least exact.",
        unit="m", positive=True, slider=(0.3, 20), log=True, unset="None",
    )  # fmt: skip
    smoothing: float = setting(
        0.04, float, "Smoothing", "The bilateral filter evens out depth differences up to about this size.",
        unit="m", positive=True, slider=(0.005, 0.3), log=True,
    )  # fmt: skip
    steps: tuple[int, int, int] = setting(
        (4, 5, 10), int, "Steps", "ICP steps at a quarter, a half and the full resolution.",
        unit="steps", low=0, high=100, slider=(0, 40), parts=("coarse", "middle", "fine"),
    )  # fmt: skip
    fallback: bool = setting(
        True, bool, "Recover from a large motion", "Where tracking fails, align the frames as clouds and track again."
    )


@dataclass(frozen=True, kw_only=True)
class AlignJobSettings(DistanceSettings, ScanCleaning, AlignSettings, DepthSettings):
    """What the command line and the panel set beyond those. In Python, these are arguments."""

    camera: str = setting(
        "file", str, "Camera", "A preset for depth frames, or a file with intrinsics beside them.",
        choices={"file": "From a file beside", **{key: camera.name for key, camera in PRESETS.items()}},
    )  # fmt: skip
    intrinsics: Intrinsics | None = setting_from(INTRINSICS, None)
    pose: tuple[float, ...] | None = setting(
        None, float, "Starting pose", "The top three rows of the matrix to start from. It is then only refined.",
        parts=POSE_PARTS, unset="None", scope="part", edit=True,
    )  # fmt: skip
    pairs: tuple[tuple[float, ...], ...] = setting(
        (), float, "Point pairs", "A place in the source and the same in the target. Enough of them give the starting "
        "pose, unless a matrix does. Give the flag for each.",
        parts=("sx", "sy", "sz", "tx", "ty", "tz"), many=True, replaces=("pose",), scope="part", edit=True,
    )  # fmt: skip

    # For many scans, which go by their indices
    fixed: int | None = setting(
        None, int, "Fixed scan", "The scan that stays where it is, counted from 0. Only its group is merged.",
        low=0, unset="First of the largest group", scope="part", edit=True,
    )  # fmt: skip
    merged_spacing: float | None = setting(
        None, float, "Thin the merged cloud", "Keep one measured point in each cube of this side.",
        unit="units", positive=True, slider=(1e-3, 10), log=True, unset="All points", scope="file",
    )  # fmt: skip
    rejected_links: tuple[tuple[int, int], ...] = setting(
        (), int, "Rejected links", "Two scans whose link is not to be used. Give the flag for each.",
        low=0, parts=("first", "second"), many=True, scope="part", edit=True,
    )  # fmt: skip
    given_links: tuple[tuple[float, ...], ...] = setting(
        (), float, "Given links", "Two scans, and the top three rows of the matrix that takes the first onto the "
        "second. Give the flag for each.", parts=("source", "target", *POSE_PARTS), many=True, scope="part", edit=True,
    )  # fmt: skip
    scan_pair: tuple[int, int] | None = setting(
        None, int, "Pair of scans", "Align only these two of many scans.",
        low=0, parts=("source", "target"), unset="All", scope="part", edit=True,
    )  # fmt: skip

    @property
    def given_link_matrices(self) -> list[tuple[float, float, Array]]:
        """Each with its source and its target."""
        return [(source, target, _matrix_from(rows)) for source, target, *rows in self.given_links]

    @property
    def matrix(self) -> Array | None:
        """The setting `pose` as a 4x4 matrix."""
        return None if self.pose is None else _matrix_from(self.pose)

    @property
    def initial(self) -> Array | None:
        """The starting pose as a 4x4 matrix. None where neither a matrix nor the pairs give one."""
        if self.pose is None:
            return pose_from_pairs(self.pairs, self.motion)
        return checked_start(self.matrix, "The starting pose", self.motion)

    @property
    def has_start(self) -> bool:
        return self.pose is not None or self.initial is not None

    @property
    def without_distances(self) -> "AlignJobSettings":
        """All that the pose depends on."""
        return reset(self, specs(DistanceSettings))

    @property
    def for_frames(self) -> "AlignJobSettings":
        """Depth frames move rigidly, whatever is set for clouds."""
        return replace(self, motion="rigid")


def pose_setting(matrix: Array) -> tuple[float, ...]:
    """A 4x4 matrix as the value of the setting `pose`."""
    return tuple(matrix[:3].ravel().tolist())


def _matrix_from(top_rows: Sequence[float]) -> Array:
    return np.reshape((*top_rows, *LAST_ROW), (4, 4))
