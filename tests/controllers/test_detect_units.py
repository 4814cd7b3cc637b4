"""Lengths that were set for one file do not pass for another's, which has another unit."""

import pytest

from scenes import cells
from voxlume.compute import Volume, write_volume


@pytest.fixture
def controller(app, tmp_path):
    voxels = cells((1, 50, 80), (1, 6, 6))[0]
    for name in ("first", "second"):
        write_volume(tmp_path / f"{name}.tif", Volume(voxels, (None, 0.5, 0.5), "um"))
    write_volume(tmp_path / "plain.tif", voxels)
    app.open("detect", tmp_path / "first.tif")
    controller = app.open("detect", tmp_path / "second.tif")
    app.edit(radius=3, ring_width=2, positive=["size > 20", "mean_0 > 5"], leave_out=["border", "nearest < 3"])
    return controller


def test_lengths_stay_for_a_file_in_the_same_unit(app, controller, tmp_path):
    before = controller.settings
    app.open("detect", tmp_path / "first.tif")
    assert controller.settings == before and not controller.notices.text()


def test_lengths_go_for_a_file_in_pixels_and_the_gates_are_named(app, controller, tmp_path):
    app.open("detect", tmp_path / "plain.tif")
    settings = controller.settings
    assert (settings.positive, settings.leave_out) == (("mean_0 > 5",), ("border",))
    assert settings.radius is None and settings.ring_width is None
    assert "in µm are removed: size > 20, nearest < 3." in controller.notices.text()


def test_a_reopened_file_has_the_unit_that_was_typed_for_it(app, controller, tmp_path):
    app.open("detect", tmp_path / "plain.tif")
    app.edit(spacing=(1, 0.5, 0.5), spacing_unit="um", positive=["size > 20"])
    for name in ("first", "plain"):
        app.open("detect", tmp_path / f"{name}.tif")
        assert controller.settings.positive == ("size > 20",) and not controller.notices.text()
    assert controller.settings.spacing == (1, 0.5, 0.5)
