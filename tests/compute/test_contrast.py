import numpy as np
import pytest

from voxlume.compute.detect.learned.contrast import (
    MOST_PROBES,
    is_stained,
    normalisation_ranges,
    normalised,
    nuclear_stain,
    probes_of,
)


def normalisation_range(image, sign):
    return normalisation_ranges(image, [sign])[0]


def cells_on_ground(ground=100, cells=300):
    image = np.full((100, 100), ground, np.float32)
    image[40:60, 40:60] = cells
    return image


@pytest.mark.parametrize(("cells", "sign"), [(300, 1), (20, -1)])
def test_the_ground_becomes_zero_and_cells_bright(cells, sign):
    image = cells_on_ground(cells=cells)
    result = normalised(np, image, normalisation_range(image, sign))
    assert result[0, 0] == 0
    assert result[50, 50] == pytest.approx(np.arcsinh(1))


@pytest.mark.parametrize("fill", [0, np.nan])
def test_a_filled_border_does_not_set_the_ground(fill):
    image = cells_on_ground()
    image[:30] = fill
    assert normalisation_range(image, 1) == (100, 300)


def test_zeros_are_the_ground_of_a_mask():
    assert normalisation_range(cells_on_ground(ground=0, cells=1), 1) == (0, 1)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("value", [0, 7, -1e20, np.nan])
def test_a_flat_image_has_two_levels(value, sign):
    ground, cells = normalisation_range(np.full((9, 9), value, np.float32), sign)
    assert sign * (cells - ground) > 0


@pytest.mark.parametrize("shape", [(1, 2048, 2048), (256, 256, 256), (1, 1, 1_000_000)])
def test_the_probes_of_a_large_volume_are_few(shape):
    assert MOST_PROBES / 4 < probes_of(np.broadcast_to(0, shape)).size <= MOST_PROBES


def test_transmitted_light_is_told_from_fluorescence():
    assert is_stained(cells_on_ground(ground=220, cells=60))
    assert not is_stained(cells_on_ground(ground=10, cells=200))


def test_haematoxylin_stands_out_from_eosin_more_than_in_the_mean():
    colours = np.array([(90, 70, 160), (230, 140, 190)], np.uint8)
    nucleus, tissue = nuclear_stain(colours)
    assert tissue - nucleus > np.ptp(colours.mean(axis=1))
