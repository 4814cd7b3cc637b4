"""The adjustment alone, on links whose errors are known."""

import numpy as np

from scenes import pose
from voxlume.compute.align.multiway.adjustment import PoseLink, adjust, chained, misfits

VOXEL = 0.02


def ring_of(count):
    return np.array(
        [pose((0, 0, 360 * index / count), (0, 0, 0)) @ pose((10, 0, 0), (3, 0, 0)) for index in range(count)]
    )


def link(poses, source, target, error=None, is_given=False):
    measured = np.linalg.inv(poses[target]) @ poses[source] @ (np.eye(4) if error is None else error)
    return PoseLink(source, target, measured, np.eye(6) / 3, 1000, 0.004, 0.5, VOXEL, is_given)


def test_a_loop_shares_its_error_evenly():
    poses = ring_of(30)
    links = [link(poses, index, (index + 1) % 30, pose((0, 0, 0.3), (0, 0, 0))) for index in range(30)]
    assert misfits(links, chained(links, 30)[0]).max() > 10 * VOXEL
    adjusted = adjust(links, 30, np.eye(6))
    left = misfits(links, adjusted.poses)
    assert adjusted.is_used.all() and left.max() < 0.2 * VOXEL and np.ptp(left) < 0.01 * VOXEL
    assert abs(np.linalg.inv(adjusted.poses[0]) @ adjusted.poses - np.linalg.inv(poses[0]) @ poses).max() < 0.01


def test_a_wrong_link_is_left_out_unless_it_is_given():
    poses = ring_of(6)
    right = [link(poses, first, second) for first in range(6) for second in range(first) if (first, second) != (1, 0)]
    wrong = link(poses, 0, 1, pose((0, 40, 0), (0.5, 0, 0)))
    for links in ([wrong, *right], [*right, wrong]):
        adjusted = adjust(links, 6, np.eye(6))
        assert [each is not wrong for each in links] == adjusted.is_used.tolist()
        assert misfits(right, adjusted.poses).max() < 1e-9

    given = wrong._replace(is_given=True)
    adjusted = adjust([given, *right], 6, np.eye(6))
    assert adjusted.is_used[0] and misfits([given], adjusted.poses)[0] < 0.1 * VOXEL
