"""The columns of the cell table as they are shown: in words, and with their units."""

import re
from typing import NamedTuple

from voxlume.compute.detect.inputs import DetectInput, length_unit_text
from voxlume.compute.detect.settings import DetectJobSettings
from voxlume.compute.io.units import SECONDS_PER_UNIT

OF_CHANNEL = re.compile(r"(mean|sum|max|ring_mean)_(\d+)")
LENGTHS = ("diameter", "nearest")
COUNTS = {"count": "cells", "positive": "positive cells", "positive_share": "positive (%)"}
TIME_UNITS = ("h", "min", "s")
MOST_NAME_CHARACTERS = 16  # of a channel's; a longer one is a description, and its number is shown instead


class ColumnTitles(NamedTuple):
    unit: str = ""  # of length, as it is shown
    is_flat: bool = True
    channel_names: tuple[str, ...] = ()
    value_unit: str = ""
    frame_interval: float | None = None  # in seconds

    @classmethod
    def of(cls, data: DetectInput, settings: DetectJobSettings) -> "ColumnTitles":
        channels = data.measured_channels
        interval = data.volume.metadata.get("frame_interval")
        return cls(length_unit_text(data, settings), data.is_flat, channels.names, channels.value_unit, interval)

    def time_axis(self) -> tuple[str, float]:
        """Its title, and the step from one time point to the next. The unit is the largest that a step fills."""
        interval = self.frame_interval
        if interval is None:
            return "time point", 1
        unit = next((unit for unit in TIME_UNITS if interval >= SECONDS_PER_UNIT[unit]), "s")
        return f"time ({unit})", interval / SECONDS_PER_UNIT[unit]

    @property
    def size_unit(self) -> str:
        return self.unit and self.unit + ("²" if self.is_flat else "³")

    def title(self, name: str) -> str:
        """Such as "size (µm²)" or "mean GFP"."""
        units = {"size": self.size_unit, **dict.fromkeys(LENGTHS, self.unit), **dict.fromkeys("zyx", "px")}
        words = name.replace("_", " ")
        unit = units.get(name, "")
        if of_channel := OF_CHANNEL.fullmatch(name):
            words = f"{of_channel[1].replace('_', ' ')} {self._channel(int(of_channel[2]))}".strip()
            unit = self.value_unit
        return f"{words} ({unit})" if unit else words

    def _channel(self, channel: int) -> str:
        names = self.channel_names
        if len(names) == 1:
            return "intensity"
        name = names[channel] if channel < len(names) else ""
        is_usable = 0 < len(name) <= MOST_NAME_CHARACTERS and names.count(name) == 1
        return name if is_usable else f"channel {channel}"

    def value_title(self, name: str) -> str:
        """For what one image gives: a count, or the average of a column."""
        return COUNTS.get(name) or (self.title(name) if name.startswith("in_") else f"average {self.title(name)}")
