"""Which pose is chosen, and what is said of it, where planes and symmetries could mislead."""

import numpy as np
import pytest

from scenes import CAMERA, box_mesh, cloud, pose, pose_errors, scan_of, terrain
from voxlume.compute import AlignSettings, align_clouds, align_depth
from voxlume.compute.align import registration
from voxlume.compute.align.scan import ScanPoints
from voxlume.compute.align.scan_pair import ScanPair
from voxlume.compute.geometry.meshes import surface_points
from voxlume.compute.geometry.pose import move_points
from voxlume.compute.geometry.pose_fits import RIGID_FIT
from voxlume.compute.runtime.backends import kernels_for
from voxlume.compute.runtime.stages import UNLIMITED, StageCache
from voxlume.training.poses.generated import floor_plans, sweep, town
from voxlume.training.poses.solids import Box

MOTION = pose((70, -100, 40), (3, -1, 2))
NUDGE = pose((0.5, -0.4, 0.3), (0.01, 0.005, 0.01))
BRICK = [((0, 0, 0), (2, 1, 0.5))]


def aligned(source, target, truth, backend, **more):
    """The result for a source that lies right until it is moved back by the truth, and its mean error."""
    moved = move_points(source, np.linalg.inv(truth))
    result = align_clouds(moved, target, backend=backend, **more)
    return result, pose_errors(result.transform, truth, moved)[1]


@pytest.mark.parametrize("seed", [501, 502])
def test_the_rings_of_sweeps_over_open_ground_do_not_lock(backend, seed):
    rng = np.random.default_rng(seed)
    solids = town(rng, 7, 45)
    result, error = aligned(
        sweep(solids, 2.5, 32, rng), sweep(solids, 0, 32, rng), pose((0, 0, 1), (2.5, 0, 0)), backend
    )
    assert result.trusted and error < 0.05


@pytest.mark.parametrize("few_keypoints", [registration.FEW_KEYPOINTS, 150], ids=["at once", "with more keypoints"])
def test_a_sweep_is_found_in_a_map(backend, monkeypatch, few_keypoints):
    monkeypatch.setattr(registration, "FEW_KEYPOINTS", few_keypoints)
    rng = np.random.default_rng(503)
    solids = town(rng, 30, 90)
    whole_map = np.concatenate([sweep(solids, x, 16, rng) for x in range(-80, 81, 20)])
    result, error = aligned(sweep(solids, 33, 32, rng), whole_map, MOTION, backend)
    assert result.trusted and error < 0.1


@pytest.mark.parametrize("initial", [None, np.eye(4)], ids=["searching", "given"])
def test_tiles_that_lie_right_stay_though_they_share_little(backend, initial):
    gentle = (1, 1, 0.2)
    west, east = terrain(15_000, 1, span=(0, 0.55)) * gentle, terrain(15_000, 2, span=(0.45, 1)) * gentle
    result, error = aligned(west, east, np.eye(4), backend, initial=initial)
    assert error < 0.003 and result.verdict != "sliding"


def noisy_plane(seed):
    rng = np.random.default_rng(seed)
    return np.column_stack((rng.uniform(-1, 1, (9000, 2)), rng.normal(0, 0.01, 9000)))


def test_icp_does_not_slide_along_a_plane(backend):
    start = pose((0, 0, 0), (0.1, -0.05, 0.03))
    result = align_clouds(noisy_plane(1), noisy_plane(2), initial=start, backend=backend)
    assert result.verdict == "sliding" and not result.rivals
    for step in result.history:
        assert abs(step.transform - start)[:2, [0, 1, 3]].max() < 3e-4  # the turn and the shift within the plane
    assert abs(result.transform[2, 3]) < 1e-3


def test_tracking_does_not_slide_along_a_wall(backend):
    walls = [np.random.default_rng(seed).normal(distance, 0.003, (480, 640)) for seed, distance in enumerate((2, 2.01))]
    result = align_depth(*walls, CAMERA, backend=backend)
    assert result.verdict == "sliding"
    assert abs(result.transform - pose((0, 0, 0), (0, 0, 0.01))).max() < 2e-4


def test_gentle_hills_hold_the_pose(backend):
    gentle = (1, 1, 0.05)
    result, error = aligned(terrain(15_000, 1) * gentle, terrain(15_000, 2) * gentle, NUDGE, backend)
    assert result.trusted and error < 5e-4


