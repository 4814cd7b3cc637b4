"""The first start, with empty caches, beside the second. Each is a process of its own, and is timed once."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import row, table

from scenes import pose, terrain
from voxlume.compute import write_cloud
from voxlume.compute.geometry.pose import move_points
from voxlume.gui.system import why_no_window

# Prints a line at the first panel's picture. Then, for each line of input, it opens that panel and does the same.
WINDOW = """
import sys
from PySide6.QtCore import QTimer
from voxlume import main
from voxlume.gui.shell import app

class FirstPictureWindow(app.Window):
    def __init__(self, backend):
        super().__init__(backend)
        self.watch = QTimer(interval=5, timeout=self.look)
        self.watch.start()

    def look(self):
        if self.model.current.is_current:
            self.repaint()
            print(flush=True)
            job = sys.stdin.readline().strip()
            self.model.show(job) if job else self.close()

app.Window = FirstPictureWindow
main.main(sys.argv[1:])
"""
LOOKING_SECONDS = 15  # at a panel, before the next is opened


def with_caches_in(folder):
    names = ("NUMBA_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH", "VOXLUME_HOME")
    return os.environ | {name: str(folder / name) for name in names}


def command_seconds(words, environment):
    start = time.perf_counter()
    command = [sys.executable, "-m", "voxlume.main", *map(str, words)]
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def first_align(bench, folder):
    files = folder / "source.ply", folder / "target.ply"
    write_cloud(files[0], move_points(terrain(10**5, 1), pose((70, -100, 40), (3, -1, 2))).astype(np.float32))
    write_cloud(files[1], terrain(10**5, 2).astype(np.float32))
    table("`voxlume align` on two clouds of 100k points", "back end", "first run, s", "second run, s", "ratio")
    for backend in sorted({"cpu", bench.backend}):
        words = ["align", *files, "--backend", backend]
        # This run has caches of its own. It leaves Python's bytecode compiled, and the libraries read from the disk.
        command_seconds(words, with_caches_in(folder / f"{backend}-untimed"))
        first, second = (command_seconds(words, with_caches_in(folder / backend)) for _ in range(2))
        row(backend, first, second, first / second)


def window_seconds(bench, folder, jobs, pause):
    command = [sys.executable, "-c", WINDOW, "--backend", bench.backend]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    start = time.perf_counter()
    with subprocess.Popen(command, env=with_caches_in(folder), **pipes) as window:
        for job in (*jobs, ""):
            assert window.stdout.readline()
            yield time.perf_counter() - start
            time.sleep(pause if job else 0)
            start = time.perf_counter()
            print(job, file=window.stdin, flush=True)


def first_window(bench, folder):
    jobs = ("detect", "sample", "align")
    title = f"The window's first picture, and then each other panel's after {LOOKING_SECONDS} s more, in s"
    table(title, "start", "Equalize, from the command", "Vote", "Sample", "Align")
    row("first", *window_seconds(bench, folder, jobs, LOOKING_SECONDS))
    shutil.rmtree(folder / "VOXLUME_HOME")  # so that it opens on the same panel
    row("second", *window_seconds(bench, folder, jobs, 0))


def run(bench):
    with tempfile.TemporaryDirectory() as folder:
        first_align(bench, Path(folder))
        if not why_no_window():
            first_window(bench, Path(folder) / "window")
