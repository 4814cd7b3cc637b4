"""NaN, declared padding and fill values never count in detection."""

import pickle

import numpy as np
import pytest
from scipy.spatial import KDTree

from scenes import cells, cells_at
from voxlume.compute import DetectSettings, FileWarning, Image, Volume, detect_centres
from voxlume.compute.detect import chunks, pipeline
from voxlume.compute.detect.counting import MeasuredVoxelMask, count_in_box
from voxlume.compute.detect.gray import as_gray_volume
from voxlume.compute.detect.settings import DetectJobSettings
from voxlume.compute.model.lazy import Crop, LazyArray
from voxlume.compute.runtime.executor import Executor, direct_executor
from voxlume.compute.runtime.stages import StageCache

SHAPES = [(1, 200, 230), (30, 66, 110)]


def assert_found(found, expected, within):
    assert len(found) == len(expected) and KDTree(found).query(expected)[0].max() < within


def padded_scene(shape):
    """Cells on a sloping background, the holes beside them, and their centres. Round holes look like cells."""
    volume, centres = cells(shape, (6, 6, 6))
    volume = np.pad(volume, ((0, 0), (0, 0), (0, 60)), constant_values=200) + np.linspace(
        1000, 2500, shape[2] + 60, dtype=np.float32
    )
    z, y, x = np.indices(volume.shape)
    holes = x >= shape[2] + 30
    for row in (15, 45):
        holes |= np.sqrt((z - shape[0] // 2) ** 2 + (y - row) ** 2 + (x - shape[2] - 14) ** 2) < 7
    return volume, holes, centres


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("dtype", "fill"), [("u2", 0), ("u2", 65535), ("i2", -2000), ("f4", -3.4e38), ("f8", np.nan)])
def test_padding_casts_no_votes_and_decides_nothing(backend, shape, dtype, fill):
    volume, holes, centres = padded_scene(shape)
    padded = np.where(holes, fill, volume).astype(dtype)
    found = detect_centres(Volume(padded, metadata={"nodata": fill}), backend=backend)
    assert_found(found.centres, centres, 1.5)
    assert found.polarity == "bright" and found.radius == pytest.approx(6, rel=0.4)
    assert not found.votes[..., -12:].any() and np.isfinite(found.votes).all()


@pytest.mark.parametrize("shape", [(500, 500), (40, 80, 80)])
@pytest.mark.parametrize("radius", [3, 8, None])
def test_noise_between_holes_has_no_cells(backend, shape, radius):
    noise = np.random.default_rng(0).poisson(20, shape).astype(np.float32)
    noise[(np.indices(shape)[-2:] % 40 > 12).any(axis=0)] = np.nan
    assert not len(detect_centres(noise, DetectSettings(radius=radius), backend=backend).centres)


def test_a_dead_pixel_costs_no_cell_and_a_hole_holds_no_centre(backend):
    image = cells_at((1, 60, 150), [(0, 30, 30), (0, 30, 75), (0, 30, 120)], (1, 10, 10), noise=0.01)[0]
    image[30, 30] = image[26:35, 71:80] = np.nan
    found = detect_centres(image, DetectSettings(radius=10), backend=backend).centres
    assert_found(found, [(0, 30, 30), (0, 30, 120)], 0.8)
    assert np.isfinite(image[tuple(found[:, 1:].round().astype(int).T)]).all()


def test_a_colour_pixel_is_a_hole_only_if_all_its_colours_are():
    gray = as_gray_volume(Image(np.array([[[0, 0, 0], [0, 90, 0]]], np.uint8), {"nodata": 0}))
    np.testing.assert_equal(gray, [[np.nan, 30]])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("passes", [1, 2])
def test_chunks_leave_out_the_same_holes(kernels, shape, passes):
    volume, holes, centres = padded_scene(shape)
    padded = np.where(holes, 0, volume).astype(np.uint16)
    settings = DetectSettings(radius=6, iterations=passes)
    whole = detect_centres(Volume(padded, metadata={"nodata": 0}), settings, backend=kernels.NAME)
    lazy = as_gray_volume(Volume(LazyArray(padded.shape, np.uint16, Crop(padded, (0, 0, 0))), metadata={"nodata": 0}))
    sent = pickle.loads(pickle.dumps(lazy))
    detector = chunks.ChunkedDetector(kernels, sent, StageCache(1 << 28), Executor(kernels.NAME), 1 << 21)
    assert_found(detector.find_candidates(settings, (1, 1, 1)).detection(None, (1, 1, 1)).centres, whole.centres, 0.02)
    assert len(whole.centres) == len(centres)


@pytest.mark.parametrize("shape", SHAPES)
def test_an_undeclared_fill_value_is_left_out_with_a_warning(backend, shape):
    volume, holes, centres = padded_scene(shape)
    with pytest.warns(FileWarning, match="-9999"):
        found = detect_centres(np.where(holes, -9999, volume / 1000), backend=backend)
    assert_found(found.centres, centres, 1.5)


@pytest.mark.filterwarnings("error")
def test_the_lowest_value_of_a_type_may_be_a_background(backend):
    volume, centres = cells((1, 100, 100), (1, 8, 8), noise=0)
    signed = ((volume - 200) * 5 - 32768).astype(np.int16)
    assert_found(detect_centres(signed, DetectSettings(radius=8), backend=backend).centres, centres, 1)


@pytest.mark.filterwarnings("ignore:The volume holds")
@pytest.mark.parametrize("value", [65535, 1e9, 1e20, np.finfo(np.float32).min, 9.97e36])
def test_one_extreme_pixel_leaves_the_automatic_values(backend, value):
    volume, centres = cells((1, 200, 230), (1, 8, 8))
    calm = detect_centres(volume, backend=backend)
    volume[0, 29, 29] = value
    found = detect_centres(volume, backend=backend)
    assert (found.radius, found.polarity) == (calm.radius, calm.polarity)
    assert found.threshold == pytest.approx(calm.threshold, rel=0.02)
    assert_found(found.centres, centres, 1.5)


def test_holes_are_no_part_of_the_counted_area():
    volume = cells_at((1, 50, 100), [(0, 25, 20)], (1, 8, 8))
    volume[..., 60:] = np.nan
    result = pipeline.run(pipeline.DetectInput(Volume(volume)), DetectJobSettings(radius=8), direct_executor("cpu"))
    assert count_in_box(result, None, MeasuredVoxelMask(volume)) == (1, 50 * 60)
    assert count_in_box(result, (0, 0, 50, 1, 10, 70), MeasuredVoxelMask(volume)) == (0, 10 * 10)
