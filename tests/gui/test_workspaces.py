"""No way of saving, opening, quitting or crashing loses work without a word."""

import json
import math
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

from driver import pixels, wait_until
from scenes import cells
from voxlume import __version__
from voxlume.compute import write_volume
from voxlume.compute.workflow.workspace import read_workspace
from voxlume.gui.shell.faults import reporting_faults
from voxlume.gui.shell.recovery import closed_copies
from voxlume.gui.widgets import dialogs

PLACE = (1.0, 2.0, 3.0)
JOBS = ("equalize", "detect", "sample", "align")


@pytest.fixture
def user(monkeypatch, tmp_path):
    """Answers the dialogs with its attributes, and keeps their questions."""
    user = SimpleNamespace(saves=True, chooses=None, path=tmp_path / "a.voxlume", questions=[])

    def asked(question, answer):
        user.questions.append(question)
        return answer

    monkeypatch.setattr(dialogs, "save_first", lambda _, question: asked(question, user.saves))
    monkeypatch.setattr(dialogs, "choose", lambda _, question, *answers: asked(question, user.chooses))
    monkeypatch.setattr(dialogs, "file_to_save", lambda *_: user.path and str(user.path))
    return user


def edit(ui, job="detect", **values):
    ui.panel(job).controller.edit(**values)
    ui.settle()


def added_in(path):
    return read_workspace(path).states["detect"].settings.added


@pytest.mark.parametrize("last_file", ["first.tif", "second.tif"])
def test_edits_stay_in_the_workspace_when_another_image_was_opened(ui, start, user, tmp_path, last_file):
    for name in ("first.tif", "second.tif"):
        write_volume(tmp_path / name, cells((9, 40, 40), (3, 6, 6))[0])
    ui.open("detect", tmp_path / "first.tif")
    edit(ui, added=[PLACE])
    ui.menu("Save workspace")
    ui.open("detect", tmp_path / "second.tif")
    edit(ui, blur=0.2)
    ui.open("detect", tmp_path / last_file)
    assert ui.window.close() and user.questions == ["Save the changes to a.voxlume?"]

    other = start()
    other.open(None, user.path)
    settings = other.open("detect", tmp_path / "first.tif").controller.settings
    assert settings.added == (PLACE,) and settings.blur == 0.2


def test_quitting_asks_only_after_a_change_and_keeps_a_closed_copy(ui, user):
    ui.menu("Save workspace")
    edit(ui, "equalize", strength=0.25)
    ui.model.undo.undo()
    assert not ui.window.isWindowModified()
    ui.model.undo.redo()
    user.saves = None
    assert ui.window.isWindowModified() and not ui.window.close()
    user.saves = True
    assert ui.window.close()
    for file in (user.path, *closed_copies()):
        stored = json.loads(file.read_text())
        assert (stored["format"], stored["voxlume"]) == (2, __version__)
        assert stored["panels"]["equalize"]["settings"]["strength"] == 0.25


@pytest.mark.parametrize("saves", [True, False, None])
def test_opening_another_workspace_asks_to_save_this_one(ui, user, tmp_path, saves):
    for name in ("b.voxlume", "a.voxlume"):
        user.path = tmp_path / name
        ui.menu("Save workspace as…")
    edit(ui, added=[PLACE])
    user.saves = saves
    ui.open(None, tmp_path / "b.voxlume")
    assert user.questions == ["Save the changes to a.voxlume?"]
    assert added_in(tmp_path / "a.voxlume") == ((PLACE,) if saves else ())
    assert added_in(closed_copies()[0]) == (PLACE,)
    if saves is None:
        assert ui.window.windowTitle().startswith("a") and ui.model.controllers["detect"].settings.added
    else:
        assert ui.window.windowTitle().startswith("b") and not ui.model.controllers["detect"].settings.added
        assert not ui.model.undo.canUndo() and not ui.window.isWindowModified()


def test_reopening_the_workspace_after_saving_it_shows_what_was_saved(ui, user):
    ui.menu("Save workspace")
    edit(ui, added=[PLACE])
    ui.open(None, user.path)
    assert ui.model.controllers["detect"].settings.added == added_in(user.path) == (PLACE,)


