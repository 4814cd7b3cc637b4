"""A volume's channels in one form, as they are measured and shown."""

from typing import cast

from voxlume.compute.io.fill_values import with_nan_for
from voxlume.compute.model.data import Volume
from voxlume.compute.model.lazy import LazyArray, reshaped
from voxlume.kernels.interface import Array

COLOURS = 3  # red, green and blue, which alpha may follow


def channel_values(volume: Volume) -> Array:
    """(Z, Y, X, C), without alpha and with NaN in the holes. It may be lazy."""
    data = with_nan_for(volume.metadata.get("nodata"), volume.data, volume.rgb)
    if data.ndim == 3:
        return reshaped(data, (*data.shape, 1))
    return first_channels(data, COLOURS) if volume.rgb else data


def first_channels(values: Array, count: int) -> Array:
    if isinstance(values, LazyArray):
        return cast(Array, LazyArray((*values.shape[:3], count), values.dtype, values.__getitem__))
    return values[..., :count]
