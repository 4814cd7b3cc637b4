"""Signed distances between clouds and to meshes."""

import json

import numpy as np
import pytest

from reference import distances as reference
from scenes import box_mesh, lumpy_mesh, rolling_ground, scan_of
from voxlume.compute import Cloud, CompareSettings, DataError, FileWarning, Mesh, compare_surfaces, read_cloud
from voxlume.compute.align.distances import places
from voxlume.compute.align.distances.result import DistanceStatistics
from voxlume.compute.geometry.cloud_metadata import with_sensor_at_origin

SURVEY = np.array([500_000, 5_000_000, 300])


def epochs_with_a_pit(depth, spacing=0.1, size=40_000):
    """Flat and noisy, with a pit in the middle. Also each later point's distance from that, in pit radii."""
    before, after = (np.random.default_rng(seed).random((size, 3)) * (1, 1, 0) * spacing * size**0.5 for seed in (1, 2))
    from_pit = np.linalg.norm(after[:, :2] / (spacing * size**0.5) - 0.5, axis=1) / 0.12
    after[from_pit < 1, 2] -= depth
    noise = np.random.default_rng(3).normal(0, (0, 0, 0.02), (2, size, 3))
    return before + noise[0] + SURVEY, after + noise[1] + SURVEY, from_pit


@pytest.mark.parametrize(("depth", "spacing"), [(0.1, 0.1), (0.1, 0.5), (0.1, 0.01), (0.3, 0.02), (3, 0.1)])
def test_a_pit_is_measured_and_still_ground_is_not_significant(backend, depth, spacing):
    before, after, from_pit = epochs_with_a_pit(depth, spacing)
    result = compare_surfaces(before, after, backend=backend)
    inside = from_pit < 0.7
    assert result.distances[inside].mean() == pytest.approx(-depth, abs=0.005) and result.significant[inside].all()
    assert np.quantile(abs(result.distances[inside] + depth), 0.8) < 0.01
    assert 0.02 < result.significant[from_pit > 1.5].mean() < 0.1


def test_a_small_deep_pit_is_within_the_automatic_depth_but_strays_are_not(backend):
    before, after = np.random.default_rng(0).uniform(0, (100, 100, 0.05), (2, 40_000, 3))
    in_pit = np.linalg.norm(after[:, :2] - 50, axis=1) < 1.5
    after[in_pit, 2] -= 8
    after[:20, 2] += np.arange(20) + 30
    result = compare_surfaces(before, after, backend=backend)
    assert in_pit.mean() < 0.001 and np.isfinite(result.distances[in_pit]).all() and result.max_depth < 15
    assert result.distances[in_pit].min() < -6


def test_it_follows_its_rule_in_blocks_and_with_given_normals(backend, monkeypatch):
    monkeypatch.setattr(places, "BLOCK_POINTS", 70)
    before, after = rolling_ground(3000, seed=1), rolling_ground(2000, seed=2) + np.array((0, 0, 0.03))
    cores = np.vstack((after[:200], [[50, 50, 0]]))
    normals = np.random.default_rng(0).normal((0, 0, 2), 0.3, cores.shape)
    normals[7] = 0
    settings = CompareSettings(cylinder_radius=0.25, max_depth=0.5)
    result = compare_surfaces(before, after, settings, at=cores, normals=normals, backend=backend)

    axes = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-9)
    (n1, mean1, variance1), (n2, mean2, variance2) = (
        reference.cylinder_moments(own, cores, axes, 0.25, 0.5).T for own in (before, after)
    )
    known = np.minimum(n1, n2) > 0
    assert np.array_equal(np.isnan(result.distances), ~known) and np.flatnonzero(~known).tolist() == [7, 200]
    uncertainty = 1.96 * np.sqrt(variance1[known] / n1[known] + variance2[known] / n2[known])
    assert np.allclose(result.distances[known], (mean2 - mean1)[known], atol=1e-5)
    assert np.allclose(result.uncertainty[known], uncertainty, atol=1e-5) and np.isnan(result.uncertainty[~known]).all()
    assert np.array_equal(
        result.significant[known], (abs(mean2 - mean1)[known] > uncertainty) & (np.minimum(n1, n2)[known] >= 5)
    )


def test_the_positive_side_of_a_closed_object(backend):
    directions = np.random.default_rng(0).normal(size=(2, 8000, 3))
    ball, larger = directions / np.linalg.norm(directions, axis=2, keepdims=True) * [[[1]], [[1.02]]]

    def median_sign(cloud, orientation="auto"):
        distances = compare_surfaces(cloud, larger, CompareSettings(orientation=orientation), backend=backend).distances
        assert np.mean(np.isclose(abs(distances), 0.02, atol=0.002)) > 0.95
        return np.sign(distances).mean()

    assert median_sign(Cloud(ball, normals=ball)) == median_sign(ball, "outwards") == 1
    assert median_sign(with_sensor_at_origin(Cloud(ball))) == median_sign(ball, "inwards") == -1
    with pytest.warns(FileWarning, match="left to chance"):
        assert abs(median_sign(ball)) < 0.1


