import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from driver import RIGHT, pixels, screenshot, wait_until
from scenes import CAMERA, pose, pose_errors, room_depth, terrain
from voxlume.compute import Cloud, align_depth, read_cloud, read_image, sample_cloud, write_cloud, write_image
from voxlume.compute.geometry.pose import move_points
from voxlume.gui import system
from voxlume.gui.views.camera import VIEWS

SURVEY = terrain(20_000) * 100 + (5e5, 5e6, 300)
MOTION = pose((0, 0, 40), (0.3, 0, 0))


@pytest.fixture
def panel(ui, tmp_path):
    write_cloud(tmp_path / "survey.ply", Cloud(SURVEY, fields={"time": 1e9 + np.arange(len(SURVEY), dtype=float)}))
    return ui.open(None, tmp_path / "survey.ply")


def on_screen(scene, point):
    return QPointF(*scene.to_pixels(point).tolist())


def test_the_slider_samples_and_going_down_recomputes_nothing(ui, panel, opengl, monkeypatch):
    before = pixels(panel.scene)
    ui.slide(panel.form["count"].sliders[0], 0.85)
    assert np.array_equal(panel.controller.picks[0].indices, sample_cloud(SURVEY, panel.controller.settings).indices)
    assert panel.controller.settings.count > 3000 and (pixels(panel.scene) != before).any(axis=2).mean() > 0.02
    radii = panel.evidence.table.contents.columns[2]
    assert (
        radii[0] == pytest.approx(panel.controller.result.samplings[0].radii[-1], 1e-3) and radii[0] < radii[1:].min()
    )
    monkeypatch.setattr("voxlume.compute.sample.sampler._run_batch", None)
    ui.slide(panel.form["count"].sliders[0], 0.5)
    count = len(panel.controller.picks[0].indices)
    for goal in ("spacing", "fraction"):
        ui.choose(panel.goal, goal)
        assert getattr(panel.controller.settings, goal) and len(panel.controller.picks[0].indices) == pytest.approx(
            count, abs=3
        )


def test_picking_cropping_and_measuring(ui, panel):
    scene, middle = panel.scene, np.linalg.norm(SURVEY - SURVEY.mean(axis=0), axis=1).argmin()
    ui.key(Qt.Key.Key_1)
    ui.click(scene, on_screen(scene, SURVEY[middle]))
    assert panel.controller.settings.start == 0  # a plain click changes nothing
    ui.key(Qt.Key.Key_K)
    ui.click(scene, on_screen(scene, SURVEY[middle]))
    assert (
        np.linalg.norm(SURVEY[panel.controller.settings.start] - SURVEY[middle]) < 2
        and panel.controller.picks[0].indices[0] == panel.controller.settings.start
    )
    ui.key(Qt.Key.Key_C)
    ui.drag(scene, *(on_screen(scene, SURVEY.min(axis=0) + corner) for corner in (20, 60)))
    assert np.ptp(SURVEY[panel.controller.picks[0].indices], axis=0)[:2] == pytest.approx((40, 40), abs=1)
    ui.key(Qt.Key.Key_M)
    for index in (5, 9):
        ui.click(scene, on_screen(scene, SURVEY[index]))
    assert np.allclose([end.position() for end in panel.tools.shared.measurement.ends], SURVEY[[5, 9]], atol=2)


def test_orbit_pan_zoom_and_pivot(ui, panel):
    scene, at = panel.scene, QPointF(400, 150)
    held = scene.camera.centre + scene.camera.along_screen(*scene.from_middle(at))
    ui.wheel(scene, at, 5)
    ui.drag(scene, at, at + QPointF(30, 20), RIGHT)
    assert scene.to_pixels(held) == pytest.approx((430, 170))
    nearest = SURVEY[abs(scene.to_pixels(SURVEY) - (200, 200)).sum(axis=1).argmin()]
    QTest.mouseDClick(scene, Qt.MouseButton.LeftButton, pos=on_screen(scene, nearest).toPoint())
    ui.settle()
    ui.drag(scene, at, at + QPointF(80, 40))
    assert abs(scene.camera.pivot - SURVEY).sum(axis=1).min() < 1e-3 and not np.allclose(
        scene.camera.axes, VIEWS["Oblique"]
    )
    assert scene.to_pixels(scene.camera.pivot) == pytest.approx((scene.width() / 2, scene.height() / 2))


def test_every_colouring_and_method_looks_different(ui, panel, opengl):
    looks = set()
    for row, values in (
        (panel.colouring, panel.controller.clouds.colourings),
        (panel.view_form["method"], ("random", "grid")),
    ):
        for value in values:
            ui.choose(row, value)
            looks.add(screenshot(panel.scene).tobytes())
    assert len(looks) == len(panel.controller.clouds.colourings) + 2 == 8


