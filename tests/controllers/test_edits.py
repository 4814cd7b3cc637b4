"""Edits belong to their input, and a file that changes on disk is noticed."""

import numpy as np
import pytest
import tifffile

from scenes import CAMERA, cells, photo, room_depth, terrain
from voxlume.compute import equalize, read_image, write_cloud, write_image, write_volume
from voxlume.compute.detect.counting import count_in_box
from voxlume.compute.io.tables.centres import read_centres

VOLUME, CENTRES = cells((24, 60, 60), (5, 5, 5))
OTHER_VOLUME, OTHER_CENTRES = cells((24, 60, 90), (5, 5, 5))
assert 4 < len(CENTRES) < len(OTHER_CENTRES)
PLACE = (1.0, 2.0, 3.0)


@pytest.fixture
def path(tmp_path):
    write_volume(tmp_path / "cells.tif", VOLUME)
    return tmp_path / "cells.tif"


@pytest.fixture
def hyperstack(tmp_path):
    """Two time points of two channels, all alike."""
    voxels = np.broadcast_to(VOLUME[None, :, None], (2, 24, 2, 60, 60))
    tifffile.imwrite(tmp_path / "tzcyx.tif", voxels, imagej=True, metadata={"axes": "TZCYX"})
    return tmp_path / "tzcyx.tif"


def count(controller):
    assert controller.is_current
    return len(controller.result.detection.centres)


def write_known(path, centres):
    np.savetxt(path, centres, header="z,y,x", delimiter=",", comments="")
    return str(path)


def test_edits_return_with_their_file_and_count_in_no_other(app, path, tmp_path):
    write_volume(tmp_path / "other.tif", OTHER_VOLUME)
    controller = app.open("detect", path)
    app.edit(added=[PLACE], spacing=(1, 1, 1), blur=0.15)
    app.open("detect", tmp_path / "other.tif")
    assert count(controller) == len(OTHER_CENTRES)
    assert (controller.settings.spacing, controller.settings.blur) == (None, 0.15)

    (tmp_path / "folder").mkdir()
    app.open("detect", tmp_path / "folder" / ".." / path.name)
    assert count(controller) == len(CENTRES) + 1
    assert (controller.settings.added, controller.settings.spacing) == ((PLACE,), (1, 1, 1))


@pytest.mark.parametrize("part", ["time", "channel"])
def test_edits_stay_with_their_time_point_and_channel(app, hyperstack, part):
    controller = app.open("detect", hyperstack)
    app.edit(added=[PLACE], spacing=(1, 1, 1))
    app.choose_part(part, 1)
    assert count(controller) == len(CENTRES) and controller.settings.spacing == (1, 1, 1)
    app.edit(removed=CENTRES[:2])
    app.choose_part(part, 0)
    assert count(controller) == len(CENTRES) + 1
    app.choose_part(part, 1)
    assert count(controller) == len(CENTRES) - 2 and "edits" not in controller.notices.by_topic


def test_a_workspace_keeps_the_edits_of_inputs_that_are_not_open(app, start, hyperstack, path, tmp_path):
    app.open("detect", hyperstack)
    app.choose_part("time", 1)
    app.edit(added=[PLACE])
    app.open("detect", path)
    other = start()
    controller = other.restore(app.save(tmp_path / "w.voxlume"))
    other.open("detect", hyperstack)
    assert count(controller) == len(CENTRES)
    other.choose_part("time", 1)
    assert count(controller) == len(CENTRES) + 1


def test_a_starting_pose_belongs_to_its_pair_and_a_crop_to_its_cloud(app, tmp_path):
    for name in "abc":
        write_cloud(tmp_path / f"{name}.ply", terrain(1500))
    a, b, c = (tmp_path / f"{name}.ply" for name in "abc")
    align = app.open("align", a, b)
    align.start_from(np.eye(4))
    assert app.open("align", a, c).settings.pose is None
    assert np.array_equal(app.open("align", a, b).settings.initial, np.eye(4))

    sample = app.open("sample", a)
    app.edit(start=7, crop=(-9, -9, -9, 9, 9, 9))
    assert app.open("sample", b).settings.crop is None
    assert app.open("sample", a).settings.crop and sample.picks[0].indices[0] == 7


def test_a_replaced_file_is_noticed_and_reloaded(app, path):
    controller = app.open("detect", path)
    app.check_files()
    assert not controller.notices.text()
    write_volume(path, OTHER_VOLUME, overwrite=True)
    app.check_files()
    assert "cells.tif has changed on disk" in controller.notices.text() and count(controller) == len(CENTRES)
    app.accept("Reload")
    app.check_files()
    assert count(controller) == len(OTHER_CENTRES) and not controller.notices.text()


def test_a_dismissed_notice_returns_only_with_another_change(app, path):
    controller = app.open("detect", path)
    write_volume(path, OTHER_VOLUME, overwrite=True)
    app.check_files()
    controller.notices.clear("changed on disk")
    app.check_files()
    assert not controller.notices.text()
    path.unlink()
    app.check_files()
    assert "cells.tif has gone from the disk" in controller.notices.text()


def test_opening_a_file_or_a_workspace_again_reads_it_again(app, path, tmp_path):
    controller = app.open("detect", path)
    workspace = app.save(tmp_path / "w.voxlume")
    write_volume(path, OTHER_VOLUME, overwrite=True)
    assert count(app.open("detect", path)) == len(OTHER_CENTRES)
    write_volume(path, VOLUME, overwrite=True)
    app.restore(workspace)
    assert count(controller) == len(CENTRES)


