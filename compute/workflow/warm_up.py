"""Small pieces of work, each of which compiles a group of the CPU's kernels. `kernels/precompile.py` runs them.

Searches get an empty tree and few queries, since building a tree would compile what the parent compiles first.
The pieces of one command share no kernel, since a helper would have to wait for it.
"""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import psutil
from numba.core.compiler_lock import global_compiler_lock

from voxlume.compute.align.api import align_clouds, align_depth
from voxlume.compute.detect.api import detect_centres, outline_cells
from voxlume.compute.detect.measure.api import measure_cells
from voxlume.compute.detect.settings import DetectSettings
from voxlume.compute.equalize.api import equalize
from voxlume.compute.equalize.settings import EqualizeSettings
from voxlume.compute.runtime.backends import kernels_for
from voxlume.compute.sample.api import sample_cloud
from voxlume.compute.sample.settings import SampleSettings
from voxlume.kernels.cpu.lanes import LANES
from voxlume.kernels.cpu.neighbours import plane_normals
from voxlume.kernels.cpu.overlap import probe_sums
from voxlume.kernels.cpu.refine import pair_sums
from voxlume.kernels.cpu.solve import advanced
from voxlume.kernels.cpu.tree import empty_tree
from voxlume.kernels.interface import ICP_SUMS, POINT_TO_PLANE, Array, OverlapLimits, Pairing, Surface
from voxlume.kernels.precompile import collect_garbage_seldom


def _points() -> Array:
    return np.random.default_rng(0).random((200, 3), np.float32)


def _cell(dtype: type) -> Array:
    """A bright ball."""
    z, y, x = np.ogrid[-8:8, -16:16, -16:16]
    return np.asarray(np.where(z * z + y * y + x * x < 25, 200, 20), dtype)


def _equalizing() -> None:
    for pixels in (np.ones((1024, 1024, 3), np.uint8), np.ones((8, 8), np.uint16)):
        for method in ("clahe", "global"):
            equalize(pixels, EqualizeSettings(method=method), backend="cpu")


def _voting(voters: str) -> None:
    for volume in map(_cell, (np.uint8, np.uint16)):
        detection = detect_centres(volume, DetectSettings(voters=voters, radius=5), backend="cpu")
        measure_cells(volume, outline_cells(volume, detection, backend="cpu"), backend="cpu")


def _farthest_points() -> None:
    kernels_for("cpu").farthest_points(_points(), np.array([200]), np.array([2]), 0, 0.0)


def _matching() -> None:
    kernels = kernels_for("cpu")
    matches = np.tile(_points(), 4)
    kernels.agreeing_matches(matches, 0.1)
    kernels.inlier_counts(matches, np.eye(4)[None], 0.1)


def _shape_features() -> None:
    kernels_for("cpu").shape_features(empty_tree(), _points(), 0.2)


def _neighbour_distances() -> None:
    kernels_for("cpu").normal_reaches(empty_tree(), _points()[:LANES])


def _normals() -> None:
    plane_normals(empty_tree(), _points()[:LANES], LANES, np.ones(2 * LANES, np.float32), 1)


def _no_pairs() -> tuple[Surface, Surface, Array, Array, Array]:
    """A source, a target, a pose, the moved points and their partners, without the search that finds those."""
    surface = Surface(_points(), _points())
    return surface, surface, np.eye(4, dtype=np.float32), _points(), np.full(len(_points()), -1, np.int32)


def _inlier_sums() -> None:
    few = _points()[:LANES]
    kernels_for("cpu").inlier_sums(empty_tree(), Surface(few, few, empty_tree()), np.eye(4), 0.1, 0)


def _icp_step() -> None:
    advanced(np.eye(4), np.zeros(ICP_SUMS), None)


def _pair_sums() -> None:
    pair_sums(*_no_pairs(), Pairing(POINT_TO_PLANE, 1, 1, 0, 0))


def _overlap() -> None:
    probe_sums(*_no_pairs(), OverlapLimits(*np.ones(7)))
    kernels_for("cpu").voxel_means(_points(), 0.1)


def _depth_icp() -> None:
    wall = np.full((64, 64), 1000, np.uint16)
    align_depth(wall, wall, (50, 50, 32, 32), backend="cpu")


PIECES: dict[str, Callable[[], object]] = {
    "equalizing": _equalizing,
    "learned-voting": lambda: _voting("learned"),
    "gradient-voting": lambda: _voting("gradient"),
    "farthest-points": _farthest_points,
    "sampling": lambda: sample_cloud(_points(), SampleSettings(count=2), backend="cpu"),
    "matching": _matching,
    "shape-features": _shape_features,
    "neighbour-distances": _neighbour_distances,
    "normals": _normals,
    "inlier-sums": _inlier_sums,
    "icp-step": _icp_step,
    "pair-sums": _pair_sums,
    "overlap": _overlap,
    "cloud-icp": lambda: align_clouds(_points(), _points(), initial=np.eye(4), backend="cpu"),
    "depth-icp": _depth_icp,
}


def _exit_after(parent: int) -> None:
    with suppress(psutil.NoSuchProcess):
        psutil.Process(parent).wait()
    with global_compiler_lock:  # so that no kernel is half saved
        os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_exit_after, args=[int(sys.argv[1])], daemon=True).start()
    collect_garbage_seldom()
    for name in sys.argv[2:]:
        PIECES[name]()
