"""Points at 0 0 0 among survey coordinates, as scanners write for a missing return."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from reference.sample import farthest_points
from scenes import cloud, terrain
from voxlume.compute import SampleSettings, align_clouds, farthest_point_sample, sample_cloud
from voxlume.compute.geometry.origin import as_float32
from voxlume.compute.geometry.points import extent_without_strays
from voxlume.compute.geometry.pose import move_points
from voxlume.compute.sample.compare import grid_picks

UTM = np.array([512_000.0, 5_403_000.0, 310.0])
SURVEY = cloud("cube", 3000) * np.array([5.0, 5.0, 0.2]) + UTM


def after_zeros(points, zeros=1):
    return np.vstack([np.zeros((zeros, 3)), points])


@pytest.mark.parametrize("zeros", [1, 500, 6000])
def test_sampling_reaches_its_spacing(backend, zeros):
    points = after_zeros(SURVEY, zeros)
    sampling = sample_cloud(points, SampleSettings(spacing=0.1), backend=backend)
    largest_hole = KDTree(points[sampling.indices]).query(points)[0].max()
    assert sampling.indices[0] == 0
    assert largest_hole == pytest.approx(sampling.radii[-1], abs=1e-5) and largest_hole <= 0.1


def test_zeros_after_a_good_first_point_change_nothing(backend):
    points = np.vstack([SURVEY, np.zeros((6000, 3))])
    assert np.array_equal(farthest_point_sample(points, 300, backend=backend), farthest_points(points, 300)[0])


def test_each_cloud_of_a_batch_is_sampled_as_it_is_alone(backend):
    clouds = [SURVEY, after_zeros(SURVEY), np.full((3, 3), 0.1), np.empty((0, 3))]
    ends = np.cumsum([len(points) for points in clouds])
    picks = farthest_point_sample(np.vstack(clouds), [300, 600, 602, 602], offsets=ends, backend=backend)
    assert np.array_equal(picks[:300], farthest_points(SURVEY, 300)[0])
    assert np.array_equal(picks[300:600] - ends[0], farthest_point_sample(clouds[1], 300, backend=backend))
    assert (picks[600:] - ends[1]).tolist() == [0, 1]


def test_the_voxel_grid_for_comparison_gives_the_wanted_count(kernels):
    points = kernels.to_device(as_float32(np, after_zeros(SURVEY), np.array([3001])))
    assert len(grid_picks(kernels, points, 500, 0.3)) == pytest.approx(500, rel=0.1)


def test_the_extent_is_that_of_the_rest():
    assert extent_without_strays(after_zeros(SURVEY, 6000)) == pytest.approx([5, 5, 0.2], rel=0.02)


def test_alignment_keeps_its_precision(backend):
    shift = np.array([0.03, -0.02, 0.01])
    source = terrain(6000) + UTM - shift
    result = align_clouds(after_zeros(source), after_zeros(terrain(6000, 1) + UTM), backend=backend)
    assert result.trusted and abs(move_points(source, result.transform) - source - shift).max() < 0.005


def test_many_points_at_zero_do_not_hinder_aligning_a_survey(backend):
    target = terrain(8000, 2) * 20 + (5e5, 5e6, 300)
    source = terrain(8000, 1) * 20 + (5e5 + 0.3, 5e6, 300)
    source[::3] = 0
    result = align_clouds(source, target, backend=backend)
    measured = source[1::3]
    assert abs(move_points(measured, result.transform) - (measured - (0.3, 0, 0))).max() < 0.03
