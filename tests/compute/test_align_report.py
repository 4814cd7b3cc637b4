"""The figures of an alignment: the error along the normals, and the shift and turn with their uncertainty."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scenes import CAMERA, cloud, pose, room_depth, terrain
from voxlume.compute import align_clouds, align_depth
from voxlume.compute.geometry.pose import move_points, rotation_vector, translation

SURVEY = np.array([512_000.0, 5_403_000.0, 310.0])


@pytest.mark.parametrize("vector", [(0, 0, 0), (1e-7, 0, 0), (10, -20, 5), (-100, 90, 60), (0, -179.9999, 0)])
def test_a_rotation_vector_is_scipys(vector):
    assert rotation_vector(pose(vector, (1, 2, 3))) == pytest.approx(vector, abs=1e-9)


def test_the_shift_is_that_of_the_centre_even_in_survey_coordinates(backend):
    source = 100 * terrain(12_000, 1) + SURVEY
    centre = source.mean(axis=0)
    truth = translation(centre) @ pose((0.2, -0.1, 2), (0.5, -0.3, 0.1)) @ translation(-centre)
    result = align_clouds(source, move_points(100 * terrain(12_000, 2) + SURVEY, truth), backend=backend)
    assert abs(result.transform[:3, 3]).max() > 1e4
    assert result.shift == pytest.approx((0.5, -0.3, 0.1), abs=0.04)
    assert result.turn == pytest.approx((0.2, -0.1, 2), abs=0.02)


def test_the_error_along_the_normals_is_the_noise_and_not_the_spacing(backend):
    noise = np.random.default_rng(0).normal(0, 0.001, (20_000, 3))
    result = align_clouds(terrain(20_000, 1) + noise, terrain(20_000, 2), backend=backend)
    assert result.plane_rmse == pytest.approx(0.001, rel=0.2) and result.rmse > 3 * result.plane_rmse


def test_the_uncertainty_is_within_a_factor_of_two_of_the_scatter_of_repeated_scans():
    def scan(seed):
        return terrain(4000, seed) + np.random.default_rng(seed + 99).normal(0, 0.002, (4000, 3))

    results = [align_clouds(scan(2 * n), scan(2 * n + 1), initial=np.eye(4), backend="cpu") for n in range(12)]
    errors = np.array([(*each.shift, *each.turn) for each in results])
    stated = np.array([(*each.shift_uncertainty, *each.turn_uncertainty) for each in results])
    assert 0.5 < np.sqrt(np.mean((errors / stated) ** 2)) < 2


def test_a_free_motion_is_not_known_at_all(backend):
    result = align_clouds(cloud("plane", 9000, 0), cloud("plane", 9000, 1), backend=backend)
    assert np.isinf(result.shift_uncertainty).tolist() == [True, True, False]
    assert np.isinf(result.turn_uncertainty).tolist() == [False, False, True]


def test_depth_frames_have_the_same_figures(backend):
    truth = pose((1, -2, 1.5), (0.02, -0.01, 0.03))
    result = align_depth(room_depth(truth), room_depth(np.eye(4), seed=1), CAMERA, backend=backend)
    assert result.plane_rmse == result.rmse and 1.5 < result.centre[2] < 2.5
    shift_error = result.shift - (move_points(result.centre, truth) - result.centre)
    turn_error = result.turn - Rotation.from_matrix(truth[:3, :3]).as_rotvec(degrees=True)
    assert (abs(shift_error) < 3 * result.shift_uncertainty).all() and result.shift_uncertainty.max() < 1e-3
    assert (abs(turn_error) < 3 * result.turn_uncertainty).all() and result.turn_uncertainty.max() < 0.1


def test_a_free_turn_leaves_the_shift_of_a_centre_beside_its_axis_open(backend):
    def vase(span, seed):
        turn, height = np.random.default_rng(seed).random((2, 15_000))
        radius = 0.6 + 0.2 * np.sin(7 * height)
        return np.column_stack((radius * np.cos(span * (turn - 0.5)), radius * np.sin(span * (turn - 0.5)), 2 * height))

    result = align_clouds(vase(2, 0), vase(2 * np.pi, 1), initial=np.eye(4), backend=backend)
    assert np.isinf(result.shift_uncertainty).tolist() == [False, True, False]


def test_without_inliers_there_is_no_error_to_give(backend):
    result = align_clouds(terrain(3000) + 9, terrain(3000), initial=np.eye(4), backend=backend)
    assert result.overlap == 0 and np.isnan([result.plane_rmse, *result.shift_uncertainty]).all()
