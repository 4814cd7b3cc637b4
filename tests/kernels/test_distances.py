"""Distances to neighbours, within cylinders and to meshes, against all pairs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reference import distances as reference
from scenes import CLOUD_KINDS, box_mesh, cloud, lumpy_mesh


def tree_of(kernels, points):
    return kernels.point_tree(kernels.to_device(points))


@given(st.sampled_from(CLOUD_KINDS), st.integers(1, 500), st.integers(0, 9))
def test_the_mean_distance_to_the_neighbours(kernels, kind, size, seed):
    points = cloud(kind, size, seed)
    found = kernels.to_host(kernels.neighbour_distances(tree_of(kernels, points)))
    assert np.allclose(found, reference.neighbour_distances(points), rtol=1e-5)


@given(st.sampled_from(CLOUD_KINDS), st.integers(1, 3000))
def test_the_spatial_order_has_every_point_once(kernels, kind, size):
    order = kernels.to_host(kernels.spatial_order(kernels.to_device(cloud(kind, size))))
    assert np.array_equal(np.sort(order), np.arange(size))


def test_the_spatial_order_keeps_neighbours_together(kernels):
    """At random the step would be 0.66. The CPU's order is that of its tree, which leaves a leaf's points unsorted."""
    longest_step = {"cuda": 0.1, "cpu": 0.15}[kernels.NAME]
    points = cloud("outlier", 5000)
    order = kernels.to_host(kernels.spatial_order(kernels.to_device(points)))
    assert np.median(np.linalg.norm(np.diff(points[order], axis=0), axis=1)) < longest_step


@given(
    st.sampled_from(("surface", "cube", "plane", "outlier")),
    st.integers(1, 2000),
    st.sampled_from((0.03, 0.2, 5)),
    st.sampled_from((0.05, 3)),
)
def test_cylinders_hold_their_points(kernels, kind, size, radius, depth):
    points = cloud(kind, size)
    cores = cloud("cube", 60, 1)
    axes = cloud("surface", 60, 2)
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    axes[:4] = np.vstack((np.eye(3), np.zeros(3)))
    found = kernels.cylinder_moments(tree_of(kernels, points), *map(kernels.to_device, (cores, axes)), radius, depth)
    assert np.allclose(
        kernels.to_host(found), reference.cylinder_moments(points, cores, axes, radius, depth), atol=1e-5
    )


def test_a_small_spread_is_kept_beside_a_large_height(kernels):
    points = cloud("cube", 500) * np.float32((1, 1, 1e-3)) + np.float32((0, 0, 20))
    core, axis = kernels.to_device(np.float32([[0.5, 0.5, 0]])), kernels.to_device(np.float32([[0, 0, 1]]))
    found = kernels.to_host(kernels.cylinder_moments(tree_of(kernels, points), core, axis, 1, 30))
    assert found[0, 2] == pytest.approx(points[:, 2].astype(float).var(), rel=0.02)


def test_normals_within_a_radius(kernels):
    points = cloud("surface", 3000)
    queries = np.vstack((points[:100], np.float32([[9, 9, 9]])))
    found = kernels.to_host(kernels.ball_normals(tree_of(kernels, points), kernels.to_device(queries), 0.2))
    assert not found[-1].any()
    for query, normal in zip(queries[:-1], found):
        near = points[np.linalg.norm(points - query, axis=1) < 0.2]
        assert abs(np.linalg.eigh(np.cov(near.T))[1][:, 0] @ normal) > 0.999


def signed_distances(kernels, corners, queries):
    tree = kernels.triangle_tree(kernels.to_device(corners))
    return kernels.to_host(kernels.mesh_distances(tree, kernels.to_device(queries)))


@given(st.integers(4, 300), st.sampled_from((0, 0.3, 0.8)), st.integers(0, 9), st.sampled_from((0.02, 0.5, 10)))
def test_the_distance_to_a_mesh_and_its_side(kernels, triangles, roughness, seed, spread):
    mesh = lumpy_mesh(triangles, roughness, seed)
    corners = mesh.vertices[mesh.faces].astype(np.float32)
    rng = np.random.default_rng(seed)
    queries = (rng.choice(mesh.vertices, 100) + rng.normal(0, spread, (100, 3))).astype(np.float32)
    assert np.allclose(
        signed_distances(kernels, corners, queries), reference.mesh_distances(corners, queries), atol=2e-6, rtol=1e-5
    )


def test_corners_edges_and_triangles_without_area(kernels):
    mesh = box_mesh([((0, 0, 0), (1, 1, 1))])
    without_area = [[(0, 0, 0), (0, 0, 0), (0, 0, 0)], [(0, 0, 0), (0.5, 0, 0), (1, 0, 0)]]
    corners = np.vstack((mesh.vertices[mesh.faces], without_area)).astype(np.float32)
    queries = (np.indices((7, 7, 7)).reshape(3, -1).T / 4 - 0.25).astype(np.float32)
    beyond = abs(queries - 0.5) - 0.5
    expected = np.linalg.norm(beyond.clip(0), axis=1) + beyond.max(axis=1).clip(None, 0)
    assert np.allclose(signed_distances(kernels, corners, queries), expected, atol=1e-6)
