"""Whole jobs in the Vote panel, by mouse. Each gives what its command gives."""

import shlex
import tomllib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QInputDialog

import experiments
from driver import LEFT, PLAIN, RIGHT, pixels, table_column
from experiments import column, places, read_rows
from voxlume.compute import read_image, write_image
from voxlume.gui.panels.detect.cell_colours import CELL_COLOURS, DETECTED, LEFT_OUT, POSITIVE, SELECTED
from voxlume.gui.widgets import dialogs
from voxlume.gui.widgets.colours import rgb_of
from voxlume.main import main

pytestmark = pytest.mark.starts_in("detect")

CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def panel(ui):
    panel = ui.open("detect", experiments.save_stained(Path("stained.tif")))
    ui.tab(panel.results.tabs, "Measure")
    return panel


def on_screen(panel, place):
    return panel.viewer.slices.panes[0].point(place)


def dot_colours(panel, count=12):
    """Of the nuclei in the order of their places, as the picture shows them."""
    shown = pixels(panel.viewer.slices)
    centres = panel.controller.result.detection.centres
    nearest = [centres[np.linalg.norm(centres - place, axis=1).argmin()] for place in places(count)]
    dots = [
        shown[int(at.y()) - 1 :, int(at.x()) - 1 :][:3, :3] for at in (on_screen(panel, centre) for centre in nearest)
    ]
    colours = list(map(rgb_of, CELL_COLOURS))
    differences = [np.abs(dot.reshape(-1, 1, 3) - colours).sum(axis=2).min(axis=0) for dot in dots]
    assert all(own.min() < 30 for own in differences)  # the crosshair tints a dot a little
    return [colours[own.argmin()] for own in differences]


def table_of_the_copied_command(ui):
    ui.menu("Copy as command")
    for line in QApplication.clipboard().text().splitlines():
        words = shlex.split(line)[1:]
        assert main([*words, "--overwrite", "--backend", ui.model.worker.backend]) == 0
    return Path(words[words.index("-o") + 1]).read_text()


def drag_in_plot(ui, plot, start, end):
    ui.drag(plot, plot.pixel_of(*start), plot.pixel_of(*end))


def test_the_share_of_nuclei_above_a_level_in_a_second_channel(ui, panel):
    assert panel.parts.channel.box.currentText() == "Stain"
    page = panel.results.measurements
    ui.choose(page.across, "mean_0")
    assert page.across.currentText() == "mean Marker"
    drag_in_plot(ui, page.plot, (200, 3), (500, 3))
    assert panel.results.heading.positive.text() == "3 of 12 positive (25%)"
    assert dot_colours(panel) == [rgb_of(POSITIVE)] * 3 + [rgb_of(DETECTED)] * 9
    assert ui.export(0, Path("cells.csv")).read_text() == table_of_the_copied_command(ui)
    assert column(read_rows(Path("cells.csv")), "positive").sum() == 3

    (gate,) = page.gates.rows
    ui.type(gate, "50")
    assert panel.results.heading.positive.text() == "12 of 12 positive (100%)"
    ui.press(">")
    assert panel.controller.settings.positive == ("mean_0 < 50",)
    for _ in range(3):  # the whole drag is one step
        ui.key(Qt.Key.Key_Z, CONTROL)
    assert not panel.controller.settings.positive and dot_colours(panel) == [rgb_of(DETECTED)] * 12


def test_their_sizes_are_sorted_copied_and_linked_with_the_picture(ui, panel):
    table = panel.results.table
    header = table.horizontalHeader()
    QTest.mouseClick(header.viewport(), LEFT, PLAIN, QPoint(header.sectionViewportPosition(1) + 20, 8))
    sizes = list(map(float, table_column(table, "size (µm²)")))
    assert sizes == sorted(sizes) and sizes == pytest.approx([np.pi * 3.5**2] * 12, rel=0.15)

    ui.click(panel.viewer.slices, on_screen(panel, places(12)[7] + (0, 3, 0)))
    assert dot_colours(panel)[7] == rgb_of(SELECTED)
    table.setFocus()
    ui.key(Qt.Key.Key_C, CONTROL)
    copied = dict(zip(*(line.split("\t") for line in QApplication.clipboard().text().splitlines())))
    assert [float(copied[name]) for name in ("y (px)", "x (px)")] == pytest.approx(places(12)[7, 1:], abs=1)
    assert copied["max Marker"] == "100.0"

    ui.click_row(table, 11)
    place = [float(table_column(table, name)[11]) for name in ("y (px)", "x (px)")]
    assert panel.viewer.slices.crosshair[1:] == pytest.approx(place, abs=0.6)

    bins = read_rows(ui.export("Plot of size (µm²)…", Path("sizes.csv")))
    assert main(shlex.split("detect stained.tif --channel 1 --voters learned -o c.csv --plot same.csv")) == 0
    assert column(bins, "cells").sum() == 12 and bins == read_rows(Path("same.csv"))


