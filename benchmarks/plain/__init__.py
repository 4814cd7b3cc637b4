"""The classic GPU kernels, as baselines. They take the benchmarks' own sizes only."""

from functools import cache
from pathlib import Path

import cupy
import numpy as np
from scipy.spatial.transform import Rotation


@cache
def kernel(file, name):
    return cupy.RawKernel((Path(__file__).parent / f"{file}.cu").read_text(), name)


def histogram(image):
    partial, counts = cupy.empty((240, 256), cupy.uint32), cupy.empty(256, cupy.uint32)
    kernel("histogram", "count")((240,), (192,), (image, image.size // 4, partial))
    kernel("histogram", "merge")((256,), (256,), (partial, 240, counts))
    return counts


def equalize(image):
    below = histogram(image).get().cumsum()
    table, out = cupy.asarray(np.rint(255 * below / below[-1]).astype(np.uint8)), cupy.empty_like(image)
    kernel("histogram", "look_up")((-(-image.size // 256),), (256,), (image, image.size, table, out))
    return out


def vote(gradient, radius, cos_phi):
    side, votes = len(gradient), cupy.empty(gradient.shape[:3], cupy.float32)
    arguments, shared = (gradient, side, radius, cos_phi, votes), 12 * (32 + 2 * radius) ** 2
    kernel("vote", "vote")((side // 32, side // 32, side), (32, 32), arguments, shared_mem=shared)
    return votes


def sample(points, clouds, count):
    gaps, picks = cupy.full(len(points), np.inf, cupy.float32), cupy.empty(clouds * count, cupy.int64)
    kernel("sample", "sample")((clouds,), (1024,), (points, len(points) // clouds, count, gaps, picks))
    return picks


def track(source, target, schedule, max_distance, min_cos):
    pose, system, upper = np.eye(4), np.zeros((6, 7)), np.triu_indices(6, m=7)
    for level in schedule:
        height, width = source[level].points.shape[:2]
        parameters = cupy.asarray(np.float32([*pose[:3].ravel(), *target[level].intrinsics, max_distance**2, min_cos]))
        partial = cupy.empty((-(-height * width // 256), 27), cupy.float32)
        kernel("icp", "sums")(
            (len(partial),), (256,), (*source[level][:2], *target[level][:2], height, width, parameters, partial)
        )
        system[upper] = partial.get().sum(axis=0, dtype=float)
        step, motion = np.linalg.solve(system[:, :6] + np.triu(system[:, :6], 1).T, system[:, 6]), np.eye(4)
        motion[:3, :3], motion[:3, 3] = Rotation.from_rotvec(step[:3]).as_matrix(), step[3:]
        pose = motion @ pose
    return pose
