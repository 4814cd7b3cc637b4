"""Aligning in the window: rival poses, the motions, meshes, parts of clouds and control points."""

from unittest.mock import patch

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from driver import LEFT, screenshot
from scenes import box_mesh, pose, pose_errors, scan_of, terrain, write_stl
from voxlume.compute import Cloud, read_cloud, write_cloud
from voxlume.compute.geometry.pose import move_points, translation
from voxlume.gui.widgets import dialogs

pytestmark = pytest.mark.starts_in("align")

MOTION = pose((70, -100, 40), (3, -1, 2))
BRICK = box_mesh([((0, 0, 0), (2, 1, 0.5))])
STEP = box_mesh([((0, 0, 0), (2, 1, 0.3)), ((0, 0, 0.3), (0.7, 0.6, 0.8))])
CONTROL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


def open_pair(ui, folder, source, target):
    for name, points in (("source.ply", source), ("target.ply", target)):
        write_cloud(folder / name, points)
    return ui.open("align", folder / "source.ply", folder / "target.ply")


def open_hills(ui, folder, truth):
    source = move_points(terrain(6000, 1), np.linalg.inv(truth))
    return open_pair(ui, folder, source, terrain(7000, 2)), source


def transform_in(panel):
    return panel.controller.result.alignment.transform


def test_rival_poses_are_stepped_through_and_one_is_taken(ui, tmp_path):
    source = move_points(scan_of(BRICK, 8000, 0.002, 1), MOTION)
    panel = open_pair(ui, tmp_path, source, scan_of(BRICK, 8000, 0.002, 2))
    first, rivals = transform_in(panel), panel.controller.rivals
    assert panel.verdict.label.text().startswith("Ambiguous") and panel.rivals.number.text() == "Pose 1 of 4"

    QTest.mouseClick(panel.rivals.previous, LEFT)
    assert np.array_equal(panel.viewer.layers[0].pose, rivals[2].transform)
    for _ in range(2):
        ui.key(Qt.Key.Key_Period)
    assert panel.rivals.number.text() == "Pose 2 of 4" and panel.rivals.difference.text().startswith("180°")
    assert np.array_equal(panel.viewer.layers[0].pose, rivals[0].transform)

    ui.press("Take this pose")
    assert panel.verdict.label.text().startswith("Converged") and not panel.rivals.isVisible()
    assert pose_errors(np.loadtxt(ui.export("Matrix…", tmp_path / "m.txt")), rivals[0].transform, source)[1] < 0.005
    ui.key(Qt.Key.Key_Z, CONTROL)
    assert np.array_equal(transform_in(panel), first) and panel.rivals.isVisible()


@pytest.mark.parametrize(
    ("motion", "truth"),
    [
        ("rigid", MOTION),
        ("level", pose((0, 0, 100), (3, -1, 2))),
        ("shift", pose((0, 0, 0), (3, -1, 2))),
        ("similarity", MOTION @ np.diag((1.05, 1.05, 1.05, 1))),
        ("none", np.eye(4)),
    ],
)
def test_each_motion_finds_its_pose(ui, tmp_path, motion, truth):
    panel, source = open_hills(ui, tmp_path, truth)
    assert panel.verdict.label.text().startswith("Wrong scale") == (motion == "similarity")
    ui.choose(panel.form["motion"], motion)
    found = transform_in(panel)
    assert panel.controller.result.alignment.trusted and abs(move_points(source, found - truth)).max() < 2e-3
    assert np.allclose(found[2, :3], (0, 0, 1), atol=1e-12) == (motion in ("level", "shift", "none"))
    assert np.array_equal(found[:3, :3], np.eye(3)) == (motion in ("shift", "none"))
    assert ("Scale" in panel.pose.report.text()) == (motion == "similarity")
    assert np.allclose(read_cloud(ui.export("Moved source…", tmp_path / "m.ply")).points, move_points(source, found))


