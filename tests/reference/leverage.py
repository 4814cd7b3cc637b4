"""Sampling by the leverage of the normals."""

import numpy as np


def taken_indices(normals: np.ndarray, count: int, ridge: float) -> np.ndarray:
    normals = normals.astype(float)
    inverse = np.linalg.inv(normals.T @ normals / len(normals) + ridge * np.eye(3))
    weights = np.einsum("ni,ij,nj->n", normals, inverse, normals) + ridge
    return np.unique(np.searchsorted(weights.cumsum() / weights.sum(), (np.arange(count) + 0.5) / count))
