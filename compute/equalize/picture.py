"""Images and stacks in one form, and their values as the unsigned levels that the kernels work on.

A *value* is what a pixel holds, in the image's own type. A *level* is the unsigned 8- or 16-bit number that stands for
it in histograms and look-up tables. An `Encoding` converts between the two.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from voxlume.compute.io.channel_values import IntensityRescale
from voxlume.compute.model.data import Image, Volume
from voxlume.compute.model.errors import DataError
from voxlume.compute.model.nodata import nodata_of
from voxlume.compute.runtime.backends import as_array
from voxlume.kernels.interface import Array

# Conversions go through an image in bands of rows, so that their float64 temporaries stay a fraction of its size.
BANDS_PER_IMAGE = 64
LEAST_BAND_SIZE = 1 << 19  # values; in a smaller band, the cost of each call would count for more


class Picture(NamedTuple):
    """An image or a stack, and what its axes and channels mean."""

    data: Array
    stack: bool  # the first axis counts slices
    shape: tuple[int, ...]  # of one slice
    colours: int  # channels, less alpha
    alpha: bool  # the last channel is opacity
    rgb: bool  # the colours are red, green and blue, and so have a luma
    nodata: Any = None  # the value of holes and padding, in the data's type
    scale: IntensityRescale = IntensityRescale()  # from its values to real ones
    first_channel: int = 0  # the file's number for its first channel

    @property
    def may_have_holes(self) -> bool:
        """Whether a value can be NaN, infinite or no data."""
        return self.data.dtype.kind == "f" or self.nodata is not None

    @property
    def slices(self) -> Sequence[Array] | Array:
        """A single image is a stack of one slice."""
        return self.data if self.stack else (self.data,)

    def channel(self, pixels: Array, index: int) -> Array:
        """One channel of a slice, which may lack the channel axis."""
        return pixels if pixels.ndim == 2 else pixels[..., index]


def as_picture(source: Any, name: str = "image") -> Picture:
    """Check an array, an `Image` or a `Volume`. `name` is what error messages call it."""
    stack = isinstance(source, Volume)
    data = as_array(source.data if stack or isinstance(source, Image) else source, name)
    shape = data.shape[1:] if stack else data.shape
    if len(shape) not in (2, 3) or data.size == 0:
        forms = "(Z, Y, X) or (Z, Y, X, C)" if stack else "(H, W) or (H, W, C)"
        raise DataError(f"{name} must have the shape {forms} and at least one pixel, not {data.shape}.")
    channels = shape[2] if len(shape) == 3 else 1
    if stack and not source.rgb:  # any number of independent channels, as in fluorescence
        alpha = rgb = False
    elif channels <= 4:  # gray or RGB, with or without alpha
        alpha = channels in (2, 4)
        rgb = channels > 2
    else:
        raise DataError(
            f"{name} has {channels} channels, and 4 is the most. For a stack of slices, pass Volume(array)."
        )
    colours = channels - 1 if alpha else channels
    nodata = nodata_of(source.metadata, data.dtype) if isinstance(source, Image | Volume) else None
    scale = IntensityRescale.of(source.metadata if isinstance(source, Image | Volume) else {})
    return Picture(data, stack, shape, colours, alpha, rgb, nodata, scale)


def bands(image: Array) -> Iterator[slice]:
    """Runs of whole rows that together cover the image."""
    band_size = max(LEAST_BAND_SIZE, image.size // BANDS_PER_IMAGE)
    rows = max(band_size * len(image) // image.size, 1)
    return (slice(start, start + rows) for start in range(0, len(image), rows))


class Encoding(NamedTuple):
    """How values become levels. Level 0 stands for the value `low`, and level `top` for `high`.

    The rules:

    - `same`: unsigned 8- and 16-bit values are their own levels.
    - `signed`: signed ones are shifted, so that the type's minimum is level 0.
    - `bytes`: floats in [0, 1] are multiplied by 255 and truncated, as the `shared` method is defined.
    - `binned`: all else falls into 65,536 equal bins from `low` to `high`, which leave out far outliers.
    """

    rule: Literal["same", "signed", "bytes", "binned"]
    top: int
    low: float
    high: float

    @property
    def dtype(self) -> type:
        """The type of the levels."""
        return np.uint8 if self.top == 255 else np.uint16

    def value_of(self, level: Any) -> Any:
        """The value at a level, which may be a fraction or an array."""
        step = self.high / self.top - self.low / self.top  # divided first, since the range itself can overflow
        return self.low + level * step

    def level_of(self, value: float) -> float:
        """The inverse of `value_of`."""
        return (value - self.low) / (self.high / self.top - self.low / self.top)

    def encode(self, xp: Any, values: Array) -> Array:
        """The levels of the values. NaN gets level 0, and what lies outside the range gets the nearer end."""
        if self.rule == "same":
            return values
        levels: Array = xp.empty(values.shape, self.dtype)
        for band in bands(values):
            if self.rule == "signed":
                sign_bit = self.dtype(self.top // 2 + 1)
                levels[band] = values[band].astype(self.dtype) ^ sign_bit
            else:
                scaled = self._fractional_levels(values[band])
                levels[band] = xp.where(scaled > 0, xp.minimum(scaled, self.top), 0)
        return levels

    def _fractional_levels(self, values: Array) -> Array:
        """The levels of the rules `bytes` and `binned`, before they are clipped and truncated."""
        with np.errstate(over="ignore", invalid="ignore"):
            if self.rule == "bytes":
                levels: Array = values.astype(np.promote_types(values.dtype, np.float32)) * 255
            else:
                half_range = self.high / 2 - self.low / 2 or 1  # halved, since the range itself can overflow
                levels = (values.astype(np.float64) / 2 - self.low / 2) / half_range * 65536
        return levels

    def decode(self, levels: Array) -> Array:
        """The values of the levels, in a type that holds them exactly."""
        if self.rule == "same":
            return levels
        if self.rule == "signed":
            return levels.astype(np.int32) + int(self.low)
        if self.rule == "bytes":
            return levels / 255
        share = levels / self.top
        return self.low * (1 - share) + self.high * share


# By `dtype.char`, for the types whose encoding does not depend on the values.
INTEGER_ENCODINGS = {
    "B": Encoding("same", 255, 0, 255),
    "H": Encoding("same", 65535, 0, 65535),
    "b": Encoding("signed", 255, -128, 127),
    "h": Encoding("signed", 65535, -32768, 32767),
}
