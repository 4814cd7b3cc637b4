"""The colours of many scans and of their links."""

import colorsys

from voxlume.compute.geometry.points import GOLDEN_RATIO
from voxlume.gui.widgets.colours import GRAY, GREEN, MAGENTA, RED, YELLOW

FIRST_HUE = 0.58  # blue, as the target of a pair is
SATURATIONS = (0.55, 0.35, 0.65)  # in turn, which tells apart the scans whose hues are alike
VALUE = 0.95

GRADE_COLOURS = {"good": GREEN, "fair": YELLOW, "bad": RED, "unconfirmed": MAGENTA, "not used": GRAY}


def scan_colour(index: int) -> str:
    """Steps of the golden ratio keep any number of hues apart."""
    shares = colorsys.hsv_to_rgb((FIRST_HUE + index * GOLDEN_RATIO) % 1, SATURATIONS[index % len(SATURATIONS)], VALUE)
    return "#" + bytes(round(255 * share) for share in shares).hex()
