"""The column at a panel's right: Open and Export, over the sections of settings. Also the menus for handing on."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QMenu, QPushButton, QScrollArea, QWidget

from voxlume.compute.workflow.jobs import JOBS
from voxlume.gui.panels.controller import Controller
from voxlume.gui.widgets.basics import STRETCH, arrange, button, frame

LEAST_WIDTH = 306  # pixels, which fit a row's name, its box and its unit in the usual font
WIDTH_IN_LINES = 20  # as many times a line's height, so that it grows with a larger font


class Sidebar(QFrame):
    def __init__(
        self, sections: Sequence[QWidget], ask_for_files: Callable[[], object], offer_exports: Callable[[], object]
    ) -> None:
        super().__init__()
        self.setObjectName("sidebar")
        self.export = button("Export…", offer_exports)
        self.export.setObjectName("primary")
        open_button = button("Open…", ask_for_files, "Or drop files on the window.")

        scroll = QScrollArea(widgetResizable=True)
        scroll.setWidget(arrange(frame("sidebar-contents"), *sections, STRETCH, down=True, margins=(12, 0), gap=8))
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll.setFrameShape(QScrollArea.Shape.NoFrame)
        scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)

        arrange(self, arrange(QWidget(), open_button, self.export, margins=(12, 7)), scroll, down=True, gap=0)
        self.setFixedWidth(max(LEAST_WIDTH, WIDTH_IN_LINES * self.fontMetrics().height()))


def menu_of(anchor: QWidget, *groups: Mapping[str, Callable[[], object]]) -> QMenu:
    """With these groups of choices. It is deleted when it closes."""
    menu = QMenu(anchor)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    for group in groups:
        menu.addSeparator()
        for text, call in group.items():
            menu.addAction(text.replace("&", "&&"), call)  # a single & would mark a mnemonic
    return menu


def pop_up_below(anchor: QWidget, menu: QMenu) -> None:
    """Qt keeps it on the screen by the size that it has now."""
    menu.popup(anchor.mapToGlobal(anchor.rect().bottomLeft()))


def send_button(controller: Controller, receiver: str, help: str) -> QPushButton:
    """For all that the controller can send to that job's panel."""

    def offer() -> None:
        sends = [send for send in controller.offered_sends() if send.receiver == receiver]
        if len(sends) == 1:
            controller.send(sends[0])
        else:
            pop_up_below(widget, menu_of(widget, {send.title: partial(controller.send, send) for send in sends}))

    widget = button(f"Send to {JOBS[receiver].title}", offer, help)
    return widget
