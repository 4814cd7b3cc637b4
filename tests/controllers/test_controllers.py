import subprocess
import sys

import numpy as np
import pytest
import tifffile

from scenes import cells, photo, pose, terrain
from voxlume import compute
from voxlume.compute.geometry.pose import move_points


def test_controllers_import_no_widget(request):
    code = "import sys, headless; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=request.config.rootpath / "tests", text=True)
    assert "voxlume.gui.panels.align.controller" in modules.split()
    assert not {"PySide6.QtWidgets", "pyqtgraph", "vispy"} & set(modules.split())


@pytest.mark.parametrize(
    ("job", "name", "value"),
    [("equalize", "strength", 0.5), ("detect", "blur", 0.2), ("sample", "count", 77), ("align", "max_angle", 20)],
)
def test_an_edit_is_computed_undone_and_redone(app, job, name, value):
    controller = app.show(job)
    assert controller.computed == controller.example
    app.edit(**{name: value})
    assert getattr(controller.computed.settings, name) == value

    app.show("equalize")
    app.model.undo.undo()
    app.settle()
    assert app.model.current is controller and controller.computed == controller.example
    app.model.undo.redo()
    app.settle()
    assert controller.is_current and getattr(controller.settings, name) == value


def test_nothing_is_read_before_a_panel_shows(app):
    app.show("equalize")
    assert [controller.data is not None for controller in app.model.controllers.values()] == [True, False, False, False]


def test_a_refused_value_is_named_and_makes_no_step(app):
    controller = app.show("equalize")
    app.edit(strength=7)
    assert "strength must be" in controller.notices.text()
    assert controller.is_current and app.model.undo.count() == 0


def test_each_controller_gives_the_public_functions_result(app, tmp_path):
    image = photo((50, 70, 3))
    compute.write_image(tmp_path / "a.png", image)
    equalize = app.open("equalize", tmp_path / "a.png")
    assert np.array_equal(equalize.shown.preview.after, compute.equalize(image, equalize.settings))

    volume, _ = cells((24, 60, 60), (5, 5, 5))
    compute.write_volume(tmp_path / "a.tif", volume)
    detect = app.open("detect", tmp_path / "a.tif")
    found = compute.detect_centres(volume, compute.DetectSettings(voters="learned"))
    assert np.allclose(detect.result.detection.centres, found.centres, atol=1e-2)
    assert set(detect.result.notes.automatic) == {"radius", "radius_z", "threshold", "polarity"}
    assert [stamp.path for stamp in detect.result.notes.files] == [str(tmp_path / "a.tif")]

    target = terrain(3000)
    source = move_points(target, pose((0, 0, 20), (0.1, 0, 0)))
    compute.write_cloud(tmp_path / "source.ply", source)
    compute.write_cloud(tmp_path / "target.ply", target)
    sample = app.open("sample", tmp_path / "target.ply")
    assert np.array_equal(sample.picks[0].indices, compute.sample_cloud(target, sample.settings).indices)
    align = app.open("align", tmp_path / "source.ply", tmp_path / "target.ply")
    assert np.allclose(align.result.alignment.transform, compute.align_clouds(source, target).transform, atol=1e-6)


def test_a_results_warnings_become_a_notice_without_their_flag(app, tmp_path):
    times = np.stack([photo((30, 40), seed=seed) for seed in range(3)])
    tifffile.imwrite(tmp_path / "times.tif", times[:2])
    controller = app.open("equalize", tmp_path / "times.tif")
    assert "may be channels" in controller.notices.text() and "--axes" not in controller.notices.text()
    controller.notices.clear("notes")
    app.edit(strength=0.5)
    assert not controller.notices.text()


def test_a_result_of_earlier_settings_is_neither_exported_nor_sent(app, tmp_path):
    controller = app.show("align")
    controller.edit(max_angle=20)
    controller.export(controller.exports()[0], str(tmp_path / "matrix.txt"))
    controller.send(controller.sends[0])
    assert "no result for these settings yet" in controller.notices.text()
    app.settle()
    assert not (tmp_path / "matrix.txt").exists() and app.model.current is controller


def test_an_export_says_what_its_format_has_lost(app, tmp_path):
    compute.write_image(tmp_path / "deep.png", photo((20, 20), np.uint16))
    controller = app.open("equalize", tmp_path / "deep.png")
    app.export(0, tmp_path / "out.jpg")
    assert "Saved" in controller.notices.text() and "8 bits" in controller.notices.text()