def test_without_a_workspace_edits_by_hand_are_asked_about_and_sliders_are_not(ui, start, user):
    edit(ui, blur=0.2)
    assert ui.window.close() and not user.questions
    other = start()
    edit(other, added=[PLACE])
    user.path = None  # the file dialog is cancelled
    assert not other.window.close() and "edits by hand" in user.questions[0]


def test_with_a_full_home_folder_quitting_offers_to_save_elsewhere(ui, user, tmp_path, monkeypatch):
    sync = os.fsync

    def full_at_home(descriptor):
        if list((tmp_path / "home").rglob("*.partial")):
            raise OSError(28, "No space left on device")
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", full_at_home)
    edit(ui, blur=0.2)
    wait_until(lambda: "no space left" in ui.banners())
    assert ui.window.close() and "cannot keep these settings" in user.questions[0]
    assert read_workspace(user.path).states["detect"].settings.blur == 0.2


def test_a_save_that_fails_keeps_the_window_open(ui, user, tmp_path):
    edit(ui, added=[PLACE])
    user.path = tmp_path / "absent" / "a.voxlume"
    assert not ui.window.close() and "does not exist" in ui.banners()


@pytest.mark.parametrize("answer", [None, "Save as…", "Replace it"])
def test_saving_over_a_workspace_that_changed_on_disk_asks(ui, start, user, tmp_path, answer):
    ui.menu("Save workspace")
    other = start()
    other.open(None, user.path)
    edit(other, added=[PLACE])
    other.menu("Save workspace")
    assert not user.questions

    edit(ui, added=[(4, 5, 6)])
    user.chooses = answer
    user.path = tmp_path / "b.voxlume"
    ui.menu("Save workspace")
    assert "a.voxlume has been changed by another window or program" in user.questions[0]
    assert added_in(tmp_path / "a.voxlume") == (((4, 5, 6),) if answer == "Replace it" else (PLACE,))
    assert user.path.exists() == (answer == "Save as…") and ui.window.isWindowModified() == (answer is None)


@pytest.mark.parametrize(("button", "expected"), [("Two", "Two"), ("Cancel", None)])
def test_a_question_gives_the_button_that_was_pressed(ui, button, expected):
    def press():
        next(b for b in ui.window.findChild(QMessageBox).buttons() if b.text().replace("&", "") == button).click()

    QTimer.singleShot(0, press)
    assert dialogs.choose(ui.window, "Which?", "One", "Two") == expected


KILLED = """
import os, signal, sys
from PySide6.QtWidgets import QApplication
from driver import Driver, dialogs, wait_until

application = QApplication([])
named, unnamed = Driver(), Driver()
dialogs.file_to_save = lambda *_: sys.argv[1]
named.menu("Save workspace")
for ui, place in ((named, (1, 2, 3)), (unnamed, (4, 5, 6))):
    ui.model.controllers["detect"].edit(added=[place])
    # A copy that was still due would be written after the next window's, and be the newer.
    wait_until(lambda: not ui.window.workspaces._recovery_timer.isActive() and not ui.model.worker.requests)
os.fsync = lambda _: os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))  # in the middle of the next save
unnamed.model.controllers["detect"].edit(added=[])
wait_until(lambda: False)
"""


@pytest.mark.slow
def test_every_killed_window_is_offered_and_keeps_its_workspaces_name(start, user, request):
    command = [sys.executable, "-c", KILLED, user.path]
    assert subprocess.run(command, cwd=request.config.rootpath / "tests", check=False).returncode
    ui = start()
    newer, older = ui.banners().splitlines()
    assert "did not close properly" in newer and "a.voxlume" not in newer and "a.voxlume" in older

    ui.press("Restore")
    assert ui.model.current.result.detection.centres[-1].tolist() == [4, 5, 6] and ui.banners() == older
    other = start()
    assert other.banners() == older  # a window that is open has not crashed
    other.press("Restore")
    assert other.window.windowTitle().startswith("a") and other.window.isWindowModified()
    user.path, named_path = None, user.path
    other.key(Qt.Key.Key_S, Qt.KeyboardModifier.ControlModifier)
    assert added_in(named_path) == (PLACE,) and not user.questions and not start().banners()


