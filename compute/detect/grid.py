"""The grid that votes are cast on: the volume resampled until a cell is a few voxels in radius.

So the time hardly depends on the cell radius, and thick slices work. *Source* means the volume as it was given, and
all triples are in (z, y, x) order.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from voxlume.compute.detect.boxes import Slices
from voxlume.compute.detect.filters import ResampledExcerpt
from voxlume.kernels.interface import Array, Floats3, Ints3

# A cell's radius, in the grid's voxels
GRID_RADIUS = 4  # finer grids found no more cells, and the work grows with the fifth power of this
THICK_SLICE_RADIUS = 3  # thick slices are interpolated up to this, as far as memory allows
LARGEST_RADIUS = 2 * GRID_RADIUS  # bounds the cone along an axis that is much thinner than a cell

REACH = 1.4  # radii: the length of a voter's cone; tuned

_kept = lru_cache(maxsize=128)  # a pass asks for the same few numbers dozens of times


class VotingGrid(NamedTuple):
    """A resampling of the source over the same extent."""

    source: Ints3  # the source's shape
    shape: Ints3
    source_radii: Floats3  # of a cell, in the source's voxels

    @classmethod
    def of(cls, source: Ints3, radii: Floats3) -> "VotingGrid":
        """The grid for cells of these radii, in the source's voxels."""
        rz, ry, rx = (max(radius, 1.0) for radius in radii)
        depth = _shrunk(source[0], rz)
        height = _shrunk(source[1], ry)
        width = _shrunk(source[2], rx)
        if rz < THICK_SLICE_RADIUS and depth > 1:
            affordable = source[1] * source[2] / (height * width)  # the grid then has as many voxels as the source
            depth = round(depth * min(THICK_SLICE_RADIUS / rz, affordable))
        return cls(source, (depth, height, width), (rz, ry, rx))

    @property
    def steps(self) -> Array:
        """The size of its voxels, in the source's."""
        return np.asarray(np.divide(self.source, self.shape))

    @property
    @_kept
    def radii(self) -> Floats3:
        """Of a cell, in its own voxels."""
        z, y, x = np.minimum(self.source_radii / self.steps, LARGEST_RADIUS).tolist()
        return z, y, x

    @property
    @_kept
    def reach(self) -> Ints3:
        """The semi-axes of the ellipsoid at which a voter's cone ends, in its own voxels."""
        z, y, x = (max(round(REACH * radius), 1) for radius in self.radii)
        return z, y, x

    @property
    @_kept
    def scale(self) -> Floats3:
        """From its voxels to radii. Angles are measured in radii, so that a cell is a sphere."""
        z, y, x = self.radii
        return 1 / z, 1 / y, 1 / x

    @property
    @_kept
    def oversampling(self) -> float:
        """How many of its voxels interpolation made out of one."""
        return math.prod(max(1 / step, 1) for step in self.steps.tolist())

    def to_source(self, positions: Array) -> Array:
        """From its voxels to the source's. Whole numbers are the centres of voxels in both."""
        in_source = (positions + 0.5) * self.steps - 0.5
        return np.asarray(in_source.clip(0, np.subtract(self.source, 1)))


def _shrunk(side: int, radius: float) -> int:
    """The length of an axis on which a cell has at most GRID_RADIUS."""
    zoom = min(GRID_RADIUS / radius, 1)
    return max(round(side * zoom), 1)


def resampling_to_source(grid: VotingGrid, source_box: Slices) -> ResampledExcerpt:
    """What turns a block of the grid into this box of the source."""
    return ResampledExcerpt(grid.shape, grid.source, (0, 0, 0), source_box)
