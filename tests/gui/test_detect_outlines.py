"""Outlines in the Vote panel: how they show, splitting and merging, and their exports."""

import json

import numpy as np
import pytest
import roifile
import tifffile
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor

from driver import RIGHT, pixels
from scenes import cells_at
from voxlume.compute import Volume, read_volume, write_volume
from voxlume.compute.detect.learned.network import InferenceUNet
from voxlume.gui.panels.detect.cell_colours import DETECTED

pytestmark = pytest.mark.starts_in("detect")

RADIUS = 9
SHAPE = (60, 110)


@pytest.fixture
def open_cells(ui, tmp_path):
    def open_cells(depth, *columns, voters="learned", sign=1):
        """Cells in a row, in the middle slice."""
        places = np.array([(depth // 2, 30, x) for x in columns])
        volume = np.max([cells_at((depth, *SHAPE), [place], [RADIUS] * 3, 0.02) for place in places], axis=0)
        write_volume(tmp_path / "cells.tif", Volume(sign * volume, (0.5, 0.5, 0.5), "um"))
        panel = ui.open("detect", tmp_path / "cells.tif")
        panel.controller.edit(voters=voters, radius=RADIUS / 2)
        panel.viewer.slices.go_to(places[0])
        ui.settle()
        return panel, places

    return open_cells


def labels_shown(panel, places):
    image = panel.viewer.outlines.image_in(panel.viewer.slices.panes[0])
    return [image.label_at(np.array(place)) for place in places]


def marked_voxels(panel, pane):
    """Where the screen has the cells' colour, as the pane's (z, y, x)."""
    slices = panel.viewer.slices
    is_marked = (pixels(slices.viewport()) == QColor(DETECTED).getRgb()[:3]).all(axis=2)
    points = [QPointF(x + 0.5, y + 0.5) for y, x in np.argwhere(is_marked).tolist()]
    return np.array([slices.place_at(pane, point) for point in points if pane.geometry().contains(point)])


@pytest.mark.parametrize("voters", ["learned", "gradient"])
def test_outlines_follow_the_cells_edge_in_all_three_slices(open_cells, voters):
    panel, (centre,) = open_cells(40, 50, voters=voters)
    for pane in panel.viewer.slices.panes:
        distances = np.linalg.norm(marked_voxels(panel, pane) - centre, axis=1)
        is_dot = distances < 1.5
        assert is_dot.any() and (~is_dot).sum() > 100 and distances[~is_dot] == pytest.approx(RADIUS, abs=2.5)


def test_an_outline_has_a_dark_rim_on_bright_ground(open_cells):
    panel, (centre,) = open_cells(1, 50, sign=-1)
    slices = panel.viewer.slices
    start, end = (slices.panes[0].point(centre + np.array((0, 3, x))).toPoint() for x in (0, 2 * RADIUS))
    row = pixels(slices.viewport())[start.y(), start.x() : end.x()]
    last = np.flatnonzero((row == QColor(DETECTED).getRgb()[:3]).all(axis=1))[-1]
    assert row[last + 1].max() < row[last + 2].min() / 2


def test_a_cell_in_a_slice_nearby_has_a_ring_and_is_not_added_again(ui, open_cells):
    panel, (centre,) = open_cells(50, 50)
    slices = panel.viewer.slices
    beside = centre + np.array((RADIUS + 4, 0, 0))
    slices.go_to(beside)
    ui.settle()
    ring = marked_voxels(panel, slices.panes[0])
    assert labels_shown(panel, [beside]) == [0] and len(ring) and abs(ring - beside).max() < 2
    ui.key(Qt.Key.Key_E)
    ui.click(slices, slices.panes[0].point(beside))
    assert panel.results.heading.count.text() == "1 cell" and slices.crosshair.tolist() == centre.tolist()


@pytest.mark.parametrize("depth", [1, 30])
def test_a_click_splits_a_cell_and_a_right_click_merges_it_again(ui, open_cells, monkeypatch, depth):
    panel, (centre,) = open_cells(depth, 50)
    monkeypatch.setattr(InferenceUNet, "__call__", None)
    slices = panel.viewer.slices
    left, right = centre - (0, 0, 7), centre + np.array((0, 0, 7))
    ui.key(Qt.Key.Key_E)
    ui.click(slices, slices.panes[0].point(right))
    assert panel.results.heading.count.text() == "2 cells" and labels_shown(panel, [left, right]) == [1, 2]
    ui.click(slices, slices.panes[0].point(left), RIGHT)
    assert panel.results.heading.count.text() == "1 cell" and labels_shown(panel, [left, right]) == [1, 1]
    ui.model.undo.undo()
    ui.settle()
    assert labels_shown(panel, [left, right]) == [1, 2]


def test_deleting_one_of_two_cells_that_overlap_merges_them(ui, open_cells):
    panel, places = open_cells(1, 40, 53, 90)
    assert sorted(labels_shown(panel, places)) == [1, 2, 3]
    ui.key(Qt.Key.Key_Delete)
    first, second, third = labels_shown(panel, places)
    assert panel.results.heading.count.text() == "2 cells" and 0 < first == second != third


def test_del_takes_the_cell_at_a_crosshair_that_is_off_the_screen(ui, open_cells):
    panel, places = open_cells(1, 15, 95)
    slices = panel.viewer.slices
    ui.wheel(slices, slices.panes[0].point(places[1]), 10, Qt.KeyboardModifier.ControlModifier)
    assert labels_shown(panel, places[:1]) == [0]
    ui.key(Qt.Key.Key_Delete)
    assert panel.controller.result.detection.centres == pytest.approx(places[1:], abs=1)


def test_del_in_the_3d_view_takes_the_cell_at_the_crosshair_once(ui, open_cells):
    panel, places = open_cells(30, 25, 80)
    ui.key(Qt.Key.Key_3)
    for _ in range(2):
        ui.key(Qt.Key.Key_Delete)
    assert len(panel.controller.settings.removed) == 1
    assert panel.controller.result.detection.centres == pytest.approx(places[1:], abs=1)


def test_adding_twice_at_one_place_gives_one_cell(ui, open_cells):
    panel, _ = open_cells(1, 25)
    for x in (80, 80, 81):
        panel.viewer.slices.go_to((0, 30, x))
        ui.key(Qt.Key.Key_A)
    assert panel.results.heading.count.text() == "2 cells" and panel.controller.settings.added == ((0, 30, 81),)


def test_a_click_in_a_projection_adds_the_cell_at_its_own_depth(ui, open_cells):
    panel, (centre,) = open_cells(40, 50)
    slices = panel.viewer.slices
    ui.type(panel.form["threshold"], "1")
    slices.go_to((1, 0, 0))
    panel.controller.view.edit(projection=True)
    ui.key(Qt.Key.Key_E)
    ui.click(slices, slices.panes[0].point(centre))
    assert np.linalg.norm(panel.controller.settings.added[0] - centre) < RADIUS


def test_the_threshold_changes_the_outlines_without_voting(ui, open_cells, monkeypatch):
    panel, places = open_cells(1, 25, 80)
    monkeypatch.setattr(InferenceUNet, "__call__", None)
    ui.type(panel.form["threshold"], "1")
    assert labels_shown(panel, places) == [0, 0]
    ui.type(panel.form["threshold"], "")
    assert sorted(labels_shown(panel, places)) == [1, 2]


def test_the_gradients_sliders_keep_the_regions(ui, open_cells, monkeypatch):
    panel, places = open_cells(1, 25, 80, voters="gradient")
    monkeypatch.setattr(InferenceUNet, "__call__", None)
    ui.slide(panel.form["blur"].sliders[0], 0.4)
    assert panel.controller.is_current and sorted(labels_shown(panel, places)) == [1, 2]


def test_the_exports_of_an_image_hold_the_cells_as_edited(ui, open_cells, monkeypatch, tmp_path):
    panel, places = open_cells(1, 25, 80)
    monkeypatch.setattr(InferenceUNet, "__call__", None)
    panel.viewer.slices.go_to(added := (0, 30, 52))
    ui.key(Qt.Key.Key_A)
    labels = tifffile.imread(ui.export("Labels as TIFF…", tmp_path / "labels.tif"))
    places = np.array([*places, added])
    assert labels[places[:, 1], places[:, 2]].tolist() == labels_shown(panel, places) and labels.max() == 3

    rois = roifile.roiread(ui.export("Outlines as ImageJ ROIs…", tmp_path / "rois.zip"))
    geojson = json.loads(ui.export("Outlines as GeoJSON for QuPath…", tmp_path / "cells.geojson").read_text())
    for rings in ([roi.coordinates() for roi in rois], [f["geometry"]["coordinates"][0] for f in geojson["features"]]):
        areas = [(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2 for x, y in map(np.transpose, rings)]
        assert areas == np.bincount(labels.ravel())[1:].tolist()


def test_a_cell_that_is_added_beyond_the_detection_box_is_outlined_and_exported(ui, open_cells, tmp_path):
    panel, places = open_cells(1, 25, 80)
    panel.controller.edit(box=(0, 10, 5, 1, 50, 50), added=[places[1].tolist()])
    ui.settle()
    labels = tifffile.imread(ui.export("Labels as TIFF…", tmp_path / "labels.tif"))
    assert labels_shown(panel, places) == [1, 2] and (labels == 2).sum() == pytest.approx(np.pi * RADIUS**2, rel=0.05)


def test_a_volume_exports_labels_which_score_as_known_cells(ui, open_cells, tmp_path):
    panel, _ = open_cells(30, 25, 80)
    assert not any("Outlines" in title for title in panel.export_menu.choices())
    labels = read_volume(path := ui.export("Labels as TIFF…", tmp_path / "labels.tif"))
    assert (labels.data.shape, labels.spacing, labels.unit) == ((30, *SHAPE), (0.5, 0.5, 0.5), "um")
    panel.controller.edit(known=str(path))
    ui.settle()
    assert panel.results.heading.accuracy.text().endswith("Outline F1 1.000")
