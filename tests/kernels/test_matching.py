"""Matching shape features, and finding the matches that agree on one pose."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reference import matching as reference
from scenes import cloud, pose
from voxlume.compute.geometry.pose import move_points
from voxlume.compute.geometry.pose_fits import LEVEL_FIT, RIGID_FIT, SHIFT_FIT


@given(st.integers(1, 200), st.integers(1, 400), st.sampled_from((2, 256)))
def test_the_closest_feature_is_found(kernels, query_count, feature_count, top):
    rng = np.random.default_rng(query_count)
    queries, features = np.split(rng.integers(0, top, (query_count + feature_count, 64), np.uint8), [query_count])
    penalties = rng.integers(0, 4 * top**2, feature_count, np.int32)
    found = kernels.closest_features(*map(kernels.to_device, (queries, features, penalties)))
    assert np.array_equal(list(map(kernels.to_host, found)), reference.closest_features(queries, features, penalties))


def test_true_matches_agree_among_many_false_ones(kernels):
    rng = np.random.default_rng(0)
    truth = pose((40, -70, 100), (1, 2, 3))
    source = cloud("cube", 600)
    source_normals = rng.normal(size=(600, 3))
    source_normals /= np.linalg.norm(source_normals, axis=1, keepdims=True)
    partner = np.append(np.arange(60), rng.integers(0, 600, 540))  # the first tenth is right
    target = move_points(source, truth)[partner]
    target_normals = (source_normals @ truth[:3, :3].T)[partner] * rng.choice((-1, 1), (600, 1))
    matches = np.hstack((source, source_normals, target, target_normals), dtype=np.float32)

    sums = kernels.to_host(kernels.agreeing_matches(kernels.to_device(matches), 0.002))

    agreeing = sums[:, 0]
    best = agreeing.argmax()
    inliers = np.setdiff1d(np.flatnonzero(partner == np.arange(600)), best)
    assert np.allclose(sums[best], reference.pair_sums(source[inliers], target[inliers]), rtol=0.05, atol=2)
    assert abs(RIGID_FIT(sums[best][None])[0] - truth).max() < 0.01
    assert np.median(agreeing[60:]) < 4


def noisy_matches(truth):
    """A third of them are wrong."""
    rng = np.random.default_rng(1)
    matches = rng.random((333, 12), np.float32)
    matches[:, 6:9] = move_points(matches[:, :3], truth) + rng.normal(0, 0.02, (333, 3))
    matches[::3, 6:9] += rng.normal(0, 0.2, (111, 3))
    return matches


def are_inliers(matches, poses, tolerance):
    distances = [np.linalg.norm(move_points(matches[:, :3], each) - matches[:, 6:9], axis=1) for each in poses]
    return np.array(distances) < tolerance


def test_each_pose_has_its_number_of_inliers(kernels):
    poses = np.array([pose((40, -70, 100 + turn), (1, 2, 3)) for turn in range(0, 70, 10)])
    matches = noisy_matches(poses[0])
    counts = kernels.inlier_counts(kernels.to_device(matches), poses, 0.2)
    assert np.array_equal(counts, are_inliers(matches, poses, 0.2).sum(axis=1)) and counts[0] > 222 > counts[-1]


@pytest.mark.parametrize(
    ("fit", "turn"),
    [(RIGID_FIT, (40, -70, 100)), (RIGID_FIT, (180, 0, 0)), (LEVEL_FIT, (0, 0, -130)), (SHIFT_FIT, (0, 0, 0))],
)
def test_poses_are_fitted_again_to_their_inliers(kernels, fit, turn):
    truth = pose(turn, (1, 2, 3))
    matches = noisy_matches(truth)

    def sums_over(subsets):
        return np.array([reference.pair_sums(matches[rows, :3], matches[rows, 6:9]) for rows in subsets])

    seeds = sums_over([slice(first, first + 20) for first in range(0, 100, 20)])

    poses, loose_bits, tight_bits = kernels.refit_poses(kernels.to_device(matches), seeds, fit, 0.2, 0.1)

    expected = fit(seeds)
    for tolerance in (0.2, 0.1):
        expected = fit(sums_over(are_inliers(matches, expected, tolerance)))
    assert np.allclose(poses, expected, atol=1e-5) and np.allclose(poses, truth, atol=0.02)
    for bits, tolerance in ((loose_bits, 0.2), (tight_bits, 0.1)):
        assert np.array_equal(bits, np.packbits(are_inliers(matches, poses, tolerance), axis=1, bitorder="little"))
