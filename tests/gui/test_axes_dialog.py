import numpy as np
import tifffile
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QDialog, QDialogButtonBox

from scenes import photo
from voxlume.compute.equalize.settings import EqualizeJobSettings
from voxlume.compute.model.sources import FileSource
from voxlume.compute.workflow.edits import PanelState


def when_asked(act):
    def answer():
        dialog = QApplication.activeModalWidget()
        if not isinstance(dialog, QDialog):
            return QTimer.singleShot(10, answer)
        try:
            act(dialog)
        finally:
            dialog.accept()

    QTimer.singleShot(10, answer)


def choose(dialog, position, letter):
    box = dialog.rows[position].box
    box.activated.emit(box.findData(letter))


def test_slices_become_channels_and_undo_brings_them_back(ui, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", data := photo((2, 40, 50), np.uint16))
    panel = ui.open("detect", tmp_path / "a.tif")
    assert "may be channels" in ui.banners()
    when_asked(lambda dialog: choose(dialog, 0, "C"))
    ui.press("What the axes mean…")
    assert np.array_equal(panel.controller.data.volume.data, data[:1])
    assert panel.parts.channel.isVisible() and "may be channels" not in ui.banners()
    ui.key(Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert np.array_equal(panel.controller.data.volume.data, data)


def test_a_meaning_is_never_given_twice_and_rows_are_needed(ui, tmp_path):
    def act(dialog):
        ok = dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok)
        for position, letter in ((2, "T"), (2, "Y"), (0, "C")):
            choose(dialog, position, letter)
            seen.append((dialog.axes, ok.isEnabled()))

    seen = []
    data = np.resize(photo((40, 50)), (5, 2, 40, 50))
    tifffile.imwrite(tmp_path / "a.tif", data, imagej=True, metadata={"axes": "ZCYX"})
    panel = ui.open("equalize", tmp_path / "a.tif")
    when_asked(act)
    ui.menu("What the axes mean…")
    assert seen == [("ZCTX", False), ("ZCYX", True), ("CZYX", True)]
    assert np.array_equal(panel.controller.data.picture.data, np.moveaxis(data, 0, -1))


def test_confirming_the_axes_keeps_the_edits(ui, tmp_path):
    np.save(tmp_path / "a.npy", photo((2, 40, 50)))
    controller = ui.open("detect", tmp_path / "a.npy").controller
    controller.edit(added=((1, 20, 20),))
    when_asked(lambda dialog: None)
    ui.press("What the axes mean…")
    assert controller.settings.added == ((1, 20, 20),)


def test_a_stored_file_that_needs_an_answer_gets_it_and_keeps_its_settings(ui, tmp_path):
    np.save(tmp_path / "a.npy", data := photo((40, 50, 2)))
    controller = ui.panel("equalize").controller
    controller.restore(PanelState((FileSource(str(tmp_path / "a.npy")),), EqualizeJobSettings(region=(1, 2, 9, 9))), {})
    ui.settle()
    when_asked(lambda dialog: None)
    ui.press("Say which…")
    assert controller.is_current and controller.settings.region == (1, 2, 9, 9) and ui.banners() == ""
    assert np.array_equal(controller.data.picture.data, data[None])


def test_the_columns_of_a_cloud_are_named_afterwards(ui, tmp_path):
    (np.random.default_rng(0).random((3000, 5)) * 10).astype("f4").tofile(tmp_path / "a.bin")
    panel = ui.open("sample", tmp_path / "a.bin")
    assert "might have" in ui.banners()
    when_asked(lambda dialog: dialog.edit({"columns": "x,y,z,intensity,ring"}))
    ui.menu("What the axes mean…")
    assert len(panel.controller.data.clouds[0].points) == 3000 and "might have" not in ui.banners()
