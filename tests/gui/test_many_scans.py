"""Many scans in the window: their list, their links, rescuing a stray, the exports, and the workspace."""

from unittest.mock import patch

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu, QToolButton

from driver import screenshot, table_column
from scan_sets import SMALL_CAMERA, depth_loop, land_row
from voxlume.compute import read_cloud, write_cloud, write_image
from voxlume.compute.align.multiway import search
from voxlume.compute.geometry.pose import move_points
from voxlume.gui.widgets import dialogs

pytestmark = pytest.mark.starts_in("align")

CONTROL = Qt.KeyboardModifier.ControlModifier
KNOWN = land_row(4, step=0.4).turned()


def write_scans(folder, clouds):
    folder.mkdir()
    for index, points in enumerate(clouds):
        write_cloud(folder / f"scan{index}.ply", points)
    return folder


@pytest.fixture
def panel(ui, tmp_path):
    return ui.open(None, write_scans(tmp_path / "scans", KNOWN.clouds))


@pytest.fixture
def no_more_searches(monkeypatch):
    return lambda: monkeypatch.setattr(search, "search", None)


def groups_in(panel):
    table = panel.scan_list.table
    return [table.item(row, 2).text() for row in range(table.rowCount())]


def click_link(ui, panel, first, second):
    pins = panel.viewer.many.pins
    ui.click(panel.scene, QPointF(*panel.scene.to_pixels(0.6 * pins[first] + 0.4 * pins[second])))


def test_a_folder_of_scans_opens_as_one_cloud(ui, panel, opengl):
    assert panel.verdict.label.text().startswith("All 4 scans are joined") and groups_in(panel) == [
        "0, fixed",
        "0",
        "0",
        "0",
    ]
    assert set(table_column(panel.links.table, "Fit")) == {"good"}
    assert not any(each.isVisible() for each in panel.header.findChildren(QToolButton) if each.text() == "Nudge")
    with_all = screenshot(panel.scene)
    table = panel.scan_list.table
    ui.click(table, QPointF(10, table.visualItemRect(table.item(3, 0)).center().y()))
    assert len(panel.scene.layers) == 3 and (screenshot(panel.scene) != with_all).mean() > 0.01

    ui.click_row(table, 2)
    ui.press("Fix")
    assert groups_in(panel) == ["0", "0", "0, fixed", "0"] and np.array_equal(
        panel.viewer.many.layers[2].pose, np.eye(4)
    )
    assert max(KNOWN.error(scan, 2, layer.pose) for scan, layer in enumerate(panel.viewer.many.layers)) < 1


def test_a_link_is_opened_and_rejected_with_no_new_search(ui, panel, no_more_searches):
    no_more_searches()
    count = len(panel.controller.result.alignment.links)
    click_link(ui, panel, 2, 3)
    assert set(panel.controller.open_pair) == {2, 3} and "Their link is good" in panel.open_pair.text.text()
    assert panel.verdict.label.text().startswith("Converged") and panel.evidence.isVisible() and panel.pose.isVisible()
    ui.press("Swap")
    assert KNOWN.error(*panel.controller.open_pair, panel.controller.result.alignment.transform) < 1
    ui.press("Reject link")
    assert len(panel.controller.result.alignment.links) == count - 1 and "rejected" in table_column(
        panel.links.table, "Fit"
    )

    ui.click_row(panel.scan_list.table, 3)
    panel.links.table.selectAll()
    ui.press("Reject")
    assert groups_in(panel)[3] == "apart" and "stays apart: scan3.ply" in panel.verdict.label.text()
    panel.links.table.selectAll()
    ui.press("Restore")
    assert len(panel.controller.result.alignment.links) == count
    ui.key(Qt.Key.Key_Z, CONTROL)
    assert groups_in(panel)[3] == "apart"


def test_a_stray_is_rescued_with_pairs_and_the_workspace_keeps_that(start, tmp_path, no_more_searches):
    ui = start()
    known = land_row(3, step=0.4)
    small = known.clouds[2][np.linalg.norm(known.clouds[2][:, :2] - (0.75, 0), axis=1) < 0.08]
    known = known._replace(clouds=[*known.clouds[:2], small], max_degrees=3).turned()
    panel = ui.open("align", write_scans(tmp_path / "scans", known.clouds))
    assert groups_in(panel) == ["0, fixed", "0", "apart"]

    ui.click_row(panel.scan_list.table, 2)
    ui.press("Link…")
    menu = QApplication.activePopupWidget()
    assert isinstance(menu, QMenu) and [entry.text() for entry in menu.actions() if entry.text()] == [
        "0  scan0",
        "1  scan1",
    ]
    QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(menu.actions()[-1]).center())
    ui.settle()
    picked = known.clouds[2][:4]
    partners = move_points(picked, np.linalg.inv(known.poses[1]) @ known.poses[2])
    panel.controller.set_pairs(np.hstack((picked, partners)).tolist())
    ui.settle()
    ui.press("Use as link")
    result = panel.controller.result
    assert groups_in(panel) == ["0, fixed", "0", "0"] and known.errors(result.alignment).max() < 1
    assert "given by you, good" in table_column(panel.links.table, "Fit")

    panel.controller.many.set_visible([1], False)
    with patch.object(dialogs, "file_to_save", return_value=str(tmp_path / "site.voxlume")):
        ui.menu("Save workspace")
    again = start()
    reopened = again.open(None, tmp_path / "site.voxlume")
    assert np.array_equal(reopened.controller.result.transforms, result.transforms) and len(reopened.scene.layers) == 2


