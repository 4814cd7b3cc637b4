"""Counting the cells in a box, and the size of what was measured there."""

import math
from typing import NamedTuple

import numpy as np

from voxlume.compute.detect.pipeline import DetectResult
from voxlume.compute.detect.scoring import is_in_box
from voxlume.compute.detect.settings import Box
from voxlume.compute.io.fill_values import is_measured
from voxlume.compute.model.lazy import LazyArray
from voxlume.kernels.interface import Array

MASK_SHAPE = (64, 512, 512)  # voxels along z, y and x, at most, from which the share of holes is taken...
LAZY_MASK_SHAPE = (8, 512, 512)  # ...and where each slice is read from the disk


class MeasuredVoxelMask:
    """Which of a volume's voxels are no holes, at every few of them. Making it reads the volume."""

    def __init__(self, voxels: Array) -> None:
        most = LAZY_MASK_SHAPE if isinstance(voxels, LazyArray) else MASK_SHAPE
        self._steps = [math.ceil(side / count) for side, count in zip(voxels.shape, most, strict=True)]
        self._mask: Array | None = None
        if voxels.dtype.kind == "f":
            mask = is_measured(voxels[tuple(slice(None, None, step) for step in self._steps)])
            self._mask = None if mask.all() else mask

    def share_in(self, low: Array, high: Array) -> float:
        """Of the box between these corners."""
        if self._mask is None:
            return 1.0
        part = self._mask[tuple(map(slice, low // self._steps, -(-high // self._steps)))]
        return int(np.count_nonzero(part)) / max(part.size, 1)


class CellCountInBox(NamedTuple):
    cells: int
    size: float  # the box's measured volume, or in a flat image its area, in the spacing's units


def count_in_box(result: DetectResult, box: Box | None, measured: MeasuredVoxelMask) -> CellCountInBox:
    """The cells that are kept and have their centres in a voxel of the box, or without one of the whole volume."""
    detection = result.detection
    shape = result.data.volume.data.shape
    low, high = np.reshape(box or (0, 0, 0, *shape), (2, 3)).clip(0, shape)
    sides = np.maximum(high - low, 0) * detection.spacing
    size = float(np.prod(sides[1:] if result.data.is_flat else sides))
    is_counted = result.cells.is_kept if box is None else result.cells.is_kept & is_in_box(detection.centres, low, high)
    return CellCountInBox(int(np.count_nonzero(is_counted)), size * measured.share_in(low, high))