def test_several_clouds_are_exported_and_sent_to_align(ui, panel, tmp_path):
    exported, indices = (
        read_cloud(ui.export(0, tmp_path / "out.pcd")),
        np.loadtxt(ui.export(1, tmp_path / "i.txt"), int),
    )
    assert np.array_equal(indices, panel.controller.picks[0].indices) and np.array_equal(
        exported.points, SURVEY[indices]
    )
    assert np.array_equal(exported.fields["time"], 1e9 + indices)
    assert read_image(ui.export_figure(tmp_path / "view.png")).data.shape == (
        panel.scene.height(),
        panel.scene.width(),
        3,
    )
    ui.open("sample", tmp_path / "survey.ply", tmp_path / "out.pcd")
    assert [len(own.indices) for own in panel.controller.picks] == [1000, 1000]
    for _ in range(2):
        ui.panel("sample")
        ui.press("Send to Align")
    align = ui.window.panels.current
    assert len(align.controller.data.source.points) == len(align.controller.data.target.points) == 2000
    assert align.header.origin.text().startswith("Samples of survey.ply and out.pcd, from Sample (count 1000); ")


@pytest.mark.bundled_samples
def test_thresholds_playback_and_the_matrix(ui, opengl):
    panel = ui.panel("align")
    ui.slide(panel.form["max_distance"].sliders[0], 0.7)
    expected = align_depth(
        *panel.controller.data[:2], panel.controller.pair.camera.intrinsics, panel.controller.settings
    )
    assert (
        np.allclose(panel.controller.result.alignment.transform, expected.transform, atol=1e-4)
        and "Converged" in panel.verdict.label.text()
    )
    last = screenshot(panel.scene)
    ui.slide(panel.player.slider, 0)
    assert (
        np.array_equal(panel.viewer.layers[0].pose, np.eye(4))
        and (screenshot(panel.scene) != last).any(axis=2).mean() > 0.03
    )
    far = np.median(panel.controller.residuals.probe_distances)
    panel.player.display(panel.player.last - 2)
    panel.player.play.trigger()
    wait_until(lambda: panel.player.value == panel.player.last)
    ui.choose(panel.view_form["colour"], "distance")
    assert (
        np.array_equal(panel.viewer.layers[0].pose, panel.controller.result.alignment.transform)
        and np.median(panel.viewer.layers[0].values) < far / 3
    )
    ui.press("Copy matrix")
    assert np.array_equal(
        np.loadtxt(QApplication.clipboard().text().splitlines()), panel.controller.result.alignment.transform
    )


def test_pairs_and_a_nudge_give_a_start_and_the_exports_agree(ui, tmp_path):
    write_cloud(tmp_path / "target.ply", target := terrain(8000))
    write_cloud(tmp_path / "source.ply", source := move_points(target, np.linalg.inv(MOTION)))
    panel = ui.open(None, tmp_path / "source.ply", tmp_path / "target.ply")
    panel.form["search"].box.click()
    ui.key(Qt.Key.Key_1)
    ui.key(Qt.Key.Key_K)
    for index in (1, 2, 3):
        for layer, points in zip(panel.viewer.layers, (source, target)):
            ui.click(panel.scene, on_screen(panel.scene, move_points(points[index], layer.pose)))
    assert pose_errors(panel.controller.settings.initial, MOTION, source)[1] < 0.05
    ui.key(Qt.Key.Key_N)
    picked = panel.controller.settings.pose
    ui.drag(panel.scene, QPointF(300, 200), QPointF(306, 200))
    assert (
        panel.controller.settings.pose != picked
        and panel.controller.result.alignment.trusted
        and pose_errors(panel.controller.result.alignment.transform, MOTION, source)[1] < 1e-4
    )
    matrix, moved = np.loadtxt(ui.export(0, tmp_path / "m.txt")), read_cloud(ui.export(1, tmp_path / "moved.ply"))
    assert np.array_equal(move_points(source, matrix), moved.points)
    assert len(read_cloud(ui.export(2, tmp_path / "both.ply")).points) == 16_000


def test_a_folder_is_tracked_once_its_camera_is_known(ui, tmp_path):
    (tmp_path / "frames").mkdir()
    for index in range(3):
        write_image(tmp_path / f"frames/{index}.png", room_depth(pose((0, index, 0), (0.02 * index, 0, 0))))
    panel = ui.open("align", tmp_path / "frames")
    assert "intrinsics" in ui.banners()
    for index, number in enumerate(CAMERA):
        ui.type(panel.form["intrinsics"], str(number), index)
    assert "Tracked 3 frames" in panel.verdict.label.text() and " m" in panel.reading.text()
    assert np.loadtxt(ui.export(0, tmp_path / "t.txt"))[2, 1] == pytest.approx(0.04, abs=1e-3)


def test_without_opengl_the_view_says_so_and_the_rest_works(ui, monkeypatch):
    monkeypatch.setattr(system, "probe_opengl", lambda: system.OpenGl(False, "No driver."))
    panel = ui.panel("sample")
    assert (
        panel.scene.problem == "No driver."
        and len(panel.controller.picks[0].indices) == 1000
        and pixels(panel.scene).max() > 150
    )


def test_the_comparison_follows_a_quick_return_to_the_shown_count(ui, panel):
    panel.controller.edit(count=50)
    panel.controller.edit(count=1000)
    ui.settle()
    assert panel.evidence.table.contents.columns[1][0] == 1000


def test_a_verdict_of_earlier_settings_is_marked(ui):
    panel = ui.panel("align")
    ui.type(panel.form["max_depth"], "0.3")  # no point is as near, so there is no new result
    wait_until(panel.header.out_of_date.isVisible)
    assert not panel.verdict.isEnabled()
    ui.type(panel.form["max_depth"], "")
    assert panel.verdict.isEnabled() and not panel.header.out_of_date.isVisible()
