"""Adding up the ICP_SUMS of LANES pairs at a time. Each lane has float64 sums of its own: (ICP_SUMS, LANES)."""

import numpy as np

from voxlume.kernels.cpu.lanes import LANES, Lanes, aligned_full, load, store, where
from voxlume.kernels.cpu.runtime import inline
from voxlume.kernels.cpu.vectors import Vector, cross, dot
from voxlume.kernels.interface import ATB, ICP_SUMS, PAIRS, POSITION, SQUARED_ERROR, SQUARED_POSITION, Array

# For the kernels, which index with plain numbers
ATB_START: int = ATB.start
POSITION_START: int = POSITION.start


def new_sums() -> Array:
    return aligned_full((ICP_SUMS, LANES), 0, np.float64)


@inline
def add_to(sums: Array, entry: int, values: Lanes) -> None:
    store(sums, entry * LANES, load(sums, entry * LANES) + values)


@inline
def add_row(sums: Array, p: Vector, m: Vector, offset: Vector, weight: Lanes) -> None:
    """Add the row [p x m, m] = -m . offset to the normal equations."""
    a = cross(p, m) + m
    b = -dot(m, offset)
    entry = 0
    for i in range(6):
        weighted = weight * a[i]
        for j in range(i, 6):
            add_to(sums, entry, weighted * a[j])
            entry += 1
        add_to(sums, ATB_START + i, weighted * b)


@inline
def add_pairs(sums: Array, p: Vector, squared_error: Lanes, is_pair: Lanes) -> None:
    """Add to the sums that follow the normal equations."""
    add_to(sums, SQUARED_ERROR, where(is_pair, squared_error, 0))
    for axis in range(3):
        add_to(sums, POSITION_START + axis, where(is_pair, p[axis], 0))
    add_to(sums, SQUARED_POSITION, where(is_pair, dot(p, p), 0))
    add_to(sums, PAIRS, where(is_pair, 1.0, 0))
