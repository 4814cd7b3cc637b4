"""A volume as it is shown. Its planes are cut on a background thread, since they may have to be read first."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from voxlume.compute.detect.boxes import voxel_box
from voxlume.compute.detect.counting import MeasuredVoxelMask
from voxlume.compute.detect.inputs import DetectInput
from voxlume.compute.io.fill_values import is_measured, with_nan_for
from voxlume.compute.io.inputs import load_volume
from voxlume.compute.model.lazy import LazyArray
from voxlume.gui.views.contrast import Span, composite, to_bytes
from voxlume.gui.views.layers import contrast_limits
from voxlume.gui.views.plane_axes import PLANE_AXES
from voxlume.kernels.interface import Array

WHOLE_PLANE = (slice(None), slice(None))

# The most voxels along z, y and x of a thinned copy
PROBE_SHAPE = (8, 128, 128)  # for the contrast; a lazy volume gives so few at once
OVERVIEW_SHAPE = (384, 384, 384)  # for the 3-D view; it is within any graphics card's texture limit
LAZY_OVERVIEW_SHAPE = (96, 384, 384)  # fewer slices, since each is read from the disk

CONTRAST_QUANTILES = (0.002, 0.999)  # shown as black and white; cells may fill very little of a volume
MOST_SPANS_BEYOND = 20  # the sliders end this far from the first span, so that a hot pixel leaves them usable


class PlaneKey(NamedTuple):
    axis: int  # that it lies across
    position: int | None  # along that axis; None gives the maximum projection
    rows_and_columns: tuple[slice, slice]
    span: Span
    all_channels: bool


class Plane(NamedTuple):
    key: PlaneKey
    values: Array  # of the channel that cells are found in
    shown: Array  # uint8


class _Channels(NamedTuple):
    voxels: Array  # (Z, Y, X, C)
    spans: list[Span]
    rgb: bool


def cut(voxels: Array, axis: int, position: int, rows_and_columns: tuple[slice, slice] = WHOLE_PLANE) -> Array:
    """A plane with the rows and columns of `PLANE_AXES`."""
    rows, columns = rows_and_columns
    if axis == 0:
        return voxels[position, rows, columns]
    if axis == 1:
        return voxels[rows, position, columns]
    return voxels[columns, rows, position].swapaxes(0, 1)


def _thinned(voxels: Array, most: Sequence[int]) -> Array:
    steps = [math.ceil(side / count) for side, count in zip(voxels.shape, most, strict=False)]
    return voxels[tuple(slice(None, None, step) for step in steps)]


def _without_extremes(values: Array) -> Span:
    """Few values have no quantile that an extreme one does not pull along, unless it is one of the values."""
    low, high = CONTRAST_QUANTILES
    return float(np.quantile(values, low, method="higher")), float(np.quantile(values, high, method="lower"))


class DisplayVolume:
    """`value_range` is about that of all its values but far outliers, and `span` the part of it that is shown at first."""

    def __init__(self, data: DetectInput) -> None:
        assert data.source is not None
        self.voxels = data.volume.data
        self.shape = self.voxels.shape
        self.lazy = isinstance(self.voxels, LazyArray)
        self.has_channels = data.volume.channels > 1
        self.measured = MeasuredVoxelMask(self.voxels)
        self._source = data.source
        self._channel = data.channel
        self._projections: dict[tuple[int, bool], Array] = {}

        probes = _thinned(self.voxels, PROBE_SHAPE).ravel()
        finite = probes[is_measured(probes)].astype(float)
        self.value_range: Span = (0, 1)
        self.span: Span = (0, 1)
        if finite.size:
            lowest, highest = float(finite.min()), float(finite.max())
            black, white = _without_extremes(finite)
            if white > black:
                reach = MOST_SPANS_BEYOND * (white - black)
                self.value_range = max(lowest, black - reach), min(highest, white + reach)
                self.span = black, white
            else:
                self.value_range = self.span = lowest, highest

    @cached_property
    def overview(self) -> Array:
        return _thinned(self.voxels, LAZY_OVERVIEW_SHAPE if self.lazy else OVERVIEW_SHAPE)

    @cached_property
    def _channels(self) -> _Channels:
        volume = load_volume(self._source, channel=None)
        voxels = with_nan_for(volume.metadata.get("nodata"), volume.data, volume.rgb)
        probes = _thinned(voxels, PROBE_SHAPE)
        spans = [contrast_limits(probes[..., channel].ravel()) for channel in range(probes.shape[3])]
        return _Channels(voxels, spans, volume.rgb)

    def plane(self, key: PlaneKey) -> Plane:
        voxels = self._channels.voxels if key.all_channels else self.voxels
        if key.position is None:
            values = self._projection(voxels, key)
        else:
            values = cut(voxels, key.axis, key.position, key.rows_and_columns)
        if not key.all_channels:
            return Plane(key, values, to_bytes(values, key.span))

        # The window and the level apply to the channel that cells are found in, or to all three colours.
        planes = [
            to_bytes(values[..., channel], key.span if self._channel in (channel, None) else span)
            for channel, span in enumerate(self._channels.spans)
        ]
        detected = values[..., :3].mean(axis=2) if self._channel is None else values[..., self._channel]
        return Plane(key, detected, composite(planes, self._channels.rgb))

    def brightest_along(self, axis: int, place: Array) -> Array:
        """The place, moved along that axis to the voxel that a projection shows there."""
        line = list(voxel_box(place.clip(0, np.subtract(self.shape, 1))))
        line[axis] = slice(None)
        values = self.voxels[tuple(line)].ravel()
        moved = place.astype(float)
        moved[axis] = np.where(is_measured(values), values, -np.inf).argmax()
        return moved

    def _projection(self, voxels: Array, key: PlaneKey) -> Array:
        """That of a lazy volume comes from a thinned copy, and is enlarged."""
        cache_key = key.axis, key.all_channels
        if cache_key not in self._projections:
            if self.lazy:
                voxels = _thinned(voxels, LAZY_OVERVIEW_SHAPE) if key.all_channels else self.overview
            self._projections[cache_key] = cut(np.fmax.reduce(voxels, key.axis, keepdims=True), key.axis, 0)
        projection = self._projections[cache_key]

        def indices(side: int) -> Array:
            full_size = self.shape[PLANE_AXES[key.axis][side]]
            return np.asarray(np.arange(full_size)[key.rows_and_columns[side]] * projection.shape[side] // full_size)

        return np.asarray(projection[indices(0)][:, indices(1)])
