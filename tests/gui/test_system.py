"""The choice between X11 and Wayland, from the displays and the libraries that are there."""

import socket
import sys

import pytest

from voxlume.gui import system

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems have one platform")

BOTH_DISPLAYS = {"DISPLAY": ":0", "WAYLAND_DISPLAY": "wayland-0"}
X11_LIBRARY = "libxcb-cursor.so.0"
WAYLAND_LIBRARY = "libwayland-cursor.so.0"


@pytest.fixture
def desktop(monkeypatch, tmp_path):
    """Sets the variables that name displays, and hides libraries."""

    def set_up(variables, missing):
        for name in (*BOTH_DISPLAYS, "QT_QPA_PLATFORM", "WAYLAND_SOCKET"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(system, "_loads", lambda library: library not in missing)

    return set_up


@pytest.mark.parametrize(
    ("variables", "missing", "platform"),
    [
        (BOTH_DISPLAYS, [], "xcb"),
        (BOTH_DISPLAYS, [X11_LIBRARY], "wayland"),
        (BOTH_DISPLAYS, [WAYLAND_LIBRARY], "xcb"),
        ({"WAYLAND_DISPLAY": "wayland-0"}, [], "wayland"),
        (BOTH_DISPLAYS | {"QT_QPA_PLATFORM": "wayland"}, [], "wayland"),
    ],
)
def test_wayland_is_used_where_x11_cannot_be(desktop, variables, missing, platform):
    desktop(variables, missing)
    assert system.qt_arguments() == ["-platform", platform]


@pytest.mark.parametrize(
    ("variables", "missing", "package"),
    [
        ({"DISPLAY": ":0"}, [X11_LIBRARY], "libxcb-cursor0"),
        (BOTH_DISPLAYS, [X11_LIBRARY, WAYLAND_LIBRARY], "libxcb-cursor0"),
        (BOTH_DISPLAYS | {"QT_QPA_PLATFORM": "xcb"}, [X11_LIBRARY], "libxcb-cursor0"),
        ({"WAYLAND_DISPLAY": "wayland-0"}, [X11_LIBRARY, WAYLAND_LIBRARY], "libwayland-cursor0"),
    ],
)
def test_without_a_way_out_the_missing_package_is_named(desktop, variables, missing, package):
    desktop(variables, missing)
    assert system.why_no_window().endswith(f"apt install {package}")


@pytest.mark.skipif(not system._loads("libwayland-client.so.0"), reason="libwayland-client is not installed")
def test_the_compositor_must_answer(desktop, tmp_path):
    desktop(BOTH_DISPLAYS, [X11_LIBRARY])
    assert "compositor does not answer" in system.why_no_window()
    with socket.socket(socket.AF_UNIX) as compositor:
        compositor.bind(str(tmp_path / "wayland-0"))
        compositor.listen()
        assert system.why_no_window() is None
