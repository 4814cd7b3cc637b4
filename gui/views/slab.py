"""The section of a 3-D view: a slab, outside which nothing is drawn or picked."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxlume.kernels.interface import Array


class Slab(NamedTuple):
    """All within half the thickness of the plane on which `normal` · point = `position`."""

    normal: Array  # of unit length
    position: float
    thickness: float

    @classmethod
    def from_numbers(cls, numbers: Sequence[float] | None) -> "Slab | None":
        """The inverse of `numbers`. None also for those that give no slab, as a damaged workspace may have."""
        if numbers is None:
            return None
        *normal, position, thickness = numbers
        length = np.linalg.norm(normal)
        return cls(np.divide(normal, length), position, thickness) if length > 0 and thickness > 0 else None

    def numbers(self) -> tuple[float, ...]:
        return (*self.normal.tolist(), self.position, self.thickness)


def across(slab: Slab | None) -> Array:
    """Four factors on (x, y, z, 1), whose sum lies from -1 to 1 inside the slab. Without one, it does everywhere."""
    if slab is None:
        return np.zeros(4)
    return np.asarray(np.append(slab.normal, -slab.position) * (2 / slab.thickness))


def lie_in(slab: Slab | None, points: Array) -> Array:
    factors = across(slab)
    return np.asarray(abs(points @ factors[:3] + factors[3]) <= 1)
