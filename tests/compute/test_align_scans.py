"""Many scans aligned together: joining, refusing, closing loops, and starting poses."""

import itertools

import numpy as np
import pytest

from scan_sets import SMALL_CAMERA, KnownSet, depth_loop, land_grid, land_ring, land_row, set_in
from scenes import box_mesh, pose, scan_of
from voxlume.compute import AlignSettings, Cloud, DataError, SettingError, align_scans, track_depth
from voxlume.compute.align import key_frames
from voxlume.compute.align.multiway import join_check, joining, loops, scan_set
from voxlume.compute.align.multiway.link_fits import link_as_it_is
from voxlume.compute.align.multiway.pose_graph import PoseGraph
from voxlume.compute.geometry.pose import move_points, translation
from voxlume.compute.runtime.backends import kernels_for
from voxlume.training.poses import generated


def test_scans_in_any_order_and_pose_become_one_group(backend):
    known = land_grid(2, 3).turned().shuffled()
    before = [cloud.copy() for cloud in known.clouds]
    result = align_scans(known.clouds, backend=backend)
    assert result.trusted and not result.groups.any() and result.message.startswith("All 6 scans are joined")
    assert known.errors(result).max() < 1 and np.array_equal(result.transforms[0], np.eye(4))
    assert len(result.links) > 5 and all(known.error(*link[:3]) < 1 and link.overlap > 0.1 for link in result.links)
    assert (result.residuals > 3e-4).all() and (result.residuals < 3e-3).all()
    assert all(map(np.array_equal, before, known.clouds))
    assert np.array_equal(align_scans(iter(known.clouds), backend=backend).transforms, result.transforms)


def test_the_back_ends_agree(cupy):
    known = land_ring(8).turned().shuffled()
    on_cpu = align_scans(known.clouds, backend="cpu")
    on_gpu = align_scans([cupy.asarray(cloud) for cloud in known.clouds], backend="cuda")
    assert np.array_equal(on_cpu.groups, on_gpu.groups)
    for cloud, difference in zip(known.clouds, on_cpu.transforms - on_gpu.transforms):
        assert abs(move_points(cloud, difference)).max() < 1e-3


def test_what_fits_nowhere_stays_apart_and_is_named(backend):
    plane = np.random.default_rng(0).random((2000, 3)) * (1, 1, 0.001)
    tiny = land_row(2, shape_seed=7).turned().clouds
    clouds = [plane, *land_row(3).turned().clouds, *(cloud / 100 for cloud in tiny), np.eye(3)]
    result = align_scans(clouds, backend=backend)
    assert result.groups.tolist() == [2, 0, 0, 0, 1, 1, 3] and not result.trusted
    assert "A group of its own: scan 4, scan 5. 2 fit nowhere, and stay apart: scan 0, scan 6." in result.message
    assert all(np.array_equal(result.transforms[first], np.eye(4)) for first in (0, 1, 4, 6))
    assert np.isnan(result.residuals[[0, 6]]).all()


def test_scans_of_a_symmetric_part_are_not_forced_together():
    brick = box_mesh([((0, 0, 0), (2, 1, 0.5))])
    clouds = [
        move_points(scan_of(brick, 4000, 0.002, seed), pose((50 * seed, 30, 0), (seed, 0, 0))) for seed in range(3)
    ]
    result = align_scans(clouds)
    assert result.groups.tolist() == [0, 1, 2] and result.message.startswith("No two of the 3 scans")


def test_a_link_that_clashes_with_what_is_placed_is_refused(monkeypatch):
    """The third scan's eastern half is a copy of the first one's western end, but all else of it is another land."""
    known = land_row(3, step=0.45, points=5000)
    first, second, _ = known.clouds
    other_land = land_row(3, step=0.45, points=5000, shape_seed=9).clouds[1]
    forged = np.vstack((first[first[:, 0] < 0], other_land[other_land[:, 0] > 0.5]))
    west = first[first[:, 0] < 0.25]
    clouds = [west, second, move_points(forged, pose((20, 50, 0), (3, 0, 0)))]
    assert align_scans(clouds).groups.tolist() == [0, 0, 1]
    monkeypatch.setattr(join_check, "LEAST_CHECK_LOG_ODDS", -np.inf)
    assert align_scans(clouds).groups.tolist() == [0, 0, 0]


