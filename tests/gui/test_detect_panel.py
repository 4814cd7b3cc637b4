import time

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from driver import RIGHT, pixels, pump
from scenes import cells
from voxlume.compute import DetectSettings, Volume, detect_centres, read_volume, write_image, write_volume
from voxlume.compute.detect import chunks
from voxlume.compute.detect.learned import chunks as learned_chunks
from voxlume.compute.detect.voting import VotingStages
from voxlume.compute.io import inputs
from voxlume.compute.io.tables.centres import read_centres

pytestmark = pytest.mark.starts_in("detect")

VOLUME, CENTRES = cells((24, 90, 110), (3, 6, 6))


def cells_of(panel):
    return panel.controller.result.detection


@pytest.fixture
def panel(ui, tmp_path):
    write_volume(tmp_path / "cells.tif", Volume(VOLUME, (1, 0.5, 0.5), "um"))
    return ui.open(None, tmp_path / "cells.tif")


def test_sliders_give_the_functions_result(ui, panel):
    ui.press("Gradient")
    ui.choose(panel.view_form["shown"], "votes")
    before = pixels(panel.viewer)
    for name in ("radius", "blur", "cone_angle", "iterations"):
        ui.slide(panel.form[name].sliders[0], 0.3)
    expected = detect_centres(VOLUME, panel.controller.settings, spacing=(1, 0.5, 0.5))
    assert panel.controller.settings.iterations > 1 and np.allclose(
        cells_of(panel).centres, expected.centres, atol=1e-2
    )
    assert (
        pixels(panel.viewer) != before
    ).any() and panel.results.heading.count.text() == f"{len(expected.centres)} cells"
    last = panel.controller.found.overlay.data
    ui.type(panel.view_form["iteration"], "1")
    assert (panel.controller.found.overlay.data > 0).sum() and (panel.controller.found.overlay.data != last).any()


def test_other_voters_get_their_own_threshold_and_controls(ui, panel):
    assert cells_of(panel).voters == "learned"
    ui.press("Gradient")
    assert cells_of(panel).voters == "gradient" and not panel.form["cone_angle"].isHidden()
    ui.type(panel.form["threshold"], "2")
    ui.press("Learned")
    expected = detect_centres(VOLUME, DetectSettings(voters="learned"), spacing=(1, 0.5, 0.5))
    assert len(expected.centres) == len(CENTRES) and np.allclose(cells_of(panel).centres, expected.centres, atol=1e-2)
    assert panel.form["cone_angle"].isHidden() and not panel.form["voters"].isHidden()


