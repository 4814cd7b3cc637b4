"""The colours of data and of what is drawn over it. They are plain strings, so that using them needs no Qt."""

from voxlume.compute.figure import charts

# Data has the same dark background in both themes, so that its contrast is judged alike.
CANVAS = "#0c0e12"
CANVAS_TEXT = "#d5dae3"

RIM = "#000000"  # around a bright mark, so that it shows on bright data too
RIM_ALPHA = 150  # of 255

BLUE = charts.BLUE
ORANGE = charts.ORANGE
GREEN = "#46d184"
YELLOW = "#f2d04b"
MAGENTA = "#f06be0"
RED = "#ff5f5f"
GRAY = charts.GRAY


def rgb_of(colour: str) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return red, green, blue
