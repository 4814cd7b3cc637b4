"""Faults that the random actions have found, each in the fewest steps."""

import numpy as np
import pytest

import experiments
from scenes import photo, terrain
from voxlume.compute import Cloud, write_cloud, write_image
from voxlume.gui.panels.figure_dialog import FigureDialog


@pytest.mark.starts_in("align")
def test_nan_typed_as_a_step_puts_the_step_back(ui):
    player = ui.panel("align").player
    step = player.value
    ui.enter(player.box, "nan")
    assert player.value == player.box.value() == step


def test_a_figure_says_that_its_reference_has_not_been_read(ui, tmp_path, monkeypatch):
    monkeypatch.setattr(FigureDialog, "exec", lambda dialog: dialog.accept() or True)
    (tmp_path / "broken.png").write_bytes(b"")
    write_image(tmp_path / "photo.png", photo((30, 40)))
    ui.panel("equalize").controller.edit(method="match", reference=str(tmp_path / "broken.png"))
    ui.open("equalize", tmp_path / "photo.png")
    assert not ui.export("Figure…", tmp_path / "figure.png").exists()
    assert "until the reference has been read" in ui.banners()


@pytest.mark.starts_in("sample")
def test_samples_of_some_classes_are_sent_to_align(ui, tmp_path):
    classes = np.resize(np.array((2, 6), np.uint8), 3000)
    write_cloud(tmp_path / "hills.ply", Cloud(terrain(3000), fields={"classification": classes}))
    ui.open("sample", tmp_path / "hills.ply").controller.edit(classes=[2])
    ui.settle()
    ui.press("Send to Align")
    assert ui.window.panels.current.header.origin.text().startswith("Samples of hills.ply")


@pytest.mark.starts_in("detect")
def test_a_cell_is_selected_while_the_hidden_plot_has_fewer(ui, tmp_path):
    panel = ui.open("detect", experiments.save_stained(tmp_path / "stained.tif"))
    panel.controller.edit(threshold=float(panel.controller.result.detection.scores[2]))
    ui.tab(panel.results.tabs, "Measure")
    ui.settle()
    ui.tab(panel.results.tabs, "Scores")
    panel.controller.edit(threshold=None)
    ui.settle()
    ui.click_row(panel.results.table, 5)
    assert panel.viewer.outlines.selected == 5
