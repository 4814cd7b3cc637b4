"""The classes and the ranges of fields that clouds have."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxlume.compute.clean.ranges import columns_of
from voxlume.compute.geometry.classes import classes_in
from voxlume.compute.model.data import Cloud


class CloudContents(NamedTuple):
    """What some clouds can be cleaned by."""

    classes: list[int]
    extents: dict[str, tuple[float, float]]  # each coordinate's and field's least and greatest value

    @classmethod
    def of(cls, cloud: Cloud) -> "CloudContents":
        """It reads every point, so call it off the GUI thread."""
        extents = {}
        for name, values in columns_of(cloud).items():
            finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values
            if len(finite):
                extents[name] = float(finite.min()), float(finite.max())
        return cls(classes_in(cloud), extents)

    @classmethod
    def joined(cls, parts: Sequence["CloudContents"]) -> "CloudContents":
        extents: dict[str, tuple[float, float]] = {}
        for part in parts:
            for name, (low, high) in part.extents.items():
                ends = (*extents.get(name, ()), low, high)
                extents[name] = min(ends), max(ends)
        return cls(sorted({number for part in parts for number in part.classes}), extents)
