"""Tracking a folder of depth frames, each against the one before."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from voxlume.compute.align.result import Alignment
from voxlume.compute.align.settings import DepthSettings
from voxlume.compute.align.tracker import DepthTracker, as_depth, depth_cloud
from voxlume.compute.geometry.pose import move_points
from voxlume.compute.io.formats import COMPANION, named_format
from voxlume.compute.io.reading import read_image
from voxlume.compute.io.volumes.file_names import visible_files
from voxlume.compute.model.data import Cloud
from voxlume.compute.model.errors import FileError
from voxlume.compute.runtime.engine import Engine
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.runtime.stages import UNLIMITED, StageCache
from voxlume.kernels import progress
from voxlume.kernels.interface import Array, Intrinsics

MOST_MERGED_POINTS = 3_000_000  # of all frames together: as many as the 3-D view draws while it moves


@dataclass(frozen=True, eq=False)
class Trajectory:
    frames: Sequence[Path]
    poses: Array  # each takes its frame into the first one's camera
    steps: Sequence[Alignment]  # `steps[i]` aligned frame i + 1 to frame i
    merged: Cloud  # thinned, in the order of the frames, with the field `frame`

    @property
    def trusted(self) -> bool:
        return all(step.trusted for step in self.steps)

    @property
    def message(self) -> str:
        doubtful = [(frame, step) for frame, step in zip(self.frames[1:], self.steps, strict=True) if not step.trusted]
        if not doubtful:
            return f"Tracked {len(self.frames)} frames, and every step is trusted."
        frame, step = doubtful[0]
        return f"{len(doubtful)} of {len(self.steps)} steps are not trusted. The first is {frame.name}. {step.message}"

    def tum_text(self) -> str:
        """The poses in the TUM format. The times are the frames' names if these are numbers, and else count from 0."""
        from scipy.spatial.transform import Rotation

        times = [frame.stem for frame in self.frames]
        if not all(re.fullmatch(r"[0-9]+(\.[0-9]+)?", time) for time in times):
            times = [str(index) for index in range(len(times))]
        positions = self.poses[:, :3, 3]
        quaternions = Rotation.from_matrix(self.poses[:, :3, :3]).as_quat()
        rows = np.hstack((positions, quaternions)).tolist()
        lines = [f"{time} {' '.join(map(repr, row))}\n" for time, row in zip(times, rows, strict=True)]
        return "# timestamp tx ty tz qx qy qz qw\n" + "".join(lines)


def _holds_pixels(path: Path) -> bool:
    file_format = named_format(path)
    return file_format is not None and file_format is not COMPANION and not file_format.cloud


def frames_in(folder: Path) -> list[Path]:
    """Where colour frames lie among them, only those with `depth` in their names."""
    images = [path for path in visible_files(folder) if _holds_pixels(path)]
    frames = [path for path in images if "depth" in path.name.lower()] or images
    if len(frames) < 2:
        raise FileError(
            f"Cannot track {folder}: it holds {len(frames)} depth frames, and needs at least 2.",
            flag_hint="To align the clouds in a folder, give --together.",
        )
    return frames


def read_depth(path: Path) -> Array:
    return as_depth(read_image(path), str(path))


def track(frames: Sequence[Path], intrinsics: Intrinsics, settings: DepthSettings, executor: Executor) -> Trajectory:
    def align(source: Array, target: Array, engine: Engine) -> Alignment:
        return DepthTracker(engine.kernels, source, target, StageCache(UNLIMITED)).align(intrinsics, settings, None)

    poses = [np.eye(4)]
    steps = []
    clouds = []
    previous = None
    for index, frame in enumerate(frames):
        progress.report(f"Tracking frame {index + 1} of {len(frames)}", index / len(frames))
        depth = read_depth(frame)
        if previous is not None:
            steps.append(executor.compute(partial(align, depth, previous)))
            poses.append(poses[-1] @ steps[-1].transform)
        previous = depth
        points = depth_cloud(depth, intrinsics, settings).points
        stride = len(points) * len(frames) // MOST_MERGED_POINTS + 1
        clouds.append(move_points(points[::stride], poses[-1]))

    frame_numbers = np.repeat(np.arange(len(clouds), dtype=np.int32), [len(cloud) for cloud in clouds])
    return Trajectory(frames, np.array(poses), steps, Cloud(np.concatenate(clouds), fields={"frame": frame_numbers}))