def test_a_loop_of_warped_scans_is_closed(backend):
    """Each is bent like a bowl, so a chain of them curls up."""
    known = land_ring(12)
    for cloud in known.clouds:
        cloud[:, 2] += 0.02 * ((cloud[:, :2] - cloud[:, :2].mean(axis=0)) ** 2).sum(axis=1)
    result = align_scans(known.turned().shuffled().clouds, backend=backend)
    order = np.random.default_rng(0).permutation(12)
    linked = {frozenset(order[list(link[:2])]) for link in result.links}
    assert all({index, (index + 1) % 12} in linked for index in range(12))
    assert result.trusted and max(link.misfit for link in result.links) < 0.004


def test_the_searches_grow_in_step_with_the_scans(monkeypatch):
    searches = []
    search = joining.search_between
    monkeypatch.setattr(
        joining, "search_between", lambda *arguments, **more: searches.append(1) or search(*arguments, **more)
    )
    assert align_scans(land_grid(4, 4, points=2000).turned().shuffled().clouds).trusted
    assert 15 <= len(searches) <= 24


@pytest.mark.parametrize("given_as", ["initial", "the points' places"])
def test_rough_poses_are_refined_without_a_search(backend, monkeypatch, given_as):
    monkeypatch.setattr(joining, "search_between", None)
    rng = np.random.default_rng(0)
    survey = translation(np.array([500_000, 5_000_000, 100]))
    errors = np.array([survey @ pose(rng.normal(0, 0.4, 3), rng.normal(0, 0.005, 3)) for _ in range(4)])
    known = land_row(4).turned()
    if given_as == "initial":
        result = align_scans(known.clouds, initial=errors @ known.poses, backend=backend)
    else:
        known = known.moved(errors @ known.poses)
        result = align_scans(known.clouds, backend=backend)
    assert result.trusted and known.errors(result).max() < 1


def test_a_scan_with_a_wrong_pose_is_searched_for():
    known = land_row(4).turned()
    initial = known.poses.copy()
    initial[2] = pose((0, 0, 100), (0.5, 0, 0)) @ initial[2]
    result = align_scans(known.clouds, initial=initial)
    assert result.trusted and known.errors(result).max() < 1
    assert align_scans(known.clouds, AlignSettings(search=False), initial=initial).groups[2] != 0


def test_stated_poses_hold_what_would_slide(backend):
    rng = np.random.default_rng(0)
    floors = [rng.random((4000, 3)) * (1, 1, 0.001) + (0.4 * index, 0, 0) for index in range(3)]
    initial = np.array([translation(np.array([0, 0, height])) for height in (0, 0.004, -0.003)])
    result = align_scans(floors, initial=initial, backend=backend)
    assert not result.groups.any() and abs(result.transforms - np.eye(4)).max() < 5e-4
    assert align_scans(floors, backend=backend).groups.tolist() == [0, 1, 2]


@pytest.mark.parametrize(("motion", "turn"), [("level", (0, 0, 70)), ("shift", (0, 0, 0))])
def test_the_adjustment_keeps_to_the_motion(motion, turn):
    known = land_grid(2, 2).moved([pose(np.multiply(turn, index), (index, 2, -index)) for index in range(4)])
    result = align_scans(known.clouds, AlignSettings(motion=motion))
    assert result.trusted and known.errors(result).max() < 1
    assert np.allclose(result.transforms[:, 2, :3], (0, 0, 1), atol=1e-12)
    assert np.allclose(result.transforms[:, :3, :3], np.eye(3), atol=1e-12) == (motion == "shift")


def test_without_a_motion_the_poses_are_only_judged():
    clouds = land_row(3).clouds
    assert align_scans(clouds, AlignSettings(motion="none")).trusted
    clouds[2] += (0, 0, 0.02)
    result = align_scans(clouds, AlignSettings(motion="none"))
    assert np.allclose(result.transforms, np.eye(4), atol=1e-12) and "Fitting badly" in result.message
    assert all(link.fits == (2 not in link[:2]) for link in result.links)
    assert max(link.residual for link in result.links) == pytest.approx(0.018, abs=0.003)