def test_other_gentle_hills_are_not_said_to_fit(backend):
    gentle = (1, 1, 0.05)
    result = align_clouds(
        terrain(9000) * gentle, terrain(9000, shape_seed=3) * gentle, initial=np.eye(4), backend=backend
    )
    assert result.verdict in ("not_converged", "low_overlap")


@pytest.mark.parametrize("target_seed", [1, 2], ids=["the same points", "other points"])
def test_a_symmetric_part_is_ambiguous_and_each_rival_fits(backend, target_seed):
    source, target = (scan_of(box_mesh(BRICK), 12_000, 0.002, seed) for seed in (1, target_seed))
    source = move_points(source, MOTION)
    result = align_clouds(source, target, backend=backend)
    assert result.verdict == "ambiguous" and len(result.rivals) >= 2
    for rival in result.rivals:
        taken = align_clouds(source, target, initial=rival.transform, backend=backend)
        assert rival.degrees == pytest.approx(180, abs=1) and taken.trusted and taken.overlap > 0.99


def test_a_symmetric_part_that_lies_right_stays(backend):
    result, error = aligned(*(scan_of(box_mesh(BRICK), 12_000, 0.002, seed) for seed in (1, 2)), NUDGE, backend)
    assert result.verdict == "ambiguous" and error < 1e-3


def test_a_small_key_tells_the_poses_of_a_part_apart(backend):
    keyed = box_mesh([*BRICK, ((0.2, 0.2, 0.5), (0.5, 0.4, 0.7))])
    result, error = aligned(*(scan_of(keyed, 15_000, 0.001, seed) for seed in (1, 2)), MOTION, backend)
    assert result.trusted and error < 1e-3


@pytest.mark.parametrize("metric", ["plane", "point", "gicp"])
@pytest.mark.parametrize("truth", [pose((0, 0, 130), (2, -1, 0)), MOTION], ids=["in one plane", "turned out of it"])
def test_flat_scans_align_within_their_plane(backend, metric, truth):
    source, target = floor_plans(np.random.default_rng(504))
    result, error = aligned(source, target, truth, backend, settings=AlignSettings(metric=metric))
    assert result.trusted and error < 0.01
    assert abs(move_points(source, result.transform @ np.linalg.inv(truth))[:, 2]).max() < 1e-5


def test_a_flat_corridor_is_free_along_its_length(backend):
    def corridor(seed):
        rng = np.random.default_rng(seed)
        return np.column_stack((rng.uniform(0, 10, 800), rng.normal(np.arange(800) % 2 * 2, 0.005), np.zeros(800)))

    assert align_clouds(corridor(1), corridor(2), backend=backend).message.endswith("free to slide along x.")


def test_a_sweep_is_placed_in_a_complete_map_by_its_plan():
    rng = np.random.default_rng(505)
    ground, *buildings = (solid for solid in town(rng, 60, 110) if isinstance(solid, Box))
    buildings = [building._replace(degrees=0) for building in buildings]
    corners = [(box.centre - box.size / 2, box.centre + box.size / 2) for box in buildings]
    whole_map = surface_points(box_mesh([*corners, ((-110, -110, 0), (110, 110, 0))]), 150_000).points
    source = move_points(sweep([ground, *buildings], 37, 32, rng), np.linalg.inv(MOTION))
    pair = ScanPair.of(kernels_for("cpu"), ScanPoints(source), ScanPoints(whole_map), StageCache(UNLIMITED))

    best, *_ = pair.proposals_from_plans(pair.voxel(AlignSettings()), RIGID_FIT)

    degrees, shift = pose_errors(pair.from_local(best), MOTION, source)
    assert degrees < 2.5 and shift < 1.5


@pytest.mark.parametrize("seed", range(4))
def test_a_shape_hardly_larger_than_the_others_point_spacing_is_not_placed(backend, seed):
    noisy = terrain(20_000, seed) + np.random.default_rng(seed).normal(0, 0.003, (20_000, 3))
    result = align_clouds(0.02 * cloud("surface", 5000, seed), noisy, backend=backend)
    assert result.verdict in ("low_overlap", "not_converged")


def test_sparse_scans_that_fit_are_trusted(backend):
    result, error = aligned(terrain(1000, 1), terrain(1000, 2), MOTION, backend)
    assert result.trusted and error < 0.005


def test_a_plane_that_lies_far_above_another_is_only_lowered(backend):
    result = align_clouds(noisy_plane(1) + np.array([0.1, 0, 3]), noisy_plane(2), backend=backend)
    assert result.verdict == "sliding"
    assert abs(result.shift - (0, 0, -3)).max() < 0.01 and abs(result.turn).max() < 0.2
