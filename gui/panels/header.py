"""The bar at a panel's top: its title, where its data came from, and its tools."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QWidget

from voxlume.compute.model.settings import Settings, specs
from voxlume.gui.panels.view_state import ViewState
from voxlume.gui.views.gestures import Tool
from voxlume.gui.widgets.basics import ElidedLabel, action, arrange, label, tool_button


class Mode(NamedTuple):
    """A tool that takes over the pointer while its button is down."""

    name: str
    keys: str
    icon: str
    hint: str
    tool: Tool | None = None  # without one, the view handles drags as usual
    has_button: bool = True  # in the header; otherwise the panel has one of its own for it


class Switch(NamedTuple):
    """A button for a setting of the view that is on or off."""

    setting: str
    keys: str
    icon: str


class Header(QFrame):
    """Its actions belong to `owner`, so that their keys work wherever the focus is."""

    mode_pressed = Signal(str)

    def __init__(
        self,
        owner: QWidget,
        title: str,
        about: QAction,
        view: ViewState,
        modes: Sequence[Mode],
        switches: Sequence[Switch],
        buttons: Sequence[QWidget],
    ) -> None:
        super().__init__()
        self.setObjectName("header")
        self._view = view
        self.origin = ElidedLabel()
        self.out_of_date = label("Out of date", "out-of-date")
        self.out_of_date.setToolTip("What shows is not the result of these settings.")
        self.out_of_date.hide()
        self.modes = {
            mode.name: _toggle(owner, mode.name, partial(self.mode_pressed.emit, mode.name), mode, mode.hint)
            for mode in modes
        }
        self.switches = {}
        for switch in switches:
            spec = specs(type(view.settings))[switch.setting]
            flip = partial(self._flip, switch.setting)
            self.switches[switch.setting] = _toggle(owner, spec.label, flip, switch, spec.help)

        with_buttons = [self.modes[mode.name] for mode in modes if mode.has_button]
        toggles = [tool_button(toggle, with_text=True) for toggle in (*with_buttons, *self.switches.values())]
        name = label(title, "title")
        about_button = tool_button(about, size=16)
        parts = name, about_button, self.origin, self.out_of_date, *toggles, *buttons
        arrange(self, *parts, margins=(10, 5), gap=4, grow=self.origin)

    def _flip(self, name: str) -> None:
        self._view.edit(**{name: not getattr(self._view.settings, name)})

    def display_switches(self, settings: Settings) -> None:
        for name, toggle in self.switches.items():
            toggle.setChecked(getattr(settings, name))

    def display_mode(self, current: str) -> None:
        for name, toggle in self.modes.items():
            toggle.setChecked(name == current)


def _toggle(owner: QWidget, text: str, call: Callable[[], object], button: Mode | Switch, help: str) -> QAction:
    toggle = action(owner, text, call, button.keys, button.icon, help)
    toggle.setCheckable(True)
    return toggle
