"""Matching shape features, and the moments of matched points."""

import numpy as np


def closest_features(queries: np.ndarray, features: np.ndarray, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    differences = queries[:, None].astype(int) - features
    distances = (differences**2).sum(axis=2) + penalties
    return distances.argmin(axis=1), distances.min(axis=1)


def pair_sums(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """The sums of 1, p, q and q p^T."""
    return np.concatenate(([len(p)], p.sum(axis=0), q.sum(axis=0), (q.T @ p).ravel()))
