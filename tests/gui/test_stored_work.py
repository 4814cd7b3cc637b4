import json
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

import experiments
from scenes import cells, cloud, photo, pose, terrain
from voxlume.compute import read_cloud, read_image, write_cloud, write_image, write_volume
from voxlume.compute.align.settings import pose_setting
from voxlume.compute.geometry.pose import move_points
from voxlume.compute.io.tables.centres import read_centres
from voxlume.compute.io.tables.table_writer import with_sensible_digits
from voxlume.compute.workflow.migrations import migrated
from voxlume.gui.shell.recent import recent
from voxlume.gui.widgets import dialogs
from voxlume.main import main

ODD = "it's a é $(x) " + '"y"' * (sys.platform != "win32")
EDITS = {
    "equalize": {"method": "stretch", "gamma": 0.7, "region": (2, 3, 20, 30)},
    "detect": {"radius": 6.0, "added": ((3, 4.5, 5),), "removed": ((5, 11, 11),), "box": (0, 0, 0, 20, 50, 60)},
    "sample": {"count": None, "spacing": 0.2, "start": 5, "crop": (-1e-5, -2, -2, 2, 2, 2)},
    "align": {"metric": "gicp", "pose": pose_setting(pose((0, 0, 9), (0, 0, 0)))},
}


def work_in_all_panels(ui, folder):
    folder.mkdir()
    write_image(folder / f"{ODD}.png", photo((40, 50, 3)))
    write_volume(folder / f"{ODD}.tif", cells((20, 60, 60), (6, 6, 6))[0])
    write_cloud(folder / f"{ODD}.pcd", cloud("surface", 3000))
    write_cloud(folder / f"{ODD}.ply", terrain(3000))
    write_cloud(folder / "b.ply", move_points(terrain(3000), pose((0, 0, 10), (0, 0, 0))))
    for (job, edits), suffix in zip(EDITS.items(), (".png", ".tif", ".pcd", ".ply")):
        panel = ui.open(job, folder / f"{ODD}{suffix}", *[folder / "b.ply"] * (job == "align"))
        panel.controller.edit(**edits)
        ui.settle()
        panel.current_view().zoom(2)
    ui.panel("detect").controller.view.edit(projection=True)


def results(ui):
    equalize, detect, sample, align = (ui.panel(job).controller for job in EDITS)
    assert all(controller.is_current for controller in ui.model.controllers.values())
    centres = detect.result.detection.centres
    return equalize.shown.preview.after, centres, sample.picks[0].indices, align.result.alignment.transform


def test_a_moved_workspace_reopens_the_same(ui, start, tmp_path, monkeypatch):
    work_in_all_panels(ui, tmp_path / "here")
    expected, views = results(ui), ui.model.workspace().views
    monkeypatch.setattr(dialogs, "file_to_save", lambda *_: str(tmp_path / "here" / "w.voxlume"))
    ui.menu("Save workspace")
    shutil.move(tmp_path / "here", tmp_path / "there")
    other = start(ui.model.worker.backend)
    other.open(None, tmp_path / "there" / "w.voxlume")
    assert other.model.current.job.name == "align" and recent()[0][1][0].name == "w.voxlume"
    assert all(map(np.array_equal, results(other), expected)) and other.model.workspace().views == views


def test_lost_files_are_asked_for_and_the_edits_stay(ui, start, tmp_path, monkeypatch):
    work_in_all_panels(ui, tmp_path / "here")
    expected = results(ui)
    monkeypatch.setattr(dialogs, "file_to_save", lambda *_: str(tmp_path / "w.voxlume"))
    ui.menu("Save workspace")
    shutil.move(tmp_path / "here", tmp_path / "there")
    other = start(ui.model.worker.backend)
    other.open(None, tmp_path / "w.voxlume")
    assert "Where is" in other.banners() and other.model.controllers["detect"].settings.added
    monkeypatch.setattr(dialogs, "files_to_open", lambda *_, **__: [str(tmp_path / "there" / f"{ODD}.png")])
    other.press("Find the file…")
    assert not other.banners() and all(map(np.array_equal, results(other), expected))


