"""Cleaning, reading points, sections, perspective and the map of change, in both panels."""

from unittest.mock import patch

import numpy as np
import pytest
import trimesh
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from driver import LEFT, PLAIN, pixels, wait_until
from scenes import lumpy_mesh, pose, scan_of, terrain
from voxlume.compute import Cloud, read_cloud, write_cloud
from voxlume.compute.geometry.pose import move_points, translation
from voxlume.compute.geometry.reference_system import DEGREE, METRE, ReferenceSystem, Unit, length_unit, offset_between
from voxlume.gui.panels.clouds.point_reading import describe_point
from voxlume.gui.views.slab import lie_in
from voxlume.gui.widgets import dialogs
from voxlume.gui.widgets.colours import RED, rgb_of

ORIGIN = np.array((500_000.125, 5_000_000.125, 300))
GROUND = terrain(12_000) * 100 + ORIGIN
STRAYS = GROUND[:40] + np.outer(np.arange(40) + 30, (0, 0, 1))
POINTS = np.vstack((GROUND, STRAYS))
CLASSES = np.where(POINTS[:, 0] < np.median(POINTS[:, 0]), 2, 6).astype(np.uint8)
MIDDLE = np.median(GROUND, axis=0)
SQUARE = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])


@pytest.fixture
def panel(ui, tmp_path):
    write_cloud(tmp_path / "survey.ply", Cloud(POINTS, fields={"classification": CLASSES}))
    return ui.open("sample", tmp_path / "survey.ply")


def on_screen(scene, point):
    return QPointF(*scene.to_pixels(point).tolist())


def draw_lasso(ui, scene, corners, modifier=PLAIN):
    first, *others = (on_screen(scene, corner).toPoint() for corner in corners)
    QTest.mousePress(scene, LEFT, modifier, first)
    for corner in others:
        QTest.mouseMove(scene, corner)
    QTest.mouseRelease(scene, LEFT, modifier, others[-1])
    ui.settle()


def reddish_pixels(scene):
    red, green, blue = pixels(scene)[..., :3].astype(int).T
    return np.count_nonzero(
        (red > 100) & (abs(green - blue) < 3) & (abs(green / (red + 1) - rgb_of(RED)[1] / 255) < 0.03)
    )


def drawn_pixels(scene):
    return np.count_nonzero(scene.rendered(scene.width(), with_axes=False).max(axis=2) > 60)


