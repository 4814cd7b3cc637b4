"""A volume's channels in one form, as they are measured and shown."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import numpy as np

from voxlume.compute.io.channels import Colour, for_channel
from voxlume.compute.io.fill_values import with_nan_for
from voxlume.compute.model.data import Volume
from voxlume.compute.model.lazy import LazyArray, reshaped
from voxlume.compute.runtime.backends import host
from voxlume.kernels.interface import Array

COLOURS = 3  # red, green and blue, which alpha may follow
PLACEHOLDER_NAME = re.compile(r"c:\d+/\d+ ")  # Bio-Formats labels a plane so, and then with the name of its file
COLOUR_NAMES = ("Red", "Green", "Blue")


class IntensityRescale(NamedTuple):
    """From stored values to real ones, as DICOM gives it."""

    slope: float = 1
    intercept: float = 0
    unit: str = ""

    @classmethod
    def of(cls, metadata: Mapping[str, Any]) -> "IntensityRescale":
        return cls(*metadata.get("value_scale", ()))

    @property
    def changes_values(self) -> bool:
        return (self.slope, self.intercept) != (1, 0)

    def real(self, stored: Any) -> Any:
        return stored * np.float64(self.slope) + self.intercept if self.changes_values else stored

    def stored(self, real: float) -> float:
        return (real - self.intercept) / self.slope


class ChannelStack(NamedTuple):
    """All channels of one time point."""

    values: Array  # from `channel_values`
    names: tuple[str, ...]  # empty for one that the file does not name
    colours: tuple[Colour, ...] = ()  # none if the file has none
    rgb: bool = False
    display_range: tuple[float, float] | None = None  # the real values that the file wants as black and white
    value_unit: str = ""

    @classmethod
    def of(cls, volume: Volume) -> "ChannelStack":
        values = channel_values(volume)
        count = values.shape[3]
        metadata = for_channel(volume.metadata, None, count)
        names = metadata.get("channel_names", COLOUR_NAMES if volume.rgb else ("",) * count)
        names = ["" if PLACEHOLDER_NAME.match(name) else name for name in names]
        colours = tuple(np.asarray(lut)[:, -1].tolist() for lut in metadata.get("channel_luts", ()))
        unit = IntensityRescale.of(metadata).unit
        return cls(values, tuple(names), colours, volume.rgb, metadata.get("display_range"), unit)

    def title(self, channel: int) -> str:
        return self.names[channel] or f"Channel {channel}"

    def only_first(self) -> "ChannelStack":
        return self._replace(values=first_channels(self.values, 1), names=self.names[:1], colours=self.colours[:1])


def channel_values(volume: Volume) -> Array:
    """(Z, Y, X, C) in real units, without alpha and with NaN in the holes. It may be lazy."""
    stored = data = with_nan_for(volume.metadata.get("nodata"), volume.data, volume.rgb)
    scale = IntensityRescale.of(volume.metadata)
    if scale.changes_values:
        dtype = np.result_type(stored.dtype, np.float32)
        data = cast(Array, LazyArray(stored.shape, dtype, lambda box: scale.real(host(stored[box])).astype(dtype)))
    if data.ndim == 3:
        return reshaped(data, (*data.shape, 1))
    return first_channels(data, COLOURS) if volume.rgb else data


def first_channels(values: Array, count: int) -> Array:
    if isinstance(values, LazyArray):
        return cast(Array, LazyArray((*values.shape[:3], count), values.dtype, values.__getitem__))
    return values[..., :count]
