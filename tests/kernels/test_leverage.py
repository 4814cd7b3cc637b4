"""Sampling a surface by the leverage of its normals."""

import numpy as np
import pytest

from reference import leverage as reference
from voxlume.kernels.interface import MOST_LEVERAGE_PRODUCT, Surface

RIDGE = 0.003


def taken_indices(kernels, normals, count):
    """Each point lies at its own index."""
    points = np.repeat(np.arange(len(normals), dtype=np.float32)[:, None], 3, axis=1)
    surface = Surface(kernels.to_device(points), kernels.to_device(normals.astype(np.float32)))
    taken = kernels.sample_by_leverage(surface, count, RIDGE)
    indices = kernels.to_host(taken.points)[:, 0].astype(int)
    assert np.array_equal(kernels.to_host(taken.normals), normals.astype(np.float32)[indices])
    return indices


def test_each_direction_gets_about_a_third(kernels):
    directions = np.random.default_rng(0).choice(3, 20_000, p=(0.04, 0.06, 0.9))
    indices = taken_indices(kernels, np.eye(3)[directions], 600)
    assert len(indices) == 600 and (np.diff(indices) > 0).all()
    assert abs(np.bincount(directions[indices]) - 200).max() < 35


@pytest.mark.parametrize("normal", [(0, 0, 1), (0, 0, 0)])
def test_points_of_equal_weight_are_taken_evenly(kernels, normal):
    assert taken_indices(kernels, np.tile(normal, (1000, 1)), 5).tolist() == [99, 299, 499, 699, 899]


@pytest.mark.parametrize("size", [1, 7, 600])
def test_no_point_is_taken_twice(kernels, size):
    assert taken_indices(kernels, np.tile((1, 0, 0), (size, 1)), 1500).tolist() == list(range(size))


@pytest.mark.parametrize(("size", "count"), [(19_999, 1500), (700, 500), (MOST_LEVERAGE_PRODUCT // 4096, 4096)])
def test_the_points_are_those_of_the_reference(kernels, size, count):
    normals = np.random.default_rng(size).normal(size=(size, 3)) * (0.2, 0.5, 1)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    expected = reference.taken_indices(normals.astype(np.float32), count, RIDGE)
    assert np.array_equal(taken_indices(kernels, normals, count), expected)