def test_strays_classes_and_a_range_are_removed_shown_and_undone(ui, panel, opengl, tmp_path):
    controller = panel.controller
    panel.clean.fold(False)
    before = reddish_pixels(panel.scene)
    ui.tick(panel.form["strays"].box)
    assert not controller.stays[0][len(GROUND) :].any() and controller.picks[0].indices.max() < len(GROUND)
    assert reddish_pixels(panel.scene) > before + 40
    ui.tick(panel.view_form["removed"].box)
    assert reddish_pixels(panel.scene) <= before
    controller.edit(classes=[2])
    ui.enter(panel.clean.ranges.range.boxes[0], str(MIDDLE[2]))
    picks = controller.picks[0].indices
    assert controller.settings.ranges == (f"z {MIDDLE[2]} inf",)
    assert (CLASSES[picks] == 2).all() and POINTS[picks, 2].min() >= MIDDLE[2]
    clean = read_cloud(ui.export("The whole clean cloud…", tmp_path / "clean.ply"))
    assert np.array_equal(clean.points, POINTS[controller.stays[0]])
    for _ in range(3):
        ui.key(Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert controller.stays == [None] and not panel.clean.summary.isVisible()


@pytest.mark.parametrize("perspective", [False, True])
def test_a_lasso_removes_what_shows_inside_it_and_within_the_section(ui, panel, perspective):
    scene = panel.scene
    panel.controller.view.edit(perspective=perspective, section=(1, 0, 0, MIDDLE[0], 20))
    ui.key(Qt.Key.Key_1)
    ui.key(Qt.Key.Key_L)
    corners = MIDDLE + 25 * SQUARE
    draw_lasso(ui, scene, corners)
    low, high = np.sort(scene.to_pixels(corners[[0, 2]]), axis=0)
    on_view = scene.to_pixels(POINTS)
    inside = ((on_view > low) & (on_view < high)).all(axis=1) & lie_in(scene.slab, POINTS)
    assert inside.sum() > 500 and (inside == panel.controller.stays[0]).sum() < 0.03 * inside.sum()
    ui.press("Undo all lassos")
    draw_lasso(ui, scene, corners, Qt.KeyboardModifier.ShiftModifier)
    assert (inside != panel.controller.stays[0]).sum() < 0.03 * inside.sum()


def test_a_drawn_section_is_dragged_without_computing_and_hides_the_rest(ui, panel, opengl, monkeypatch):
    scene = panel.scene
    ui.key(Qt.Key.Key_1)
    whole = drawn_pixels(scene)
    monkeypatch.setattr(panel.controller.requests, "compute", None)
    ui.key(Qt.Key.Key_X)
    ui.drag(scene, *(on_screen(scene, corner) for corner in MIDDLE + 30 * SQUARE[[0, 2]]))
    assert scene.slab.normal == pytest.approx((0.5**0.5, -(0.5**0.5), 0), abs=0.02) and lie_in(scene.slab, MIDDLE)
    assert scene.camera.axes[2] == pytest.approx(scene.slab.normal) and not panel.mode
    ui.slide(panel.view_form["section"].position.sliders[0], 0.3)
    ui.key(Qt.Key.Key_1)
    assert not lie_in(scene.slab, MIDDLE) and 0 < drawn_pixels(scene) < whole / 8
    ui.hover(scene, on_screen(scene, MIDDLE))
    QTest.qWait(150)
    ui.settle()
    assert panel.tools.shared.readout.point is None


def test_perspective_walks_past_points(ui, panel, opengl):
    scene = panel.scene
    ui.tick(panel.view_form["perspective"].box)
    ui.key(Qt.Key.Key_1)
    widths = [np.ptp(scene.to_pixels(GROUND)[:, 0])]
    ui.key(Qt.Key.Key_W)
    assert np.ptp(scene.to_pixels(GROUND)[:, 0]) > 1.03 * widths[0] and drawn_pixels(scene) > 1000
    for _ in range(30):
        QTest.keyClick(scene, Qt.Key.Key_W)
    assert drawn_pixels(scene) == 0  # all is behind the eye


def test_the_point_under_the_pointer_and_a_measurement_are_read_out(ui, panel):
    scene, tools = panel.scene, panel.tools.shared
    ui.key(Qt.Key.Key_2)
    ui.hover(scene, on_screen(scene, STRAYS[-1]))
    wait_until(lambda: tools.readout.point is not None)
    coordinates, fields = describe_point(tools.readout.point).splitlines()
    assert np.array(coordinates.split()[1::2], float) == pytest.approx(STRAYS[-1], abs=1e-5)
    assert fields.split()[1] == {2: "Ground", 6: "Building"}[CLASSES[-1]]
    ui.key(Qt.Key.Key_M)
    for point in STRAYS[-2:]:
        ui.click(scene, on_screen(scene, point))
    offset = STRAYS[-1] - STRAYS[-2]
    assert np.array(tools.measurement.text().split()[::2], float) == pytest.approx(
        [np.linalg.norm(offset), *offset], 1e-4
    )


def test_lengths_are_in_the_files_unit_and_on_the_globe_east_north_and_up():
    ends = np.array([(10, 60, 0), (10.001, 60, 5)])
    globe = Cloud(ends, metadata={"reference_system": ReferenceSystem("WGS 84", DEGREE, METRE)})
    assert length_unit(globe) == "m" and offset_between(*ends, globe) == pytest.approx((55.8, 0, 5), abs=0.01)
    mixed = Cloud(ends, metadata={"reference_system": ReferenceSystem("grid", METRE, Unit("foot", 0.3048))})
    assert offset_between(*ends, mixed)[2] == pytest.approx(5 * 0.3048) and length_unit(Cloud(ends)) == ""


def test_classes_have_a_legend_scales_have_limits_and_boxes_show_coordinates_whole(ui, panel):
    assert float(panel.form["crop"].boxes[1].placeholderText()) == pytest.approx(POINTS[:, 1].min(), abs=1e-3)
    ui.choose(panel.colouring, "classes")
    assert list(panel.scene.legend) == ["Ground (2)", "Building (6)"] and len(set(panel.scene.layers[0].values)) == 2
    ui.choose(panel.colouring, "height")
    ui.enter(panel.view_form["limits"].boxes[1], "400")
    ui.tick(panel.view_form["samples"].box)
    assert panel.scene.colour_scale[2] == 400 and len(panel.scene.layers) == 1


@pytest.fixture
def epochs(ui, tmp_path):
    after = terrain(12_000, 2) * 100 + ORIGIN
    after[np.linalg.norm((after - MIDDLE)[:, :2], axis=1) < 15, 2] -= 2
    write_cloud(tmp_path / "before.ply", Cloud(GROUND))
    write_cloud(tmp_path / "after.ply", Cloud(np.vstack((STRAYS, after))))
    return ui.open("align", tmp_path / "after.ply", tmp_path / "before.ply")


def test_a_pit_is_mapped_after_cleaning_and_exported_and_limits_compute_nothing(ui, epochs, tmp_path, monkeypatch):
    controller = epochs.controller
    controller.edit(motion="none", strays=True)
    ui.settle()
    ui.press("Map the signed distances")
    (layer,) = epochs.scene.layers
    from_middle = np.linalg.norm((layer.cloud.points - MIDDLE)[:, :2], axis=1)
    assert np.isnan(layer.values[: len(STRAYS)]).all() and np.isnan(layer.values[from_middle > 20]).mean() > 0.85
    assert np.nanmedian(layer.values[from_middle < 10]) == pytest.approx(-2, abs=0.4)
    monkeypatch.setattr("voxlume.compute.align.pipeline.align_cloud_pair", None)
    ui.export("Moved source with signed distances…", tmp_path / "change.ply")
    comparison = controller.distance_map.shown.distances.comparison
    assert np.array_equal(read_cloud(tmp_path / "change.ply").fields["distance"], comparison.distances, equal_nan=True)

    ui.type(epochs.form["cylinder_radius"], "3")
    assert controller.distance_map.shown.distances.comparison.cylinder_radius == 3
    monkeypatch.setattr("voxlume.compute.align.pipeline.measure_distances", None)
    ui.type(epochs.form["tolerance"], "50")
    assert "100.0% within ±50" in epochs.distance_evidence.statistics.text() and controller.is_current
    monkeypatch.setattr(controller.requests, "compute", None)
    plot, limit = epochs.distance_evidence.plot, controller.distance_map.limit
    start, end = (
        QPointF(plot.mapFromScene(plot.plotItem.vb.mapViewToScene(QPointF(x, 1)))) for x in (limit, limit / 2)
    )
    ui.hover(plot, start)
    QTest.qWait(30)
    QTest.mousePress(plot.viewport(), LEFT, pos=start.toPoint())
    QTest.mouseMove(plot.viewport(), end.toPoint(), 30)
    QTest.mouseRelease(plot.viewport(), LEFT, pos=end.toPoint())
    assert layer.span == pytest.approx((-limit / 2, limit / 2), rel=0.1)


def test_the_map_marks_what_is_not_measured_and_shows_only_at_the_final_pose(ui, epochs, opengl):
    ui.choose(epochs.view_form["colour"], "file")
    ui.press("Map the signed distances")
    (layer,) = epochs.scene.layers
    assert np.isinf(layer.values[: len(STRAYS)]).all() and "not measured" in epochs.scene.legend
    ui.menu("Copy as command")
    assert "--distances" in QApplication.clipboard().text()
    ui.menu("Copy as Python")
    assert "align_clouds" in QApplication.clipboard().text() and "only align" in ui.banners()
    epochs.player.moved.emit(0)
    ui.settle()
    assert layer.values is None and "final pose" in epochs.scene.caption
    ui.press("Hide the map of distances")
    assert len(epochs.scene.layers) == 2 and epochs.controller.view.settings.colour == "file"


def test_a_part_is_checked_against_its_mesh_and_a_mesh_as_source_is_warned_of(ui, tmp_path):
    part = lumpy_mesh(2000)
    trimesh.Trimesh(part.vertices, part.faces).export(tmp_path / "part.stl")
    write_cloud(tmp_path / "scan.ply", Cloud(scan_of(part, 8000, noise=0.002)))
    panel = ui.open("align", tmp_path / "scan.ply", tmp_path / "part.stl")
    ui.choose(panel.form["motion"], "none")
    ui.press("Map the signed distances")
    assert panel.controller.distance_map.shown.distances.statistics.deviation == pytest.approx(0.002, rel=0.1)
    assert not panel.form["cylinder_radius"].isVisible() and not ui.banners()
    ui.press("Swap")
    assert "the mesh is the target" in ui.banners()


def test_a_range_that_cannot_be_used_is_named(ui, panel):
    panel.clean.fold(False)
    ui.enter(panel.clean.ranges.range.boxes[0], "305")
    ui.enter(panel.clean.ranges.range.boxes[1], "302")
    assert "first limit must be at most" in ui.banners() and panel.controller.settings.ranges == ("z 305.0 inf",)


def test_a_lasso_is_for_the_scans_that_show_where_they_show_and_is_stored(start, tmp_path):
    ui = start()
    ground = terrain(12_000)
    write_cloud(tmp_path / "source.ply", Cloud(move_points(terrain(12_000, 2), pose((0, 0, 40), (0.3, 0, 0)))))
    write_cloud(tmp_path / "target.ply", Cloud(ground))
    panel = ui.open("align", tmp_path / "source.ply", tmp_path / "target.ply")
    ui.tick(panel.view_form["target"].box)
    ui.key(Qt.Key.Key_1)
    ui.key(Qt.Key.Key_L)
    middle = np.median(ground, axis=0)
    draw_lasso(ui, panel.scene, middle + 0.1 * SQUARE)
    result = panel.controller.result
    assert result.stays[1] is None and 0 < (~result.stays[0]).sum() < 1000
    assert abs(result.moved().points - middle)[:, :2].max(axis=1).min() > 0.09
    panel.controller.view.edit(section=(0, 1, 0, 0.5, 0.1), perspective=True)
    ui.settle()
    with patch.object(dialogs, "file_to_save", return_value=str(tmp_path / "work.voxlume")):
        ui.menu("Save workspace")

    again = start()
    reopened = again.open(None, tmp_path / "work.voxlume")
    assert np.array_equal(reopened.controller.result.stays[0], result.stays[0])
    assert reopened.scene.camera.perspective and reopened.scene.slab.position == 0.5


def test_a_judged_pose_has_no_steps_to_plot_and_no_uncertainty_where_it_is_off(ui, epochs):
    assert epochs.evidence.error.isVisible() and "±" in epochs.pose.report.text()
    epochs.controller.edit(motion="none")
    epochs.controller.start_from(translation(np.array([0, 0, 3.0])))
    ui.settle()
    assert not epochs.controller.result.alignment.trusted
    assert not epochs.evidence.error.isVisible() and "±" not in epochs.pose.report.text()
