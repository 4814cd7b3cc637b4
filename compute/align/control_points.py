"""Pairs of points that the user has picked or typed. Each is a row: x, y and z in the source, and then in the target."""

from collections.abc import Sequence

import numpy as np

from voxlume.compute.geometry.pose import move_points, translation
from voxlume.compute.geometry.pose_fits import fit_for, pair_sums
from voxlume.kernels.interface import Array

Pairs = Sequence[Sequence[float]]

COLLINEAR_RATIO = 1e-3  # of width to length: points that spread less than this leave a rotation open


def pairs_needed(motion: str) -> int:
    return {"shift": 1, "level": 2}.get(motion, 3)


def describe_need(motion: str) -> str:
    if motion == "level":
        return "A pose needs at least two pairs of points that do not lie above each other."
    return "A pose needs at least three pairs of points that do not lie on one line."


def _holds_the_turn(centred_points: Array, motion: str) -> bool:
    length, width, *_ = np.append(np.linalg.svd(centred_points, compute_uv=False), 0)
    if motion == "level":
        width = np.linalg.norm(centred_points[:, :2])
    return motion == "shift" or bool(width > COLLINEAR_RATIO * length)


def pose_from_pairs(pairs: Pairs, motion: str) -> Array | None:
    """The pose of that motion which takes the source's points nearest to the target's. None if they leave it open."""
    if len(pairs) < pairs_needed(motion):
        return None
    source, target = np.hsplit(np.array(pairs, float), 2)
    source_centre = source.mean(axis=0)
    target_centre = target.mean(axis=0)
    p = source - source_centre
    q = target - target_centre
    if not (_holds_the_turn(p, motion) and _holds_the_turn(q, motion)):
        return None

    (turn,) = fit_for(motion)(pair_sums(p, q))
    if motion == "similarity":
        turn[:3, :3] *= (move_points(p, turn) * q).sum() / (p * p).sum()
    return np.asarray(translation(target_centre) @ turn @ translation(-source_centre))


def pair_residuals(pairs: Pairs, transform: Array) -> Array:
    """How far from its target point the transform leaves each source point."""
    source, target = np.hsplit(np.reshape(pairs, (-1, 6)), 2)
    return np.asarray(np.linalg.norm(move_points(source, transform) - target, axis=1))