@pytest.mark.parametrize("size", [1e-3, 1, 1e3])
def test_to_a_mesh_it_is_exact_and_positive_outside(backend, size):
    lump = lumpy_mesh(400, roughness=0.3)
    points = scan_of(lump, 300, noise=0.1)
    expected = size * reference.mesh_distances(lump.vertices[lump.faces], points)
    for faces in (lump.faces, lump.faces[:, ::-1]):
        result = compare_surfaces(Mesh(size * lump.vertices + SURVEY, faces), size * points + SURVEY, backend=backend)
        assert np.allclose(result.distances, expected, atol=2e-6 * size) and not result.uncertainty.any()


def test_an_open_mesh_is_positive_in_front(backend):
    sheet = Mesh(np.array([(0, 0, 5.0), (1, 0, 5), (0, 1, 5)]), np.array([(0, 2, 1)]))
    assert compare_surfaces(sheet, [[0.2, 0.2, 4], [0.2, 0.2, 7]], backend=backend).distances.tolist() == [1, -2]


def test_arrays_on_the_gpu_stay_there_and_agree_with_the_cpu(cupy):
    before, after, _ = epochs_with_a_pit(0.1)
    on_cpu = compare_surfaces(before, after, backend="cpu")
    on_gpu = compare_surfaces(cupy.asarray(before), cupy.asarray(after), backend="cuda")
    assert np.quantile(abs(on_gpu.distances.get() - on_cpu.distances), 0.995) < 1e-5


def test_the_statistics_leave_out_what_was_not_measured():
    heights = np.linspace(-1, 3, 401)
    floor = box_mesh([((-50, -50, -50), (50, 50, 0))])
    comparison = compare_surfaces(floor, np.column_stack((0 * heights, 0 * heights, heights)))
    comparison.distances[-1] = np.nan
    statistics = DistanceStatistics.of(comparison)
    assert statistics.measured == 400 / 401 and statistics.mean == pytest.approx(0.995, abs=1e-4)
    assert statistics.percentiles[25] == pytest.approx(0, abs=0.01) and statistics.share_within(0.505) == 101 / 400


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        ((np.zeros((0, 3)), np.eye(3)), {}, "has 0 points"),
        ((np.eye(3), [[0, np.nan, 0]]), {}, "Point 0 of the compared cloud"),
        ((np.eye(3), np.eye(3)), {"normals": np.ones((2, 3))}, "each of the 3 places"),
        ((lumpy_mesh(8), np.eye(3)), {"normals": np.eye(3)}, "takes no normals"),
    ],
)
def test_bad_input_is_named(arguments, options, words):
    with pytest.raises(DataError, match=words):
        compare_surfaces(*arguments, **options)


def test_too_few_points_give_no_distance(backend):
    assert np.isnan(compare_surfaces(np.zeros((1, 3)), np.ones((2, 3)), backend=backend).distances).all()
    assert compare_surfaces(np.eye(3), np.eye(3), at=np.zeros((0, 3)), backend=backend).distances.shape == (0,)


@pytest.mark.parametrize("own_normals", [False, True])
def test_real_epochs_give_cloudcompares_distances(backend, real_data, own_normals):
    folder = real_data / "sets/epochs_bmx"
    radii = json.loads((folder / "truth.json").read_text())["m3c2"]
    theirs = np.loadtxt(folder / "m3c2_cloudcompare.csv", delimiter=",", skiprows=1)
    theirs = theirs[theirs[:, 25:].any(axis=1)]  # it has no normal for the others
    settings = CompareSettings(
        normal_radius=radii["normal_radius"], cylinder_radius=radii["cylinder_radius"], max_depth=radii["half_length"]
    )
    epochs = (read_cloud(folder / name).points for name in ("00.las", "01.las"))
    result = compare_surfaces(
        *epochs, settings, at=theirs[:, :3], normals=None if own_normals else theirs[:, 25:], backend=backend
    )
    equal = np.isclose(result.distances, theirs[:, 24], atol=0.003 if own_normals else 0.001, equal_nan=True)
    if own_normals:  # where a normal differs by a little, another point may fall into a cylinder of a few
        assert equal.mean() > 0.9
    else:
        assert equal.all() and np.array_equal(result.significant, theirs[:, 22])
