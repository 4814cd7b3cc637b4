"""Poses that take points p nearest to their partners q.

A fit takes a row of sums (1, p, q, q p^T) for each set of pairs, and gives a 4x4 pose for each.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from voxlume.kernels.interface import Array

PoseFit: TypeAlias = Callable[[Array], Array]


def cross_matrix(vector: Array) -> Array:
    """The matrix that takes v to `vector` × v."""
    x, y, z = vector
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])


def shortest_turn(start: Array, end: Array) -> Array:
    """The 3x3 rotation from one unit vector to another, which is not its opposite."""
    skew = cross_matrix(np.cross(start, end))
    return np.asarray(np.eye(3) + skew + skew @ skew / (1 + start @ end))


def pair_sums(p: Array, q: Array) -> Array:
    """One row, of (N, 3) points."""
    return np.concatenate(([len(p)], p.sum(axis=0), q.sum(axis=0), (q.T @ p).ravel()))[None]


def _moments(sums: Array) -> tuple[Array, Array, Array]:
    """The means of p and of q, and their covariances."""
    means = sums / np.maximum(sums[:, :1], 1)
    mean_p = means[:, 1:4]
    mean_q = means[:, 4:7]
    return mean_p, mean_q, means[:, 7:].reshape(-1, 3, 3) - mean_q[:, :, None] * mean_p[:, None]


def _poses(rotations: Array, mean_p: Array, mean_q: Array) -> Array:
    poses = np.tile(np.eye(4), (len(rotations), 1, 1))
    poses[:, :3, :3] = rotations
    poses[:, :3, 3] = mean_q - np.einsum("kij,kj->ki", rotations, mean_p)
    return poses


def kabsch(sums: Array) -> Array:
    """Fits any rigid pose."""
    mean_p, mean_q, covariances = _moments(sums)
    u, _, vt = np.linalg.svd(covariances)
    u[:, :, 2] *= np.sign(np.linalg.det(u @ vt))[:, None]  # a rotation, never a reflection
    return _poses(u @ vt, mean_p, mean_q)


@dataclass(frozen=True)
class TurnFit:
    """Fits a turn about one axis, and any shift."""

    axis: tuple[float, ...]  # of length 1

    def __call__(self, sums: Array) -> Array:
        mean_p, mean_q, covariances = _moments(sums)
        # By Rodrigues' formula, the rotation is `along + cos * across + sin * skew`.
        along = np.outer(self.axis, self.axis)
        across = np.eye(3) - along
        skew = cross_matrix(np.array(self.axis))
        angles = np.arctan2((covariances * skew).sum(axis=(1, 2)), (covariances * across).sum(axis=(1, 2)))
        angles = angles[:, None, None]
        return _poses(along + np.cos(angles) * across + np.sin(angles) * skew, mean_p, mean_q)


LEVEL_FIT = TurnFit((0.0, 0.0, 1.0))


def shift_fit(sums: Array) -> Array:
    """Fits a shift alone."""
    mean_p, mean_q, covariances = _moments(sums)
    return _poses(np.broadcast_to(np.eye(3), covariances.shape), mean_p, mean_q)


def fit_for(motion: str) -> PoseFit:
    """For a value of the setting `motion`. A scale is fitted apart from the pose."""
    fits: dict[str, PoseFit] = {"level": LEVEL_FIT, "shift": shift_fit}
    return fits.get(motion, kabsch)
