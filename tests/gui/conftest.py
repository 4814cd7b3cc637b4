import ctypes
import gc
import os
import shutil
import subprocess
import sys
from contextlib import nullcontext
from unittest.mock import Mock

import locket
import pytest

SHARES_DISPLAY = sys.platform != "linux" or bool(os.environ.get("VOXLUME_TEST_DISPLAY"))


@pytest.fixture(scope="session")
def display():
    """On Linux, an X server of the tests' own."""
    if SHARES_DISPLAY:
        yield
        return
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x1000x24", "-nolisten", "tcp", "-terminate"]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    os.environ.update(DISPLAY=f":{server.stdout.readline().strip()}", QT_QPA_PLATFORM="xcb")
    yield  # it ends with its last client; killing it sooner would abort Qt


@pytest.fixture(autouse=True)
def turn_at_the_display(tmp_path_factory):
    """A display has one keyboard focus, so the processes that share it take turns."""
    lock_path = tmp_path_factory.getbasetemp().parent / "display.lock"
    with locket.lock_file(lock_path) if SHARES_DISPLAY else nullcontext():
        yield


@pytest.fixture(scope="session")
def application(display):
    from voxlume.gui.system import why_no_window

    if problem := why_no_window():
        pytest.skip(problem)
    from PySide6.QtWidgets import QApplication

    from voxlume.gui.shell.idle_memory import share_one_heap

    share_one_heap()
    return QApplication.instance() or QApplication([])


@pytest.fixture
def start(application, samples, known_sizes, manual_collection, tmp_path, monkeypatch, request):
    """Starts windows. A test fails if one raises, or if any widget outlives it."""
    from PySide6.QtCore import Qt

    from driver import Driver, pump
    from voxlume.gui.widgets.dialogs import preferences

    drivers, errors = [], []
    monkeypatch.setenv("VOXLUME_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, trace: errors.append(error))
    if marker := request.node.get_closest_marker("starts_in"):
        preferences().setValue("panel", *marker.args)

    def start(backend="cpu"):
        drivers.append(Driver(backend))
        return drivers[-1]

    yield start
    for driver in drivers:
        driver.close()
    drivers.clear()
    gc.collect()
    pump()
    if errors:
        raise errors[0]
    # Qt 6.8 keeps a widget of its own for the desktop.
    assert not [widget for widget in application.allWidgets() if widget.windowType() != Qt.WindowType.Desktop]


@pytest.fixture
def ui(start):
    return start(os.environ.get("VOXLUME_TEST_WINDOW_BACKEND", "cpu"))


@pytest.fixture(scope="session")
def opengl(application):
    from voxlume.gui.system import probe_opengl

    if not probe_opengl().works:
        pytest.skip(probe_opengl().text)


@pytest.fixture
def libc(monkeypatch):
    """Records the calls with which the window returns its freed memory."""
    from voxlume.gui.shell import idle_memory

    libc = Mock()
    libc.malloc_trim.side_effect = lambda pad: ctypes.CDLL(None).malloc_trim(pad)
    monkeypatch.setattr(idle_memory, "ctypes", Mock(CDLL=lambda _: libc))
    return libc
