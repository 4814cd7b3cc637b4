"""Motions that the shapes leave free, as a plane or a cylinder does, and how to say them in words.

The *stiffness* is ICP's 6x6 matrix AtA for (rotation, translation), with rotations measured by how far they move the
points. Its eigenvectors are motions, and each one's eigenvalue says how fast the error grows along it.

The numbers here are tuned.
"""

import numpy as np

from voxlume.compute.align.motions import ALL_MOTIONS
from voxlume.compute.align.overlap import OverlapStats
from voxlume.compute.align.scan_pair import ScanPair
from voxlume.kernels.interface import Array

WEAK_STIFFNESS = 0.05  # as a share of the strongest motion's: a weaker motion is tested
TEST_DISTANCES = (3.0, 9.0)  # voxels
LEAST_NEW_CONFLICTS = 0.01  # as a share of the near probes
LEAST_NEW_MISSES = 0.04  # likewise
LEAST_ERROR_GROWTH = 1.2  # from the first test distance to the second; without noise it would be 9
NEGLIGIBLE_HEIGHT = 0.04  # voxels

LEAST_ROTATION = 0.5  # a free motion of length 1 whose rotation is shorter than this counts as a slide
AXIS_COS = 0.95  # a direction within about 18 degrees of an axis goes by the axis's name


def find_free_motions(pair: ScanPair, pose: Array, stats: OverlapStats, voxel: float) -> Array:
    """For each of the fit's eigenmotions, whether it is free.

    Gentle hills and a noisy plane are equally weak. So the source is moved along each weak motion, to both sides.
    The motion is held if the surfaces then separate or come into conflict, or if their error keeps growing, as noise would not.
    """
    is_free: Array = stats.stiffnesses < WEAK_STIFFNESS * stats.stiffnesses[-1]
    if not is_free.any():
        return is_free
    weak = stats.motions(is_free)
    moves = np.concatenate([weak.poses(side * distance * voxel) for distance in TEST_DISTANCES for side in (1, -1)])
    moved = pair.overlap_stats(moves @ pose, voxel, ALL_MOTIONS)
    figures = [(each.conflict_share, each.inlier_ratio, each.mean_squared_height) for each in moved]
    # Each by the distance and the motion, as the mean of both sides
    conflicts, inlier_ratios, errors = np.reshape(np.transpose(figures), (3, 2, 2, -1)).mean(axis=2)

    meets_conflicts = conflicts.max(axis=0) > stats.conflict_share + LEAST_NEW_CONFLICTS
    separates = inlier_ratios.min(axis=0) < stats.inlier_ratio - LEAST_NEW_MISSES
    error_grows = errors[1] > LEAST_ERROR_GROWTH * errors[0] + NEGLIGIBLE_HEIGHT**2
    is_free[is_free] = ~(meets_conflicts | separates | error_grows)
    return is_free


def turns_and_slides(free: Array) -> tuple[Array, Array]:
    """Of (6, count) orthonormal motions: as rows, the axes that they turn about and the directions of pure slides."""
    rotations, translations = free[:3], free[3:]
    # Any mixture of free motions is free. The SVD orders the mixtures from those that turn most to pure slides.
    axes, amounts, mixtures = np.linalg.svd(rotations)
    turns = int((amounts > LEAST_ROTATION).sum())
    return axes.T[:turns], mixtures[turns:] @ translations.T


def describe_free_motions(free: Array) -> str:
    axes, slides = turns_and_slides(free)
    phrases = []
    if len(slides) == 1:
        phrases.append(f"slide along {_direction_text(slides[0])}")
    elif len(slides) == 2:
        phrases.append(f"slide within the plane across {_direction_text(np.cross(*slides))}")
    elif len(slides) > 2:
        phrases.append("slide any way")
    if len(axes) == 1:
        phrases.append(f"turn about {_direction_text(axes[0])}")
    elif len(axes) > 1:
        phrases.append("turn about several axes")
    return f"The shapes fit, but the source is free to {' and to '.join(phrases)}."


def _direction_text(direction: Array) -> str:
    """An axis's name, or a unit vector whose largest component is positive."""
    sign = np.sign(direction[np.abs(direction).argmax()])
    unit = direction / np.linalg.norm(direction) * sign
    if unit.max() > AXIS_COS:
        return "xyz"[int(unit.argmax())]
    x, y, z = unit.round(2) + 0.0  # adding 0 turns -0 into 0
    return f"({x:.2f}, {y:.2f}, {z:.2f})"
