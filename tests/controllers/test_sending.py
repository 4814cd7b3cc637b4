"""One panel's result as another's source."""

import shlex

import numpy as np
import pytest
import tifffile

from scenes import cells, pose, terrain
from voxlume import compute
from voxlume.compute.geometry.pose import move_points
from voxlume.compute.io.tables.centres import read_centres
from voxlume.compute.io.tables.table_writer import with_sensible_digits
from voxlume.compute.workflow.origins import origin_in_words
from voxlume.compute.workflow.scripts import as_command, as_python
from voxlume.main import main

VOLUME, CENTRES = cells((24, 60, 60), (5, 5, 5))
TARGET = terrain(4000)
MOTION = pose((0, 0, 25), (0.2, 0, 0))
SOURCE = move_points(TARGET, np.linalg.inv(MOTION))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Holds the inputs, and is where any other file would appear."""
    monkeypatch.setenv("VOXLUME_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    compute.write_volume(tmp_path / "cells.tif", compute.Volume(VOLUME, (2, 2, 2), "um"))
    compute.write_cloud(tmp_path / "source.ply", SOURCE)
    compute.write_cloud(tmp_path / "target.ply", compute.Cloud(TARGET, fields={"intensity": np.ones(4000, "f4")}))
    return tmp_path


def send_equalized(app, folder):
    app.open("equalize", folder / "cells.tif")
    app.edit(method="stretch", gamma=0.8)
    return app.send()


def send_samples_and_their_alignment(app, folder):
    for name in ("source.ply", "target.ply"):
        app.open("sample", folder / name)
        app.edit(count=1500)
        app.send()
    app.send()
    app.edit(count=200)
    return app.model.current


def test_vote_finds_cells_in_the_copy_as_it_was_sent(app, folder):
    files = set(folder.rglob("*"))
    detect = send_equalized(app, folder)
    sent = compute.equalize(compute.Volume(VOLUME), app.model.controllers["equalize"].settings)
    assert np.array_equal(detect.data.volume.data, sent) and detect.data.volume.spacing == (2, 2, 2)
    assert len(detect.result.detection.centres) == len(CENTRES) > 4 and set(folder.rglob("*")) == files
    origin = origin_in_words(detect.state.sources[0])
    assert origin.startswith("Equalized copy of cells.tif, from Equalize (Percentile stretch") and "gamma 0.8" in origin

    app.show("equalize")
    app.edit(gamma=3)
    app.show("detect").loader.reload()
    app.settle()
    assert np.array_equal(detect.data.volume.data, sent)


def test_a_sent_copy_has_channels_and_edits_of_its_own(app, tmp_path):
    tifffile.imwrite(tmp_path / "two.tif", np.stack((VOLUME * 0, VOLUME), 1), imagej=True, metadata={"axes": "ZCYX"})
    app.open("equalize", tmp_path / "two.tif")
    app.edit(method="stretch")
    detect = app.send()
    app.choose_part("channel", 1)
    app.edit(added=[(1, 2, 3)])
    assert len(detect.result.detection.centres) == len(CENTRES) + 1
    assert not app.open("detect", tmp_path / "two.tif").settings.added
    app.show("equalize")
    app.send()
    app.choose_part("channel", 1)
    assert detect.settings.added == ((1, 2, 3),) and not detect.notices.text()


def test_samples_are_aligned_and_the_result_is_sampled(app, folder):
    files = set(folder.rglob("*"))
    sample = send_samples_and_their_alignment(app, folder)
    align = app.model.controllers["align"]
    assert np.array_equal(align.data.source.points, SOURCE[compute.farthest_point_sample(SOURCE, 1500)])
    assert np.allclose(align.result.alignment.transform, MOTION, atol=0.01)

    (merged,) = sample.data.clouds
    assert np.array_equal(merged.points, align.result.merged().points) and set(merged.fields) == {"intensity", "cloud"}
    assert len(sample.picks[0].indices) == 200 and set(folder.rglob("*")) == files

    app.show("align")
    assert np.array_equal(app.send(1).data.clouds[0].points, align.result.moved().points)


def test_a_workspace_stores_what_was_sent_and_moves_with_its_files(app, start, folder):
    detect = send_equalized(app, folder)
    sample = send_samples_and_their_alignment(app, folder)
    app.save(folder / "w.voxlume")
    (folder / "moved").mkdir()
    for file in list(folder.glob("*.*")):
        file.rename(folder / "moved" / file.name)

    other = start()
    restored = other.restore(folder / "moved" / "w.voxlume")
    assert np.array_equal(restored.result.samples().points, sample.result.samples().points)
    assert np.array_equal(other.show("detect").result.detection.centres, detect.result.detection.centres)


def test_the_receiver_notices_a_change_of_the_senders_file(app, folder):
    detect = send_equalized(app, folder)
    compute.write_volume(folder / "cells.tif", VOLUME[:8], overwrite=True)
    app.check_files()
    app.accept("Reload")
    assert len(detect.data.volume.data) == 8


def run_commands(controller):
    """Gives the last one's output."""
    for line in as_command(controller.job, controller.state.job_state, powershell=False).splitlines():
        words = shlex.split(line)
        assert main([*words[1:], "--backend", controller.worker.backend]) == 0
    return words[words.index("-o") + 1]


def run_python(controller):
    names = {}
    exec(as_python(controller.job, controller.state.job_state), names)
    return names["result"]


def test_copied_commands_and_python_repeat_the_senders_steps(app, folder):
    detect = send_equalized(app, folder)
    assert np.array_equal(read_centres(run_commands(detect)), with_sensible_digits(detect.result.detection.centres))
    assert np.allclose(run_python(detect).centres, detect.result.detection.centres, atol=1e-2)

    sample = send_samples_and_their_alignment(app, folder)
    assert np.array_equal(compute.read_cloud(run_commands(sample)).points, sample.result.samples().points)
    assert np.array_equal(run_python(sample).indices, sample.picks[0].indices)


def test_nothing_is_sent_from_a_file_that_has_changed_since_it_was_shown(app, folder):
    equalize = app.open("equalize", folder / "cells.tif")
    compute.write_volume(folder / "cells.tif", VOLUME[:8], overwrite=True)
    assert (
        app.send() is equalize and "has changed on disk since it was read. Nothing was sent" in equalize.notices.text()
    )