def test_a_workspace_reopens_at_the_open_pair(start, tmp_path):
    ui = start()
    panel = ui.open("align", write_scans(tmp_path / "scans", KNOWN.clouds[:3]))
    ui.click_row(panel.links.table, 0)
    ui.press("Open")
    with patch.object(dialogs, "file_to_save", return_value=str(tmp_path / "site.voxlume")):
        ui.menu("Save workspace")
    again = start()
    reopened = again.open(None, tmp_path / "site.voxlume")
    assert reopened.controller.open_pair == panel.controller.open_pair and reopened.pose.isVisible()
    again.press("All scans")
    assert groups_in(reopened) == ["0, fixed", "0", "0"]


def test_the_exports_are_of_what_shows(ui, panel, tmp_path, no_more_searches):
    no_more_searches()
    poses = np.loadtxt(ui.export("Poses…", tmp_path / "poses.txt")).reshape(-1, 4, 4)
    assert np.array_equal(poses, [layer.pose for layer in panel.viewer.many.layers])
    assert (
        len(ui.export("Table of links…", tmp_path / "links.csv").read_text().splitlines())
        == panel.links.table.model().rowCount() + 1
    )
    assert (
        np.bincount(read_cloud(ui.export("Merged cloud…", tmp_path / "all.ply")).fields["cloud"]).tolist() == [3000] * 4
    )
    ui.type(panel.form["merged_spacing"], "0.05")
    assert 500 < len(read_cloud(ui.export("Merged cloud…", tmp_path / "thin.ply")).points) < 2000

    (tmp_path / "moved").mkdir()
    (tmp_path / "moved/scan1-moved.ply").write_text("mine")
    for agrees in (False, True):
        with (
            patch.object(dialogs, "folder_to_use", return_value=str(tmp_path / "moved")),
            patch.object(dialogs, "agree", return_value=agrees),
        ):
            ui.export("Each moved scan…", "")
        assert len(list((tmp_path / "moved").iterdir())) == (4 if agrees else 1)
    assert np.allclose(read_cloud(tmp_path / "moved/scan1-moved.ply").points, move_points(KNOWN.clouds[1], poses[1]))


def test_a_track_shows_while_it_is_computed(ui, tmp_path):
    (tmp_path / "frames").mkdir()
    for index, frame in enumerate(depth_loop(8, turn=30)[0]):
        write_image(tmp_path / f"frames/{index}.png", frame)
    (tmp_path / "frames/intrinsics.txt").write_text(" ".join(map(str, SMALL_CAMERA)))
    (tmp_path / "frames/times.txt").write_text("1 2 3")
    panel = ui.panel("align")
    seen = []
    panel.controller.track_grew.connect(lambda: seen.append((panel.scene.caption, len(panel.scene.layers))))
    ui.open("align", tmp_path / "frames")
    assert seen[0] == ("0.png", 1) and seen[-1] == ("7.png", 1) and "has no loop" in panel.verdict.label.text()


def test_a_pairs_settings_end_with_it_and_the_camera_comes_back(ui, panel, no_more_searches):
    no_more_searches()
    ui.drag(panel.scene, QPointF(30, 60), QPointF(70, 80))
    camera = panel.scene.camera_state()
    click_link(ui, panel, 0, 1)
    ui.type(panel.form["voxel"], "0.03")
    ui.choose(panel.form["motion"], "none")
    ui.press("Use as link")
    assert panel.verdict.label.text().startswith("All 4 scans") and panel.scene.camera_state() == camera
    assert panel.controller.many.selected_links == {(0, 1)}
    ui.press("Open")
    ui.choose(panel.form["motion"], "similarity")
    ui.key(Qt.Key.Key_Escape)
    assert panel.controller.shows_many and panel.controller.is_current


def test_an_added_scan_keeps_the_corrections_and_a_wrong_link_to_it_is_not_trusted(ui, panel, tmp_path):
    panel.controller.many.reject([(0, 1)])
    write_cloud(tmp_path / "other.ply", land_row(1, shape_seed=5).clouds[0])
    ui.open("align", tmp_path / "other.ply")
    assert groups_in(panel)[-1] == "apart" and panel.controller.settings.rejected_links == ((0, 1),)
    panel.controller.many.open_pair(4, 0)
    ui.settle()
    ui.key(Qt.Key.Key_Period)
    shown = panel.viewer.layers[0].pose
    assert panel.controller.rival == 0
    ui.press("Use as link")
    assert np.allclose(panel.controller.result.transforms[4], shown, atol=1e-6)
    assert (
        "the shapes do not confirm it" in panel.verdict.label.text() and not panel.controller.result.alignment.trusted
    )
