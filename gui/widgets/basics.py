"""Labels, actions, buttons and layouts, so that the whole window makes them alike.

No text is taken for markup, since it may come from a file. A `style` is an object name that resources/theme.qss
has a rule for, such as "dim".
"""

import html
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QKeySequence, QPainter, QPaintEvent
from PySide6.QtWidgets import QBoxLayout, QFrame, QLabel, QPushButton, QSizePolicy, QToolButton, QWidget

from voxlume.gui.widgets.theme import icon

WidgetT = TypeVar("WidgetT", bound=QWidget)

STRETCH = None  # among the parts given to `arrange`, empty space that takes up the spare room
EXPONENT_FROM = 1e12  # a number this large is too long to write out


def format_number(value: float, digits: int = 4) -> str:
    """The value to that many significant digits, except that a large one is written out: 3.142, but 31,416."""
    if 10**digits <= abs(value) < EXPONENT_FROM:
        return f"{value:,.0f}"
    return f"{value + 0.0:.{digits}g}"  # adding zero turns -0 into 0


def as_tooltip(text: str) -> str:
    """The text, escaped, as rich text: Qt wraps a tooltip's lines only then."""
    if not text:
        return ""
    return f"<p>{html.escape(text)}</p>"


def label(text: str = "", style: str = "", wrap: bool = False) -> QLabel:
    """A label of plain text."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setObjectName(style)
    widget.setWordWrap(wrap)
    return widget


class ElidedLabel(QLabel):
    """One line of plain text that never widens its layout. It ends in "…" if cut, and its tooltip has all of it."""

    def __init__(self, style: str = "dim") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setObjectName(style)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def setText(self, text: str) -> None:
        super().setText(text)
        self.setToolTip(as_tooltip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width())
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment(), text)


def action(
    owner: QWidget, text: str, call: Callable[[], object], keys: str = "", icon_name: str = "", help: str = ""
) -> QAction:
    """Adds an action to a widget, and returns it.

    Args:
        owner: While this widget shows, the shortcut works wherever the focus is in the window.
        text: The action's name, with & before its mnemonic.
        call: Is called, without arguments, when the action is triggered.
        keys: The shortcut, such as "Ctrl+O".
        icon_name: The name of an icon.
        help: What the tooltip says after the name and the shortcut.
    """
    new_action = QAction(text, owner)
    new_action.triggered.connect(lambda: call())  # the lambda drops the signal's `checked`
    new_action.setShortcut(QKeySequence(keys))
    if icon_name:
        new_action.setIcon(icon(icon_name))

    tooltip = text.replace("&", "")
    if keys:
        tooltip += f" ({new_action.shortcut().toString()})"
    if help:
        tooltip += f": {help}"
    new_action.setToolTip(as_tooltip(tooltip))
    owner.addAction(new_action)
    return new_action


def tool_button(default_action: QAction, with_text: bool = False, size: int = 18) -> QToolButton:
    """A button that triggers the action and shows its icon, `size` pixels wide."""
    widget = QToolButton()
    widget.setDefaultAction(default_action)
    default_action.visibleChanged.connect(lambda: widget.setVisible(default_action.isVisible()))
    widget.setIconSize(QSize(size, size))
    widget.setAccessibleName(default_action.iconText())
    if with_text:
        widget.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return widget


def button(text: str, call: Callable[[], object], help: str = "") -> QPushButton:
    """A push button with `help` as its tooltip. It does not become a dialog's default button by getting the focus."""
    widget = QPushButton(text)
    widget.clicked.connect(lambda: call())  # the lambda drops the signal's `checked`
    widget.setToolTip(as_tooltip(help))
    widget.setAutoDefault(False)
    return widget


def arrange(
    holder: WidgetT,
    *parts: QWidget | None,
    down: bool = False,
    margins: tuple[int, int] = (0, 0),
    gap: int = 6,
    grow: QWidget | None = None,
) -> WidgetT:
    """Lays widgets out in a row or a column, and returns their holder.

    Args:
        holder: A widget that has no layout yet.
        parts: The widgets in order, with STRETCH for empty space.
        down: Whether they form a column.
        margins: The pixels left and right, and those above and below.
        gap: The pixels between two parts.
        grow: The part that takes up the spare room.
    """
    direction = QBoxLayout.Direction.TopToBottom if down else QBoxLayout.Direction.LeftToRight
    layout = QBoxLayout(direction, holder)
    horizontal, vertical = margins
    layout.setContentsMargins(horizontal, vertical, horizontal, vertical)
    layout.setSpacing(gap)
    for part in parts:
        if part is None:  # STRETCH
            layout.addStretch(1)
        else:
            layout.addWidget(part, stretch=1 if part is grow else 0)
    return holder


def frame(style: str = "") -> QFrame:
    """An empty frame, for the style sheet to give a background or a border."""
    widget = QFrame()
    widget.setObjectName(style)
    return widget
