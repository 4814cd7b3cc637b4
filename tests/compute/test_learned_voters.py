import json

import numpy as np
import pytest
import tifffile
from scipy import ndimage
from scipy.spatial import KDTree

from scenes import cells, cells_at, lattice
from voxlume.compute import DetectSettings, Image, Volume, detect_centres, outline_cells
from voxlume.resources import MODELS


def learned(volume, backend="cpu", spacing=None, **settings):
    return detect_centres(volume, DetectSettings(voters="learned", **settings), spacing=spacing, backend=backend)


def assert_finds(found, centres, reach):
    assert len(found.centres) == len(centres)
    assert KDTree(found.centres / reach).query(np.divide(centres, reach))[0].max() < 1


def photons(light, seed=0):
    return np.random.default_rng(seed).poisson(light).astype(np.uint16) + np.uint16(100)


def test_the_model_is_small_and_holds_only_arrays():
    files = sorted(MODELS.glob("*.npz"))
    assert len(files) == 3 and sum(file.stat().st_size for file in files) <= 4e6
    for file in files:
        with np.load(file, allow_pickle=False) as arrays:
            assert all(np.isfinite(array).all() for array in arrays.values())


@pytest.mark.parametrize("polarity", ["bright", "dark"])
@pytest.mark.parametrize(("side", "radius"), [(90, 3), (200, 9), (600, 40)])
def test_radius_and_polarity_are_found_in_an_image(backend, side, radius, polarity):
    image, centres = cells((1, side, side), (radius,) * 3)
    found = learned(image[0] if polarity == "bright" else 3000 - image[0], backend)
    assert_finds(found, centres, 0.3 * radius)
    assert (found.voters, found.polarity) == ("learned", polarity)
    assert found.radius == pytest.approx(radius, rel=0.1)
    areas = np.bincount(outline_cells(image[0], found, backend=backend).ravel())[1:]
    assert polarity == "dark" or np.sqrt(np.median(areas) / np.pi) == pytest.approx(found.radius, rel=0.04)


@pytest.mark.parametrize(
    ("shape", "radii", "spacing"),
    [
        ((44, 66, 66), (6, 6, 6), None),
        ((16, 90, 90), (2, 8, 8), (2, 0.5, 0.5)),
        ((20, 90, 90), (2.5, 8, 8), None),  # the slices are further apart than the file says
    ],
)
def test_both_radii_are_found_in_a_volume(backend, shape, radii, spacing):
    volume, centres = cells(shape, radii)
    found = learned(volume, backend, spacing)
    assert_finds(found, centres, 0.4 * np.array(radii))
    np.testing.assert_allclose(found.voxel_radii, radii, rtol=0.2)


def test_the_values_that_were_found_give_the_same_cells_as_settings():
    image, _ = cells((1, 150, 150), (7, 7, 7), noise=0.3)
    first = learned(image)
    again = learned(image, radius=first.radius, polarity=first.polarity, threshold=first.threshold)
    assert np.array_equal(first.centres, again.centres) and np.array_equal(first.scores, again.scores)


def test_the_cells_depend_neither_on_the_unit_nor_on_the_rounding_of_the_radius():
    image, _ = cells((1, 150, 150), (7, 7, 7), noise=0.3)
    in_pixels, calibrated = (learned(image, spacing=(size,) * 3) for size in (1, 0.137))
    as_shown = learned(image, spacing=(0.137,) * 3, radius=float(f"{calibrated.radius:.3g}"))
    assert np.array_equal(calibrated.centres, in_pixels.centres) and np.array_equal(as_shown.centres, in_pixels.centres)


