"""What this machine lacks for a window, found out without loading Qt, which would abort."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import platformdirs

# Each library with its package in Debian and Ubuntu.
QT_LIBRARIES = {
    "libGL.so.1": "libgl1",
    "libEGL.so.1": "libegl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libxkbcommon.so.0": "libxkbcommon0",
}
X11_LIBRARIES = {
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
}
WAYLAND_LIBRARIES = {
    "libwayland-client.so.0": "libwayland-client0",
    "libwayland-cursor.so.0": "libwayland-cursor0",
    "libwayland-egl.so.1": "libwayland-egl1",
}
PLATFORM_LIBRARIES = {"xcb": X11_LIBRARIES, "wayland": WAYLAND_LIBRARIES}
PROBE_SECONDS = 30  # for a child process that loads a driver, which takes several from a cold disk


class OpenGl(NamedTuple):
    works: bool
    text: str


def home() -> Path:
    """Where the preferences, the log and the recovery files are kept. It may be read-only, or not be there."""
    folder = Path(os.environ.get("VOXLUME_HOME") or platformdirs.user_data_dir("voxlume", appauthor=False))
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def qt_platform() -> str | None:
    """X11 where there is a choice: some drivers fail to draw through Wayland."""
    chosen = os.environ.get("QT_QPA_PLATFORM")
    if chosen or sys.platform != "linux":
        return chosen
    if not os.environ.get("WAYLAND_DISPLAY"):
        return "xcb" if os.environ.get("DISPLAY") else None
    if not os.environ.get("DISPLAY"):
        return "wayland"
    if _missing(X11_LIBRARIES) and not _missing(WAYLAND_LIBRARIES):
        return "wayland"
    return "xcb"


def qt_arguments() -> list[str]:
    platform = qt_platform()
    return ["-platform", platform] if platform else []


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _missing(libraries: Iterable[str]) -> list[str]:
    return [library for library in libraries if not _loads(library)]


def _display_answers() -> bool:
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    # It stays open: a server whose last client leaves resets itself, and would refuse Qt meanwhile.
    return not xcb.xcb_connection_has_error(connection)


def _compositor_answers() -> bool:
    wayland = ctypes.CDLL("libwayland-client.so.0")
    wayland.wl_display_connect.restype = ctypes.c_void_p
    connection = wayland.wl_display_connect(None)
    if connection is None:
        return False
    wayland.wl_display_disconnect(ctypes.c_void_p(connection))
    return True


def why_no_window() -> str | None:
    if sys.platform != "linux":
        return None
    platform = qt_platform()
    if platform is None:
        return (
            "There is no display: neither DISPLAY nor WAYLAND_DISPLAY is set. The jobs in `voxlume --help` need none."
        )
    needed = QT_LIBRARIES | PLATFORM_LIBRARIES.get(platform, {})
    missing = _missing(needed)
    if missing:
        packages = " ".join(needed[library] for library in missing)
        return f"The window needs {', '.join(missing)}. On Debian or Ubuntu: sudo apt install {packages}"
    if platform == "xcb" and not _display_answers():
        return f"The display {os.environ.get('DISPLAY')} does not answer. Check DISPLAY, or over SSH connect with -X."
    if platform == "wayland" and not _compositor_answers():
        return "The Wayland compositor does not answer. Check WAYLAND_DISPLAY and XDG_RUNTIME_DIR."
    return None


def nvidia_driver() -> str:
    command = ["nvidia-smi", "--query-gpu=driver_version,name", "--format=csv,noheader"]
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=PROBE_SECONDS, check=True).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        return "none found."


@cache
def probe_opengl() -> OpenGl:
    """In a child process, since a broken driver takes its process down."""
    remedy = "Install or update the graphics driver"
    if sys.platform == "linux":
        remedy += " (without a GPU: libgl1-mesa-dri)"
    command = [sys.executable, "-m", "voxlume.gui.views.context", *qt_arguments()]
    try:
        child = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=PROBE_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return OpenGl(False, f"OpenGL could not be tried ({type(error).__name__}). {remedy}.")
    answer = child.stdout.strip()
    if child.returncode:
        return OpenGl(False, f"The 3-D views need OpenGL 3, and {answer or 'the driver crashed'}. {remedy}.")
    return OpenGl(True, answer)
