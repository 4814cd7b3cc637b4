"""Voxel-grid downsampling."""

import numpy as np
import pytest

from reference import voxel_grid as reference
from scenes import cloud
from voxlume.kernels import cpu


@pytest.mark.parametrize(("size", "side"), [(1, 0.25), (1003, 0.25), (1003, 1 / 64), (1003, 8)])
def test_each_voxel_has_its_mean(kernels, size, side):
    points = cloud("surface", size)
    means = kernels.to_host(kernels.voxel_means(kernels.to_device(points), side))
    assert np.allclose(means, reference.voxel_means(points, side), atol=1e-5)


@pytest.mark.parametrize("kind", ["lidar", "duplicates", "outlier"])
def test_the_back_ends_agree_to_the_bit(kernels, kind):
    points = cloud(kind, 20_000)[::2]
    assert np.array_equal(
        kernels.to_host(kernels.voxel_means(kernels.to_device(points), 0.037)), cpu.voxel_means(points, 0.037)
    )


def test_more_voxels_than_the_first_hash_table_holds(kernels):
    corners = np.argwhere(np.ones((60, 60, 60))).astype(np.float32)
    points = np.random.default_rng(0).permutation(np.concatenate((corners + 0.25, corners + 0.75)))
    assert np.array_equal(kernels.to_host(kernels.voxel_means(kernels.to_device(points), 1)), corners + 0.5)
