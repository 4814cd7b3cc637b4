"""A volume as it is shown. Its planes are cut on a background thread, since they may have to be read first."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from voxlume.compute.detect.boxes import voxel_box
from voxlume.compute.detect.counting import MeasuredVoxelMask
from voxlume.compute.detect.inputs import DetectInput
from voxlume.compute.figure.channels import ChannelStyle, composite, file_styles, is_photo
from voxlume.compute.figure.contrast import thinned, to_bytes
from voxlume.compute.io.fill_values import is_measured
from voxlume.compute.io.inputs import MOST_EAGER_BYTES
from voxlume.compute.model.lazy import LazyArray
from voxlume.gui.views.plane_axes import PLANE_AXES
from voxlume.kernels.interface import Array

WHOLE_PLANE = (slice(None), slice(None))

# The most voxels along z, y and x of a thinned copy
OVERVIEW_SHAPE = (384, 384, 384)  # for the 3-D view; it is within any graphics card's texture limit
LAZY_OVERVIEW_SHAPE = (96, 384, 384)  # fewer slices, since each is read from the disk


class PlaneKey(NamedTuple):
    axis: int  # that it lies across
    position: int | None  # along that axis; None gives the maximum projection
    rows_and_columns: tuple[slice, slice]
    styles: tuple[ChannelStyle, ...]


class Plane(NamedTuple):
    key: PlaneKey
    values: Array  # (rows, columns, channels)
    shown: Array  # uint8


def cut(voxels: Array, axis: int, position: int, rows_and_columns: tuple[slice, slice] = WHOLE_PLANE) -> Array:
    """A plane with the rows and columns of `PLANE_AXES`."""
    rows, columns = rows_and_columns
    if axis == 0:
        return voxels[position, rows, columns]
    if axis == 1:
        return voxels[rows, position, columns]
    return voxels[columns, rows, position].swapaxes(0, 1)


class DisplayVolume:
    """`voxels` are those that cells are found in, and `file_styles` say how all channels are shown at first."""

    def __init__(self, data: DetectInput) -> None:
        assert data.channels is not None
        self.voxels = data.volume.data
        self.shape = self.voxels.shape
        self.lazy = isinstance(self.voxels, LazyArray)
        self.measured = MeasuredVoxelMask(self.voxels)
        self.channels = data.channels
        is_stained = data.colours is not None and data.colours.is_stained
        self.file_styles = file_styles(data.channels, share_limits=is_stained or is_photo(data.channels))
        self._projections: dict[int, Array] = {}

    @property
    def _is_on_disk(self) -> bool:
        """All channels together may be too large for the memory, although one is not."""
        values = self.channels.values
        return self.lazy or (isinstance(values, LazyArray) and values.nbytes > MOST_EAGER_BYTES)

    @cached_property
    def _overview(self) -> Array:
        return thinned(self.channels.values, LAZY_OVERVIEW_SHAPE if self._is_on_disk else OVERVIEW_SHAPE)

    def overview(self, styles: Sequence[ChannelStyle]) -> Array:
        """uint8, for the 3-D view: the brightest of the channels that show."""
        shown = np.zeros(self._overview.shape[:3], np.uint8)
        for channel, style in enumerate(styles):
            if style.is_shown:
                np.maximum(shown, to_bytes(self._overview[..., channel], style.span), out=shown)
        return shown

    def plane(self, key: PlaneKey) -> Plane:
        if key.position is None:
            values = self._projection(key)
        else:
            values = cut(self.channels.values, key.axis, key.position, key.rows_and_columns)
        return Plane(key, values, composite(values, key.styles))

    def brightest_along(self, axis: int, place: Array) -> Array:
        """The place, moved along that axis to the voxel that a projection shows there."""
        line = list(voxel_box(place.clip(0, np.subtract(self.shape, 1))))
        line[axis] = slice(None)
        values = self.voxels[tuple(line)].ravel()
        moved = place.astype(float)
        moved[axis] = np.where(is_measured(values), values, -np.inf).argmax()
        return moved

    def _projection(self, key: PlaneKey) -> Array:
        """That of a volume on the disk comes from a thinned copy, and is enlarged."""
        if key.axis not in self._projections:
            values = self._overview if self._is_on_disk else self.channels.values[...]
            self._projections[key.axis] = cut(np.fmax.reduce(values, key.axis, keepdims=True), key.axis, 0)
        projection = self._projections[key.axis]

        def indices(side: int) -> Array:
            full_size = self.shape[PLANE_AXES[key.axis][side]]
            return np.asarray(np.arange(full_size)[key.rows_and_columns[side]] * projection.shape[side] // full_size)

        return np.asarray(projection[indices(0)][:, indices(1)])
