"""Depth pyramids and the normal equations of projective ICP, against the references."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import scenes
from reference import depth as depth_reference
from reference import icp as reference
from voxlume.compute import icp_system
from voxlume.compute.runtime.backends import kernels_for
from voxlume.kernels.interface import DepthFilter

MAPS = ("source_points", "source_normals", "target_points", "target_normals")
shapes = st.tuples(st.integers(1, 30), st.integers(1, 40))


def assert_same_system(found, expected):
    assert found[2] == expected[2]
    for found_sums, expected_sums in zip(found[:2], expected[:2]):
        assert np.abs(found_sums - expected_sums).max() <= 1e-4 * np.abs(expected_sums).max()


def test_classic_outputs(classic, backend):
    known = classic("icp")
    maps = [known[name] for name in MAPS]
    cases = zip(*(known[name] for name in ("pose", "max_distance", "min_cos", "AtA", "Atb", "pairs")))
    for pose, distance, cos, *expected in cases:
        found = icp_system(*maps, pose, known["intrinsics"], distance, cos, backend=backend)
        assert_same_system(found, expected)


def raw_frame(shape, seed):
    camera = (1.1 * shape[1], 1.2 * shape[1], shape[1] / 2.1, shape[0] / 1.9)
    raw = scenes.room_depth(np.eye(4), shape, camera, seed=seed)
    rng = np.random.default_rng(seed)
    raw[rng.random(shape) < 0.04] = 0
    raw[rng.random(shape) < 0.02] = 65535
    return raw, camera


@given(shapes, shapes, st.integers(0, 99), st.sampled_from((0.05, 0.3, np.inf)), st.sampled_from((0, 0.9)))
def test_system_equals_reference(backend, source_shape, target_shape, seed, distance, cos):
    maps = []
    rng = np.random.default_rng(seed)
    for shape in (source_shape, target_shape):
        raw, camera = raw_frame(shape, seed)
        level = next(depth_reference.depth_pyramid(raw, camera, 1000, 1, 2, 0.2, 1))
        maps += [np.asfortranarray(image, np.float32) for image in level]
    arguments = (*maps, scenes.pose(rng.normal(0, 2, 3), rng.normal(0, 0.03, 3)), camera, distance, cos)
    assert_same_system(icp_system(*arguments, backend=backend), reference.icp_system(*arguments))


@pytest.mark.parametrize("roll", [45, 90, 180])
def test_neighbours_may_land_far_apart(backend, roll):
    raw, camera = raw_frame((37, 41), 0)
    maps = [image.astype(np.float32) for image in next(depth_reference.depth_pyramid(raw, camera, 1000, 1, 2, 0.2, 1))]
    arguments = (*maps, *maps, scenes.pose((0, 0, roll), (0.003, 0.002, 0.01)), camera, np.inf, 0)
    expected = reference.icp_system(*arguments)
    assert expected[2] > 100
    assert_same_system(icp_system(*arguments, backend=backend), expected)


@given(shapes, st.integers(0, 99), st.sampled_from(("u2", "f4")))
def test_pyramid_equals_reference(backend, shape, seed, dtype):
    kernels = kernels_for(backend)
    raw, camera = raw_frame(shape, seed)
    smoothing = DepthFilter(depth_scale=1000.0, max_depth=1e30, radius=3, sigma_space=4.5, sigma_depth=0.0403)
    frames = kernels.depth_pyramid(kernels.to_device(raw.astype(dtype)), camera, smoothing, 3)
    expected = depth_reference.depth_pyramid(raw, camera, 1000, 3, 4.5, 0.0403, 3)
    for frame, (points, normals) in zip(frames, expected):
        assert np.allclose(kernels.to_host(frame.points), points, atol=1e-4, equal_nan=True)
        assert np.allclose(kernels.to_host(frame.normals), normals, atol=2e-3, equal_nan=True)
