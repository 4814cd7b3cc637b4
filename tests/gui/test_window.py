import subprocess
import sys
import time
import warnings

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QMessageBox, QToolButton

from driver import pixels, table_column, wait_until
from scenes import cells, cloud, photo
from voxlume.compute import equalize, read_image, write_cloud, write_image, write_volume
from voxlume.compute.model.errors import BackendWarning
from voxlume.compute.model.sources import FileSource
from voxlume.gui import system
from voxlume.gui.shell.faults import reporting_faults
from voxlume.gui.widgets.rows import NumberRow
from voxlume.kernels import progress

JOBS = ("equalize", "detect", "sample", "align")


@pytest.mark.bundled_samples
def test_every_panel_starts_computed_fits_a_small_screen_and_explains_its_sliders(ui):
    for job in JOBS:
        panel = ui.panel(job)
        assert panel.controller.computed == panel.controller.example and not ui.banners()
        assert ui.window.minimumSizeHint().width() <= 1280 and ui.window.minimumSizeHint().height() <= 690
        rows = [row for row in panel.findChildren(NumberRow) if row.sliders]
        assert rows and all(row.unit.text() and row.toolTip() and len(row.boxes) == len(row.sliders) for row in rows)
    wait_until(lambda: "took" in ui.window.statusBar().activity.text())
    assert ui.window.statusBar().backend.text().startswith(ui.model.worker.backend.upper())


@pytest.mark.bundled_samples
def test_an_automatic_value_is_marked_however_long_its_label_is(ui):
    row = ui.panel("detect").form["radius_z"]
    assert row.automatic_mark.isVisibleTo(row)
    box_place, height = row.boxes[0].geometry(), row.height()
    ui.type(row, row.boxes[0].placeholderText())
    assert not row.automatic_mark.isVisibleTo(row)
    assert row.boxes[0].geometry() == box_place and row.height() == height
    (reset,) = row.findChildren(QToolButton)
    QTest.mouseClick(reset, Qt.MouseButton.LeftButton)
    ui.settle()
    assert row.value is None and row.automatic_mark.isVisibleTo(row) and not reset.isVisibleTo(row)


def test_dropped_files_go_to_the_panels_that_fit(ui, tmp_path):
    write_image(tmp_path / "a.png", photo((30, 40)))
    write_volume(tmp_path / "a.tif", cells((9, 30, 30), (3, 3, 3))[0])
    write_cloud(tmp_path / "a.ply", cloud("cube", 50))
    (data := QMimeData()).setUrls([QUrl.fromLocalFile(path) for path in sorted(tmp_path.glob("a.*"))])
    ui.window.dropEvent(
        QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
    )
    ui.settle()
    assert [ui.model.controllers[job].computed.sources[0].name for job in JOBS[:3]] == ["a.png", "a.tif", "a.ply"]


def test_raw_bytes_are_asked_about(ui, tmp_path):
    def answer():
        if not isinstance(dialog := QApplication.activeModalWidget(), QDialog):
            return QTimer.singleShot(10, answer)
        dialog.edit({"raw_shape": (4, 5, 6), "raw_type": "uint16"})
        hints.append(dialog.hint.text())
        dialog.accept()

    hints = []
    (tmp_path / "a.raw").write_bytes(np.arange(120, dtype="<u2").tobytes())
    QTimer.singleShot(10, answer)
    assert ui.open(None, tmp_path / "a.raw").controller.data.volume.data[3, 4, 5] == 119 and "describes 240" in hints[0]


def endless(_):
    while True:
        progress.report("Working", 0.5)
        time.sleep(0.01)


def test_long_work_shows_progress_and_is_cancelled_or_overtaken(ui):
    panel, bar, results = ui.panel("equalize"), ui.window.statusBar(), []
    panel.controller.computed = None  # as while its own request runs
    panel.controller.requests.compute("long", endless, results.append, "Starting")
    wait_until(bar.cancel.isVisible)
    assert bar.activity.text() == "Working…" and bar.bar.value() == 500
    bar.cancel.click()
    ui.settle()
    assert "Cancelled" in ui.banners()
    for work in (endless, lambda _: "stale", lambda _: "newest"):
        panel.controller.requests.compute("long", work, results.append)
        work is endless and wait_until(lambda: ui.model.worker._compute_lane.running())
    ui.settle()
    assert results == ["newest"]