@pytest.mark.parametrize("voters", ["learned", "gradient"])
def test_the_voters_weights_directions_and_votes_show(ui, panel, voters):
    panel.controller.edit(voters=voters)
    panel.viewer.slices.go_to(CENTRES[8])
    ui.settle()

    def shown(choice, offset):
        """The XY pane's overlay, at that many pixels to the right of the cell's centre."""
        before = pixels(panel.viewer)
        ui.choose(panel.view_form["shown"], choice)
        assert (pixels(panel.viewer) != before).any()
        plane = panel.viewer.overlay_planes[0]
        at = tuple(((CENTRES[8, 1:] + (0, offset) - plane.corner + 0.5) // plane.steps).astype(int))
        return plane.values[at] if plane.directions is None else plane.directions[at]

    assert shown("weights", 5) > 128
    assert shown("directions", 5) == pytest.approx((0, -1), abs=0.35)
    assert shown("votes", 0) > 128


def test_a_learned_voter_points_at_its_centre(ui, panel):
    panel.controller.edit(voters="learned")
    slices = panel.viewer.slices
    slices.go_to(CENTRES[8])
    ui.settle()
    ui.hover(slices, slices.panes[0].point(CENTRES[8] + (0, 3, 3)))
    ui.settle()
    assert panel.controller.aim.end == pytest.approx(CENTRES[8], abs=1)
    ui.hover(slices, slices.panes[0].point((0, 1, 1)))
    ui.settle()
    assert panel.controller.aim is None


def test_a_reset_returns_to_the_learned_voters(ui, panel):
    ui.press("Gradient")
    panel.controller.reset_settings()
    ui.settle()
    assert cells_of(panel).voters == "learned" and panel.form["voters"].buttons["learned"].isChecked()


def test_the_threshold_recomputes_nothing(ui, panel, monkeypatch):
    ui.press("Gradient")
    monkeypatch.setattr(VotingStages, "peaks", None)
    ui.type(panel.form["threshold"], str(np.median(cells_of(panel).scores)))
    assert len(cells_of(panel).centres) == pytest.approx(len(CENTRES) / 2, abs=1)


def test_navigation(ui, panel):
    ui.press("Gradient")
    slices = panel.viewer.slices
    ui.click(slices, slices.panes[0].point((0, 20, 30)))
    ui.wheel(slices, slices.panes[0].point((0, 20, 30)), -2)
    ui.key(Qt.Key.Key_PageDown)
    ui.key(Qt.Key.Key_Right)
    assert slices.crosshair.tolist() == [15, 20, 31]
    for axis, plane in enumerate((VOLUME[15], VOLUME[:, 20], VOLUME[:, :, 31].T)):
        assert np.array_equal(panel.viewer.planes[axis].values[..., 0], plane)
    assert slices.panes[1].pixels_per_voxel[0] == pytest.approx(2 * slices.panes[1].pixels_per_voxel[1])
    table = panel.results.table
    QTest.mouseClick(
        table.viewport(), Qt.MouseButton.LeftButton, pos=table.visualRect(table.model().index(3, 0)).center()
    )
    assert abs(slices.crosshair - cells_of(panel).centres[3]).max() <= 0.5
    ui.hover(slices, slices.panes[0].point(slices.crosshair + np.array([0, 0, 6])))
    ui.settle()
    assert panel.controller.aim.outlines[0][:, 2].mean() < slices.crosshair[2] + 4  # it points at the centre
    panel.view_form["projection"].box.click()
    ui.settle()
    assert np.array_equal(panel.viewer.planes[2].values[..., 0], VOLUME.max(axis=2).T)


def test_edits_survive_settings_are_undone_and_are_exported(ui, panel, tmp_path):
    ui.press("Gradient")
    slices, count = panel.viewer.slices, len(cells_of(panel).centres)
    at, (first, second) = slices.panes[0].point, CENTRES[:2]
    slices.go_to(first)
    ui.key(Qt.Key.Key_E)
    ui.click(slices, at(first), RIGHT)
    ui.drag(slices, at(second), at(moved := second + np.array([0, 5, 0])))
    ui.click(slices, at(added := (slices.crosshair[0], 85, 105)))
    ui.type(panel.form["blur"], "0,2")
    centres = cells_of(panel).centres
    assert (
        panel.controller.settings.blur == 0.2
        and len(centres) == count
        and np.linalg.norm(centres - first, axis=1).min() > 5
    )
    assert np.allclose(centres[-2:], (moved, added), atol=0.7)
    for index, name in enumerate(("a.csv", "a.xml", "a.napari.csv")):
        assert np.allclose(
            read_centres(str(ui.export(index, tmp_path / name))), centres, atol=0.5 if index == 1 else 1e-4
        )
    assert read_volume(ui.export(3, tmp_path / "votes.tif")).spacing == (1, 0.5, 0.5)
    ui.model.undo.setIndex(ui.model.undo.index() - 3)
    ui.settle()
    assert len(cells_of(panel).centres) == count - 1
    slices.go_to(second)
    ui.key(Qt.Key.Key_Delete)
    assert len(cells_of(panel).centres) == count - 2


def test_radius_box_and_known_cells(ui, panel, tmp_path):
    slices, at = panel.viewer.slices, panel.viewer.slices.panes[0].point
    ui.key(Qt.Key.Key_R)
    ui.drag(slices, at((0, 40, 40)), at((0, 40, 46)))
    assert panel.controller.settings.radius == pytest.approx(3, abs=0.2)
    ui.key(Qt.Key.Key_B)
    ui.drag(slices, at((0, 0, 0)), at((0, 41, 41)))
    inside = (CENTRES[:, 1:] < 41).all(axis=1).sum()
    assert f"In the box: {inside}\n" in panel.results.heading.details.text()
    np.savetxt(tmp_path / "known.csv", CENTRES[2:], header="z,y,x", delimiter=",", comments="")
    panel.form["known"].edited.emit(str(tmp_path / "known.csv"))
    ui.settle()
    assert [own.text() for own in panel.results.heading.classes.values()] == [
        f"{len(CENTRES) - 2} hits",
        "2 false",
        "0 missed",
    ]
    ui.type(panel.voxel_size, "0.00065")
    assert panel.controller.settings.spacing == (0.00065, 0.5, 0.5) and panel.voxel_size.boxes[0].text() == "0.00065"


def test_channels_and_flat_images(ui, tmp_path):
    tifffile.imwrite(tmp_path / "two.tif", np.stack((VOLUME * 0, VOLUME), 1), imagej=True, metadata={"axes": "ZCYX"})
    panel = ui.open(None, tmp_path / "two.tif")
    assert "Channel 1 looks like nuclei" in ui.banners()
    panel.controller.inputs.open_example()
    ui.settle()
    assert not ui.banners()
    ui.open(None, tmp_path / "two.tif")
    ui.choose(panel.parts.channel, 0)
    assert panel.results.heading.count.text() == "0 cells" and not ui.banners()
    ui.choose(panel.parts.channel, 1)
    assert len(cells_of(panel).centres) == len(CENTRES) and panel.viewer.planes[0].shown.shape == (90, 110, 3)
    write_image(tmp_path / "flat.tif", (flat := cells((1, 120, 120), (1, 6, 6)))[0][0])
    assert len(cells_of(ui.open("detect", tmp_path / "flat.tif")).centres) == len(flat[1])


@pytest.mark.parametrize("voters", ["learned", "gradient"])
def test_a_lazy_volume_is_tuned_on_a_box_and_then_run_whole(ui, tmp_path, monkeypatch, voters):
    volume, centres = cells((20, 120, 300), (5, 5, 5))
    write_volume(tmp_path / "large.tif", volume)
    monkeypatch.setattr(inputs, "MOST_EAGER_BYTES", 0)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 10 << 20)
    monkeypatch.setattr(learned_chunks, "CHUNK_BYTES", 50 << 20)
    monkeypatch.setattr("voxlume.gui.panels.detect.controller.FIRST_BOX_VOXELS", 1.5e5)
    panel = ui.open(None, tmp_path / "large.tif")
    controller = panel.controller
    ui.press(voters.capitalize())
    assert controller.volume.lazy and controller.settings.box and 0 < len(cells_of(panel).centres) < len(centres) / 3
    panel.confine.click()
    ui.settle()
    expected = detect_centres(volume, controller.settings)
    assert controller.is_current and controller.found.in_chunks
    assert len(cells_of(panel).centres) == len(expected.centres) == len(centres)
    panel.viewer.slices.go_to(last := cells_of(panel).centres[-1])
    ui.settle()
    assert panel.viewer.outlines.image_in(panel.viewer.slices.panes[0]).label_at(last) == len(centres)


@pytest.mark.parametrize("voters", ["learned", "gradient"])
def test_the_neighbourhood_of_the_slice_comes_first(ui, tmp_path, monkeypatch, voters):
    monkeypatch.setattr("voxlume.gui.panels.detect.search.SLOW_SECONDS", 0)
    write_volume(tmp_path / "deep.tif", cells((150, 60, 60), (4, 4, 4))[0])
    panel, seen = ui.open(None, tmp_path / "deep.tif"), []
    panel.controller.edit(voters=voters)
    ui.choose(panel.view_form["shown"], "votes")
    panel.controller.overlay_changed.connect(lambda: seen.append(len(panel.controller.found.overlay.data)))
    ui.type(panel.form["radius"], "4")
    assert seen[0] < seen[1] / 3 and seen[1] == seen[-1]


@pytest.mark.slow
def test_a_volume_beyond_the_texture_limit_shows_in_3d(ui, opengl, tmp_path):
    write_volume(tmp_path / "long.tif", np.full((20, 600, 2100), 200, np.uint8) * (np.arange(2100) > 300))
    panel = ui.open(None, tmp_path / "long.tif")
    panel.controller.edit(radius=100)
    ui.key(Qt.Key.Key_3)
    pump()
    assert panel.viewer.scene.renderer and (pixels(panel.viewer.scene).min(axis=2) > 240).mean() > 0.05


def test_a_return_to_the_shown_setting_drops_what_is_under_way(ui, panel):
    panel.controller.edit(radius=3)
    ui.settle()
    for radius in (5, 7, 3):
        panel.controller.edit(radius=radius)
        while radius == 5 and not ui.model.worker._compute_lane.running():
            time.sleep(0.0005)
    ui.settle()
    assert cells_of(panel).radius == 3 and panel.controller.is_current


def test_edits_stay_with_their_time_point_and_a_colour_image_counts_in_any_colour(ui, tmp_path):
    tifffile.imwrite(tmp_path / "times.tif", np.stack((VOLUME, VOLUME * 0)), imagej=True, metadata={"axes": "TZYX"})
    panel = ui.open(None, tmp_path / "times.tif")
    ui.key(Qt.Key.Key_A)
    ui.enter(panel.parts.time.box, "1")
    assert panel.results.heading.count.text() == "0 cells"
    flat, centres = cells((1, 120, 120), (1, 6, 6))
    write_image(tmp_path / "blue.tif", flat[0][..., None] * np.float32([0, 0, 1]))
    assert len(cells_of(ui.open("detect", tmp_path / "blue.tif")).centres) == len(centres)
    assert panel.viewer.planes[0].shown.shape == (120, 120, 3)


def test_nothing_of_the_last_file_shows_beside_one_that_is_not_counted(ui, tmp_path):
    panel = ui.panel("detect")
    write_volume(tmp_path / "large.tif", np.zeros((1, 600, 600), np.uint8))
    write_volume(tmp_path / "small.tif", np.zeros((1, 40, 40), np.uint8))
    ui.open("detect", tmp_path / "large.tif")
    ui.type(panel.form["radius"], "100")
    ui.open("detect", tmp_path / "small.tif")
    assert panel.results.heading.count.text() == "Not counted"
    assert not any(curve.isVisible() for curve in panel.results.scores.plot.curves.values())


def test_an_empty_colour_picture_is_described_without_a_radius_or_a_projection(ui, tmp_path):
    write_image(tmp_path / "empty.png", np.full((50, 60, 3), (250, 200, 220), np.uint8))
    panel = ui.open("detect", tmp_path / "empty.png")
    assert (
        panel.results.heading.details.text() == "0 per million pixels" and panel.reading.text() == "60 × 50 × 1, colour"
    )
    assert not panel.view_form["projection"].isVisible()
