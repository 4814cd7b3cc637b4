"""Voxels that hold no measurement: NaN, infinity, and the value that a file fills its holes or its padding with.

A volume's fill value becomes NaN when it is loaded, so that everything after that has one kind of hole to know of.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from voxlume.compute.io.fill_values import is_measured, undeclared_fill_value, with_nan_for
from voxlume.compute.model.errors import FileWarning
from voxlume.compute.model.notes import warn
from voxlume.compute.runtime.backends import host, put
from voxlume.kernels.interface import LARGEST_MEASUREMENT, Array, Kernels

# A blurred voxel needs this share of its weight from measurements. More would lose volumes with many scattered holes.
LEAST_MEASURED_SHARE = 0.25
INSIDE_VOXEL = 0.49  # voxels from a voxel's middle: the furthest place that still rounds to it
KERNEL_TYPES = "bBhHf"  # by `dtype.char`: 8- and 16-bit integers and float32 are filtered without a conversion


def without_undeclared_fill(data: Array, name: str) -> Array:
    """With NaN in place of such a value, which a warning then names."""
    fill_value = undeclared_fill_value(data)
    if fill_value is not None:
        warn(f"{name} holds {fill_value:g}, far from all its other values. That is taken to mean no data.", FileWarning)
    return with_nan_for(fill_value, data)


class Measurements(NamedTuple):
    """A part of a volume, on the device."""

    values: Array  # 0 in the holes
    measured: Array | None  # uint8, 0 in the holes and 1 elsewhere; None where there are no holes

    @classmethod
    def of(cls, kernels: Kernels, part: Array) -> "Measurements":
        """In a type that the kernels take."""
        values = kernels.xp.ascontiguousarray(put(kernels, part))
        if values.dtype.char not in KERNEL_TYPES:
            with np.errstate(over="ignore"):
                values = values.astype(np.float32)
        has_holes = values.dtype.kind == "f" and not (
            float(values.min()) > -LARGEST_MEASUREMENT and float(values.max()) < LARGEST_MEASUREMENT
        )
        if not has_holes:
            return cls(values, None)
        measured = is_measured(values)
        return cls(kernels.xp.where(measured, values, np.float32(0)), measured.astype(np.uint8))

    def filtered(self, kernels: Kernels, apply_filter: Callable[[Kernels, Array], Array]) -> Array:
        """By normalized convolution, in which holes have no weight and so make no edges. Large holes stay NaN."""
        values = apply_filter(kernels, self.values)
        if self.measured is None:
            return values
        xp = kernels.xp
        share = apply_filter(kernels, self.measured)
        normalized = values / xp.maximum(share, np.float32(LEAST_MEASURED_SHARE))
        return cast(Array, xp.where(share >= LEAST_MEASURED_SHARE, normalized, np.float32(np.nan)))


def moved_out_of_holes(positions: Array, block: Array, corner: Array) -> tuple[Array, Array]:
    """The positions, each in a measured voxel, and for each whether it could be put there. `block` begins at `corner`.

    A position in a hole moves into the nearest measured voxel that touches its own, so that a dead pixel costs no cell.
    """
    offsets = np.array(list(itertools.product((0, -1, 1), repeat=3)))
    voxels = np.rint(positions).astype(int)[:, None] + offsets
    in_block = (voxels - corner).clip(0, np.subtract(block.shape, 1))
    measured = is_measured(host(block[in_block[..., 0], in_block[..., 1], in_block[..., 2]]))
    voxels = in_block + corner
    places = positions[:, None].clip(voxels - INSIDE_VOXEL, voxels + INSIDE_VOXEL)
    distances = np.where(measured, np.linalg.norm(places - positions[:, None], axis=2), np.inf)
    nearest = places[np.arange(len(positions)), distances.argmin(axis=1)]
    return np.where(measured[:, :1], positions, nearest), np.asarray(measured.any(axis=1))
