"""The sums that say how probes lie on a target."""

import numpy as np
import pytest

from reference.neighbours import surface_normals
from reference.overlap import overlap_sums
from scenes import cloud, pose
from voxlume.kernels.interface import CONFLICTS, INLIERS, NEAR_PROBES, OverlapLimits, Surface

LIMITS = OverlapLimits(0.08, 0.03, 0.8, 0.16, 0.4, 0.06, 0.9)


def test_each_pose_has_the_reference_sums(kernels):
    probes, target = cloud("surface", 701, seed=1), cloud("surface", 1500)
    arrays = [
        array for points in (probes, target) for array in (points, surface_normals(points, points)[0].astype("f4"))
    ]
    poses = np.array([np.eye(4), pose((10, -20, 5), (0.1, 0, 0.05)), pose((0, 0, 0), (9, 0, 0))])
    on_device = list(map(kernels.to_device, arrays))
    surfaces = Surface(*on_device[:2]), Surface(*on_device[2:], kernels.point_tree(on_device[2]))

    sums = kernels.to_host(kernels.overlap_sums(*surfaces, poses, LIMITS))

    expected = np.array([overlap_sums(*arrays, matrix, LIMITS) for matrix in poses])
    assert np.allclose(sums, expected, rtol=1e-4, atol=1e-3)
    assert sums[1, NEAR_PROBES] > sums[1, INLIERS] > 20 and sums[1, CONFLICTS] > 20
    assert not sums[2].any()


@pytest.mark.parametrize("disc", [0, 0.02])
def test_inlier_sums_match_brute_force(kernels, disc):
    source, target = cloud("surface", 701, seed=1), cloud("surface", 1500)
    normals = surface_normals(target, target)[0].astype("f4")
    motion = pose((10, -20, 5), (0.1, 0, 0.05))
    offsets = (source @ motion[:3, :3].T + motion[:3, 3])[:, None] - target
    partners = np.linalg.norm(offsets, axis=2).argmin(axis=1)
    offsets = offsets[np.arange(len(source)), partners]
    distances = np.linalg.norm(offsets, axis=1)
    heights = (offsets * normals[partners]).sum(axis=1)
    aside = (np.sqrt(distances**2 - heights**2) - disc).clip(0)
    is_inlier = distances < 0.08
    source_tree, target_tree = (kernels.point_tree(kernels.to_device(points)) for points in (source, target))
    surface = Surface(kernels.to_device(target), kernels.to_device(normals), target_tree)

    sums = kernels.inlier_sums(source_tree, surface, motion, 0.08, disc)

    assert 50 < is_inlier.sum() < 650
    expected = is_inlier.sum(), (heights**2 + aside**2)[is_inlier].sum(), (heights**2)[is_inlier].sum()
    assert np.allclose(sums, expected, rtol=1e-4)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
def test_points_are_centred_in_float64_and_moved(kernels, dtype):
    points = (1000 * cloud("surface", 40_000).astype("f8") + (5e5, 4e6, 100)).astype(dtype)[::2]
    centre, motion = np.array([5e5, 4e6, 100.5]), pose((10, -20, 5), (0.1, 0, 0.05))
    centred, is_finite = kernels.centre_points(kernels.to_device(points), centre, 700.0)
    assert is_finite and np.array_equal(kernels.to_host(centred), ((points - centre) / 700).astype("f4"))
    moved = kernels.to_host(kernels.move_points(centred, motion))
    assert np.allclose(moved, kernels.to_host(centred) @ motion[:3, :3].T + motion[:3, 3], atol=1e-6)
    assert not kernels.centre_points(kernels.to_device(points), centre, 1e-40)[1]
