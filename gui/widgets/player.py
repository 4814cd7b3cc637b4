"""A slider through numbered steps, such as slices or iterations, with a button that plays them."""

import math
import time

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QWidget

from voxlume.gui.widgets.basics import action, arrange, as_tooltip, label, tool_button
from voxlume.gui.widgets.numbers import NumberBox, NumberSlider
from voxlume.gui.widgets.theme import icon

STEPS_PER_SECOND = 6  # slow enough to see each step
MAX_PLAY_SECONDS = 8.0  # many steps play faster, so that nobody waits long for the end
EXTRA_PLAY_SECONDS = 1e-3  # keeps the duration above zero when there is only one step
FRAME_INTERVAL_MS = 30  # about 33 updates a second, which looks continuous


class Player(QWidget):
    """A row of a play button, a name, a slider, a number box and a reset button.

    Args:
        name: What a step is called.
        help: The tooltip.
        first: The number of the first step.
        log: Whether the slider and the playback are logarithmic. `first` must then be 1.
        rests_at_end: Whether the reset goes to the last step. Otherwise it goes to the first.
        keys: The shortcut that plays and pauses.

    Attributes:
        first: The number of the first step.
        last: The number of the last step. Change it with `set_steps`.
        value: The number of the current step. Change it with `display`.
        slider: The slider.
        box: The number box.
        play: The action that plays and pauses.
    """

    moved = Signal(int)  # the user or the playback has gone to another step

    def __init__(
        self, name: str, help: str, first: int = 0, log: bool = False, rests_at_end: bool = True, keys: str = "P"
    ) -> None:
        super().__init__()
        self.first = first
        self.last = first
        self.value = first
        self._rests_at_end = rests_at_end

        self.slider = NumberSlider(whole=True, log=log)
        self.slider.setAccessibleName(name)
        self.slider.moved.connect(self._seek)
        self.box = NumberBox(whole=True)
        self.box.setAccessibleName(name)
        self.box.entered.connect(self._seek_to_typed)
        self._total_label = label(style="dim")
        self.play = action(self, "Play", self._play_or_pause, keys=keys, icon_name="play")
        reset = action(self, "Reset", self._reset, icon_name="reset")

        # Playback follows the clock, so it skips steps where drawing is slow.
        self._start_time = 0.0
        self._start_fraction = 0.0  # of the slider's length
        self._timer = QTimer(self, interval=FRAME_INTERVAL_MS)
        self._timer.timeout.connect(self._advance)

        self.setToolTip(as_tooltip(help))
        arrange(
            self,
            tool_button(self.play, size=14),
            label(name),
            self.slider,
            self.box,
            self._total_label,
            tool_button(reset, size=13),
            margins=(8, 3),
            grow=self.slider,
        )

    def set_steps(self, last: int, value: int) -> None:
        """Pauses, and sets the last step and the current one, without a signal."""
        self._pause()
        self.last = max(last, self.first)
        self.slider.set_span(self.first, self.last)
        self._total_label.setText(f"of {self.last:,}")
        self.display(value)

    def display(self, value: float) -> None:
        """Sets the current step, without a signal."""
        self.value = int(min(max(value, self.first), self.last))
        self.slider.display(self.value)
        self.box.display(self.value)

    def _move_to(self, step: float) -> None:
        previous = self.value
        self.display(step)
        if self.value != previous:
            self.moved.emit(self.value)

    def _seek(self, step: float) -> None:
        """The user's choice of a step ends the playback."""
        self._pause()
        self._move_to(step)

    def _seek_to_typed(self, typed: float | str | None) -> None:
        if isinstance(typed, float) and not math.isnan(typed):
            self._seek(typed)
        else:
            self._seek(self.value)  # which puts the number back in the box

    def _reset(self) -> None:
        self._seek(self.last if self._rests_at_end else self.first)

    def _play_or_pause(self) -> None:
        if self._timer.isActive():
            self._pause()
        else:
            self._start_playing()

    def _start_playing(self) -> None:
        at_end = self.value == self.last
        self._move_to(self.first if at_end else self.value)
        self._start_time = time.monotonic()
        self._start_fraction = self.slider.value() / (self.slider.maximum() or 1)
        self.play.setIcon(icon("pause"))
        self._timer.start()

    def _pause(self) -> None:
        self._timer.stop()
        self.play.setIcon(icon("play"))

    def _advance(self) -> None:
        steps = self.last - self.first
        duration = min(steps / STEPS_PER_SECOND + EXTRA_PLAY_SECONDS, MAX_PLAY_SECONDS)
        elapsed = time.monotonic() - self._start_time
        fraction = self._start_fraction + elapsed / duration
        if self.slider.log:
            self._move_to(self.last ** min(fraction, 1))
        else:
            self._move_to(self.first + fraction * steps)
        if fraction >= 1:
            self._pause()

    def hideEvent(self, event: QHideEvent) -> None:
        self._pause()
