"""Matching shape features, and finding the matches that agree on one pose."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from reference import matching as reference
from scenes import cloud, pose
from voxlume.compute.geometry.pose import move_points
from voxlume.compute.geometry.pose_fits import kabsch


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
    assert abs(kabsch(sums[best][None])[0] - truth).max() < 0.01
    assert np.median(agreeing[60:]) < 4


def test_each_pose_has_its_inliers_and_their_sums(kernels):
    rng = np.random.default_rng(1)
    poses = np.array([pose((40, -70, 100 + turn), (1, 2, 3)) for turn in range(0, 70, 10)])
    matches = rng.random((333, 12), np.float32)
    source, target = matches[:, :3], matches[:, 6:9]
    target[:] = move_points(source, poses[0]) + rng.normal(0, 0.1, (333, 3))

    sums, is_inlier = map(kernels.to_host, kernels.inlier_matches(kernels.to_device(matches), poses, 0.2))

    expected = np.array([np.linalg.norm(move_points(source, each) - target, axis=1) < 0.2 for each in poses])
    assert np.array_equal(is_inlier, expected) and 0 < expected.mean() < 0.5
    assert np.allclose(sums, [reference.pair_sums(source[which], target[which]) for which in expected], rtol=1e-5)
