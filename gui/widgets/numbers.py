"""A box to type a number in, and a slider that goes with one.

Both emit their signal only for what the user does, never for `display`.
"""

import math

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QSlider

BOX_WIDTH = 74  # pixels, which leaves most of a row to its label or slider
BOX_DIGITS = 12  # significant digits: enough for survey coordinates, and too few to show float64's rounding errors
WHOLE_DIGITS = 9  # significant digits, as a calibration file has them...
WHOLE_DECIMALS = 3  # ...and at least millimetres
STEP_KEYS = {Qt.Key.Key_Up: 1, Qt.Key.Key_Down: -1}
# With Ctrl, these select all and work the clipboard.
TEXT_SHORTCUT_KEYS = (Qt.Key.Key_A, Qt.Key.Key_C, Qt.Key.Key_V, Qt.Key.Key_X)

SLIDER_TICKS = 1000  # more than a slider has pixels, so that it moves smoothly
SLIDER_DIGITS = 3  # significant digits of a slider's values, which is about what its ticks resolve
ARROW_STEPS = 100  # presses of an arrow key from one end of a slider to the other
PAGE_STEPS = 10  # likewise, of Page Up


def decimal_exponent(value: float) -> int:
    """The power of ten of a number's first digit: 2 for 314, -2 for 0.0314, and 0 for zero."""
    return math.floor(math.log10(abs(value) or 1))


def whole_number_text(value: float, largest: float) -> str:
    """With the decimals that keep a coordinate or an intrinsic whole. They are those of the largest number beside it."""
    decimals = max(WHOLE_DIGITS - 1 - decimal_exponent(largest), WHOLE_DECIMALS)
    return f"{round(value, decimals) + 0.0:.{BOX_DIGITS}g}"  # adding zero turns -0 into 0


def typed_number(text: str, whole: bool = False) -> float | str | None:
    """None for an empty text. One that is no number is returned, for its setting to refuse."""
    text = text.strip().replace("−", "-").replace(" ", "")
    if not text:
        return None
    comma_groups_thousands = whole or "." in text
    comma_replacement = "" if comma_groups_thousands else "."
    try:
        return float(text.replace(",", comma_replacement))
    except ValueError:
        return text


class NumberBox(QLineEdit):
    """A box for a number. Unlike a spin box, it has no fixed count of decimals to round 0.00065 away.

    Up and Down step the number.

    Attributes:
        whole: Whether it is for whole numbers.
    """

    entered = Signal(object)  # what `value` returns

    def __init__(self, whole: bool, width: int = BOX_WIDTH) -> None:
        super().__init__()
        self.whole = whole
        self._displayed_text = ""
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.setMinimumWidth(40)
        self.setMaximumWidth(width)
        self.editingFinished.connect(self._finish_editing)

    def display(self, value: float | None) -> None:
        """Shows the value, or nothing for None. What the user is typing stays, unless the value has changed."""
        text = "" if value is None else f"{value:.{BOX_DIGITS}g}"
        if text != self._displayed_text or not self.isModified():
            self.setText(text)
            self.setCursorPosition(0)  # of a long number, the first digits show
        self._displayed_text = text

    def value(self) -> float | str | None:
        return typed_number(self.text(), self.whole)

    def _finish_editing(self) -> None:
        self.setModified(False)
        if self.text() != self._displayed_text:
            self.entered.emit(self.value())

    def event(self, event: QEvent) -> bool:
        """Leaves shortcuts such as Undo to the window, unless something is being typed."""
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent) and not self.isModified():
            control = event.modifiers() & Qt.KeyboardModifier.ControlModifier
            if control and event.key() not in TEXT_SHORTCUT_KEYS:
                return False
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        direction = STEP_KEYS.get(Qt.Key(event.key()))
        value = self.value()
        if direction is None or not isinstance(value, float):
            super().keyPressEvent(event)
            return
        # A fraction steps in its second significant digit.
        step = 1 if self.whole else 10 ** (decimal_exponent(value) - 1)
        stepped = value + direction * step
        self.entered.emit(float(f"{stepped:.{BOX_DIGITS}g}"))


class NumberSlider(QSlider):
    """A slider over a range of numbers. Qt's own `value` is the handle's position, in ticks.

    Attributes:
        whole: Whether it gives whole numbers.
        log: Whether its scale is logarithmic.
        low: The number at its left end. Change it with `set_span`.
        high: The number at its right end.
    """

    moved = Signal(object)  # the number at the handle

    def __init__(self, whole: bool, log: bool) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.whole = whole
        self.log = log
        self.low, self.high = 1.0, 2.0
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.valueChanged.connect(lambda tick: self.moved.emit(self._number_at(tick)))

    def set_span(self, low: float, high: float) -> None:
        """Sets the numbers at its ends."""
        self.low = low
        self.high = max(high, low)
        if self.whole and not self.log:
            ticks = int(self.high - low)  # one for each number
            arrow_step = 1
        else:
            ticks = SLIDER_TICKS
            arrow_step = SLIDER_TICKS // ARROW_STEPS
        with QSignalBlocker(self):
            self.setMaximum(ticks)
        self.setSingleStep(arrow_step)
        self.setPageStep(max(self.maximum() // PAGE_STEPS, 1))

    def _number_at(self, tick: int) -> float:
        """Rounded, so that it reads well in a box."""
        fraction = tick / (self.maximum() or 1)
        if self.log:
            number: float = self.low * (self.high / self.low) ** fraction
        else:
            number = self.low + fraction * (self.high - self.low)
        if self.whole:
            return round(number)
        # A linear slider has the same decimals all along.
        magnitude = number if self.log else (self.high - self.low) / 2
        decimals = SLIDER_DIGITS - 1 - decimal_exponent(magnitude)
        return self._clamp(round(number, decimals))

    def _fraction_of(self, number: float) -> float:
        """Where the number lies, from 0 at the left end to 1 at the right."""
        if self.log:
            return math.log(number / self.low, self.high / self.low)
        return (number - self.low) / (self.high - self.low)

    def _clamp(self, number: float) -> float:
        return min(max(number, self.low), self.high)

    def display(self, value: float) -> None:
        """Moves the handle to the value, unless the user is holding it."""
        if self.isSliderDown() or self.high == self.low:
            return
        # Several ticks may round to one number, and going back to the first would undo a press of an arrow key.
        if self._number_at(self.value()) == value:
            return
        fraction = self._fraction_of(self._clamp(value))
        with QSignalBlocker(self):
            self.setValue(round(fraction * self.maximum()))

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling past a slider does not move it."""
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()


def enter_typed_number() -> None:
    """A shortcut or a menu leaves the focus in a box, so what was typed there has not yet counted."""
    box = QApplication.focusWidget()
    if isinstance(box, NumberBox) and box.isModified():
        box.editingFinished.emit()