def test_links_can_be_rejected_and_given():
    known = land_row(3, step=0.55).turned()
    truth = np.linalg.inv(known.poses[0]) @ known.poses[2]
    cut = align_scans(known.clouds, rejected_links=[(2, 1)])
    assert cut.groups.tolist() == [0, 0, 1] and [link.status for link in cut.unused_links] == ["rejected"]
    bridged = align_scans(known.clouds, rejected_links=[(2, 1)], given_links=[(2, 0, truth)])  # they do not touch
    assert not bridged.groups.any() and np.allclose(bridged.transforms[2], truth, atol=1e-9)

    wrong = align_scans(known.clouds, given_links=[(2, 0, translation(np.array([0.4, 0.3, 0.3])) @ truth)])
    assert wrong.groups.tolist() == [0, 0, 0] and not wrong.trusted
    assert [link.status for link in wrong.unused_links] == ["contradicted"] and "contradict" in wrong.message
    assert abs(move_points(known.clouds[2], wrong.transforms[2] - truth) - (0.4, 0.3, 0.3)).max() < 1e-3


def test_only_the_chosen_classes_are_fitted():
    known = land_row(3).turned()
    rng = np.random.default_rng(0)
    classes = np.repeat(np.uint8([2, 5]), 3000)
    clouds = [
        Cloud(np.vstack((own, own + rng.normal(0, 0.05, own.shape))), fields={"classification": classes})
        for own in known.clouds
    ]
    assert known.errors(align_scans(clouds, AlignSettings(classes=(2,)))).max() < 1


@pytest.mark.parametrize(
    ("clouds", "options", "error", "words"),
    [
        ([], {}, DataError, "no scans"),
        (Cloud(np.eye(3)), {}, DataError, "split_scans"),
        ([np.eye(3), np.ones((0, 3))], {}, DataError, "scan 1 has 0 points"),
        ([np.eye(3)] * 2, {"rejected_links": (0, 1)}, SettingError, "must be 2 numbers"),
        ([np.eye(3), np.full((5, 3), np.nan)], {}, DataError, "Point 0 of scan 1 is NaN"),
        ([np.eye(3)] * 2, {"initial": np.eye(4)}, DataError, "each of the 2 scans"),
        ([np.eye(3)] * 2, {"settings": AlignSettings(motion="similarity")}, SettingError, "keep their size"),
        ([np.eye(3)] * 2, {"rejected_links": [(0, 2)]}, SettingError, "numbered from 0 to 1"),
        ([np.eye(3)] * 2, {"given_links": [(1, 1, np.eye(4))]}, SettingError, "two different scans"),
    ],
)
def test_bad_input_is_named(clouds, options, error, words):
    with pytest.raises(error, match=words):
        align_scans(clouds, **options)


def test_one_scan_and_scans_without_extent_stay_as_they_are():
    assert align_scans(land_row(1).clouds).trusted
    result = align_scans([np.zeros((1, 3)), np.ones((10, 3)), np.arange(30.0).reshape(10, 3)])
    assert result.groups.tolist() == [0, 1, 2] and np.array_equal(result.transforms, np.tile(np.eye(4), (3, 1, 1)))


@pytest.mark.slow
def test_a_loop_of_depth_frames_loses_its_drift(backend):
    frames, poses = depth_loop(60)
    track = track_depth(frames, SMALL_CAMERA, backend=backend)
    chained = np.array(
        list(itertools.accumulate((step.transform for step in track.steps), np.matmul, initial=np.eye(4)))
    )
    before, after = (np.linalg.norm((own - poses)[:, :3, 3], axis=1) for own in (chained, track.poses))
    assert track.trusted and any(abs(link.source - link.target) > 50 for link in track.links)
    assert abs(np.diff(track.poses - poses, axis=0))[:, :3, 3].max() < 0.01  # no jump at a key frame
    assert before[-1] > 0.03 and after[-1] < before[-1] / 3 and after.max() < before.max() / 3


