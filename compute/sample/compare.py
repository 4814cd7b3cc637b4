"""Random and voxel-grid samples of the same size, and how evenly any sample covers a cloud."""

import math
from typing import NamedTuple

import numpy as np

from voxlume.compute.geometry.origin import origin_of
from voxlume.compute.runtime.backends import host
from voxlume.compute.sample.sampler import NO_FLOOR
from voxlume.kernels import progress
from voxlume.kernels.interface import Array, Kernels

# The search for the voxel size that gives a wanted number of samples
MOST_TRIES = 8
COUNT_TOLERANCE = 0.01  # as a share of that number
SIZE_EXPONENT = 0.45  # tuned; 1/2 would hit the number at once on a surface, and 1/3 in a solid


class Coverage(NamedTuple):
    """How evenly a sample covers its cloud. Distances are in the cloud's units."""

    samples: int
    radius: float  # every point is within this of a sample
    smallest_gap: float  # between two samples; NaN where there is only one


def random_picks(kernels: Kernels, points: Array, count: int) -> Array:
    """The indices of `count` different points, the same at every call."""
    generator = np.random.default_rng(0)
    return kernels.to_device(generator.choice(len(points), count, replace=False))


def grid_picks(kernels: Kernels, points: Array, count: int, guess: float) -> Array:
    """The index of the point nearest to each voxel's mean. The voxel size goes from `guess` to what gives about `count`."""
    voxel_size = guess or 1.0
    origin = kernels.to_device(origin_of(points).astype(np.float32))
    tries = []
    for _ in range(MOST_TRIES):
        progress.checkpoint()
        means = kernels.voxel_means(points - origin, voxel_size)
        tries.append(means)
        ratio = len(means) / count
        if abs(ratio - 1) < COUNT_TOLERANCE:
            break
        voxel_size *= ratio**SIZE_EXPONENT
    best = min(tries, key=lambda means: abs(len(means) - count))
    nearest = kernels.nearest(kernels.point_tree(points), best + origin)[0]
    picks: Array = kernels.xp.unique(nearest)
    return picks


def coverage(kernels: Kernels, points: Array, picks: Array) -> Coverage:
    """How evenly the points with the indices `picks` cover all of them."""
    samples = points[picks]
    radius = _squared_covering_radius(kernels, points, samples) ** 0.5
    gap = _smallest_squared_gap(kernels, samples) ** 0.5
    return Coverage(len(picks), radius, gap if len(picks) > 1 else math.nan)


def _squared_covering_radius(kernels: Kernels, points: Array, samples: Array) -> float:
    squared_distances = kernels.nearest(kernels.point_tree(samples), points)[1]
    return float(squared_distances.max())


def _smallest_squared_gap(kernels: Kernels, samples: Array) -> float:
    """Gaps only shrink during farthest point sampling, so the last gap of sampling all the samples is their smallest."""
    size = np.array([len(samples)])
    squared_gaps = kernels.farthest_points(samples, size, size, 0, NO_FLOOR)[1]
    return float(host(squared_gaps[-1:])[0])