def test_an_unexpected_error_is_shown_and_logged_and_a_warning_reaches_the_panel(ui, tmp_path):
    panel = ui.panel("equalize")
    with reporting_faults(ui.window, ui.model.worker, ui.window.warn):
        panel.controller.requests.compute(
            "bug", lambda _: warnings.warn("GPU gone", BackendWarning, stacklevel=1) or {}["<i>key"], print
        )
        ui.settle()
    box = ui.window.findChild(QMessageBox, "fault")
    assert "KeyError" in box.detailedText() and "<i>key" in (tmp_path / "home" / "voxlume.log").read_text()
    assert "GPU gone" in ui.banners()
    box.close()
    ui.type(panel.form["strength"], "0.5")
    assert panel.controller.is_current


STUCK = """
import time
from voxlume.gui.shell import app

class Stuck(app.Window):
    def show(self):
        super().show()
        self.model.worker.compute("stuck", lambda _: (self.model.worker.post(self.close), time.sleep(3600)), print, print)

app.Window = Stuck
app.launch([], "cpu")
"""


def test_closing_does_not_wait_for_work_that_cannot_stop(start):
    done = subprocess.run([sys.executable, "-c", STUCK], capture_output=True, text=True, timeout=200, check=False)
    assert done.returncode == 0 and "Traceback" not in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="other systems need no packages")
def test_a_missing_library_or_display_is_named(application, monkeypatch):
    monkeypatch.setitem(system.X11_LIBRARIES, "libabsent.so.0", "libabsent0")
    assert "apt install libabsent0" in system.why_no_window()
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert "no display" in system.why_no_window()


def test_themes_shortcuts_and_the_desktop_entry(ui, tmp_path, monkeypatch):
    panel = ui.panel("equalize")
    for theme, light in (("light", True), ("dark", False)):
        ui.menu(f"Theme: {theme}")
        assert (pixels(panel.histograms).mean() > 180) == light
    ui.menu("Shortcuts")
    assert {"R", "Ctrl+O", "Ctrl+Z"} <= set(ui.window.findChild(QDialog).children()[-1].contents.columns[0])
    if sys.platform == "linux":
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
        ui.menu("Add to the applications menu")
        assert f'Exec="{sys.executable}"' in (tmp_path / "applications" / "voxlume.desktop").read_text()


def test_apply_to_folder(ui, tmp_path):
    for index in range(3):
        write_image(tmp_path / f"{index}.png", photo((40, 40), seed=index))
    (tmp_path / "bad.png").write_bytes(b"")
    panel = ui.open("equalize", tmp_path / "0.png")
    for expected in ("done", "skipped"):
        review = ui.apply_to_folder()
        assert [row["status"] for row in ui.model.review.rows] == [*[expected] * 3, "failed"]
        assert "3 done, 1 failed" in review.status.text() and "bad.png" in table_column(review.table, "warnings")[3]
    assert np.array_equal(
        read_image(tmp_path / "equalize-results/2.png").data,
        equalize(photo((40, 40), seed=2), panel.controller.settings),
    )


def test_long_work_gives_way_to_another_panel_and_goes_on(ui):
    panel, turns = ui.panel("equalize"), []

    def long(_):
        turns.append(time.monotonic())
        return endless(_) if len(turns) == 1 else "finished"

    ui.model.controllers["detect"].requests.compute("long", long, turns.append, "Working")
    wait_until(lambda: turns and time.monotonic() > turns[0] + 1.1)
    ui.type(panel.form["strength"], "0.5")
    assert panel.controller.is_current and turns[-1] == "finished"


def test_undo_works_from_a_number_box(ui):
    row = ui.panel("equalize").form["strength"]
    row.boxes[0].setFocus()
    ui.type(row, "0.5")
    ui.key(Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert ui.model.current.settings.strength == 1


def test_known_cells_that_are_dropped_with_their_image_belong_to_it(ui, tmp_path):
    volume, centres = cells((24, 60, 60), (5, 5, 5))
    write_volume(tmp_path / "b.tif", volume)
    np.savetxt(tmp_path / "b.csv", centres, header="z,y,x", delimiter=",", comments="")
    controller = ui.open("detect", tmp_path / "b.csv", tmp_path / "b.tif").controller
    assert controller.result.score.f1 == 1 and not controller.state.other_inputs


def test_a_slow_file_does_not_replace_one_that_was_opened_later(ui, tmp_path, monkeypatch):
    def slow_for_a(source):
        time.sleep(0.3 if source.name == "a.png" else 0)
        return "image"

    monkeypatch.setattr("voxlume.gui.shell.opening.kind_of", slow_for_a)
    for name in ("a.png", "b.png"):
        write_image(tmp_path / name, photo((30, 40)))
        ui.window.opener.open([FileSource(str(tmp_path / name))])
    ui.settle()
    assert ui.model.current.computed.sources[0].name == "b.png"
