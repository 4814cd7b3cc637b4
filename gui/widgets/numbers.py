"""A number box, and a slider that goes with one."""

import math

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent, QWheelEvent
from PySide6.QtWidgets import QLineEdit, QSlider

TICKS = 1000


class NumberBox(QLineEdit):
    """Keeps every digit that is typed. Empty means None; what is no number is passed on as text, to be refused by name."""

    entered = Signal(object)

    def __init__(self, whole: bool, width: int = 74) -> None:
        super().__init__()
        self.whole, self._shown = whole, ""
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.setMinimumWidth(40)
        self.setMaximumWidth(width)
        self.editingFinished.connect(self._finish)

    def display(self, value: float | None) -> None:
        text = "" if value is None else f"{value:.12g}"
        if text != self._shown or not self.isModified():
            self.setText(text)
            self.setCursorPosition(0)
        self._shown = text

    def value(self) -> float | str | None:
        text = self.text().strip().replace("−", "-").replace(" ", "")
        try:
            return float(text.replace(",", "" if self.whole or "." in text else ".")) if text else None
        except ValueError:
            return text

    def _finish(self) -> None:
        self.setModified(False)
        if self.text() != self._shown:
            self.entered.emit(self.value())

    def event(self, event: QEvent) -> bool:
        """Undo is the window's, unless something is being typed."""
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent) and not self.isModified():
            command = event.modifiers() & Qt.KeyboardModifier.ControlModifier
            if command and event.key() not in (Qt.Key.Key_A, Qt.Key.Key_C, Qt.Key.Key_V, Qt.Key.Key_X):
                return False
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        direction, value = {Qt.Key.Key_Up: 1, Qt.Key.Key_Down: -1}.get(Qt.Key(event.key())), self.value()
        if direction is None or not isinstance(value, float):
            return super().keyPressEvent(event)
        step = 1 if self.whole else 10 ** (math.floor(math.log10(abs(value) or 1)) - 1)
        self.entered.emit(float(f"{value + direction * step:.12g}"))


class NumberSlider(QSlider):
    moved = Signal(object)

    def __init__(self, whole: bool, log: bool) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.whole, self.log, self.low, self.high = whole, log, 1.0, 2.0
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.valueChanged.connect(lambda tick: self.moved.emit(self._value_at(tick)))

    def set_span(self, low: float, high: float) -> None:
        self.low, self.high, exact = low, max(high, low), self.whole and not self.log
        self.blockSignals(True)
        self.setMaximum(int(self.high - low) if exact else TICKS)
        self.blockSignals(False)
        self.setSingleStep(1 if exact else TICKS // 100)
        self.setPageStep(max(self.maximum() // 10, 1))

    def _value_at(self, tick: int) -> float:
        share = tick / (self.maximum() or 1)
        value = self.low * (self.high / self.low) ** share if self.log else self.low + share * (self.high - self.low)
        if self.whole:
            return round(value)
        digits = 2 - math.floor(math.log10((value if self.log else (self.high - self.low) / 2) or 1))
        return min(max(round(value, digits), self.low), self.high)

    def display(self, value: float) -> None:
        if self.isSliderDown() or self._value_at(self.value()) == value or self.high == self.low:
            return
        value = min(max(value, self.low), self.high)
        share = (
            math.log(value / self.low, self.high / self.low)
            if self.log
            else (value - self.low) / (self.high - self.low)
        )
        self.blockSignals(True)
        self.setValue(round(share * self.maximum()))
        self.blockSignals(False)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling past a slider does not move it."""
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()
