"""Nearest-neighbour ICP, in each of its metrics."""

import numpy as np
import pytest

from reference.neighbours import surface_normals
from reference.refine import refine_system
from scenes import cloud, pose
from voxlume.compute.align.result import NormalEquations, poses_in
from voxlume.compute.geometry.pose import move_points
from voxlume.kernels.interface import ATB, ROW_SUMS, Pairing, Surface

MOTION = pose((1, 2, -1), (0.01, 0.02, 0))


@pytest.fixture(scope="module")
def arrays():
    """The source's points and normals, then the target's."""
    target = cloud("surface", 1201)
    target_normals = surface_normals(target, target)[0].astype(np.float32)
    source = move_points(target[:777], np.linalg.inv(MOTION)).astype(np.float32)
    return source, (target_normals[:777] @ MOTION[:3, :3]).astype(np.float32), target, target_normals


def pairing(metric=0):
    return Pairing(metric, max_distance=0.2, width=0.1, min_cos=0.5, tolerance=1e-6)


def refine(kernels, arrays, poses, metric=0, motions=None):
    source, source_normals, target, target_normals = map(kernels.to_device, arrays)
    surfaces = Surface(source, source_normals), Surface(target, target_normals, kernels.point_tree(target))
    return kernels.to_host(kernels.icp_refine(*surfaces, np.array(poses), pairing(metric), 40, motions))


def last_pose(rows):
    return poses_in(rows[rows.any(axis=1)])[-1]


@pytest.mark.parametrize("metric", range(3))
def test_a_step_has_the_reference_sums_and_the_steps_converge(kernels, arrays, metric):
    (rows,) = refine(kernels, arrays, [np.eye(4)], metric)

    system = NormalEquations(rows[0, ROW_SUMS])
    ata, atb, pairs = refine_system(*arrays, pairing(metric))
    assert system.pairs == pairs > 600
    assert abs(system.matrix - ata).max() < 1e-3 * abs(ata).max()
    assert abs(system.sums[ATB] - atb).max() < 1e-3 * abs(atb).max()
    assert not rows[-1].any()  # it stopped early
    assert abs(last_pose(rows) - MOTION).max() < 1e-4


def test_each_of_many_poses_is_refined_as_if_alone(kernels, arrays):
    starts = [pose((0, 0, 0.01 * index), (0.0001 * index, 0, 0)) for index in range(200)]
    starts[7] = pose((0, 0, 0), (50, 0, 0))  # which has no pairs

    together = refine(kernels, arrays, starts)

    for index in (0, 7, 199):
        (alone,) = refine(kernels, arrays, [starts[index]])
        assert np.allclose(together[index, 0], alone[0], rtol=1e-3, atol=1e-3)
        assert abs(last_pose(together[index]) - last_pose(alone)).max() < 1e-5
    assert abs(last_pose(together[199])[:3, 3] + starts[199][:3, 3] - MOTION[:3, 3]).max() < 1e-4
    assert not together[7, 1:].any()


def test_a_step_is_the_best_mixture_of_the_motions_that_are_allowed(kernels, arrays):
    motions = np.random.default_rng(0).normal(size=(6, 6))
    motions[:, [1, 4]] = 0

    (rows,) = refine(kernels, arrays, [np.eye(4)], motions=motions)

    ata, atb, _ = refine_system(*arrays, pairing())
    step = motions @ np.linalg.pinv(motions.T @ ata @ motions) @ motions.T @ atb
    assert abs(poses_in(rows)[1] - pose(np.degrees(step[:3]), step[3:])).max() < 1e-4
