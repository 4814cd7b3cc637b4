"""Poses that take points p nearest to their partners q, on the host. `cuda/pose_fit.cuh` is the twin."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def cross_matrix(vector: Array) -> Array:
    """The matrix that takes v to `vector` × v."""
    x, y, z = vector
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])


def _best_rotations(covariances: Array) -> Array:
    """By Kabsch's method."""
    u, _, vt = np.linalg.svd(covariances)
    u[:, :, 2] *= np.sign(np.linalg.det(u @ vt))[:, None]  # a rotation, never a reflection
    return np.asarray(u @ vt)


def _best_turns(covariances: Array, axis: tuple[float, ...]) -> Array:
    # By Rodrigues' formula, the rotation is `along + cos * across + sin * skew`.
    along = np.outer(axis, axis)
    across = np.eye(3) - along
    skew = cross_matrix(np.array(axis))
    angles = np.arctan2((covariances * skew).sum(axis=(1, 2)), (covariances * across).sum(axis=(1, 2)))
    angles = angles[:, None, None]
    return np.asarray(along + np.cos(angles) * across + np.sin(angles) * skew)


class PoseFit(NamedTuple):
    """A kind of pose. Any shift is allowed."""

    may_turn: bool = True
    axis: tuple[float, ...] | None = None  # of length 1: it turns about this one alone

    def __call__(self, sums: Array) -> Array:
        """A 4x4 pose for each row of sums (1, p, q, q p^T) over a set of pairs."""
        means = sums / np.maximum(sums[:, :1], 1)
        mean_p = means[:, 1:4]
        mean_q = means[:, 4:7]
        covariances = means[:, 7:].reshape(-1, 3, 3) - mean_q[:, :, None] * mean_p[:, None]
        poses = np.tile(np.eye(4), (len(sums), 1, 1))
        if self.may_turn:
            poses[:, :3, :3] = (
                _best_rotations(covariances) if self.axis is None else _best_turns(covariances, self.axis)
            )
        poses[:, :3, 3] = mean_q - np.einsum("kij,kj->ki", poses[:, :3, :3], mean_p)
        return poses
