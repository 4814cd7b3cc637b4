"""The mean of the points in each voxel."""

import numpy as np


def voxel_means(points: np.ndarray, side: float) -> np.ndarray:
    voxels, numbers = np.unique(np.floor(points.astype(float) / side), axis=0, return_inverse=True)
    return np.array([points[numbers == number].mean(axis=0, dtype=float) for number in range(len(voxels))])
