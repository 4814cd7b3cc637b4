"""Cleaning a cloud, and sampling what stays."""

import numpy as np
import pytest

from scenes import cloud, rolling_ground
from voxlume.compute import CleanSettings, Cloud, SampleSettings, SettingError, clean_cloud, sample_cloud
from voxlume.compute.clean.lassos import Lasso

SIZE = 20_000
STRAYS = np.arange(0, SIZE, 200)


def ground_with_strays():
    points = rolling_ground(SIZE)
    rng = np.random.default_rng(1)
    points[STRAYS, 2] += rng.uniform(1, 10, len(STRAYS)) * rng.choice((-1, 1), len(STRAYS))
    fields = {
        "classification": np.where(np.arange(SIZE) % 4, 2, 5).astype(np.uint8),
        "gps time": 1e9 + np.arange(SIZE) / 8,
    }
    return Cloud(points + np.array((500_000, 5_000_000, 0)), fields=fields)


def test_strays_go_and_the_surface_stays(backend):
    noisy = ground_with_strays()
    noisy.points[1] = 0  # however far one lies, the others are found
    stay = clean_cloud(noisy, CleanSettings(strays=True), backend=backend)
    assert np.setdiff1d(np.arange(SIZE), stay).tolist() == sorted([1, *STRAYS])
    assert len(clean_cloud(rolling_ground(SIZE), CleanSettings(strays=True), backend=backend)) == SIZE
    counts = [
        len(clean_cloud(noisy, CleanSettings(strays=True, stray_factor=factor), backend=backend))
        for factor in (1, 2, 1e9)
    ]
    assert counts[0] == pytest.approx(SIZE / 2, rel=0.01) and counts[0] < counts[1] < counts[2] == SIZE


@pytest.mark.parametrize("points", [np.zeros((0, 3)), np.zeros((1, 3)), np.ones((50, 3)), np.eye(3)])
def test_tiny_and_coincident_clouds_stay_whole(backend, points):
    assert clean_cloud(points, CleanSettings(strays=True), backend=backend).tolist() == list(range(len(points)))


def test_classes_and_ranges(backend):
    noisy = ground_with_strays()
    settings = CleanSettings(classes=[5], ranges=["gps time 1000000001 1000000003", "z -inf inf"])
    assert clean_cloud(noisy, settings, backend=backend).tolist() == [8, 12, 16, 20, 24]
    of_class = clean_cloud(noisy, CleanSettings(classes=[5], strays=True, stray_factor=3), backend=backend)
    assert not (of_class % 4).any() and len(np.intersect1d(of_class, STRAYS)) < 5 and len(of_class) > 4800


def test_a_lasso_takes_what_lies_inside_it_and_in_its_slab():
    points = cloud("cube", 5000)
    x, y, z = points.T
    matrix = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 4, -2], [0, 0, 0, 1.0]])
    triangle = np.array([(0, 0), (1, 0), (0, 1.0)])
    inside = (x + y < 1) & (abs(z - 0.5) <= 0.25)
    for action, expected in (("keep", inside), ("remove", ~inside)):
        stay = clean_cloud(points, CleanSettings(lassos=[str(Lasso(action, matrix, triangle))]))
        assert np.array_equal(stay, np.flatnonzero(expected))


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"classes": [2]}, "has no classification"),
        ({"ranges": ["intensity 0 1"]}, "has only x, y, z"),
        ({"ranges": ["z 2 1"]}, "at most the second"),
        ({"ranges": ["z nan 1"]}, "at most the second"),
        ({"ranges": ["z>1"]}, "is no range"),
        ({"lassos": ["keep 1 2 3"]}, "is no lasso"),
    ],
)
def test_a_rule_that_cannot_apply_is_named(values, words):
    with pytest.raises(SettingError, match=words):
        clean_cloud(np.eye(3), CleanSettings(**values))


def test_samples_avoid_what_is_cleaned_away_and_count_the_files_points(backend):
    noisy = ground_with_strays()
    assert np.isin(sample_cloud(noisy, SampleSettings(count=200), backend=backend).indices, STRAYS).sum() > 50
    stay = clean_cloud(noisy, CleanSettings(strays=True, classes=[2, 5]))
    sampling = sample_cloud(noisy, SampleSettings(count=200, strays=True, classes=[2, 5]), backend=backend)
    assert np.array_equal(sampling.indices, stay[sample_cloud(noisy.take(stay), SampleSettings(count=200)).indices])
    with pytest.raises(SettingError, match=r"no points left. Its classes are: Ground \(2\), High vegetation"):
        sample_cloud(noisy, SampleSettings(classes=[6]), backend=backend)


def test_samples_are_padded_centred_and_scaled(backend):
    points = cloud("cube", 5) * 7 + 100
    sampling = sample_cloud(points, SampleSettings(count=12, pad=True, normalize="sphere"), backend=backend)
    assert np.array_equal(sampling.indices[5:10], sampling.indices[:5]) and len(sampling.radii) == 12
    assert np.allclose(sampling.points[:5].mean(axis=0), 0) and np.linalg.norm(
        sampling.points, axis=1
    ).max() == pytest.approx(1)
    in_cube = sample_cloud(points, SampleSettings(normalize="cube"), backend=backend).points
    assert np.allclose(in_cube.min(axis=0), -in_cube.max(axis=0)) and in_cube.max() == pytest.approx(1)