@pytest.mark.parametrize(("depth", "typical"), [(1, 10), (40, 6)])
def test_cells_from_half_to_twice_the_radius_are_found_once(depth, typical):
    radii = typical * np.array([0.5, 1, 2, 1, 0.7, 1, 1.5, 1, 1])
    places = [(depth // 2, typical * (3 + 5 * row), typical * (3 + 5 * column)) for row, column in np.ndindex(3, 3)]
    shape = (depth, 16 * typical, 16 * typical)
    volume = sum(cells_at(shape, [place], [r] * 3, 0.02, seed) for seed, (place, r) in enumerate(zip(places, radii)))
    found = learned(volume)
    assert_finds(found, places, 0.4 * typical)
    assert found.radius == pytest.approx(typical, rel=0.15)


def test_cells_of_half_the_radius_are_found_among_typical_ones_in_a_noisy_volume():
    places = 6 * (3.5 * lattice(2, 4, 4) + 2) + np.random.default_rng(0).uniform(-1, 1, (32, 3))
    is_small = np.arange(32) % 3 == 0
    shape = (45, 87, 87)
    volume = cells_at(shape, places[is_small], (3, 3, 3), 0.3) + cells_at(shape, places[~is_small], (6, 6, 6), 0)
    assert (KDTree(learned(volume).centres).query(places[is_small])[0] < 3).mean() > 0.8


def test_long_nuclei_are_found_once():
    y, x = np.mgrid[:260, :260]
    centres = [(0, 50 + 80 * row, 50 + 80 * column) for row, column in np.ndindex(3, 3)]
    light = np.full(y.shape, 20.0)
    for angle, (_, middle_y, middle_x) in zip(np.linspace(0, 3, 9), centres):
        along = (y - middle_y) * np.sin(angle) + (x - middle_x) * np.cos(angle)
        across = (y - middle_y) * np.cos(angle) - (x - middle_x) * np.sin(angle)
        light += 200 * (np.hypot(along / 26, across / 7) < 1)
    assert_finds(learned(photons(ndimage.gaussian_filter(light, 1))), centres, 4)


@pytest.mark.parametrize(("shape", "sigmas"), [((1, 120, 120), (0, 1.3, 1.3)), ((14, 40, 40), (1.2, 1.3, 1.3))])
def test_spots_of_the_size_of_the_blur_are_found(shape, sigmas):
    centres = np.rint(cells(shape, (3.5, 4, 4))[1]).astype(int)
    light = np.zeros(shape)
    light[tuple(centres.T)] = 1
    light = ndimage.gaussian_filter(light, sigmas)
    assert_finds(learned(photons(20 + 150 * light / light.max())), centres, 1)


EMPTY_FIELDS = {
    "camera noise": lambda shape: photons(np.full(shape, 20)),
    "sparse photons": lambda shape: photons(np.full(shape, 0.02)) - 100,
    "uneven light": lambda shape: photons(np.broadcast_to(500 * np.hanning(shape[2] + 60)[30:-30], shape)),
    "constant": lambda shape: np.full(shape, 7, np.uint8),
    "zeros": np.zeros,
    "holes": lambda shape: np.full(shape, np.nan),
}


@pytest.mark.parametrize("field", EMPTY_FIELDS)
@pytest.mark.parametrize(("shape", "radius"), [((1, 200, 200), None), ((1, 200, 200), 3), ((20, 60, 60), None)])
def test_an_empty_field_has_no_cells(field, shape, radius):
    volume = EMPTY_FIELDS[field](shape)
    found = learned(volume, radius=radius)
    assert len(found.centres) == 0 and not outline_cells(volume, found, backend="cpu").any()


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (2, 2), (2, 1, 1), (3, 5, 40)])
def test_the_smallest_inputs_are_taken(shape):
    volume = np.random.default_rng(0).random(shape)
    found = learned(volume)
    assert found.votes.shape == outline_cells(volume, found, backend="cpu").shape == shape


@pytest.mark.parametrize("fill", [0, np.nan])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_filled_border_makes_no_cells(backend, fill, sign):
    image, centres = cells((1, 160, 160), (8, 8, 8))
    framed = np.pad(2000 + sign * image, ((0, 0), (40, 30), (45, 35)), constant_values=fill)
    assert_finds(learned(framed, backend), np.add(centres, (0, 40, 45)), 3)