def test_a_replaced_slice_in_a_folder_is_noticed(app, tmp_path):
    (tmp_path / "slices").mkdir()
    for z in range(3):
        write_image(tmp_path / "slices" / f"{z}.tif", VOLUME[z])
    controller = app.open("equalize", tmp_path / "slices")
    write_image(tmp_path / "slices" / "2.tif", VOLUME[9], overwrite=True)
    app.check_files()
    app.accept("Reload")
    assert np.array_equal(controller.data.picture.slices[2], VOLUME[9])


def test_nothing_is_exported_from_a_replaced_file_until_the_user_agrees(app, path, tmp_path):
    controller = app.open("detect", path)
    write_volume(path, OTHER_VOLUME, overwrite=True)
    assert not app.export(0, tmp_path / "c.csv").exists()
    assert "has changed on disk since it was read. Nothing was exported" in controller.notices.text()
    app.accept("Export what shows")
    assert len(read_centres(str(tmp_path / "c.csv"))) == len(CENTRES)


@pytest.mark.parametrize(("answer", "added"), [("Keep them", (PLACE,)), ("Remove them", ())])
def test_edits_that_were_made_on_other_data_are_asked_about(app, start, path, tmp_path, answer, added):
    app.open("detect", path)
    app.edit(added=[PLACE])
    workspace = app.save(tmp_path / "w.voxlume")
    write_volume(path, VOLUME, overwrite=True)
    assert not start().restore(workspace).notices.text()  # saved again, but the same

    write_volume(path, VOLUME[:, ::-1], overwrite=True)
    other = start()
    controller = other.restore(workspace)
    assert "made on other data" in controller.notices.text() and controller.settings.added == (PLACE,)
    other.accept(answer)
    assert not controller.notices.text() and controller.settings.added == added
    other.model.undo.undo()
    assert "made on other data" in controller.notices.text() and controller.settings.added == (PLACE,)


def test_a_file_that_could_not_be_read_is_tried_again(app, start, path, tmp_path):
    app.open("detect", path)
    workspace = app.save(tmp_path / "w.voxlume")
    path.write_bytes(b"II*\0broken")
    other = start()
    controller = other.restore(workspace)
    assert "cells.tif" in controller.notices.text() and not controller.is_current
    write_volume(path, VOLUME, overwrite=True)
    other.accept("Try again")
    assert count(controller) == len(CENTRES) and not controller.notices.text()


@pytest.mark.parametrize("first_text", ["z,y,x\n1,1,1\n", "nonsense"])
@pytest.mark.parametrize("way", ["chosen again", "reloaded"])
def test_known_cells_that_were_replaced_or_repaired_are_read_again(app, path, tmp_path, first_text, way):
    known = tmp_path / "known.csv"
    known.write_text(first_text)
    controller = app.open("detect", path)
    app.edit(known=str(known))
    assert ("known.csv" in controller.notices.text()) == (first_text == "nonsense")

    write_known(known, CENTRES)
    app.check_files()
    assert "known.csv has changed on disk" in controller.notices.text()
    if way == "reloaded":
        app.accept("Reload")
    else:
        app.edit(known=str(known))
    assert controller.result.score.f1 == 1 and not controller.notices.text()


def test_a_replaced_reference_is_noticed_and_matched_anew(app, tmp_path):
    write_image(tmp_path / "a.png", photo((40, 40)))
    write_image(tmp_path / "reference.png", photo((40, 40), seed=1))
    controller = app.open("equalize", tmp_path / "a.png")
    app.edit(method="match", reference=str(tmp_path / "reference.png"))
    before = controller.shown.preview.after
    write_image(tmp_path / "reference.png", photo((40, 40), seed=1) // 2, overwrite=True)
    app.check_files()
    app.accept("Reload")
    expected = equalize(photo((40, 40)), controller.settings)
    assert np.array_equal(controller.shown.preview.after, expected) and (expected != before).any()
    assert np.array_equal(read_image(app.export(0, tmp_path / "out.png")).data, expected)


def test_a_replaced_camera_file_is_noticed_although_a_slider_moves_first(app, tmp_path):
    for name in ("a.png", "b.png"):
        write_image(tmp_path / name, room_depth(np.eye(4)))
    (tmp_path / "intrinsics.txt").write_text(" ".join(map(str, CAMERA)))
    controller = app.open("align", tmp_path / "a.png", tmp_path / "b.png")
    (tmp_path / "intrinsics.txt").write_text("400.5 400.5 320 240")
    app.edit(max_angle=25)
    app.check_files()
    app.accept("Reload")
    assert controller.pair.camera.intrinsics == controller.result.camera.intrinsics == (400.5, 400.5, 320, 240)


def test_a_counting_box_stays_with_its_file_and_counts_no_space_outside_it(app, path, tmp_path):
    write_volume(tmp_path / "other.tif", OTHER_VOLUME)
    controller = app.open("detect", path)
    controller.set_box((0, 0, 0, 24, 30, 999))
    assert count_in_box(controller.result, controller.box, controller.volume.measured).size == 24 * 30 * 60
    assert app.open("detect", tmp_path / "other.tif").box is None
    controller.set_box((0, 0, 0, 5, 5, 5))
    app.model.undo.undo()
    app.settle()
    assert controller.box == (0, 0, 0, 24, 30, 999)