def test_a_scatter_plot_gates_two_columns_and_cells_are_left_out(ui, panel):
    page = panel.results.measurements
    ui.choose(page.across, "x")
    ui.choose(page.up, "y")
    drag_in_plot(ui, page.plot, (30, 25), (60, 32))
    assert panel.results.heading.positive.text() == "3 of 12 positive (25%)"
    ui.click(page.plot, page.plot.pixel_of(*places(12)[4, :0:-1]))
    assert dot_colours(panel)[4] == rgb_of(SELECTED)

    ui.choose(page.up, None)
    ui.press("Leave out")
    drag_in_plot(ui, page.plot, (20, 1), (33, 1))
    assert panel.results.heading.count.text() == "9 cells" and dot_colours(panel)[5] == rgb_of(LEFT_OUT)
    panel.controller.add_centre(np.array([0, 119, 100]))
    ui.settle()
    assert panel.results.heading.count.text() == "10 cells"
    ui.tick(page.border)
    assert panel.results.heading.count.text() == "9 cells" and panel.results.table.model().rowCount() == 9


def test_cells_are_counted_in_polygons_that_are_clicked_or_dragged(ui, panel):
    slices = panel.viewer.slices
    panel.set_mode("Polygon")
    for corner in ((4, 4), (4, 90), (33, 90), (33, 4), (4, 4)):
        ui.click(slices, on_screen(panel, (0, *corner)))
    assert "In polygon 1: 3" in panel.results.heading.details.text() and not panel.mode

    panel.set_mode("Polygon")
    first, *others = (on_screen(panel, (0, *corner)).toPoint() for corner in ((60, 4), (60, 60), (90, 60), (90, 4)))
    QTest.mousePress(slices.viewport(), LEFT, PLAIN, first)
    for point in others:
        QTest.mouseMove(slices.viewport(), point)
    QTest.mouseRelease(slices.viewport(), LEFT, PLAIN, others[-1])
    panel.controller.edit(leave_out=["polygon_2 = 0"])
    panel.set_mode("Polygon")
    ui.click(slices, on_screen(panel, (0, 18, 19)), RIGHT)
    assert panel.controller.settings.leave_out == ("polygon_1 = 0",) and panel.results.heading.count.text() == "2 cells"
    assert "per mm²" not in panel.results.heading.details.text()


def test_there_is_no_density_without_the_cells_on_the_border(ui, panel):
    assert "per mm²" in panel.results.heading.details.text()
    panel.controller.edit(leave_out=["border"])
    ui.settle()
    assert "per mm²" not in panel.results.heading.details.text()


def test_a_gate_on_a_channel_that_the_next_file_lacks_is_named(ui, panel):
    panel.controller.edit(positive=["mean_2 > 1"], plot_x="mean_2")
    write_image("gray.png", experiments.nuclei(5))
    ui.open("detect", "gray.png")
    assert "A gate needs mean_2" in ui.banners() and not panel.controller.is_current
    ui.press("Remove it")
    assert panel.controller.is_current and panel.results.heading.count.text() == "5 cells"

    ui.enter(panel.voxel_size.pixel_box, "250 nm")
    assert float(table_column(panel.results.table, "diameter (nm)")[0]) == pytest.approx(3500, rel=0.1)


