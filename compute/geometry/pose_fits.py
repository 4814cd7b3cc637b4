"""The kinds of pose that are fitted to points p and their partners q."""

import numpy as np

from voxlume.kernels.interface import Array
from voxlume.kernels.pose_fits import PoseFit, cross_matrix

RIGID_FIT = PoseFit()
LEVEL_FIT = PoseFit(axis=(0.0, 0.0, 1.0))
SHIFT_FIT = PoseFit(may_turn=False)


def shortest_turn(start: Array, end: Array) -> Array:
    """The 3x3 rotation from one unit vector to another, which is not its opposite."""
    skew = cross_matrix(np.cross(start, end))
    return np.asarray(np.eye(3) + skew + skew @ skew / (1 + start @ end))


def pair_sums(p: Array, q: Array) -> Array:
    """One row, of (N, 3) points."""
    return np.concatenate(([len(p)], p.sum(axis=0), q.sum(axis=0), (q.T @ p).ravel()))[None]


def fit_for(motion: str) -> PoseFit:
    """For a value of the setting `motion`. A scale is fitted apart from the pose."""
    return {"level": LEVEL_FIT, "shift": SHIFT_FIT}.get(motion, RIGID_FIT)
