"""Presses, drags and releases as one gesture, which a view or one of its tools takes on."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QMouseEvent, QWheelEvent

GRAB = 8  # pixels within which the pointer is on something


@dataclass
class Gesture:
    start: QPointF
    at: QPointF
    before: QPointF
    left: bool  # the button
    right: bool
    shift: bool
    dragged: bool = False
    ended: bool = False

    @property
    def clicked(self) -> bool:
        return self.ended and not self.dragged


Handler = Callable[[Gesture], object]
Tool = Callable[[Gesture], Handler | None]  # sees the press, and gives None to leave the gesture to the view


class Gestures:
    def __init__(self) -> None:
        self.tool: Tool | None = None
        self._current: tuple[Gesture, Handler] | None = None

    def press(self, event: QMouseEvent, usual: Callable[[Gesture], Handler]) -> None:
        at, button = event.position(), event.button()
        shift = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        gesture = Gesture(at, at, at, button == Qt.MouseButton.LeftButton, button == Qt.MouseButton.RightButton, shift)
        self._current = gesture, (self.tool(gesture) if self.tool else None) or usual(gesture)

    def move(self, event: QMouseEvent, ended: bool = False) -> bool:
        """False where no gesture is under way."""
        if self._current is None:
            return False
        gesture, handler = self._current
        self._current = None if ended else self._current
        gesture.dragged |= (event.position() - gesture.start).manhattanLength() > 3
        gesture.ended = ended
        if gesture.dragged:
            gesture.before, gesture.at = gesture.at, event.position()
        if gesture.dragged or ended:
            handler(gesture)
        return True


def notches(event: QWheelEvent) -> float:
    return (event.angleDelta().y() or event.angleDelta().x()) / 120