def test_real_scans_of_an_object(backend, real_data):
    known = set_in(real_data / "sets/bunny").turned().shuffled()
    result = align_scans(known.clouds, backend=backend)
    assert result.trusted and known.errors(result).max() < 1


def test_a_large_scan_is_thinned_block_by_block(backend, monkeypatch):
    monkeypatch.setattr(scan_set, "BLOCK_POINTS", 4000)
    monkeypatch.setattr(scan_set, "MOST_THINNED_POINTS", 9000)
    known = land_row(2, points=15_000).turned()
    thinned = scan_set.thin_scan(kernels_for(backend), known.clouds[0], "it", np.eye(4), False, None)
    assert 4000 < len(thinned.points) <= 9000 and known.errors(align_scans(known.clouds, backend=backend)).max() < 1
    known.clouds[1][12_345] = np.inf
    with pytest.raises(DataError, match="Point 12345 of scan 1"):
        align_scans(known.clouds, backend=backend)


def test_a_track_without_a_loop_keeps_its_poses():
    track = track_depth(depth_loop(8, turn=35)[0], SMALL_CAMERA)
    chained = list(itertools.accumulate((step.transform for step in track.steps), np.matmul, initial=np.eye(4)))
    assert not track.links and np.array_equal(track.poses, chained)


def test_frames_between_key_frames_share_their_corrections():
    corrections = np.array([np.eye(4), pose((0, 0, 8), (0.4, 0, 0))])
    blended = key_frames._blended(np.tile(np.eye(4), (5, 1, 1)), [0, 4], corrections)
    assert np.allclose(blended, [pose((0, 0, 2 * frame), (0.1 * frame, 0, 0)) for frame in range(5)])


def test_strays_get_only_a_few_searches_each(monkeypatch):
    searches = []
    monkeypatch.setattr(joining, "search_between", lambda *_, **__: searches.append(1))
    align_scans([land_row(1, points=300, shape_seed=seed).turned(seed).clouds[0] for seed in range(30)])
    assert 30 <= len(searches) <= 4 * 30


def test_a_scan_that_no_pair_places_is_tried_against_the_merged_group(monkeypatch):
    search = joining.search_between

    def search_but_not_for_the_last_alone(scans, sources, targets, *more, **options):
        is_refused = len(sources) == len(targets) == 1 and 3 in (*sources, *targets)
        return None if is_refused else search(scans, sources, targets, *more, **options)

    monkeypatch.setattr(joining, "search_between", search_but_not_for_the_last_alone)
    known = land_grid(2, 2).turned()
    result = align_scans(known.clouds)
    assert result.trusted and known.errors(result).max() < 1


@pytest.mark.slow
def test_views_of_a_flat_faced_part_are_not_joined_in_a_mirrored_pose():
    rng = np.random.default_rng(15)
    part = generated._part(rng)
    views = [view for _ in range(4) for view in generated._two_views(part, rng)]
    known = KnownSet(views, np.tile(np.eye(4), (8, 1, 1)), 3, 0.05).turned(15)
    result = align_scans(known.clouds)
    assert result.links and known.errors(result).max() < 1


def chain_with_drift(known, degrees):
    """A graph of the ring's scans, each linked to the one before with that much of a turn too many."""
    kernels = kernels_for("cpu")
    thinned = [scan_set.thin_scan(kernels, cloud, "it", np.eye(4), True, None) for cloud in known.clouds]
    graph = PoseGraph(scan_set.ScanSet(kernels, thinned, AlignSettings()))
    truth = graph.scans.starting_poses()
    for index in range(1, len(thinned)):
        link = link_as_it_is(graph.scans, index, index - 1, truth)
        sign = 1 if link.source == index else -1
        graph.add(link._replace(pose=link.pose @ pose((0, 0, sign * degrees), (0, 0, 0))))
    return graph


@pytest.mark.parametrize(("degrees", "may_search", "closes"), [(3, True, True), (3, False, False), (-7, True, False)])
def test_a_loop_beyond_the_reach_of_icp_is_searched_for_but_not_forced(degrees, may_search, closes):
    graph = chain_with_drift(land_ring(12), degrees)
    loops._close_loops(graph, [(0, 11)], may_search)
    assert ((0, 11) in graph.links) == closes
