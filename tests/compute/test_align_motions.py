"""Alignment that may only turn about z, only shift, or only judge."""

import numpy as np
import pytest

from scenes import cloud, pose, pose_errors, terrain
from voxlume.compute import AlignSettings, align_clouds
from voxlume.compute.geometry.pose import move_points
from voxlume.training.poses.generated import floor_plans

TILT = pose((0.3, -0.2, 0), (0, 0, 0))


@pytest.fixture(scope="module", params=["the source", "the target"])
def scans(request):
    """They lie right. The one that is named is the smaller."""
    scans = terrain(7000, 1, span=(0.1, 0.8)), terrain(10_000, 2)
    return scans if request.param == "the source" else scans[::-1]


def aligned(scans, truth, motion, backend, initial=None):
    source = move_points(scans[0], np.linalg.inv(truth))
    result = align_clouds(source, scans[1], AlignSettings(motion=motion), initial=initial, backend=backend)
    return result, pose_errors(result.transform, truth, source)[1]


def test_a_level_pose_is_found_from_anywhere_and_never_tilts(backend, scans):
    level = pose((0, 0, 140), (3, -1, 2))
    result, error = aligned(scans, level, "level", backend)
    assert result.trusted and error < 2e-4 and not result.turn_uncertainty[:2].any()
    result, _ = aligned(scans, level @ TILT, "level", backend)
    assert all(abs(step.transform[2, :3] - (0, 0, 1)).max() < 1e-12 for step in result.history)
    assert result.turn[2] == pytest.approx(140, abs=0.5)


def test_a_shift_is_found_from_anywhere_and_never_turns(backend, scans):
    shift = pose((0, 0, 0), (3, -1, 2))
    result, error = aligned(scans, shift, "shift", backend)
    assert result.trusted and error < 2e-4
    result, error = aligned(scans, shift @ TILT, "shift", backend)
    assert np.array_equal(result.transform[:3, :3], np.eye(3)) and error < 0.01


@pytest.mark.parametrize("motion", ["level", "shift"])
def test_the_motion_goes_on_from_a_tilted_start(backend, scans, motion):
    truth = pose((50, 20, 0), (1, 2, 3))
    result, error = aligned(scans, truth, motion, backend, initial=pose((0, 0, 0), (0.02, 0.01, -0.01)) @ truth)
    assert result.trusted and error < 2e-4 and np.allclose(result.transform[2, :3], truth[2, :3], atol=1e-12)


def test_what_the_motion_holds_is_not_called_free(backend):
    result = align_clouds(
        cloud("plane", 9000, 0), cloud("plane", 9000, 1), AlignSettings(motion="shift"), backend=backend
    )
    assert result.message.endswith("free to slide within the plane across z.")


@pytest.mark.parametrize(("motion", "degrees"), [("level", 40), ("shift", 0)])
def test_flat_scans_take_the_motions_too(backend, motion, degrees):
    result, error = aligned(floor_plans(np.random.default_rng(504)), pose((0, 0, degrees), (2, 1, 0)), motion, backend)
    assert result.trusted and error < 0.01


@pytest.mark.parametrize(
    ("offset", "verdict", "words"),
    [
        (0, "converged", "The pose fits"),
        (0.01, "not_converged", "move the source by 0.01"),
        (5, "low_overlap", ": 0% of the source"),
    ],
)
def test_no_motion_keeps_the_pose_and_judges_it(backend, scans, offset, verdict, words):
    truth = pose((50, 20, 0), (1, 2, 3))
    given = pose((0, 0, 0), (0, 0, offset * 1.003)) @ truth
    result, _ = aligned(scans, truth, "none", backend, initial=given)
    assert np.array_equal(result.transform, given) and len(result.history) == 1
    assert result.verdict == verdict and words in result.message


def test_no_motion_judges_where_the_files_lie(backend, scans):
    result, _ = aligned(scans, np.eye(4), "none", backend)
    assert result.trusted and np.array_equal(result.transform, np.eye(4))


@pytest.mark.parametrize("motion", ["none", "shift"])
def test_a_matrix_with_few_digits_does_not_move_a_survey(backend, motion):
    source, target = (20 * terrain(7000, seed) + (512_000, 5_403_000, 310) for seed in (1, 2))
    rounded = pose((1, 2, 30), (0, 0, 0)).round(6)
    source = move_points(source, np.linalg.inv(rounded))
    result = align_clouds(source, target, AlignSettings(motion=motion), initial=rounded, backend=backend)
    assert result.trusted and abs(move_points(source, result.history[0].transform - rounded)).max() < 1e-4


@pytest.mark.parametrize("motion", ["level", "shift"])
def test_a_flat_scan_whose_start_undoes_its_tilt_is_laid_in_the_plane(backend, motion):
    truth = pose((10, 0, 0), (0, 0, 0))
    start = pose((0, 0, 0), (0.05, 0, 0.1)) @ truth
    result, error = aligned(floor_plans(np.random.default_rng(504)), truth, motion, backend, initial=start)
    assert result.trusted and error < 0.01
