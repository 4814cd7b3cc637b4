import json

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from scenes import cloud, pose, pose_errors, terrain
from voxlume.compute import AlignSettings, Cloud, VoxlumeError, align_clouds, read_cloud
from voxlume.compute.align.registration import Registration
from voxlume.compute.align.scan import ScanPoints
from voxlume.compute.align.scan_pair import ScanPair
from voxlume.compute.geometry.merging import merge_clouds
from voxlume.compute.geometry.pose import move_cloud, move_points, translation
from voxlume.compute.runtime.backends import kernels_for
from voxlume.compute.runtime.stages import UNLIMITED, StageCache

MOTION = pose((70, -100, 40), (3, -1, 2))
PAIRS = ("bunny_045_000", "car", "kitchen_34_21_low_overlap", "lidar", "milk_in_scene", "room_geotransformer")


@pytest.fixture(scope="module")
def scans():
    return move_points(terrain(12_000, 1, span=(0, 0.8)), np.linalg.inv(MOTION)), terrain(15_000, 2, span=(0.2, 1))


@pytest.mark.parametrize("metric", ["plane", "point", "gicp"])
def test_a_pose_is_found_from_anywhere(backend, scans, metric):
    result = align_clouds(*scans, AlignSettings(metric=metric), backend=backend)
    degrees, shift = pose_errors(result.transform, MOTION, scans[0])
    assert result.trusted and degrees < 0.3 and shift < 0.003
    distances = KDTree(scans[1]).query(move_points(scans[0], result.transform))[0]
    close = distances[distances < result.inlier_distance]
    assert (result.overlap, result.rmse) == pytest.approx((len(close) / len(distances), np.mean(close**2) ** 0.5), 1e-3)
    assert np.array_equal(result.history[-1].transform, result.transform)


def test_runs_repeat_and_back_ends_agree(backend, scans):
    first, second, cpu = (align_clouds(*scans, backend=name).transform for name in (backend, backend, "cpu"))
    assert np.array_equal(first, second) and pose_errors(first, cpu, scans[0])[1] < 1e-4


def test_a_given_start_is_only_refined(backend, scans):
    near = align_clouds(*scans, initial=pose((2, 1, 0), (0.01, 0, 0)) @ MOTION, backend=backend)
    assert near.trusted and pose_errors(near.transform, MOTION, scans[0])[1] < 1e-3
    assert not align_clouds(*scans, initial=np.eye(4), backend=backend).trusted


def tube(seed):
    turn, height = np.random.default_rng(seed).random((2, 9000))
    return np.column_stack((np.cos(turn * 2 * np.pi), np.sin(turn * 2 * np.pi), 4 * height))


@pytest.mark.parametrize(
    ("shape", "slide"),
    [(lambda seed: cloud("plane", 9000, seed), "within the plane across z"), (tube, "along z")],
    ids=["plane", "cylinder"],
)
def test_a_plane_and_a_cylinder_are_free_to_slide(backend, shape, slide):
    result = align_clouds(shape(0), shape(1), backend=backend)
    assert (
        result.verdict == "sliding"
        and f"slide {slide} and to turn about z" in result.message
        and np.isfinite(result.transform).all()
    )
    assert abs(result.transform - np.eye(4)).max() < 0.5


def test_a_corridor_names_its_direction(backend):
    def corridor(seed):
        points = cloud("cube", 12_000, seed) * (1, 5, 1.6)
        points[::3, 0], points[1::3, 0], points[2::3, 2] = 0, 1, 0
        return points

    assert "slide along y" in align_clouds(corridor(0), corridor(1), initial=np.eye(4), backend=backend).message


@pytest.mark.parametrize("other", [terrain(9000, 1, shape_seed=5), cloud("surface", 9000), cloud("cube", 9000)])
def test_clouds_with_nothing_in_common_are_not_trusted(backend, other):
    assert align_clouds(terrain(9000), other, backend=backend).verdict in ("low_overlap", "not_converged", "ambiguous")


def test_a_shape_that_occurs_twice_is_ambiguous(backend):
    twice = np.vstack((terrain(9000, 1), terrain(9000, 2) + np.array([2, 0, 0])))
    assert align_clouds(move_points(terrain(6000), MOTION), twice, backend=backend).verdict == "ambiguous"


@pytest.mark.parametrize("points", [np.ones((50, 3)), np.eye(3), cloud("line", 500)])
def test_degenerate_clouds_give_a_finite_untrusted_pose(backend, points):
    result = align_clouds(points, points + 0.001, backend=backend)
    assert not result.trusted and abs(result.transform).max() < 10


def test_points_that_are_not_finite_are_named(backend):
    with pytest.raises(VoxlumeError, match="Point 3 of source"):
        align_clouds(np.vstack((np.eye(3), [np.nan] * 3)), np.eye(3), backend=backend)


@pytest.mark.parametrize("change", ["none", "turned", "millimetres", "far"])
@pytest.mark.parametrize("name", PAIRS)
def test_real_pairs(backend, real_data, name, change):
    folder = real_data / "pairs" / name
    truth = json.loads((folder / "truth.json").read_text())
    source, target = (read_cloud(next(folder.glob(f"{side}.*"))).points for side in ("source", "target"))
    own = theirs = {"millimetres": np.diag([1e3, 1e3, 1e3, 1]), "far": translation((3e6, 4e6, 100))}.get(
        change, np.eye(4)
    )
    if change == "turned":
        own = pose(Rotation.random(rng=len(name)).as_rotvec(degrees=True), 5 * np.ptp(source, axis=0))
    result = align_clouds(move_points(source, own), move_points(target, theirs), backend=backend)
    degrees, shift = pose_errors(np.linalg.inv(theirs) @ result.transform @ own, np.array(truth["transform"]), source)
    right = degrees <= truth["max_degrees"] and shift <= truth["max_shift"]
    assert (right and result.trusted) or ("low_overlap" in name and not result.trusted)
    assert right or change == "turned"  # the pair with low overlap is not found at every turn


def test_moving_turns_normals_and_merging_keeps_fields():
    moved = move_cloud(Cloud(np.eye(3), normals=np.eye(3), fields={"a": np.arange(1, 4)}), MOTION)
    merged = merge_clouds((Cloud(np.zeros((1, 3))), moved))
    assert np.allclose(merged.normals[1:], MOTION[:3, :3].T)
    assert merged.fields["a"].tolist() == [0, 1, 2, 3] and merged.fields["cloud"].tolist() == [0, 1, 1, 1]


def test_a_start_without_pairs_goes_through_one_coarse_level_only(backend):
    points = terrain(30_000, 1)
    pair = ScanPair.of(
        kernels_for(backend), ScanPoints(np.add(points, (0, 0, 50))), ScanPoints(points), StageCache(UNLIMITED)
    )
    registration = Registration(pair, AlignSettings())
    far, near = (registration.icp.coarse_to_fine(start) for start in (registration.start_pose(None), np.eye(4)))
    assert len(far.runs) == 1 and len(near.runs) > 1