def test_a_home_folder_that_cannot_be_written_is_said_once_and_all_else_works(start, user, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("VOXLUME_HOME", str(tmp_path / "file" / "home"))  # unlike a mode, this also stops root
    ui = start()
    with reporting_faults(ui.window, ui.model.worker, ui.window.warn):
        edit(ui, added=[PLACE])
        wait_until(lambda: "cannot keep a recovery copy" in ui.banners())
        ui.model.notices.clear("no recovery")
        for job in JOBS:
            assert ui.panel(job).controller.is_current
        ui.window.menus.recent.aboutToShow.emit()
        assert not ui.banners() and not ui.window.findChild(QMessageBox, "fault")
    assert ui.window.close() and added_in(user.path) == (PLACE,)


def damaged(user, change):
    stored = json.loads(user.path.read_text())
    for panel in stored["panels"].values():
        change(panel)
    user.path.write_text(json.dumps(stored))
    return user.path


DAMAGE = {
    "NaN": lambda view: {**view, "cameras": {name: [math.nan] * len(own) for name, own in view["cameras"].items()}},
    "other names": lambda view: {**view, "cameras": {"x": [1]}},
    "no table": lambda view: {"cameras": [1, 2], "look": 3},
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_view_is_fitted_to_the_data(ui, user, opengl, damage):
    fitted = {}
    for job in JOBS:
        view = ui.panel(job).current_view()
        fitted[job] = pixels(view)
        view.zoom(3)
    ui.menu("Save workspace")
    ui.open(None, damaged(user, lambda panel: panel.update(view=DAMAGE[damage](panel["view"]))))
    for job in JOBS:
        view = ui.panel(job).current_view()
        assert view.fitted and not ui.banners()
        assert pixels(view).mean() == pytest.approx(fitted[job].mean(), rel=0.1)


def test_a_workspace_without_files_shows_its_settings_on_the_samples(ui, user):
    edit(ui, blur=0.2)
    ui.menu("Save workspace")
    ui.open(None, damaged(user, lambda panel: panel.update(sources=[])))
    assert "names no file for Equalize, Vote, Sample, Align" in ui.banners()
    assert all(ui.panel(job).controller.is_current for job in JOBS)
    assert ui.model.controllers["detect"].settings.blur == 0.2


def test_the_window_notices_a_replaced_file_by_itself(ui, tmp_path):
    write_volume(tmp_path / "a.tif", cells((9, 40, 40), (3, 6, 6))[0])
    panel = ui.open("detect", tmp_path / "a.tif")
    volume, centres = cells((9, 40, 80), (3, 6, 6))
    write_volume(tmp_path / "a.tif", volume, overwrite=True)
    wait_until(lambda: "a.tif has changed on disk" in ui.banners())
    ui.press("Reload")
    assert panel.results.heading.count.text() == f"{len(centres)} cells" and not ui.banners()


@pytest.mark.parametrize("is_open", [True, False])
def test_lost_files_of_one_name_stay_apart_with_their_edits(ui, user, tmp_path, monkeypatch, is_open):
    for name, place in (("A", PLACE), ("B", (4, 5, 6))):
        (tmp_path / "here" / name).mkdir(parents=True)
        write_volume(tmp_path / "here" / name / "volume.tif", cells((9, 40, 40), (3, 6, 6))[0])
        ui.open("detect", tmp_path / "here" / name / "volume.tif")
        edit(ui, added=[place])
    if not is_open:
        ui.menu("Open the sample")
    ui.menu("Save workspace")
    (tmp_path / "here").rename(tmp_path / "there")
    ui.open(None, user.path)
    found = tmp_path / "there" / ("B" if is_open else "A") / "volume.tif"
    monkeypatch.setattr(dialogs, "files_to_open", lambda *_, **__: [str(found)])
    ui.press("Find the file…")
    assert not ui.banners()
    for name, place in (("A", PLACE), ("B", (4, 5, 6))):
        assert ui.open("detect", tmp_path / "there" / name / "volume.tif").controller.settings.added == (place,)


def test_saving_takes_a_number_that_is_typed_but_not_yet_entered(ui, user):
    box = ui.panel("detect").form["radius"].boxes[0]
    box.setFocus()
    QTest.keyClicks(box, "4.2")
    ui.key(Qt.Key.Key_S, Qt.KeyboardModifier.ControlModifier)
    assert read_workspace(user.path).states["detect"].settings.radius == 4.2