def test_with_no_motion_a_nudge_stays_and_is_judged(ui, tmp_path):
    panel, _ = open_hills(ui, tmp_path, np.eye(4))
    ui.choose(panel.form["motion"], "none")
    assert panel.verdict.label.text().startswith("The pose fits")
    ui.key(Qt.Key.Key_N)
    ui.drag(panel.scene, QPointF(300, 200), QPointF(310, 200))
    assert np.array_equal(transform_in(panel), panel.controller.settings.initial)
    assert panel.verdict.label.text().startswith("The pose is off")


def test_a_nudge_turns_only_as_the_motion_allows(ui, tmp_path):
    panel, _ = open_hills(ui, tmp_path, np.eye(4))
    ui.choose(panel.form["motion"], "level")
    ui.key(Qt.Key.Key_N)
    ui.drag(panel.scene, QPointF(300, 200), QPointF(316, 230), modifier=SHIFT)
    start = panel.controller.settings.initial
    assert np.allclose(start[2, :3], (0, 0, 1)) and start[1, 0] == pytest.approx(0.1, abs=0.01)


def test_the_matrixs_columns_stay_apart_in_survey_coordinates(ui, tmp_path):
    survey = translation((512_000, 5_403_000, 310)) @ np.diag((100, 100, 100, 1))
    source = move_points(terrain(6000, 1), pose((0, 0, 150), (0, 0, 0)) @ survey)
    panel = open_pair(ui, tmp_path, source, move_points(terrain(7000, 2), survey))
    assert np.allclose(np.loadtxt(panel.pose.matrix.text().splitlines()), transform_in(panel), atol=1e-3)
    for figures in (panel.pose.matrix, panel.pose.report):
        assert figures.sizeHint().width() <= panel.sidebar.width() - 24


def test_a_mesh_is_drawn_and_aligned_as_a_surface(ui, opengl, tmp_path):
    write_stl(tmp_path / "part.stl", STEP)
    panel = ui.open("align", tmp_path / "part.stl")
    middle = panel.scene.to_pixels(np.array([1.4, 0.5, 0.3])).astype(int)
    patch_of_a_facet = screenshot(panel.scene)[middle[1] - 5 : middle[1] + 5, middle[0] - 5 : middle[0] + 5]
    assert np.ptp(patch_of_a_facet, axis=(0, 1)).max() <= 1 and patch_of_a_facet[0, 0, 0] > 150  # evenly orange

    np.save(tmp_path / "scan.npy", source := move_points(scan_of(STEP, 9000, 0.001), np.linalg.inv(MOTION)))
    ui.open("align", tmp_path / "scan.npy", tmp_path / "part.stl")
    assert panel.reading.text() == "9,000 points and 24 triangles"
    assert panel.controller.result.alignment.trusted and pose_errors(transform_in(panel), MOTION, source)[1] < 1e-3
    ui.choose(panel.view_form["colour"], "distance")
    assert np.median(panel.viewer.layers[0].values) < 0.001


def test_sample_offers_to_cover_a_mesh(ui, tmp_path):
    write_stl(tmp_path / "part.stl", BRICK)
    panel = ui.open("sample", tmp_path / "part.stl")
    assert panel.summary.text().startswith("8 samples") and "its vertices are sampled" in ui.banners()
    ui.press("Cover the surface")
    assert panel.summary.text().startswith("1,000 samples") and not ui.banners()
    samples = read_cloud(ui.export(0, tmp_path / "samples.ply")).points
    assert np.allclose(abs(samples / (1, 0.5, 0.25) - 1).max(axis=1), 1, atol=1e-6) and len(samples) == 1000
    ui.key(Qt.Key.Key_Z, CONTROL)
    assert panel.summary.text().startswith("8 samples")


