"""What the user does before the last thing has finished."""

import numpy as np
import pytest
import tifffile

from scenes import cells, photo, terrain
from voxlume.compute import equalize, read_image, write_cloud, write_image
from voxlume.compute.model.sources import FileSource
from voxlume.gui.panels import loader

VOLUME, CENTRES = cells((24, 60, 60), (5, 5, 5))


@pytest.fixture
def times(tmp_path):
    tifffile.imwrite(tmp_path / "times.tif", np.stack((VOLUME, VOLUME)), imagej=True, metadata={"axes": "TZYX"})
    return tmp_path / "times.tif"


@pytest.fixture
def loads(monkeypatch):
    """The sources of every load that starts."""
    started = []
    read = loader.Loader.read

    def counted(self, key, sources, *callbacks):
        started.append(sources)
        read(self, key, sources, *callbacks)

    monkeypatch.setattr(loader.Loader, "read", counted)
    return started


def test_a_click_on_the_old_picture_is_no_edit_of_the_time_point_that_is_loading(app, times):
    controller = app.open("detect", times)
    controller.inputs.choose_part("time", 1)
    controller.add_centre(np.array((1, 2, 3)))
    assert "still being read" in controller.notices.text()
    app.settle()
    assert not controller.state.has_edits_anywhere and not controller.notices.text()


def test_a_file_is_read_once_although_sliders_move_meanwhile(app, times, loads):
    controller = app.open("equalize", times)
    assert sum(sources[0].name == "times.tif" for sources in loads) == 1
    loads.clear()
    controller.inputs.choose_part("time", 1)
    for strength in (0.9, 0.8, 0.7):
        controller.edit(strength=strength)
    app.settle()
    assert len(loads) == 1 and controller.is_current


def test_a_result_of_earlier_settings_replaces_no_value_that_was_just_set(app, times, tmp_path):
    detect = app.open("detect", times)
    app.edit(box=(0, 0, 0, 24, 40, 40), radius=5)
    detect.edit(radius=8)
    detect.detect_everywhere()
    assert (detect.settings.box, detect.settings.radius) == (None, 8)

    write_cloud(tmp_path / "a.ply", terrain(4000))
    sample = app.open("sample", tmp_path / "a.ply")
    sample.edit(count=2000)
    sample.change_goal("fraction")
    assert sample.settings.fraction == 0.5


@pytest.mark.parametrize("is_undone", [True, False])
def test_a_recipe_does_not_go_on_blocking_files_that_it_does_not_suit(app, times, tmp_path, is_undone):
    (tmp_path / "r.toml").write_text('format = 1\njob = "detect"\n[settings]\nradius = 5\n[reading]\nchannel = 1')
    app.model.open_recipe(str(tmp_path / "r.toml"))
    app.settle()
    if is_undone:
        app.model.undo.undo()
    else:
        assert "no channel 1" in app.open("detect", times).notices.text()
    assert app.open("detect", times).computed.sources == (FileSource(str(times)),)


def test_a_target_that_comes_while_the_source_is_read_is_the_target(app, tmp_path):
    for name in ("source.ply", "target.ply"):
        write_cloud(tmp_path / name, terrain(1500))
        app.model.offer("align", [FileSource(str(tmp_path / name))])
    app.settle()
    assert [source.name for source in app.model.current.computed.sources] == ["source.ply", "target.ply"]


def test_an_export_waits_for_its_reference(app, tmp_path):
    write_image(tmp_path / "a.png", photo((40, 40)))
    write_image(tmp_path / "reference.png", photo((40, 40), seed=1))
    controller = app.open("equalize", tmp_path / "a.png")
    controller.edit(method="match", reference=str(tmp_path / "reference.png"))
    exported = read_image(app.export(0, tmp_path / "out.png")).data
    assert np.array_equal(exported, equalize(photo((40, 40)), controller.settings))


@pytest.mark.bundled_samples
def test_cancelling_the_comparison_leaves_the_samples_current(app):
    controller = app.show("sample")
    controller.edit(count=500)
    while not controller.is_current:
        app.model.worker.deliver_next()
    app.model.worker.cancel()
    app.settle()
    assert not controller.notices.text() and controller.can_ask_for_comparison == (not controller.comparison)
