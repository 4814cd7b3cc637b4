"""Proposing poses for a small scan in a large map, where both stand on ground.

A sweep sees only the near sides of things, so its shape features can differ from a complete map's. Seen from above, its
walls still lie on the map's. So both are drawn as *plans*, which are correlated at every turn about the vertical.

It runs on the host, and the numbers here are tuned.
"""

import math
from typing import NamedTuple

import numpy as np

from voxlume.compute.geometry.pose import move_points, translation
from voxlume.compute.geometry.pose_fits import shortest_turn
from voxlume.kernels import progress
from voxlume.kernels.interface import Array, Surface

GROUND_COS = 0.95  # with the vertical, of a normal that belongs to the ground or a roof: about 18 degrees
WALL_COS = 0.5  # and below this, to a wall
LEAST_GROUND = 0.2  # as a share of the points
LEAST_WALL_POINTS = 30
LEVELLING_STEPS = 3

CELL = 4.0  # voxels: the side of a plan's pixel...
MOST_CELLS = 900  # ...unless the map would be wider than this
WALL_BLUR = 0.7  # cells
CLUTTER_BLUR = 4.0  # cells: the mean within this is taken off the map, so that a dense wood does not match everything
TURNS = 144
STRAY_QUANTILE = 0.001  # of the map's walls, at each side
PROPOSALS = 16


class LevelledScan(NamedTuple):
    """A scan that is turned until its ground lies level."""

    pose: Array
    ground: Array  # points
    walls: Array


def _levelled(surface: Surface) -> LevelledScan | None:
    """None for a scan without ground or without walls."""
    points = surface.points.astype(np.float64)
    normals = surface.normals.astype(np.float64)
    level_normals = normals
    for _ in range(LEVELLING_STEPS):
        up = np.linalg.eigh(level_normals.T @ level_normals)[1][:, -1]
        is_ground = abs(normals @ up) > GROUND_COS
        level_normals = normals[is_ground]
    is_wall = abs(normals @ up) < WALL_COS
    if is_ground.mean() < LEAST_GROUND or is_wall.sum() < LEAST_WALL_POINTS:
        return None

    pose = np.eye(4)
    pose[:3, :3] = shortest_turn(up if up[2] >= 0 else -up, np.array([0, 0, 1.0]))
    heights = points @ pose[2, :3]
    if np.median(heights[is_wall]) < np.median(heights[is_ground]):  # walls rise from the ground
        pose = np.diag((1, -1, -1, 1)) @ pose
    return LevelledScan(pose, move_points(points[is_ground], pose), move_points(points[is_wall], pose))


def _plan(cells: Array, shape: tuple[int, ...]) -> Array:
    """1 wherever one of the (N, 2) places lies. They are in cells, and wrap around."""
    plan = np.zeros(shape, np.float32)
    plan[tuple((np.rint(cells).astype(np.int64) % shape).T)] = 1
    return plan


def _turn(angle: float) -> Array:
    pose = np.eye(4)
    pose[:2, :2] = [[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]
    return pose


def _best_placements(scan_walls: Array, map_walls: Array, voxel: float) -> list[Array]:
    """Turns about z with shifts along x and y, the best first."""
    from scipy import fft, ndimage  # slow to import, and seldom needed

    low, high = np.quantile(map_walls[:, :2], (STRAY_QUANTILE, 1 - STRAY_QUANTILE), axis=0)
    reach = np.quantile(np.linalg.norm(scan_walls[:, :2], axis=1), 1 - STRAY_QUANTILE)
    low, high = low - reach, high + reach
    cell = max(CELL * voxel, (high - low).max() / MOST_CELLS)
    shape = tuple(fft.next_fast_len(int(side) + 1, real=True) for side in (high - low) / cell)
    is_inside = ((map_walls[:, :2] > low) & (map_walls[:, :2] < high)).all(axis=1)
    plan = _plan((map_walls[is_inside, :2] - low) / cell, shape)
    spectrum = fft.rfft2(ndimage.gaussian_filter(plan, WALL_BLUR) - ndimage.gaussian_filter(plan, CLUTTER_BLUR))

    placements = []
    for turn in map(_turn, np.linspace(0, 2 * np.pi, TURNS, endpoint=False)):
        progress.checkpoint()
        scan_plan = _plan(move_points(scan_walls, turn)[:, :2] / cell, shape)
        scores = fft.irfft2(spectrum * fft.rfft2(scan_plan, workers=-1).conj(), shape, workers=-1)
        x, y = low + cell * np.array(np.unravel_index(scores.argmax(), shape))
        placements.append((scores.max() / scan_plan.sum(), translation(np.array([x, y, 0])) @ turn))
    placements.sort(key=lambda placement: -placement[0])
    return [pose for _, pose in placements[:PROPOSALS]]


def propose_from_plans(scan: Surface, whole_map: Surface, voxel: float) -> list[Array]:
    """Rough poses from the scan to the map, whose points are on the host. There are none without ground and walls."""
    small = _levelled(scan)
    large = _levelled(whole_map)
    if small is None or large is None:
        return []
    ground_reach = np.median(np.linalg.norm(small.ground[:, :2], axis=1))
    poses = []
    for placement in _best_placements(small.walls, large.walls, voxel):
        is_nearby = np.linalg.norm(large.ground[:, :2] - placement[:2, 3], axis=1) < ground_reach
        if is_nearby.any():
            placement[2, 3] = np.median(large.ground[is_nearby, 2]) - np.median(small.ground[:, 2])
            poses.append(np.linalg.inv(large.pose) @ placement @ small.pose)
    return poses
