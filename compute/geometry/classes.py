"""The classes of points, as LAS numbers them."""

import numpy as np

from voxlume.compute.model.data import Cloud
from voxlume.kernels.interface import Array

FIELD_NAMES = ("classification", "scalar_classification", "class")  # the second is CloudCompare's

LAS_CLASSES = {
    0: "Never classified",
    1: "Unclassified",
    2: "Ground",
    3: "Low vegetation",
    4: "Medium vegetation",
    5: "High vegetation",
    6: "Building",
    7: "Low noise",
    9: "Water",
    10: "Rail",
    11: "Road surface",
    13: "Guard wire",
    14: "Conductor wire",
    15: "Transmission tower",
    16: "Wire connector",
    17: "Bridge deck",
    18: "High noise",
}
MOST_CLASS = 255


def classes_of(cloud: Cloud) -> Array | None:
    """Each point's. None where the cloud has no such field."""
    for name, values in cloud.fields.items():
        if name.lower() in FIELD_NAMES and values.ndim == 1 and values.dtype.kind in "uif":
            return values
    return None


def classes_in(cloud: Cloud) -> list[int]:
    """Those that occur."""
    classes = classes_of(cloud)
    if classes is None:
        return []
    return np.flatnonzero(np.bincount(classes[(classes >= 0) & (classes <= MOST_CLASS)].astype(np.uint8))).tolist()


def class_name(number: int) -> str:
    return f"{LAS_CLASSES[number]} ({number})" if number in LAS_CLASSES else f"Class {number}"