def test_a_pixel_size_is_typed_in_metres_and_an_unknown_unit_is_named(ui, panel):
    ui.enter(panel.voxel_size.pixel_box, "2 m")
    diameter = float(table_column(panel.results.table, "diameter (m)")[0])
    assert diameter == pytest.approx(2 * experiments.RADIUS * 2, rel=0.1)

    ui.enter(panel.voxel_size.pixel_box, "3 furlongs")
    assert "one of nm, µm, mm, cm, m, not 'furlongs'" in ui.banners()
    assert panel.controller.settings.spacing == (1, 2, 2) and panel.voxel_size.pixel_box.text() == "2"


def test_an_equalized_copy_is_measured_on_the_files_own_values(ui):
    ui.open("equalize", experiments.save_stained(Path("stained.tif")))
    ui.choose(ui.window.panels.current.parts.channel, 1)
    ui.press("Send to Vote")
    rows = read_rows(ui.export(0, Path("cells.csv")))
    assert set(column(rows, "max_0")) == set(experiments.MARKER) and {row["channel"] for row in rows} == {"1"}
    table_of_the_copied_command(ui)
    assert np.array_equal(column(read_rows(Path("stained-detect.csv")), "mean_1"), column(rows, "mean_1"))


def test_counts_over_a_time_lapse_with_two_frames_corrected(ui):
    for time, count in enumerate((4, 6, 0, 9)):
        experiments.save(Path(f"frames/image{time}.tif"), experiments.nuclei(count, seed=count), "YX")
    panel = ui.open("detect", "frames")
    ui.press("The files are time points")
    ui.tick(panel.form["all_times"].box)
    plot = panel.results.time.plot
    assert plot.chart().series[0].y.tolist() == [4, 6, 0, 9]

    panel.set_mode("Edit")
    ui.click(plot, plot.pixel_of(1, 2))
    ui.click(panel.viewer.slices, on_screen(panel, places(1)[0]), RIGHT)
    ui.slide(panel.parts.time.slider, 1)
    ui.click(panel.viewer.slices, on_screen(panel, (0, 105, 130)))
    assert plot.chart().series[0].y.tolist() == [4, 5, 0, 10] and not ui.banners()
    assert ui.export(
        "Table of cells, of all time points…", Path("cells.csv")
    ).read_text() == table_of_the_copied_command(ui)
    assert np.bincount(column(read_rows(Path("cells.csv")), "t").astype(int)).tolist() == [4, 5, 0, 10]
    assert "time point" in ui.export("Plot of cells over time…", Path("counts.svg")).read_text()

    ui.click_row(panel.results.table, 0)
    assert panel.parts.time.value == 0 and panel.viewer.outlines.selected == 0
    ui.choose(panel.results.time.value, "diameter")
    assert plot.chart().series[0].y[[0, 1]] == pytest.approx(7, rel=0.1) and np.isnan(plot.chart().series[0].y[2])


def test_two_conditions_compared_with_one_file_corrected(ui):
    plate = experiments.save_conditions(Path("plate"))
    panel = ui.open("detect", plate / "control/a.tif")
    review = ui.apply_to_folder(plate)
    assert table_column(review.table, "condition") == ["control", "control", "treated", "treated"]
    assert table_column(review.table, "count") == ["10", "12", "4", "6"]

    dots = review.plot.chart().series[0]
    ui.click(review.plot, review.plot.pixel_of(dots.x[3], dots.y[3]))
    assert panel.results.heading.count.text() == "6 cells"
    panel.set_mode("Edit")
    ui.click(panel.viewer.slices, on_screen(panel, places(1)[0]), RIGHT)
    assert table_column(review.table, "count")[3] == "5" and review.plot.chart().series[1].y.tolist() == [11, 4.5]
    pooled = plate / "detect-results/cells.csv"
    assert Counter(row["condition"] for row in read_rows(pooled)) == {"control": 22, "treated": 9}

    (removed,) = panel.controller.settings.removed
    command = [
        "detect",
        "plate",
        "--recursive",
        "-o",
        "same",
        "--voters",
        "learned",
        "--correct",
        "plate/treated/b.tif",
        "--removed",
    ]
    (plate / "detect-results").rename("moved")
    assert main([*command, *map(str, removed), "--backend", ui.model.worker.backend]) == 0
    assert Path("same/cells.csv").read_text() == Path("moved/cells.csv").read_text()
    Path("moved").rename(plate / "detect-results")

    ui.click_row(review.table, 0)
    panel.controller.edit(leave_out=["x > 120"])
    ui.settle()
    ui.press("Run all again with the panel's settings")
    assert table_column(review.table, "count") == ["8", "10", "4", "4"]
    ui.click_row(review.table, 3)
    assert panel.results.heading.count.text() == "4 cells" and not review.again.isVisible()

    ui.open("detect", experiments.save_stained(Path("stained.tif")))
    assert panel.controller.settings.radius is None  # the batch's was for its files


