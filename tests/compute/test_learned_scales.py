import pytest

from voxlume.compute.detect.learned.scales import GRID_RADIUS, LEAST_RADIUS, grid_for


def test_cells_in_thick_slices_become_spheres():
    grid = grid_for((30, 200, 320), (2, 8, 8))
    assert grid.source_radii / grid.steps == pytest.approx([GRID_RADIUS[3]] * 3)


def test_an_image_stays_flat():
    grid = grid_for((1, 200, 300), (4, 4, 4))
    assert grid.shape[0] == 1
    assert (grid.source_radii / grid.steps)[1:] == pytest.approx([GRID_RADIUS[2]] * 2)


def test_a_thin_stack_stays_a_stack():
    assert grid_for((2, 200, 300), (40, 10, 10)).shape[0] == 2


def test_tiny_cells_are_enlarged_only_so_far():
    assert grid_for((1, 50, 50), (1, 0.1, 0.1)) == grid_for((1, 50, 50), (1, LEAST_RADIUS, LEAST_RADIUS))
