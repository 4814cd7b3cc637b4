import threading

import numpy as np
import pydicom
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

import experiments
from driver import pixels, pump
from scenes import photo
from voxlume.compute import Volume, equalize, read_image, read_volume, write_image, write_volume
from voxlume.compute.equalize.equalizer import Equalizer
from voxlume.compute.equalize.histograms import LUMA
from voxlume.gui.widgets import dialogs


def assert_shows_the_result(panel):
    controller = panel.controller
    whole = equalize(controller.data.original, controller.settings)
    if controller.data.picture.stack:
        whole = whole[controller.slice_index]
    preview = controller.shown.preview
    assert np.array_equal(preview.after, whole[preview.rows_and_columns], equal_nan=True)
    assert np.array_equal(panel.view.after.image, controller.shown.after) and not controller.notices.text()


def test_a_slider_changes_the_picture_off_the_gui_thread_and_is_undone(ui, monkeypatch):
    panel, threads, render = ui.panel("equalize"), set(), Equalizer.render
    before = pixels(panel.view)
    with monkeypatch.context() as patch:
        patch.setattr(
            Equalizer, "render", lambda *given: threads.add(threading.current_thread().name) or render(*given)
        )
        ui.slide(panel.form["clip_limit"].sliders[0], 0.9)
    assert (
        panel.controller.settings.clip_limit > 20
        and threads == {"voxlume-compute"}
        and (pixels(panel.view) != before).any()
    )
    assert_shows_the_result(panel)
    ui.model.undo.undo()
    ui.settle()
    assert panel.controller.computed == panel.controller.example and np.array_equal(pixels(panel.view), before)


@pytest.mark.parametrize(
    ("job", "name"), [("equalize", "strength"), ("detect", "cone_angle"), ("sample", "count"), ("align", "max_angle")]
)
@pytest.mark.bundled_samples
def test_200_quick_moves_end_on_the_last_one(ui, job, name):
    panel = ui.panel(job)
    for tick in np.random.default_rng(0).integers(200, 700, 200).tolist():
        panel.form[name].sliders[0].setValue(tick)
        tick % 9 or pump()
    ui.settle()
    controller = panel.controller
    assert controller.is_current and controller.computed != controller.example
    assert panel.form[name].boxes[0].value() == getattr(controller.settings, name)
    if job == "equalize":
        assert_shows_the_result(panel)


def test_a_wrong_number_or_file_is_named_and_the_result_stays(ui, tmp_path):
    panel = ui.panel("equalize")
    ui.type(panel.form["strength"], "7")
    (tmp_path / "<b>bad.png").write_bytes(b"no picture")
    ui.open("equalize", tmp_path / "<b>bad.png")
    assert "strength must be" in ui.banners() and "<b>bad.png" in ui.banners()
    assert (
        panel.controller.is_current and panel.controller.shows_example and panel.form["strength"].boxes[0].text() == "1"
    )


def test_a_region_is_drawn_moved_and_removed(ui):
    panel = ui.panel("equalize")
    ui.choose(panel.form["method"], "global")
    ui.key(Qt.Key.Key_R)
    at = panel.view.panes[0].point
    ui.drag(panel.view, at((0, 50, 100)), at((0, 250, 300)))
    assert panel.controller.settings.region == pytest.approx((50, 100, 200, 200), abs=3)
    ui.drag(panel.view, at((0, 150, 200)), at((0, 170, 400)))
    assert panel.controller.settings.region == pytest.approx((70, 300, 200, 200), abs=4)
    assert panel.controller.statistics.before.counts.sum() == 3 * np.prod(panel.controller.settings.region[2:])
    assert_shows_the_result(panel)
    ui.click(panel.view, at((0, 400, 20)))
    assert panel.controller.settings.region is None


def test_the_split_is_dragged_and_pixels_are_read_out(ui):
    panel = ui.panel("equalize")
    ui.key(Qt.Key.Key_S)
    ui.key(Qt.Key.Key_1)
    view, middle = panel.view, QPointF(panel.view.width() / 2, 200)
    probe = view.panes[0].point((0, 200, 400)) - QPointF(0.25, 0.25)
    preview = panel.controller.shown.preview
    rows, columns = preview.rows_and_columns
    before, after = (values[200 - rows.start, 400 - columns.start] for values in (preview.before, preview.after))
    assert abs(pixels(view)[int(probe.y()), int(probe.x())] - after.astype(int)).max() < 6
    ui.drag(view, middle, middle + QPointF(200, 0))
    assert (
        abs(pixels(view)[int(probe.y()), int(probe.x())] - before.astype(int)).max()
        < 6
        < abs(before - after.astype(int)).max()
    )
    ui.hover(view, probe)
    assert "→" in panel.reading.text()


def test_a_limit_is_dragged_in_the_histogram(ui):
    panel = ui.panel("equalize")
    ui.choose(panel.form["method"], "stretch")
    plot, line = panel.histograms.before, panel.histograms.handles[LUMA, 1]
    start, end = (plot.plotItem.vb.mapViewToScene(QPointF(x, 0.5)) for x in (line.value(), 100))
    ui.hover(plot, start)
    QTest.qWait(30)
    QTest.mousePress(plot.viewport(), Qt.MouseButton.LeftButton, pos=start.toPoint())
    QTest.mouseMove(plot.viewport(), end.toPoint(), 30)
    QTest.mouseRelease(plot.viewport(), Qt.MouseButton.LeftButton, pos=end.toPoint())
    ui.settle()
    assert 70 < panel.controller.settings.high < 97 and line.value() == pytest.approx(100, abs=3)


