"""Reading a job's input, whether it is a file or data that another job has sent."""

from dataclasses import replace
from pathlib import Path

import psutil

from voxlume.compute.io.channel_values import ChannelStack
from voxlume.compute.io.formats import FOLDER
from voxlume.compute.io.guards import Unreadable
from voxlume.compute.io.parts import warn_of_assumed_axes
from voxlume.compute.io.pixel_layout import PixelLayout, layout_of
from voxlume.compute.io.reading import (
    describe_pixels,
    find_format,
    holds_cloud,
    mesh_in,
    open_pixel_file,
    read_cloud,
    read_volume,
)
from voxlume.compute.model.data import Cloud, Image, Mesh, Volume
from voxlume.compute.model.errors import AmbiguousFileError, DataError, FileError, FileWarning
from voxlume.compute.model.notes import collecting_notes, warn
from voxlume.compute.model.sources import FileSource, Input, SentData

MOST_EAGER_BYTES = 1 << 30  # a larger volume is read only where it is needed
MOST_EAGER_SHARE = 1 / 8  # of the free memory, likewise: detection needs several times the volume


def is_cloud(source: Input) -> bool:
    if isinstance(source, FileSource):
        return holds_cloud(source.path, source.options)
    return isinstance(source.data, Cloud)


def load_cloud(source: Input) -> Cloud:
    if isinstance(source, FileSource):
        return read_cloud(source.path, **vars(source.options))
    if not isinstance(source.data, Cloud):
        raise DataError(f"What was made from {source.name} holds pixels, not a point cloud.")
    return source.data


def load_mesh(source: Input) -> Mesh | None:
    """The surface of a cloud whose file has faces. Where only those are damaged, its points can still be used."""
    if not isinstance(source, FileSource):
        return None
    try:
        with collecting_notes():  # reading the cloud has reported them
            return mesh_in(source.path, source.options)
    except FileError as error:
        warn(f"{error.text} Its vertices are used without its faces.", FileWarning)
        return None


def load_pixels(source: Input) -> Image | Volume:
    """An image where the file holds one and no part of it is chosen. Otherwise a volume, with all channels unless one is."""
    if isinstance(source, FileSource):
        options = source.options
        with open_pixel_file(source.path, options, None) as layout:
            warn_of_assumed_axes(source, layout)
            if layout.is_image and options.channel is None and not options.time:
                return layout.read_image()
            return layout.read_volume(options.channel, options.time)
    if isinstance(source.data, Cloud):
        raise DataError(f"What was made from {source.name} is a point cloud, not an image or a volume.")
    return source.data


def _layout_of_sent(source: SentData) -> PixelLayout:
    """Sent pixels, described like a file's, so that channels are chosen by the same rules."""
    pixels = load_pixels(source)
    if isinstance(pixels, Image):
        spacing = pixels.metadata.get("spacing", (None, None, None))
        unit = pixels.metadata.get("unit")
        axes = "YXS"
    else:
        spacing = pixels.spacing
        unit = pixels.unit
        axes = "ZYXS" if pixels.rgb else "ZYXC"
    return layout_of(pixels.data, axes[: pixels.data.ndim], spacing=spacing, unit=unit, metadata=pixels.metadata)


def describe_volume(source: Input) -> PixelLayout:
    """For its axes and its type."""
    if isinstance(source, FileSource):
        return describe_pixels(source.path, source.options, "volume")
    return _layout_of_sent(source)


def describe_as_read(source: FileSource) -> PixelLayout:
    """The layout of a file that a job has read, whether as an image or as a volume."""
    with collecting_notes():  # the job has reported them
        try:
            return describe_pixels(source.path, source.options)
        except AmbiguousFileError:
            return describe_pixels(source.path, source.options, "volume")


def is_colour_picture(source: Input) -> bool:
    return describe_volume(source).is_colour_picture


def load_volume(source: Input, channel: int | None) -> Volume:
    """One channel, or with None all of them. A large file is read lazily."""
    if isinstance(source, SentData):
        try:
            return _layout_of_sent(source).read_volume(channel, 0)
        except Unreadable as error:
            raise DataError(f"Cannot use what was made from {source.name}: {error.cause}.") from None
    volume = read_volume(source.path, lazy=True, **{**vars(source.options), "channel": channel})
    if volume.data.nbytes > min(MOST_EAGER_BYTES, MOST_EAGER_SHARE * psutil.virtual_memory().available):
        return volume
    return replace(volume, data=volume.data[...])


def load_channels(source: Input, layout: PixelLayout, loaded: Volume | None = None) -> ChannelStack:
    """All of them, whichever the source's options choose. `loaded` is a part that has been read, and may be all."""
    is_gray_with_alpha = layout.size("C") == 1 and layout.size("S") == 2
    if loaded is None or (loaded.channels > 1 and loaded.data.ndim == 3):
        loaded = load_volume(source, None)
    channels = ChannelStack.of(loaded)
    return channels.only_first() if is_gray_with_alpha else channels


def at_time(source: FileSource, time: int) -> FileSource:
    return replace(source, options=replace(source.options, time=time))


def as_time_lapse(source: FileSource) -> FileSource:
    """A folder of numbered files, which would be stacked as slices, with each file as a time point."""
    if source.options.axes or not Path(source.path).is_dir():
        return source
    if find_format(Path(source.path), source.options) is not FOLDER:
        return source
    with collecting_notes():  # the job reports them
        try:
            axes = describe_pixels(source.path, source.options, "volume").axes or ""
        except AmbiguousFileError as error:
            with_time_first = [choice for choice in error.choices if error.option == "axes" and choice[0] == "T"]
            if len(with_time_first) != 1:
                raise
            axes = with_time_first[0]
    if "T" not in axes and axes.startswith("Z"):
        axes = "T" + axes[1:]
    return replace(source, options=replace(source.options, axes=axes))
