"""Scans of different sizes."""

import numpy as np
import pytest

from scenes import cloud, pose, pose_errors, terrain
from voxlume.compute import AlignSettings, Cloud, DataError, align_clouds
from voxlume.compute.geometry.pose import move_cloud, move_points

MOTION = pose((70, -100, 40), (3, -1, 2))
SIMILARITY = AlignSettings(motion="similarity")


@pytest.fixture(scope="module")
def scans():
    return move_points(terrain(9000, 1, span=(0, 0.9)), np.linalg.inv(MOTION)), terrain(10_000, 2)


def named_factor(result):
    assert result.verdict == "not_converged" and result.message.startswith("Wrong scale")
    assert f"scaled by {result.needed_scale:.4g}." in result.message
    return result.needed_scale


@pytest.mark.parametrize(
    ("size", "words"),
    [(1.03, "3.0% too large"), (0.99, "1.0% too small"), (0.9, "10.0% too small"), (1.15, "15.0% too large")],
)
def test_a_wrong_scale_is_named(backend, scans, size, words):
    result = align_clouds(size * scans[0], scans[1], backend=backend)
    assert named_factor(result) == pytest.approx(1 / size, rel=1e-3) and words in result.message


@pytest.mark.parametrize(
    "size",
    [1000, 1020, 1 / 0.3048, 1 / 25.4],
    ids=["millimetres", "millimetres, 2% off", "feet", "inches on millimetres"],
)
def test_another_unit_is_named_or_fitted(backend, scans, size):
    source = size * scans[0]
    result = align_clouds(source, scans[1], backend=backend)
    assert named_factor(result) == pytest.approx(1 / size, rel=1e-3) and result.scale == 1
    result = align_clouds(source, scans[1], SIMILARITY, backend=backend)
    assert result.trusted and result.scale == pytest.approx(1 / size, rel=3e-4)


@pytest.mark.parametrize(("size", "guess"), [(1.03, None), (0.9, None), (7.3, 1 / 7)])
def test_a_scale_is_fitted_from_a_search_or_a_near_start(backend, scans, size, guess):
    initial = guess and MOTION @ np.diag((guess, guess, guess, 1))
    result = align_clouds(size * scans[0], scans[1], SIMILARITY, initial=initial, backend=backend)
    assert result.trusted and result.scale == pytest.approx(1 / size, rel=3e-4)
    assert pose_errors(result.transform @ np.diag((size, size, size, 1)), MOTION, scans[0])[1] < 3e-4
    assert abs(result.scale - 1 / size) < 4 * result.scale_uncertainty + 1e-4 / size
    assert 0 < result.scale_uncertainty < 1e-3 / size and "It is scaled by" in result.message
    assert result.turn == pytest.approx((70, -100, 40), abs=0.05)
    assert np.array_equal(result.history[-1].transform, result.transform)


def test_a_corner_does_not_hold_the_scale(backend):
    def corner(seed):
        points = cloud("cube", 9000, seed)
        points[::3, 0], points[1::3, 1], points[2::3, 2] = 0, 0, 0
        return points

    result = align_clouds(corner(0), corner(1), SIMILARITY, initial=np.eye(4), backend=backend)
    assert result.verdict == "sliding" and "size" in result.message and result.scale == 1


def test_only_a_motion_with_a_scale_takes_a_start_with_one(scans):
    with pytest.raises(DataError, match=r"scales by 2\. For clouds, the motion similarity"):
        align_clouds(*scans, initial=np.diag((2, 2, 2, 1)))
    with pytest.raises(DataError, match="mirrors"):
        align_clouds(*scans, SIMILARITY, initial=np.diag((2, 2, -2, 1)))


def test_a_scaled_cloud_keeps_unit_normals_and_rigid_sensors():
    moved = move_cloud(Cloud(np.eye(3), normals=np.eye(3)), MOTION @ np.diag((5, 5, 5, 1)))
    assert np.allclose(moved.normals, MOTION[:3, :3].T) and np.allclose(
        moved.metadata["sensor_poses"][0].matrix, MOTION
    )


def test_a_pose_that_is_only_judged_has_its_wrong_scale_named(backend, scans):
    result = align_clouds(
        1.03 * scans[0],
        scans[1],
        AlignSettings(motion="none"),
        initial=MOTION @ pose((0, 0, 0), -0.03 * scans[0].mean(axis=0)),
        backend=backend,
    )
    assert named_factor(result) == pytest.approx(1 / 1.03, rel=1e-3)


def test_a_scale_that_explains_nothing_is_not_applied(backend):
    def rough(seed):
        return terrain(9000, seed) + np.random.default_rng(seed).normal(0, 0.004, (9000, 3))

    result = align_clouds(rough(1), rough(2), SIMILARITY, initial=np.eye(4), backend=backend)
    assert result.trusted and result.scale == 1 and result.scale_uncertainty > 0