def test_the_fit_is_confined_to_a_dragged_region_or_to_ticked_classes(ui, tmp_path):
    source, target = (terrain(9000, seed) for seed in (1, 2))
    source[source[:, 0] > 0.4, 2] -= 0.004
    clouds = [Cloud(points, fields={"classification": 2 + (points[:, 0] > 0.4)}) for points in (source, target)]
    panel = open_pair(ui, tmp_path, *clouds)

    def error():
        return pose_errors(transform_in(panel), np.eye(4), source)[1]

    assert error() > 1e-3
    ui.key(Qt.Key.Key_C)
    corners = (QPointF(*panel.scene.to_pixels(np.array(corner))) for corner in ((0, 0, 0), (0.37, 1, 0)))
    ui.drag(panel.scene, *corners)
    assert error() < 3e-4 and panel.form["region"].isVisible()
    ui.click(panel.scene, QPointF(300, 200))
    assert error() > 1e-3

    menu = panel.form["classes"].menu
    menu.aboutToShow.emit()
    next(entry for entry in menu.actions() if entry.text() == "Ground (2)").trigger()
    ui.settle()
    assert error() < 3e-4 and panel.form["classes"].button.text() == "Ground (2)"


def test_control_points_are_typed_pasted_and_removed_and_show_their_residuals(ui, tmp_path):
    panel, source = open_hills(ui, tmp_path, MOTION)
    pairs = np.hstack((source[:4], move_points(source[:4], MOTION))).round(6)
    pairs[0, 3] += 0.02
    ui.key(Qt.Key.Key_K)
    table = panel.pairs.table
    ui.click_row(table, 0)
    for number in map(str, pairs[0]):
        for key in (*number, Qt.Key.Key_Tab):
            ui.key(key)
    assert (table.currentRow(), table.currentColumn()) == (1, 0)
    QApplication.clipboard().setText("\n".join("\t".join(map(str, pair)) for pair in pairs[1:3]))
    ui.key(Qt.Key.Key_V, CONTROL)  # into the cell that is open for typing
    ui.key(Qt.Key.Key_Return)
    QApplication.clipboard().setText("name\tx\ty\tz\tE\tN\tH\nP4\t" + "\t".join(map(str, pairs[3])))
    ui.key(Qt.Key.Key_V, CONTROL)
    assert np.array_equal(panel.controller.settings.pairs, pairs) and not panel.form["search"].isEnabled()
    assert [float(table.item(row, 6).text()) for row in range(4)] == pytest.approx((0.02, 0, 0, 0), abs=5e-4)

    table.item(1, 0).setText("east")
    assert "not 'east'" in ui.banners() and float(table.item(1, 0).text()) == pairs[1, 0]
    ui.click_row(table, 0)
    ui.press("Remove")
    assert np.array_equal(panel.controller.settings.pairs, pairs[1:])

    np.savetxt(tmp_path / "control.csv", pairs, delimiter=",")
    with patch.object(dialogs, "files_to_open", return_value=[str(tmp_path / "control.csv")]):
        ui.press("Load…")
    assert np.array_equal(panel.controller.settings.pairs, pairs)
    ui.press("Forget my starting pose")
    assert table.rowCount() == 1 and panel.form["search"].isEnabled()


def test_swapping_the_scans_reverses_the_pairs_and_the_start(ui, tmp_path):
    panel, source = open_hills(ui, tmp_path, MOTION)
    panel.controller.set_pairs(np.hstack((source[:3], move_points(source[:3], MOTION))).tolist())
    panel.controller.start_from(MOTION)
    ui.press("Swap")
    assert np.allclose(panel.controller.settings.initial, np.linalg.inv(MOTION))
    assert panel.controller.pair_residuals == pytest.approx((0, 0, 0), abs=1e-3)


def test_the_export_menu_stays_on_the_screen(ui):
    panel = ui.panel("align")
    screen = ui.window.screen().availableGeometry()
    ui.window.move(screen.right() - ui.window.width(), screen.top())
    panel.sidebar.export.click()
    menu = QApplication.activePopupWidget()
    assert menu.x() + menu.sizeHint().width() <= screen.right() + 1
    menu.close()