@pytest.mark.skipif(sys.platform == "win32", reason="the command is for PowerShell there")
def test_the_copied_command_and_python_give_the_windows_result(ui, tmp_path, monkeypatch):
    work_in_all_panels(ui, tmp_path / "here")
    monkeypatch.chdir(tmp_path)
    for job in EDITS:
        controller = ui.panel(job).controller
        names = {}
        ui.menu("Copy as command")
        words = shlex.split(command := QApplication.clipboard().text())
        echoed = subprocess.check_output(["sh", "-c", f"voxlume() {{ printf '%s\\n' \"$@\"; }}; {command}"], text=True)
        assert echoed.splitlines() == words[1:] and main([*words[1:], "--backend", controller.worker.backend]) == 0
        ui.menu("Copy as Python")
        exec(QApplication.clipboard().text(), names)
        output, result = words[words.index("-o") + 1], names["result"]
        if job == "equalize":
            assert np.array_equal(read_image(output).data, result)
            assert np.array_equal(result[controller.shown.preview.rows_and_columns], controller.shown.preview.after)
        elif job == "detect":
            assert np.array_equal(read_centres(output), with_sensible_digits(result.centres)) and np.allclose(
                result.centres, controller.result.detection.centres, atol=1e-3
            )
        elif job == "sample":
            assert np.array_equal(result.indices, controller.picks[0].indices)
            assert np.array_equal(read_cloud(output).points, names["cloud"].points[result.indices])
        else:
            assert np.allclose(result.transform, controller.result.alignment.transform, atol=1e-6)
            assert np.array_equal(read_cloud(output).points, move_points(names["source"].points, result.transform))


def test_a_recipe_is_saved_and_applied_and_keeps_the_edits(ui, tmp_path, monkeypatch):
    panel = ui.panel("detect")
    panel.controller.edit(cone_angle=40)
    monkeypatch.setattr(dialogs, "file_to_save", lambda *_: str(tmp_path / "r.toml"))
    ui.menu("Save recipe…")
    panel.controller.edit(cone_angle=20, added=((1, 2, 3),))
    ui.panel("equalize")
    assert ui.open(None, tmp_path / "r.toml") is panel and (
        panel.controller.settings.cone_angle,
        panel.controller.settings.added,
    ) == (
        40,
        ((1, 2, 3),),
    )


def test_the_stored_workspace_computes_in_every_panel(ui, request):
    ui.open(None, request.config.rootpath / "tests" / "data" / "stored" / "all.voxlume")
    assert ui.model.controllers["detect"].settings.voters == "gradient"
    assert ui.model.current.view.settings.projection and results(ui)[1][-1].tolist() == [15, 20.5, 30]


def test_a_recipe_that_is_loaded_first_applies_whole_to_the_next_file(ui, tmp_path):
    (tmp_path / "r.toml").write_text('format = 1\njob = "detect"\n[settings]\nradius = 6\nspacing = [2, 1, 1]')
    write_volume(tmp_path / "v.tif", cells((9, 40, 40), (3, 6, 6))[0])
    ui.open(None, tmp_path / "r.toml")
    recipe = ui.open(None, tmp_path / "v.tif").controller.settings
    assert (recipe.voters, recipe.radius, recipe.spacing) == ("gradient", 6, (2, 1, 1))


def test_a_stored_view_of_the_gradient_shows_the_voters_weights(request):
    stored = json.loads((request.config.rootpath / "tests" / "data" / "stored" / "all.voxlume").read_text())
    look = stored["panels"]["detect"]["view"]["look"]
    look["shown"] = "gradient"
    expected = {**look, "shown": "weights"}
    assert migrated(stored)["panels"]["detect"]["view"]["look"] == expected


def test_a_stored_window_and_level_become_the_limits_of_their_channel(ui, request, tmp_path):
    stored = json.loads((request.config.rootpath / "tests" / "data" / "stored" / "all.voxlume").read_text())
    detect = stored["panels"]["detect"]
    experiments.save_stained(tmp_path / "stained.tif")
    detect |= {"files": [{"path": "./stained.tif", "reading": {"channel": 1}}], "settings": {"radius": 3.5}}
    detect["view"]["look"] |= {"window": 400, "level": 500, "composite": False}
    (tmp_path / "w.voxlume").write_text(json.dumps(stored | {"panels": {"detect": detect}, "current": "detect"}))
    styles = ui.open(None, tmp_path / "w.voxlume").controller.channels.styles
    assert [style.is_shown for style in styles] == [False, True, False]
    assert (styles[1].span, styles[1].colour) == ((300, 700), (255, 255, 255))
