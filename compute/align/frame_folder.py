"""A folder of depth frames: which files those are, and their trajectory and merged cloud."""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from voxlume.compute.align.sequence import SequenceTracker, Track
from voxlume.compute.align.settings import DepthSettings
from voxlume.compute.align.tracker import as_depth, depth_cloud
from voxlume.compute.geometry.pose import move_points
from voxlume.compute.io.formats import COMPANION, named_format
from voxlume.compute.io.reading import read_image
from voxlume.compute.io.volumes.file_names import visible_files
from voxlume.compute.model.data import Cloud
from voxlume.compute.model.errors import FileError
from voxlume.compute.runtime.executor import Executor
from voxlume.kernels import progress
from voxlume.kernels.interface import Array, Intrinsics

MOST_MERGED_POINTS = 3_000_000  # of all frames together: as many as the 3-D view draws while it moves
MOST_PREVIEW_POINTS = 200_000
PREVIEW_SECONDS = 0.3  # between two previews


@dataclass(frozen=True, eq=False, kw_only=True)
class Trajectory(Track):
    frames: Sequence[Path]
    merged: Cloud  # thinned, in the order of the frames, with the field `frame`

    @property
    def message(self) -> str:
        doubtful = [(frame, step) for frame, step in zip(self.frames[1:], self.steps, strict=True) if not step.trusted]
        if not doubtful:
            return f"Tracked {len(self.frames)} frames, and every step is trusted. {self._describe_loops()}"
        frame, step = doubtful[0]
        return f"{len(doubtful)} of {len(self.steps)} steps are not trusted. The first is {frame.name}. {step.message}"

    def _describe_loops(self) -> str:
        if not self.links:
            return "The track has no loop, so its errors add up."
        bad = sum(not link.fits for link in self.links)
        closed = f"Its loops are closed by {len(self.links)} links between key frames"
        return f"{closed}, of which {bad} fit badly." if bad else f"{closed}."

    def tum_text(self) -> str:
        """The poses in the TUM format. The times are the frames' names if these are numbers, and else count from 0."""
        from scipy.spatial.transform import Rotation

        times = [frame.stem for frame in self.frames]
        if not all(re.fullmatch(r"[0-9]+(\.[0-9]+)?", stamp) for stamp in times):
            times = [str(index) for index in range(len(times))]
        positions = self.poses[:, :3, 3]
        quaternions = Rotation.from_matrix(self.poses[:, :3, :3]).as_quat()
        rows = np.hstack((positions, quaternions)).tolist()
        lines = [f"{stamp} {' '.join(map(repr, row))}\n" for stamp, row in zip(times, rows, strict=True)]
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
            flag_hint="With --together, a folder may hold clouds instead.",
        )
    return frames


def read_depth(path: Path) -> Array:
    return as_depth(read_image(path), str(path))


class TrackSoFar(NamedTuple):
    """Before it is adjusted."""

    poses: Array
    merged: Cloud  # as in `Trajectory`, but with fewer points


def _merged(clouds: Sequence[Array], poses: Sequence[Array] | Array, stride: int = 1) -> Cloud:
    moved = [move_points(points[::stride], pose) for points, pose in zip(clouds, poses, strict=True)]
    frame_numbers = np.repeat(np.arange(len(moved), dtype=np.int32), [len(points) for points in moved])
    return Cloud(np.concatenate(moved), fields={"frame": frame_numbers})


def track_files(
    frames: Sequence[Path], intrinsics: Intrinsics, settings: DepthSettings, executor: Executor, with_previews: bool
) -> Iterator[TrackSoFar | Trajectory]:
    """The trajectory comes last."""
    tracker = SequenceTracker(intrinsics, settings, executor)
    clouds = []
    previewed = -PREVIEW_SECONDS
    for index, frame in enumerate(frames):
        with progress.within(f"Tracking frame {index + 1} of {len(frames)}", index, len(frames)):
            depth = read_depth(frame)
            tracker.add(depth)
        points = depth_cloud(depth, intrinsics, settings).points
        clouds.append(points[:: len(points) * len(frames) // MOST_MERGED_POINTS + 1].copy())
        if with_previews and (time.monotonic() > previewed + PREVIEW_SECONDS or frame is frames[-1]):
            stride = sum(map(len, clouds)) // MOST_PREVIEW_POINTS + 1
            yield TrackSoFar(np.array(tracker.poses), _merged(clouds, tracker.poses, stride))
            previewed = time.monotonic()
    track = tracker.finish()
    yield Trajectory(track.poses, track.steps, track.links, frames=frames, merged=_merged(clouds, track.poses))
