"""The axis of a small plot."""

import math
from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics

# The least pixels between ticks, which leaves room for a label's width or its height.
MIN_TICK_GAP_ACROSS = 60
MIN_TICK_GAP_DOWN = 20
MIN_INTERVALS = 2  # even a very short axis counts as this many gaps long, so that it has room for ticks

NAME_GAP = 6  # pixels between two names
ABBREVIATE_FROM = 1e4  # from five digits on, a label is too wide and takes k or M


class RoundTickAxis(pg.AxisItem):
    """An axis with a few ticks at round values, whose short labels always fit.

    On a logarithmic axis, pyqtgraph passes and expects exponents of ten.
    """

    whole = False  # whether only whole numbers get ticks
    names: Sequence[str] = ()  # of the places 0, 1, ..., where the axis is no quantity

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        """One level of ticks, as its step and its values, for an axis of `size` pixels."""
        if self.names:
            return [(1, list(range(len(self.names))))]
        min_gap = MIN_TICK_GAP_ACROSS if self.orientation == "bottom" else MIN_TICK_GAP_DOWN
        intervals = max(size / min_gap, MIN_INTERVALS)
        min_step = (high - low) / intervals
        if not 0 < min_step < math.inf:
            return []
        step = _round_up(min_step)
        if self.logMode or self.whole:
            step = math.ceil(step)  # on a logarithmic axis, these are whole powers of ten
        first = math.ceil(low / step)
        last = math.floor(high / step)
        values = np.arange(first, last + 1) * step
        return [(step, values.tolist())]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if self.names:
            room = int(self.geometry().width() / len(self.names)) - NAME_GAP
            metrics = QFontMetrics(self.font())
            return [metrics.elidedText(self.names[int(place)], Qt.TextElideMode.ElideMiddle, room) for place in values]
        if self.logMode:
            values = [10.0**exponent for exponent in values]
        largest = max(map(abs, values), default=0)
        # With ticks less than a thousand apart, 10.25k would be no shorter than 10250.
        far_apart = self.logMode or spacing >= 1e3
        if largest >= ABBREVIATE_FROM and far_apart:
            return [_abbreviated(value) for value in values]
        return [f"{value:g}" for value in values]


def _round_up(step: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    decade = 10.0 ** math.floor(math.log10(step))
    return min(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= step)


def _abbreviated(value: float) -> str:
    if abs(value) >= 1e6:
        return f"{value / 1e6:g}M"
    if abs(value) >= 1e3:
        return f"{value / 1e3:g}k"
    return f"{value:g}"
