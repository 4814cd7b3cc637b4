"""Tracking a sequence of depth frames, each against the one before. `key_frames.py` then closes its loops."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from voxlume.compute.align.key_frames import KEY_FRAME_MOVE, KeyFrame, adjusted_track, change_of_view
from voxlume.compute.align.multiway.result import Link
from voxlume.compute.align.multiway.scan_set import ThinnedScan, thin_scan
from voxlume.compute.align.result import Alignment
from voxlume.compute.align.settings import DepthSettings
from voxlume.compute.align.tracker import LEAST_SHAPE_POINTS, SOURCE, DepthTracker
from voxlume.compute.runtime.engine import Engine
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.runtime.stages import UNLIMITED, StageCache
from voxlume.kernels.interface import Array, Intrinsics


@dataclass(frozen=True, eq=False)
class Track:
    """The poses of a depth camera. Distances are in metres.

    Attributes
    ----------
    poses : (N, 4, 4) float64 array
        Each takes its frame into the first one's camera.
    steps : tuple of Alignment
        `steps[i]` aligned frame i + 1 to frame i. Their product is the track before it was adjusted.
    links : tuple of Link
        Those between key frames that adjusted it, with the frames' indices. A track without a loop has none.
    """

    poses: Array
    steps: tuple[Alignment, ...]
    links: tuple[Link, ...] = ()

    @property
    def trusted(self) -> bool:
        """Whether every step is, and every link fits."""
        return all(step.trusted for step in self.steps) and all(link.fits for link in self.links)


class SequenceTracker:
    """It takes the frames one by one, and keeps only the last and the thinned key frames."""

    def __init__(self, intrinsics: Intrinsics, settings: DepthSettings, executor: Executor) -> None:
        self.poses: list[Array] = []  # as they were tracked
        self._intrinsics = intrinsics
        self._settings = settings
        self._executor = executor
        self._steps: list[Alignment] = []
        self._keys: list[KeyFrame] = []
        self._last = np.zeros(0)

    def add(self, depth: Array) -> None:
        if self.poses:
            self._steps.append(self._executor.compute(partial(self._align_to_last, depth)))
        self.poses.append(self.poses[-1] @ self._steps[-1].transform if self._steps else np.eye(4))
        self._last = depth
        key = self._keys[-1] if self._keys else None
        if key is None or change_of_view(key, self.poses[key.frame], self.poses[-1]) > KEY_FRAME_MOVE:
            self._keep_last_as_key_frame()

    def finish(self) -> Track:
        """The last frame is a key frame too, since a loop is likeliest to close there."""
        if self._keys and self._keys[-1].frame < len(self._steps):
            self._keep_last_as_key_frame()
        tracked = np.array(self.poses)
        poses, links = self._executor.compute(lambda engine: adjusted_track(engine.kernels, tracked, self._keys))
        return Track(poses, tuple(self._steps), links)

    def _align_to_last(self, depth: Array, engine: Engine) -> Alignment:
        tracker = DepthTracker(engine.kernels, depth, self._last, StageCache(UNLIMITED))
        return tracker.align(self._intrinsics, self._settings, None)

    def _keep_last_as_key_frame(self) -> None:
        scan = self._executor.compute(self._thin_last)
        if scan is not None:
            self._keys.append(KeyFrame(len(self._steps), scan))

    def _thin_last(self, engine: Engine) -> ThinnedScan | None:
        """None for a frame that shows next to nothing."""
        tracker = DepthTracker(engine.kernels, self._last, self._last)
        points = tracker.valid_points(SOURCE, self._intrinsics, self._settings)
        if len(points) < LEAST_SHAPE_POINTS:
            return None
        return thin_scan(engine.kernels, points, "a frame", self.poses[-1], is_stated=True, voxel=None)