def test_a_dead_pixel_costs_no_cell_and_a_hole_gets_no_outline(backend):
    image, centres = cells((1, 120, 120), (8, 8, 8))
    image[tuple(np.rint(centres).astype(int).T)] = np.nan
    image[:, :, 113:] = np.nan
    found = learned(image, backend, radius=8)
    assert_finds(found, centres, 2)
    assert np.isfinite(image[tuple(np.rint(found.centres).astype(int).T)]).all()
    assert not outline_cells(image, found, backend=backend)[:, :, 114:].any()


@pytest.mark.parametrize("wrap", [Image, np.asarray, lambda colours: Volume(colours[None], rgb=True)])
def test_nuclei_are_told_from_tissue_of_the_same_mean_colour(wrap):
    nuclei, centres = cells((1, 150, 150), (8, 8, 8), noise=0.03)
    share = ((nuclei[0] - 200) / 1000)[..., None]
    colours = (1 - share) * (225, 110, 140) + share * (110, 130, 235)
    picture = wrap(colours.clip(0, 255).astype(np.uint8))
    found = learned(picture)
    assert_finds(found, centres, 2)
    assert found.polarity == "dark" and outline_cells(picture, found, backend="cpu").shape[-2:] == (150, 150)


def test_the_threshold_only_cuts_the_ranked_cells():
    image, _ = cells((1, 200, 200), (6, 6, 6), noise=0.9)
    every = learned(image, radius=6, threshold=0)
    threshold = float(np.median(every.scores))
    best = learned(image, radius=6, threshold=threshold)
    assert every.scores.min() > 0 and every.scores.max() <= 1 and (np.diff(every.scores) <= 0).all()
    assert np.array_equal(best.centres, every.centres[every.scores >= threshold])


def test_the_votes_peak_at_the_centres(backend):
    image, centres = cells((1, 120, 120), (10, 10, 10))
    votes = learned(image, backend, radius=10).votes
    is_near = KDTree(centres).query(np.indices(image.shape).reshape(3, -1).T)[0] < 6
    assert votes.ravel()[is_near].sum() > 0.95 * votes.sum() and 0.6 < votes.max() < 1.3


def test_an_array_on_the_gpu_gives_results_there(cupy):
    image, centres = cells((1, 120, 120), (8, 8, 8))
    on_gpu = cupy.asarray(image)
    found = learned(on_gpu, "cuda")
    labels = outline_cells(on_gpu, found)
    assert all(isinstance(array, cupy.ndarray) for array in (found.centres, found.scores, found.votes, labels))
    assert int(labels.max()) == len(centres)


@pytest.mark.parametrize("shape", [(1, 400, 400), (40, 80, 80)])
def test_both_back_ends_find_the_same_cells(cupy, shape):
    volume, _ = cells(shape, (6, 6, 6), noise=0.7)
    on_cpu, on_gpu = (learned(volume, backend) for backend in ("cpu", "cuda"))
    assert_finds(on_gpu, on_cpu.centres, 0.05)
    labels = [outline_cells(volume, found, backend="cpu") > 0 for found in (on_cpu, on_gpu)]
    assert (labels[0] != labels[1]).mean() < 1e-4


@pytest.mark.parametrize("source", ["bsst265", "dsb_fluo", "dsb_stained", "murphy_u2os", "bbbc050"])
def test_real_nuclei_are_counted_from_the_file_alone(real_data, source):
    folder = min((real_data / "cells" / "test" / source).iterdir())
    truth = json.loads((folder / "truth.json").read_text())
    found = learned(tifffile.imread(folder / "image.tif"), spacing=truth["spacing"])
    assert found.polarity == truth["polarity"]
    assert len(found.centres) == pytest.approx(truth["cells"], rel=0.35)
