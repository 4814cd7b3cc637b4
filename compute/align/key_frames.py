"""Closing the loops of a track: its *key frames* are adjusted as many scans are, and the others follow them.

The numbers here are tuned.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxlume.compute.align.multiway.found_links import FoundLinks, adjusted_alignment
from voxlume.compute.align.multiway.linking import find_links_along_track
from voxlume.compute.align.multiway.result import Link
from voxlume.compute.align.multiway.scan_set import ScanSet, ThinnedScan
from voxlume.compute.align.settings import AlignSettings
from voxlume.compute.geometry.pose import move_points
from voxlume.kernels.interface import Array, Kernels

KEY_FRAME_MOVE = 0.2  # of the distance to the scene: how far its points move in the camera until the next key frame
LEAST_KEY_FRAMES = 3  # fewer make no loop
LOOP_SHORTCUT = 0.5  # of the change of view along the track


class KeyFrame(NamedTuple):
    frame: int
    scan: ThinnedScan  # where tracking has put it


def change_of_view(key: KeyFrame, key_pose: Array, pose: Array) -> float:
    """How far the key frame's points move in the camera from its pose to another, as a share of their distance."""
    before, now = (move_points(key.scan.extent.probes, np.linalg.inv(each)) for each in (key_pose, pose))
    return float(np.linalg.norm(now - before, axis=1).mean() / np.linalg.norm(before, axis=1).mean())


def _closes_a_loop(link: Link, keys: Sequence[KeyFrame], tracked: Array) -> bool:
    """Whether the camera has come back: its view changes far less along the link than along the track."""
    first, last = link.ends
    steps = itertools.pairwise(keys[first : last + 1])
    along_track = sum(change_of_view(key, tracked[key.frame], tracked[later.frame]) for key, later in steps)
    moved = np.linalg.inv(link.transform) if link.source == first else link.transform
    along_link = change_of_view(keys[first], tracked[keys[first].frame], moved @ tracked[keys[last].frame])
    return along_link < LOOP_SHORTCUT * along_track


def adjusted_track(kernels: Kernels, tracked: Array, keys: Sequence[KeyFrame]) -> tuple[Array, tuple[Link, ...]]:
    """The poses of all frames, and the links between key frames, which go by their frames' indices.

    Without a loop the poses stay: links between clouds are then no better than the tracker's own steps.
    """
    if len(keys) < LEAST_KEY_FRAMES:
        return tracked, ()
    scans = ScanSet(kernels, [key.scan for key in keys], AlignSettings())
    frames = [key.frame for key in keys]
    alignment = adjusted_alignment(FoundLinks.of(scans, find_links_along_track(scans), np.eye(4)), (), ())
    if alignment.groups.any() or not any(_closes_a_loop(link, keys, tracked) for link in alignment.links):
        return tracked, ()

    links = []
    for link in alignment.links:
        source, target = frames[link.source], frames[link.target]
        between_cameras = np.linalg.inv(tracked[target]) @ link.transform @ tracked[source]
        links.append(link._replace(source=source, target=target, transform=between_cameras))
    return _blended(tracked, frames, alignment.transforms), tuple(links)


def _blended(tracked: Array, key_frames: Sequence[int], corrections: Array) -> Array:
    """Each frame lies between where the corrections of the key frames before and after it would put it."""
    from scipy.spatial.transform import Rotation  # slow to import

    places = np.interp(np.arange(len(tracked)), key_frames, np.arange(len(key_frames)))
    before = np.floor(places).astype(int)
    shares = (places - before)[:, None]
    by_before = corrections[before] @ tracked
    by_after = corrections[np.ceil(places).astype(int)] @ tracked
    differences = np.linalg.inv(by_before) @ by_after
    turns = Rotation.from_matrix(differences[:, :3, :3]).as_rotvec()
    differences[:, :3, :3] = Rotation.from_rotvec(shares * turns).as_matrix()
    differences[:, :3, 3] *= shares
    return np.asarray(by_before @ differences)
