"""A colour for each class of points. Those of LAS look like what they are."""

import colorsys
from collections.abc import Sequence

import numpy as np

from voxlume.compute.geometry.classes import MOST_CLASS, class_name, classes_of
from voxlume.compute.model.data import Cloud
from voxlume.gui.views.layers import packed_colours
from voxlume.gui.widgets.colours import rgb_of
from voxlume.kernels.interface import Array

LAS_COLOURS = {
    0: "#7d8590",
    1: "#c4c9d1",
    2: "#c9975b",
    3: "#c6e377",
    4: "#6fd06b",
    5: "#2a9d5c",
    6: "#f2d04b",
    7: "#f06be0",
    9: "#4aa3ff",
    18: "#b48cff",
}
HUE_STEP = 0.618  # between the other classes: the golden ratio keeps any few of them apart
SATURATION = 0.55
BRIGHTNESS = 0.95
MOST_NAMED_CLASSES = 20  # in a legend


def class_colour(number: int) -> str:
    red, green, blue = (
        round(255 * part) for part in colorsys.hsv_to_rgb(number * HUE_STEP % 1, SATURATION, BRIGHTNESS)
    )
    return LAS_COLOURS.get(number, f"#{red:02x}{green:02x}{blue:02x}")


def colours_by_class(cloud: Cloud) -> Array | None:
    """Packed. None where the cloud has no classes."""
    classes = classes_of(cloud)
    if classes is None:
        return None
    table = packed_colours(np.array([rgb_of(class_colour(number)) for number in range(MOST_CLASS + 1)], np.uint8))
    return np.asarray(table[np.nan_to_num(classes).clip(0, MOST_CLASS).astype(np.uint8)])


def class_legend(classes: Sequence[int]) -> dict[str, str]:
    return {class_name(number): class_colour(number) for number in classes[:MOST_NAMED_CLASSES]}
