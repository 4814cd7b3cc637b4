"""Searches in the point tree, against the distances between all pairs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reference import neighbours as reference
from scenes import CLOUD_KINDS, cloud


@given(st.sampled_from(CLOUD_KINDS), st.integers(1, 900), st.integers(0, 9), st.sampled_from((np.inf, 0.1, 2.0)))
def test_the_nearest_point_is_found(kernels, kind, size, seed, limit):
    points = cloud(kind, size, seed)
    queries = np.vstack((points[:20], cloud("cube", 100, seed + 1) * 3 - 1))
    tree = kernels.point_tree(kernels.to_device(points))
    indices, squared = map(kernels.to_host, kernels.nearest(tree, kernels.to_device(queries), limit))
    every = reference.squared_distances(queries, points)
    found = every.min(axis=1) < np.float32(limit * limit)
    assert np.array_equal(indices >= 0, found)
    assert np.isinf(squared[~found]).all()
    assert np.allclose(squared[found], every.min(axis=1)[found], rtol=1e-6)
    assert np.allclose(every[found, indices[found]], squared[found], rtol=1e-6)


@pytest.mark.parametrize("size", [3, 19, 1500])
@pytest.mark.parametrize("kind", ["surface", "plane", "grid", "lidar"])
def test_normals_are_those_of_the_nearest_points(kernels, kind, size):
    points = cloud(kind, size)
    on_device = kernels.to_device(points)
    tree = kernels.point_tree(on_device)
    normals = kernels.to_host(kernels.surface_normals(tree, on_device))
    reaches = kernels.to_host(kernels.normal_reaches(tree, on_device))
    expected, planarity, expected_reaches = reference.surface_normals(points, points)
    assert np.allclose(reaches, expected_reaches, rtol=1e-5)
    assert np.isfinite(normals).all()
    assert (abs((normals * expected).sum(axis=1))[planarity > 0.02] > 0.999).all()


def test_shape_features_follow_their_rule(kernels):
    points = cloud("surface", 400)
    normals = reference.surface_normals(points, points)[0].astype(np.float32)
    tree = kernels.point_tree(kernels.to_device(points))
    features = kernels.shape_features(tree, kernels.to_device(normals), 0.6)
    assert abs(kernels.to_host(features) - reference.shape_features(points, normals, 0.6)).max() < 1.5


def answers(kernels, tree, queries, query_tree=()):
    found = kernels.nearest(tree, queries, query_tree=query_tree)
    fitted = kernels.surface_normals(tree, queries, query_tree), kernels.normal_reaches(tree, queries)
    return [kernels.to_host(array) for array in (*found, *fitted)]


def test_a_few_queries_in_a_large_cloud_get_the_same_answers(kernels):
    """The CPU searches for those one by one."""
    points = kernels.to_device(cloud("surface", 20_000))
    tree = kernels.point_tree(points)
    queries = points + np.float32(0.003)
    for of_few, of_all in zip(answers(kernels, tree, queries[::541]), answers(kernels, tree, queries)):
        assert np.allclose(abs(of_few), abs(of_all)[::541], atol=1e-5)


def test_queries_with_a_tree_of_their_own_get_the_same_answers(kernels):
    tree = kernels.point_tree(kernels.to_device(cloud("surface", 3000)))
    queries = kernels.to_device(cloud("surface", 5000, seed=1))
    with_tree = answers(kernels, tree, queries, query_tree=kernels.point_tree(queries))
    assert all(map(np.array_equal, with_tree, answers(kernels, tree, queries)))


def test_queries_that_are_not_finite_find_nothing_and_disturb_no_other(kernels):
    points = cloud("surface", 3000)
    queries = points.copy()
    queries[::7, 0], queries[3::70, 1] = np.nan, np.inf
    indices, _ = kernels.nearest(kernels.point_tree(kernels.to_device(points)), kernels.to_device(queries), 0.01)
    assert np.array_equal(kernels.to_host(indices), np.where(np.isfinite(queries).all(axis=1), np.arange(3000), -1))
