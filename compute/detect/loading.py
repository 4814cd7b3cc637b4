"""Reading what detection runs on: one channel to find the cells in, all channels to measure, and the named files."""

from collections.abc import Sequence
from dataclasses import replace

from voxlume.compute.detect.gray import ColourPicture, as_gray_volume, has_colours
from voxlume.compute.detect.inputs import DetectInput, channel_for
from voxlume.compute.detect.known import read_known_cells
from voxlume.compute.detect.missing import without_undeclared_fill
from voxlume.compute.detect.settings import DetectJobSettings
from voxlume.compute.io.channel_values import ChannelStack
from voxlume.compute.io.inputs import (
    at_time,
    describe_as_read,
    describe_volume,
    load_channels,
    load_pixels,
    load_volume,
)
from voxlume.compute.io.parts import warn_of_assumed_axes
from voxlume.compute.io.pixel_layout import PixelLayout
from voxlume.compute.io.tables.stack_order import StackOrder
from voxlume.compute.model.errors import DataError
from voxlume.compute.model.read_options import DEFAULT_READ_OPTIONS
from voxlume.compute.model.sources import FileSource, Input, SentData


def load(inputs: Sequence[Input]) -> DetectInput:
    source = inputs[0]
    layout = describe_volume(source)
    default_channel = None if layout.is_colour_picture else 0
    channel = channel_for(source, default_channel)
    warn_of_assumed_axes(source, layout)
    volume = load_volume(source, channel)
    voxels = without_undeclared_fill(as_gray_volume(volume), source.name)
    gray = replace(volume, data=voxels, rgb=False)
    origin = source.origin if isinstance(source, SentData) else None
    return DetectInput(
        gray,
        source,
        default_channel,
        stack=_stack_order(source, layout, channel),
        colours=ColourPicture(volume, voxels) if has_colours(volume) else None,
        channels=_with_holes(load_channels(source, layout, gray if volume.channels == 1 else volume), source.name),
        original=None if origin is None else _channels_as_read(origin),
    )


def _with_holes(channels: ChannelStack, name: str) -> ChannelStack:
    return channels._replace(values=without_undeclared_fill(channels.values, name))


def _channels_as_read(origin: FileSource) -> ChannelStack:
    """All those of a file that another job has read, whether as an image or as a volume."""
    whole = replace(origin, options=replace(origin.options, channel=None))
    pixels = SentData(origin.name, load_pixels(whole), DEFAULT_READ_OPTIONS)
    return _with_holes(load_channels(pixels, describe_volume(pixels)), origin.name)


def _stack_order(source: Input, layout: PixelLayout, channel: int | None) -> StackOrder:
    """Sent pixels keep their place in the file that they came from, since markers are opened on that file."""
    if isinstance(source, FileSource) or source.origin is None:
        return StackOrder.of(layout, channel, source.options.time)
    chosen = source.origin.options
    return StackOrder.of(
        describe_as_read(source.origin), channel if chosen.channel is None else chosen.channel, chosen.time
    )


def load_named_files(data: DetectInput, settings: DetectJobSettings) -> DetectInput:
    if settings.measure_on:
        data = data._replace(original=_channels_to_measure(data, settings.measure_on, settings.measure_time))
    if settings.known:
        options = DEFAULT_READ_OPTIONS if data.source is None else data.source.options
        data = data._replace(known=read_known_cells(settings.known, data.volume.data.shape, data.stack, options))
    return data


def _channels_to_measure(data: DetectInput, path: str, time: int | None) -> ChannelStack:
    source = FileSource(path)
    layout = describe_volume(source)
    if time is None and layout.size("T") != data.stack.times:
        raise DataError(
            f"{source.name} has {layout.size('T')} time points, but the input has {data.stack.times}.",
            flag_hint="Choose one with --measure-time.",
        )
    channels = load_channels(at_time(source, data.stack.time if time is None else time), layout)
    shape = channels.values.shape[:3]
    if shape != data.volume.data.shape:
        raise DataError(f"{source.name} has the shape {shape}, but the input has {data.volume.data.shape}.")
    return _with_holes(channels, source.name)
