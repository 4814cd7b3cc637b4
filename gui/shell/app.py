"""Starts the window."""

import gc
import os
import signal
import sys
from collections.abc import Sequence

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from voxlume.compute.model.sources import FileSource
from voxlume.gui.shell.faults import reporting_faults
from voxlume.gui.shell.idle_memory import share_one_heap
from voxlume.gui.shell.window import Window
from voxlume.gui.system import qt_arguments

COLLECTION_MS = 300  # between looks at whether garbage is due
SWITCH_SECONDS = 0.001  # a fifth of Python's own, so that the worker's short jobs and the GUI thread take turns quickly


def collect_garbage() -> None:
    """Python would collect on whichever thread allocates, and Qt's objects must end on their own."""
    young, middle, old = (count > limit for count, limit in zip(gc.get_count(), gc.get_threshold(), strict=True))
    if young and middle:
        gc.collect(2 if old else 1)
    elif young:
        gc.collect(0)


def launch(files: Sequence[str], backend: str) -> int:
    share_one_heap()
    gc.disable()
    sys.setswitchinterval(SWITCH_SECONDS)
    application = QApplication(["Voxlume", *qt_arguments()])
    application.setDesktopFileName("voxlume")
    collector = QTimer(interval=COLLECTION_MS)
    collector.timeout.connect(collect_garbage)
    collector.start()

    window = Window(backend)
    window.closed.connect(application.quit)
    signal.signal(signal.SIGINT, lambda *_: window.close())
    with reporting_faults(window, window.model.worker, window.warn):
        window.show()
        window.opener.open([FileSource(path) for path in files])
        gc.freeze()
        status = application.exec()
    # All is saved. Work that cannot be interrupted may still run, and unloading Qt and the drivers under it would crash.
    os._exit(status)
