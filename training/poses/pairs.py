"""Pairs of scans with known poses: fragments of rooms, and generated ones. Each source is turned at random."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from voxlume.compute.geometry.points import probe_points
from voxlume.compute.geometry.pose import move_points, rotation_degrees
from voxlume.kernels.interface import Array
from voxlume.training.poses.generated import KINDS

# How far from the truth a right pose may be
FRAGMENT_DEGREES = 15.0
FRAGMENT_METRES = 0.3
GENERATED_DEGREES = 5.0
GENERATED_SHARE = 0.05  # of the smaller scan's radius


class KnownPair(NamedTuple):
    source: Array
    target: Array
    truth: Array | None  # None for scans that have nothing in common
    most_degrees: float = 0.0
    most_distance: float = 0.0  # of the source's points from their true places, on average

    def is_right(self, transform: Array) -> bool:
        if self.truth is None:
            return False
        points = probe_points(self.source)
        distance = np.linalg.norm(move_points(points, transform) - move_points(points, self.truth), axis=1).mean()
        degrees = rotation_degrees(transform @ np.linalg.inv(self.truth))
        return bool(degrees <= self.most_degrees and distance <= self.most_distance)

    def turned(self, seed: int) -> "KnownPair":
        turn = np.eye(4)
        turn[:3, :3] = Rotation.random(rng=seed).as_matrix()
        truth = None if self.truth is None else self.truth @ turn.T
        return self._replace(source=move_points(self.source, turn), truth=truth)


@cache
def listed_fragments(folder: Path) -> list[dict[str, str]]:
    """The lines of `pairs.jsonl`. Each has a `list`, a `scene`, a `source`, a `target` and a `transform`."""
    return [json.loads(line) for line in (folder / "pairs.jsonl").read_text().splitlines()]


def _fragment(folder: Path, scene: str, name: str) -> Array:
    with np.load(folder / f"{scene}.npz") as millimetres:
        return np.asarray(millimetres[name] / 1000)


def fragment_pair(folder: Path, index: int) -> KnownPair:
    entry = listed_fragments(folder)[index]
    source, target = (_fragment(folder, entry["scene"], entry[side]) for side in ("source", "target"))
    truth = np.vstack((entry["transform"], (0, 0, 0, 1)))
    return KnownPair(source, target, truth, FRAGMENT_DEGREES, FRAGMENT_METRES).turned(index)


def unrelated_fragments(folder: Path, index: int, other_index: int) -> KnownPair:
    """Those two pairs are of different scenes."""
    return KnownPair(fragment_pair(folder, index).source, fragment_pair(folder, other_index).target, None)


def generated_pair(kind: str, seed: int) -> KnownPair:
    source, target = KINDS[kind](np.random.default_rng(seed))
    radius = min(np.sqrt(scan.var(axis=0).sum()) for scan in (source, target))
    return KnownPair(source, target, np.eye(4), GENERATED_DEGREES, GENERATED_SHARE * radius).turned(seed)


def unrelated_generated(kind: str, seed: int) -> KnownPair:
    return KnownPair(generated_pair(kind, seed).source, generated_pair(kind, seed + 1).target, None)