def test_an_export_keeps_the_depth_or_asks_first(ui, tmp_path, monkeypatch):
    write_image(tmp_path / "deep.png", image := photo((1500, 2100, 3), np.uint16) >> 4)
    panel, asked = ui.open("equalize", tmp_path / "deep.png"), []
    shown = panel.controller.shown
    assert np.ptp(shown.after, axis=2).mean() > 25 and shown.preview.rows_and_columns[0].step > 1
    assert_shows_the_result(panel)
    assert np.array_equal(
        read_image(ui.export(0, tmp_path / "out.tif")).data, equalize(image, panel.controller.settings)
    )
    monkeypatch.setattr(dialogs, "agree", lambda _, text, __: asked.append(text))
    assert not ui.export(0, tmp_path / "out.jpg").exists() and "8 bits" in asked[0]


@pytest.mark.parametrize("method", ["global", "clahe", "stretch"])
def test_a_stack_has_a_slice_slider(ui, tmp_path, method):
    stack = np.stack([photo((60, 80), np.float32, seed) * (seed + 1) for seed in range(5)])
    stack[3, :5] = np.nan
    write_volume(tmp_path / "stack.tif", stack)
    panel = ui.open("equalize", tmp_path / "stack.tif")
    ui.choose(panel.form["method"], method)
    ui.slide(panel.slices.slider, 0.75)
    panel.form["per_slice"].box.click()
    ui.settle()
    assert panel.controller.slice_index == 3 and panel.controller.settings.per_slice
    assert_shows_the_result(panel)
    assert np.array_equal(
        read_volume(ui.export(0, tmp_path / "o.tif")).data,
        equalize(Volume(stack), panel.controller.settings),
        equal_nan=True,
    )


def test_a_reference_is_asked_for_and_matched(ui, tmp_path):
    write_image(tmp_path / "reference.png", photo((50, 50)))
    panel = ui.panel("equalize")
    ui.choose(panel.form["method"], "match")
    assert "Choose the reference" in ui.banners()
    panel.form["reference"].edited.emit(str(tmp_path / "reference.png"))
    ui.settle()
    assert_shows_the_result(panel)


def test_each_channel_has_its_own_stretch(ui, tmp_path):
    panel = ui.open("equalize", experiments.save_stained(tmp_path / "stained.tif"))
    ui.choose(panel.form["method"], "stretch")
    assert [row.name.text() for row in panel.channels.rows] == experiments.NAMES
    handles = panel.histograms.handles
    assert (handles[0, 0].value(), handles[0, 1].value()) == experiments.MARKER and handles[2, 1].value() < 501

    plot = panel.histograms.before
    start, end = (plot.plotItem.vb.mapViewToScene(QPointF(x, 0.85)) for x in (handles[2, 1].value(), 300))
    ui.hover(plot, start)
    QTest.qWait(30)
    QTest.mousePress(plot.viewport(), Qt.MouseButton.LeftButton, pos=start.toPoint())
    QTest.mouseMove(plot.viewport(), end.toPoint(), 30)
    QTest.mouseRelease(plot.viewport(), Qt.MouseButton.LeftButton, pos=end.toPoint())
    ui.type(panel.channels.rows[0], "500", index=1)
    assert np.ravel(panel.controller.settings.limits) == pytest.approx([0, 100, 500, 2, 100, 300], abs=12)
    written = read_volume(ui.export(0, tmp_path / "out.tif"), channel=None).data
    assert np.array_equal(written[0], panel.controller.shown.preview.after)

    for row in panel.channels.rows[1:]:
        ui.tick(row.shown)
    before = panel.controller.statistics.before
    assert (before.lowest, before.highest) == experiments.MARKER
    assert before.mean == pytest.approx(experiments.stained(12, 3)[0].mean())
    figure = ui.export_figure(tmp_path / "figure.png", lambda dialog: ui.tick(dialog.form["with_before"].box))
    assert read_image(figure).data.shape == (120, 302, 3)


def test_a_ct_opens_in_its_stored_window_and_in_hounsfield_units(ui, tmp_path):
    stored = np.arange(0, 2400, dtype=np.uint16).reshape(40, 60)
    header = pydicom.Dataset()
    header.update(
        {"SOPClassUID": pydicom.uid.CTImageStorage, "Modality": "CT", "RescaleSlope": 1, "RescaleIntercept": -1024}
    )
    header.update({"WindowCenter": [40, -600], "WindowWidth": [400, 1500]})
    header.set_pixel_data(stored, "MONOCHROME2", 16)
    header.save_as(tmp_path / "ct.dcm", enforce_file_format=True)
    panel = ui.open("equalize", tmp_path / "ct.dcm")
    assert panel.view.captions[0] == "Before  -160 to 240 HU"
    assert np.abs(panel.controller.shown.before - ((stored - 864.0) / 400).clip(0, 1) * 255).max() <= 0.51
    assert (panel.controller.statistics.before.lowest, panel.controller.statistics.before.highest) == (-1024, 1375)

    ui.choose(panel.form["method"], "stretch")
    ui.type(panel.channels.rows[0], "0")
    ui.type(panel.channels.rows[0], "100", index=1)
    assert panel.controller.shown.preview.after.ravel()[[1024, 1074, 1124]].tolist() == [0, 32768, 65535]


def test_a_time_lapse_shows_what_is_written_for_the_whole(ui, tmp_path):
    panel = ui.open("equalize", experiments.save_time_lapse(tmp_path / "lapse.tif"))
    ui.tick(panel.form["all_times"].box)
    ui.enter(panel.parts.time.box, "2")
    shown = []
    for _ in range(2):
        shown.append(panel.controller.shown.preview.after)
        written = ui.export("Result of all time points…", tmp_path / "out.tif")
        assert np.array_equal(read_volume(written, time=2).data[0], shown[-1])
        ui.tick(panel.form["per_frame"].box)
    assert not np.array_equal(*shown)
