"""Every bundled sample opens from the File menu, and returns with a workspace."""

import json
from unittest.mock import patch

from voxlume.compute import read_cloud, write_cloud
from voxlume.compute.model.sources import FileSource
from voxlume.compute.model.wording import without_common_ends
from voxlume.compute.workflow.workspace import read_workspace
from voxlume.gui.shell.recent import recent
from voxlume.gui.shell.samples import BUNDLED_SAMPLES
from voxlume.gui.widgets import dialogs
from voxlume.resources import SAMPLES

MOST_BYTES = 8_000_000
COMPANIONS = {"intrinsics.json"}


def choose(ui, title):
    """Without waiting for its result."""
    next(entry for entry in ui.window.menus.samples.actions() if entry.text().startswith(title)).trigger()
    return ui.model.current


def save_workspace(ui, path):
    with patch.object(dialogs, "file_to_save", return_value=str(path)):
        assert ui.window.workspaces.save_as()
    return path


def test_the_samples_are_small_credited_and_all_in_the_menu():
    files = list(SAMPLES.iterdir())
    data = {file.name for file in files if file.suffix not in (".md", ".txt")}
    credits = (SAMPLES / "CREDITS.md").read_text("utf-8")
    assert sum(file.stat().st_size for file in files) <= MOST_BYTES
    assert data - COMPANIONS == {name for sample in BUNDLED_SAMPLES for name in sample.file_names}
    assert all(any(name in credits for name in sample.file_names) for sample in BUNDLED_SAMPLES)


def test_each_sample_opens_in_its_panel_and_is_stored_by_name(ui, tmp_path):
    for sample in BUNDLED_SAMPLES:
        controller = choose(ui, sample.title)
        assert controller.job.name == sample.job
        assert controller.state.sources == sample.sources and controller.shows_example

        path = save_workspace(ui, tmp_path / f"{sample.title}.voxlume")
        stored = json.loads(path.read_text("utf-8"))["panels"][sample.job]["sources"]
        assert [source["file"] for source in stored] == [f"sample:{name}" for name in sample.file_names]
        assert read_workspace(path).states[sample.job].sources == sample.sources
        ui.model.worker.cancel()
    assert all(entry.job is None for entry in recent())  # only the workspaces


def test_a_workspace_brings_back_the_quarrys_change_map(ui, tmp_path):
    controller = choose(ui, "Two surveys")
    controller.edit(motion="none")
    controller.view.edit(colour="signed")
    path = save_workspace(ui, tmp_path / "quarry.voxlume")

    choose(ui, "Two depth frames")
    assert controller.settings.motion == "rigid" and controller.view.settings.colour == "sides"

    with patch.object(dialogs, "save_first", return_value=False):
        panel = ui.open("align", path)
    distances = controller.distance_map.shown.distances.comparison.distances
    assert (distances > 2).any() and (distances < -2).any()
    assert panel.form["tolerance"].unit.text() == "m"
    assert not panel.player.isVisible()


def test_a_file_of_the_users_replaces_the_churchs_scans(ui, tmp_path):
    own = tmp_path / "own.ply"
    write_cloud(own, read_cloud(SAMPLES / "synthetic-church-0.laz").points[::10])
    controller = choose(ui, "Eight scans")
    controller.offer([FileSource(str(own))])
    assert controller.inputs.latest == (FileSource(str(own)),)


def test_a_scans_number_keeps_the_word_before_it():
    assert without_common_ends(["synthetic-church-9.laz", "synthetic-church-10.laz"]) == ["church-9", "church-10"]
