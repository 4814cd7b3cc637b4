import gc
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import row, table

from scenes import cells, cloud, photo
from voxlume.compute import write_cloud, write_image, write_volume
from voxlume.gui.system import why_no_window

STARTED = """
from PySide6.QtCore import QTimer
import gc
gc.disable()
from voxlume import main

from voxlume.gui.shell import app

class Timed(app.Window):
    def paintEvent(self, event):
        super().paintEvent(event)
        print(flush=True)

        QTimer.singleShot(0, self.close)

app.Window = Timed
main.main([])
"""


def start_up():
    cached = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # as on any second start
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", STARTED], stdout=subprocess.PIPE, env=cached) as process:
        process.stdout.readline()
        return 1e3 * (time.perf_counter() - start)


def until_painted(ui, view, act, arrived):
    """The median time from an action until its result has been painted."""
    from PySide6.QtCore import QEvent, QEventLoop, QObject
    from PySide6.QtWidgets import QApplication

    class Watch(QObject):
        def eventFilter(self, _, event):
            if event.type() == QEvent.Type.Paint and arrived():
                painted.append(True)
            return False

    times, painted, watch = [], [], Watch()
    view.installEventFilter(watch)
    for step in range(25):
        ui.settle()
        painted.clear()
        start = time.perf_counter()
        act(step)
        while not painted:
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        times.append(1e3 * (time.perf_counter() - start))
    view.removeEventFilter(watch)
    return statistics.median(times[2:])


def gates(ui, folder):
    """From the pointer's move in the plot until the picture has its new colours. The plot and the table are painted too."""
    from PySide6.QtCore import QPoint
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication

    from driver import LEFT, PLAIN

    write_image(folder / "field.npy", np.tile(cells((1, 680, 680), (5, 5, 5))[0][0].clip(0).astype(np.uint16), (8, 8)))
    ui.model.current.edit(radius=5)
    panel = ui.open("detect", folder / "field.npy")
    ui.tab(panel.results.tabs, "Measure")
    page = panel.results.measurements
    for kind, against in (("histogram", None), ("scatter plot", "mean_0")):
        ui.choose(page.up, against)
        plot = page.plot.viewport()
        middle = plot.rect().center()
        QTest.mousePress(plot, LEFT, PLAIN, middle)
        times = []
        for step in range(25):
            start = time.perf_counter()
            QTest.mouseMove(plot, middle + QPoint(8 + step, 0))
            for _ in range(2):  # a graphics view asks for its paint in one round, and gets it in the next
                QApplication.processEvents()
            times.append(1e3 * (time.perf_counter() - start))
            assert panel.controller.is_current
        QTest.mouseRelease(plot, LEFT, PLAIN, middle)
        row(
            f"{len(panel.controller.result.detection.centres):,} cells: a gate in a {kind}",
            statistics.median(times[2:]),
        )


def measure(bench, folder):
    from driver import Driver

    ui = Driver(bench.backend, (1440, 880))
    write_image(folder / "photo.npy", photo((4000, 6000, 3)))
    panel = ui.open("equalize", folder / "photo.npy")
    for work, name, part in (("clip limit", "clip_limit", 0), ("tiles", "tiles", 1)):
        slider = panel.form[name].sliders[part]
        moved = until_painted(
            ui,
            panel.view.viewport(),
            lambda step: slider.setValue(990 - 20 * step),
            lambda: panel.controller.is_current,
        )
        row(f"24 MP RGB, `clahe`: the {work} slider to the new picture", moved)

    write_volume(folder / "cells.npy", np.tile(cells((128,) * 3, (6, 6, 6))[0].clip(0).astype(np.uint16), (4, 4, 4)))
    (folder / "r.toml").write_text('format = 1\njob = "detect"\n[settings]\nvoters = "learned"\nradius = 6')
    ui.open(None, folder / "r.toml")
    panel = ui.open("detect", folder / "cells.npy")
    slices, planes = panel.viewer.slices, panel.viewer.planes
    for axis in (0, 2):
        stepped = until_painted(
            ui,
            slices.viewport(),
            lambda step: (planes.pop(axis), slices.go_to(slices.crosshair + np.eye(3)[axis])),
            lambda: axis in planes and panel.viewer.outlines.image_in(slices.panes[axis]) is not None,
        )
        row(
            f"512³ with {len(panel.controller.result.detection.centres):,} outlined cells: one step along {'zyx'[axis]}",
            stepped,
        )

    gates(ui, folder)

    size = 20_000_000 if bench.gpu else 2_000_000
    write_cloud(folder / "cloud.npy", cloud("surface", size))
    scene = ui.open("sample", folder / "cloud.npy").scene
    if scene.renderer:
        orbited = until_painted(ui, scene, lambda _: scene._drag(3, 1, True), lambda: True)
        row(f"{size:,} points: one frame of orbiting, on {scene.renderer.context.renderer.split()[0]}", orbited)
    ui.close()


def run(bench):
    if problem := why_no_window():
        return print(f"\nThe window is left out. {problem}")
    from PySide6.QtWidgets import QApplication

    from voxlume.gui.shell.idle_memory import share_one_heap

    share_one_heap()  # as `launch` does
    application = QApplication([])
    table("The window, 1440×880", "work", "ms")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["VOXLUME_HOME"] = folder
        row("from the command to the painted window", statistics.median([start_up() for _ in range(4)][1:]))
        gc.disable()
        sys.setswitchinterval(0.001)  # both as `launch` does
        measure(bench, Path(folder))
    application.quit()
