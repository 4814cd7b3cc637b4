"""Many scans with known poses, generated or from a folder, for the tests and the benchmarks."""

import json
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from scenes import pose, pose_errors
from voxlume.compute import read_cloud
from voxlume.compute.geometry.pose import move_points
from voxlume.training.poses.solids import Ball, Box, measure

SMALL_CAMERA = (262.5, 262.5, 159.5, 119.5)
SMALL_FRAME = (240, 320)


class KnownSet(NamedTuple):
    clouds: list
    poses: np.ndarray  # each takes its cloud to the world
    max_degrees: float = 0.5
    max_shift: float = 0.005

    def moved(self, motions):
        clouds = [move_points(cloud, motion) for cloud, motion in zip(self.clouds, motions)]
        return self._replace(clouds=clouds, poses=self.poses @ np.linalg.inv(motions))

    def turned(self, seed=0):
        """Each at random, and shifted by about its size."""
        rng = np.random.default_rng(seed)
        turns = Rotation.random(len(self.clouds), rng=rng).as_rotvec(degrees=True)
        sizes = [np.linalg.norm(cloud.std(axis=0)) for cloud in self.clouds]
        return self.moved([pose(turn, rng.normal(0, size, 3)) for turn, size in zip(turns, sizes)])

    def take(self, indices):
        return self._replace(clouds=[self.clouds[index] for index in indices], poses=self.poses[list(indices)])

    def shuffled(self, seed=0):
        return self.take(np.random.default_rng(seed).permutation(len(self.clouds)))

    def error(self, source, target, transform):
        """As a share of the limits."""
        truth = np.linalg.inv(self.poses[target]) @ self.poses[source]
        degrees, shift = pose_errors(transform, truth, self.clouds[source][::20])
        return max(degrees / self.max_degrees, shift / self.max_shift)

    def errors(self, result):
        """Of each scan, in the frame of the first of its group."""
        firsts = [int(np.argmax(result.groups == group)) for group in result.groups]
        return np.array([self.error(scan, first, result.transforms[scan]) for scan, first in enumerate(firsts)])


def set_in(folder):
    truth = json.loads((folder / "truth.json").read_text())
    clouds = [read_cloud(folder / name).points.astype(float) for name in truth["poses"]]
    return KnownSet(clouds, np.array(list(truth["poses"].values())), truth["max_degrees"], truth["max_shift"])


def land_patches(centres, points=3000, noise=3e-4, shape_seed=0):
    """Discs of radius 0.5 of one hilly land without any symmetry, in the world's frame."""
    centres = np.array(centres, float)
    low, high = centres.min(axis=0) - 0.7, centres.max(axis=0) + 0.7
    count = int(60 * np.prod(high - low))
    hills = np.random.default_rng(shape_seed).uniform((*low, -0.1, 0.03), (*high, 0.1, 0.1), (count, 4))
    rng = np.random.default_rng(shape_seed + 1)
    clouds = []
    for centre in centres:
        radii, angles = 0.5 * np.sqrt(rng.random(points)), rng.uniform(0, 2 * np.pi, points)
        places = centre + radii[:, None] * np.column_stack((np.cos(angles), np.sin(angles)))
        heights = rng.normal(0, noise, points)
        for x, y, height, width in hills[np.linalg.norm(hills[:, :2] - centre, axis=1) < 1]:
            heights += height * np.exp(-((places[:, 0] - x) ** 2 + (places[:, 1] - y) ** 2) / (2 * width**2))
        clouds.append(np.column_stack((places, heights)))
    return KnownSet(clouds, np.tile(np.eye(4), (len(clouds), 1, 1)))


def land_row(count, step=0.35, **options):
    return land_patches([(step * index, 0) for index in range(count)], **options)


def land_ring(count, step=0.4, **options):
    angles = np.arange(count) * 2 * np.pi / count
    return land_patches(count * step / (2 * np.pi) * np.column_stack((np.cos(angles), np.sin(angles))), **options)


def land_grid(rows, columns, step=0.45, **options):
    return land_patches(step * np.indices((rows, columns)).reshape(2, -1).T, **options)


def _is_ahead(place, camera):
    x, _, z = (place - camera[:3, 3]) @ camera[:3, :3]
    return abs(x) < 0.61 * z + 0.6  # within the view, or so near it that a solid there reaches into it


def depth_loop(count, seed=0, turn=360):
    """Frames in millimetres, and their poses, of a camera that looks outwards while it circles a furnished room.

    As a real camera's, its depth is noisier far off, and is bent a little towards the frame's edges.
    """
    rng = np.random.default_rng(seed)
    solids = [Box(np.zeros(3), np.array([5, 4.4, 2.6]))]
    for angle in np.linspace(0, 2 * np.pi, 40, endpoint=False):
        centre = np.array([2.1 * np.cos(angle), 1.9 * np.sin(angle), rng.uniform(-0.8, 0.6)])
        size = rng.uniform(0.2, 0.6, 3)
        solids.append(Box(centre, size, rng.uniform(0, 90)) if rng.random() < 0.7 else Ball(centre, size[0] / 2))
    (fx, fy, cx, cy), (y, x) = SMALL_CAMERA, np.indices(SMALL_FRAME)
    rays = np.stack(((x - cx) / fx, (y - cy) / fy, np.ones(SMALL_FRAME)), axis=-1).reshape(-1, 3)
    bend = 1 + 0.01 * (rays[:, :2] ** 2).sum(axis=1)
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)

    frames, poses = [], []
    looking_along_y = pose((-90, 0, 0), (0, 0.4, 0))
    for degrees in np.linspace(0, turn, count):
        camera = pose((0, 0, degrees), (0, 0, 0.1 * np.sin(np.radians(2 * degrees)))) @ looking_along_y
        ahead = [solid for solid in solids[1:] if _is_ahead(solid.centre, camera)]
        points = measure([solids[0], *ahead], camera[:3, 3], rays @ camera[:3, :3].T, 0, rng)
        depth = bend * ((points - camera[:3, 3]) @ camera[:3, 2])
        depth += rng.normal(0, 0.0015 * depth**2)
        frames.append(np.rint(1000 * depth).astype(np.uint16).reshape(SMALL_FRAME))
        poses.append(camera)
    return frames, np.linalg.inv(poses[0]) @ np.array(poses)
