"""The colours of many scans and of their links."""

import colorsys
import math

from voxlume.compute.align.multiway.result import Link
from voxlume.compute.geometry.points import GOLDEN_RATIO
from voxlume.gui.widgets.colours import GRAY, GREEN, RED, YELLOW

FIRST_HUE = 0.58  # blue, as the target of a pair is
SATURATIONS = (0.55, 0.35, 0.65)  # in turn, which tells apart the scans whose hues are alike
VALUE = 0.95

FIT_COLOURS = {"good": GREEN, "fair": YELLOW, "bad": RED, "not used": GRAY}


def scan_colour(index: int) -> str:
    """Steps of the golden ratio keep any number of hues apart."""
    shares = colorsys.hsv_to_rgb((FIRST_HUE + index * GOLDEN_RATIO) % 1, SATURATIONS[index % len(SATURATIONS)], VALUE)
    return "#" + bytes(round(255 * share) for share in shares).hex()


def fit_of(link: Link) -> str:
    """A key of FIT_COLOURS. A link is good where the adjustment has added less to its residual than the noise has."""
    if not link.is_used:
        return "not used"
    if not link.fits:
        return "bad"
    return "good" if link.misfit <= link.residual / math.sqrt(2) else "fair"
