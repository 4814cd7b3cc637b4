"""Each point's distance to the nearest other one."""

import numpy as np

from voxlume.kernels.interface import Array


def nearest_other(points: Array) -> Array:
    from scipy.spatial import KDTree

    distances, _ = KDTree(points).query(points, k=2)  # the nearest is the point itself
    return np.asarray(distances[:, 1])
