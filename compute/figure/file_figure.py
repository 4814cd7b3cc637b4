"""`voxlume figure`: one slice of a file, or its projection, with its channels in colour."""

from dataclasses import dataclass

import numpy as np

from voxlume.compute.figure.channels import (
    ChannelSettings,
    chosen_styles,
    composite,
    file_styles,
    is_photo,
    labels_by_channel,
)
from voxlume.compute.figure.pictures import FigureLegends, FigureSettings, figure_size, resized, with_legends
from voxlume.compute.io.inputs import describe_volume, load_channels, load_volume
from voxlume.compute.io.parts import unused_time_points, warn_of_assumed_axes
from voxlume.compute.io.units import length_label, unit_text
from voxlume.compute.model.errors import FileWarning, SettingError
from voxlume.compute.model.notes import warn
from voxlume.compute.model.settings import setting
from voxlume.compute.model.sources import FileSource
from voxlume.kernels import progress
from voxlume.kernels.interface import Array


@dataclass(frozen=True, kw_only=True)
class FileFigureSettings(FigureSettings, ChannelSettings):
    slice: int | None = setting(
        None, int, "Slice", "The slice, from 0. Otherwise it is the middle one.", low=0, unset="Middle"
    )
    projection: bool = setting(False, bool, "Maximum projection", "The brightest voxel along z, in place of one slice.")
    pixel_size: float | None = setting(
        None, float, "Pixel size", "In µm, in place of the file's.", positive=True, unset="From the file"
    )


def _plane(values: Array, settings: FileFigureSettings) -> Array:
    if not settings.projection:
        index = len(values) // 2 if settings.slice is None else settings.slice
        if index >= len(values):
            raise SettingError(f"There is no slice {index}: there are {len(values)}, counted from 0.")
        return np.asarray(values[index])
    brightest: Array = values[0]
    for index in range(1, len(values)):
        progress.report("Projecting", index / len(values))
        brightest = np.fmax(brightest, values[index])
    return brightest


def figure_of_file(source: FileSource, settings: FileFigureSettings) -> Array:
    """(H, W, 3) uint8. Where the source's options choose a channel, only that one shows."""
    layout = describe_volume(source)
    warn_of_assumed_axes(source, layout)
    for warning in unused_time_points(source, layout.size("T")):
        warn(warning.text, FileWarning, "Choose with --time.")
    volume = load_volume(source, None)
    channels = load_channels(source, layout, volume)
    named = [entry[0] for entry in (*settings.show, *settings.hide, *settings.colour, *settings.limits)]
    highest = max(source.options.channel or 0, *named, *labels_by_channel(settings.label), 0)
    if highest >= len(channels.names):
        raise SettingError(f"There is no channel {highest:g}: there are {len(channels.names)}, counted from 0.")
    styles = chosen_styles(file_styles(channels, is_photo(channels)), settings)
    if source.options.channel is not None:
        styles = tuple(
            style._replace(is_shown=channel == source.options.channel) for channel, style in enumerate(styles)
        )

    _, rows, columns, _ = channels.values.shape
    _, step_y, step_x = volume.spacing
    unit = length_label(volume.unit, is_calibrated=bool(step_x))
    if settings.pixel_size is not None:
        step_y = step_x = settings.pixel_size
        unit = unit_text("um")
    extent = rows * (step_y or step_x or 1), columns * (step_x or 1)
    height, width = figure_size(extent, columns, settings.width)
    pixels = resized(composite(_plane(channels.values, settings), styles), height, width)
    return with_legends(
        pixels, FigureLegends.of_channels(extent[1] / width, unit, styles, channels.value_unit), settings
    )