def test_a_three_channel_figure_with_a_scale_bar(ui, panel, monkeypatch):
    marker, stain, _ = panel.channels.rows
    ui.type(marker, "0")
    next(action for action in stain.swatch.menu().actions() if action.text() == "Blue").trigger()
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, text: ("DNA", True))
    stain.swatch.menu().actions()[-1].trigger()
    ui.drag(stain.slider, stain.slider.handle_at(1), stain.slider.handle_at(1) - QPointF(40, 0))
    (_, *of_marker), (_, *of_stain) = panel.controller.view.settings.limits
    dialogs.preferences().setValue("recipe beside exports", True)

    def without_outlines(dialog):
        ui.type(dialog.form["width"], "600")
        ui.tick(dialog.form["overlays"].box)
        ui.press("Copy")
        assert QApplication.clipboard().image().size().toTuple() == (600, 480)

    figure = read_image(ui.export_figure(Path("figure.png"), without_outlines)).data
    limits = " ".join(f"--limits {channel} {low} {high}" for channel, (low, high) in enumerate((of_marker, of_stain)))
    assert main(f"figure stained.tif -o same.png --width 600 --colour 1 0 0 255 --label 1=DNA {limits}".split()) == 0
    assert np.array_equal(figure, read_image("same.png").data)
    recipe = tomllib.loads(Path("figure.png.recipe.toml").read_text())
    assert recipe["export"]["figure"]["width"] == 600 and "radius" in recipe["automatic"]

    ui.tick(marker.shown)
    outlined = read_image(
        ui.export_figure(Path("outlined.png"), lambda dialog: ui.tick(dialog.form["overlays"].box))
    ).data
    on_outline = np.argwhere((outlined == rgb_of(DETECTED)).all(axis=2)) / 4 - 0.375
    from_centres = np.linalg.norm(on_outline[:, None] - places(12)[:, 1:], axis=2).min(axis=1)
    assert len(on_outline) > 12 * 100 and from_centres == pytest.approx(experiments.RADIUS, abs=1.5)


def test_running_all_again_keeps_each_files_radius_and_a_table_changed_by_hand(ui):
    plate = experiments.save_conditions(Path("plate"))
    panel = ui.open("detect", plate / "control/a.tif")
    review = ui.apply_to_folder(plate, one_radius=False)
    radii = column(read_rows(plate / "detect-results/summary.csv"), "radius")
    changed = plate / "detect-results/treated/b.csv"
    changed.write_text(changed.read_text().replace("b.tif", "mine"))

    ui.click_row(review.table, 0)
    panel.controller.edit(leave_out=["x > 120"])
    ui.settle()
    ui.press("Run all again with the panel's settings")
    assert [row["radius"] for row in ui.model.review.rows[:3]] == list(radii[:3]) and radii[0] < radii[2]
    assert "mine" in changed.read_text() and "already exists" in table_column(review.table, "warnings")[3]


def test_edits_go_into_the_batch_and_a_gate_that_is_tried_stays_for_the_next_file(ui):
    plate = experiments.save_conditions(Path("plate"))
    panel = ui.open("detect", plate / "control/a.tif")
    panel.controller.edit(polygon=["4,4 4,90 33,90 33,4"], leave_out=["polygon_1 = 0"])
    ui.open("detect", plate / "control/b.tif")
    panel.controller.edit(removed=[places(1)[0]])
    review = ui.apply_to_folder(plate)
    assert table_column(review.table, "count") == ["3", "11", "4", "6"]
    assert "until that polygon is drawn" in table_column(review.table, "warnings")[2]

    ui.click_row(review.table, 0)
    panel.controller.edit(positive=["x > 30"])
    ui.click_row(review.table, 2)
    assert panel.results.heading.positive.text() == "3 of 4 positive (75%)" and review.again.isVisible()
    assert table_column(review.table, "count") == ["3", "11", "4", "6"]
