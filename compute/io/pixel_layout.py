"""How every image and volume format describes its pixels before any is read, and how an image or a volume is read from that.

Axes are named by letters: T for time, C for channels, Z, Y and X for space, and S for the samples of a colour pixel (red,
green, blue and alpha).
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from voxlume.compute.io.channels import for_channel
from voxlume.compute.io.guards import Ambiguous, Unreadable, require_memory, size_of
from voxlume.compute.io.units import unit_name
from voxlume.compute.io.unnamed_axes import MAX_SAMPLES, RGB_SAMPLES, assumption_of_slices, guess_axes
from voxlume.compute.model.data import Image, Spacing, Volume
from voxlume.compute.model.read_options import ReadOptions
from voxlume.kernels.interface import Array

Index = tuple[int | slice, ...]  # with an entry for each axis

KNOWN_AXES = "TCZYXS"


@dataclass(frozen=True)
class PixelLayout:
    """The array in a file, as the file orders it."""

    axes: str | None  # a letter for each axis; None where the file does not say
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    load: Callable[[Index], Array]  # reads array[index]
    spacing: Sequence[float | None] = (None, None, None)  # z, y, x; None or 0 where unknown
    unit: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)  # for the `Image` or `Volume`
    doubt: Ambiguous | None = None  # where the file's own axes cannot be trusted: what is asked, unless they are given
    assumption: str = ""  # where they are only likely: what a job tells the user, after the file's name

    def size(self, axis: str) -> int:
        """The length of an axis, or 1 if there is no such axis."""
        if self.axes is None or axis not in self.axes:
            return 1
        return self.shape[self.axes.index(axis)]

    @property
    def is_image(self) -> bool:
        """Whether it is one plane, gray or in colour."""
        plane_count = self.size("Z") * self.size("T") * self.size("C")
        return plane_count == 1 and self.size("S") <= MAX_SAMPLES

    @property
    def could_be_depth(self) -> bool:
        """Whether it is one plane of numbers with more than 8 bits."""
        return self.is_image and self.size("S") == 1 and self.dtype.itemsize > 1

    @property
    def is_colour_picture(self) -> bool:
        """Whether its only channels are red, green, blue and perhaps alpha."""
        return self.size("C") == 1 and self.size("S") in RGB_SAMPLES

    def with_named_axes(self, options: ReadOptions, wanted: str | None) -> "PixelLayout":
        """A checked copy whose axes are the user's, or else the file's, or else guessed from the shape.

        `wanted` is "image" or "volume" where the caller has said which.
        """
        if self.dtype.kind not in "buif":
            raise Unreadable(f"it holds values of type {self.dtype}, not real numbers")
        if len(self.shape) < 2 or 0 in self.shape:
            raise Unreadable(f"it holds an array of shape {self.shape}, which is no image")
        given_axes = (options.axes or "").upper()
        if self.doubt is not None and not given_axes:
            raise self.doubt
        axes = given_axes or self.axes or guess_axes(self.shape, wanted)
        one_letter_each = len(axes) == len(set(axes)) == len(self.shape)
        if not one_letter_each or not set("YX") <= set(axes) <= set(KNOWN_AXES):
            raise Unreadable(
                f"the axes {axes} do not fit its shape {self.shape}: give one of T, C, Z, Y, X, S for each"
            )
        if given_axes:
            return replace(self, axes=axes, assumption="")
        if self.axes is None and axes == "ZYX":
            return replace(self, axes=axes, assumption=assumption_of_slices(self.shape[0]))
        return replace(self, axes=axes)

    def read_image(self) -> Image:
        """Read it as one image. A stack is refused."""
        if not self.is_image:
            counts = {
                "slices": self.size("Z"),
                "channels": self.size("C") * self.size("S"),
                "time points": self.size("T"),
            }
            listed = ", ".join(f"{count} {name}" for name, count in counts.items() if count > 1)
            raise Unreadable(f"it holds a stack ({listed}), not one image. Read it as a volume")
        data = self._read({"T": 0, "C": 0, "Z": 0}, "YXS")
        if self.size("S") == 1:
            data = data[..., 0]
        metadata = for_channel(self.metadata, None, 1)
        spacing = self._valid_spacing()
        if any(spacing):
            metadata |= {"spacing": spacing, "unit": unit_name(self.unit)}
        return Image(data, metadata)

    def read_volume(self, channel: int | None, time: int, box: tuple[slice, ...] = ()) -> Volume:
        """Read one time point of one channel, or of all channels for None. `box` limits Z, Y and X.

        Each sample of a colour pixel counts as a channel.
        """
        sample_count = self.size("S")
        channel_count = self.size("C") * sample_count
        time_count = self.size("T")
        require_index("channel", channel or 0, channel_count)
        require_index("time point", time, time_count)
        if channel is None:
            data = self._read({"T": time}, "ZYXCS", box)
            channel_axis = (channel_count,) if channel_count > 1 else ()
            data = data.reshape(data.shape[:3] + channel_axis)
        else:
            stored_channel, sample = divmod(channel, sample_count)
            data = self._read({"T": time, "C": stored_channel, "S": sample}, "ZYX", box)
        rgb = channel is None and self.is_colour_picture
        metadata = for_channel(self.metadata, channel, channel_count)
        return Volume(data, self._valid_spacing(), unit_name(self.unit), channel_count, time_count, rgb, metadata)

    def _read(self, fixed: Mapping[str, int], order: str, box: tuple[slice, ...] = ()) -> Array:
        """The pixels at one index of each `fixed` axis, with the axes of `order`. `box` has slices for the first of those.

        An axis that the file lacks gets length 1. The array is contiguous, writable and in this machine's byte order, and
        booleans become 0 and 255.
        """
        assert self.axes is not None
        slices = dict.fromkeys(self.axes + order, slice(None))
        slices.update(zip(order, box, strict=False))
        shape = [len(range(self.size(axis))[slices[axis]]) for axis in order]
        require_memory(size_of(shape, self.dtype.itemsize))

        index = tuple(fixed.get(axis, slices[axis]) for axis in self.axes)
        data = np.asarray(self.load(index))
        loaded_axes = [axis for axis in self.axes if axis not in fixed]
        permutation = [loaded_axes.index(axis) for axis in order if axis in loaded_axes]
        data = data.transpose(permutation).reshape(shape)
        if data.dtype == bool:
            return data.astype(np.uint8) * np.uint8(255)
        return np.require(data, data.dtype.newbyteorder("="), ["C_CONTIGUOUS", "WRITEABLE", "ENSUREARRAY"])

    def _valid_spacing(self) -> Spacing:
        """None for each step that is zero or not finite. A negative one says only which way its axis runs."""
        z, y, x = (abs(float(step)) if step and math.isfinite(step) else None for step in self.spacing)
        return z, y, x


def require_index(name: str, index: int, count: int) -> None:
    if index >= count:
        raise Unreadable(f"it has no {name} {index}: there are {count}, counted from 0")


def layout_of(data: Array, axes: str | None, **details: Any) -> PixelLayout:
    """The layout of an array that is already in memory. `details` are the spacing, unit and metadata."""
    return PixelLayout(axes, data.shape, data.dtype, lambda index: data[index], **details)
