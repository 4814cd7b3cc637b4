"""ImageJ's way of storing the spacing and the channels in a TIFF file, for reading and for writing.

The spacing of pixels is TIFF's resolution. The description has that of slices, and a unit that Y and Z can override.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from voxlume.compute.io.channels import is_gray
from voxlume.compute.io.units import METRES_PER_UNIT, convert_length, frame_interval, unit_name
from voxlume.compute.model.data import Volume

Calibration = tuple[list[float | None], str | None]  # the spacing (z, y, x), and its unit

NO_UNIT = "pixel"  # of an axis whose spacing is unknown, beside others that have a unit of length
MAX_BYTES = 2**32 - 2**25  # of pixels: classic TIFF's offsets have 32 bits, and the tags need room too
DISPLAY_MODES = ("composite", "color", "grayscale")

# ImageJ leaves out a slice spacing of 1, whether that was measured or never set. One that is this many times larger or
# smaller than a pixel was never set.
MAX_IMPLIED_ANISOTROPY = 20


def _is_length(unit: str) -> bool:
    return unit_name(unit) in METRES_PER_UNIT


def _slice_spacing(description: Mapping[str, Any], pixel_size: float | None) -> float | None:
    """In the unit of Z, as `pixel_size` is."""
    if "spacing" in description:
        return abs(float(description["spacing"]))
    is_stack = description.get("slices", 1) > 1
    may_be_frames = "finterval" in description and "frames" not in description  # ImageJ calls any third axis slices
    is_plausible = pixel_size is not None and 1 / MAX_IMPLIED_ANISOTROPY <= pixel_size <= MAX_IMPLIED_ANISOTROPY
    return 1.0 if is_stack and is_plausible and not may_be_frames else None


def implies_slice_spacing(description: Mapping[str, Any]) -> bool:
    """Whether a slice spacing that `read_calibration` gives is ImageJ's default, which nobody may have measured."""
    return "spacing" not in description


def read_calibration(description: Mapping[str, Any], y: float | None, x: float | None) -> Calibration | None:
    """`y` and `x` come from the resolution. None if the file is not calibrated."""
    x_unit = str(description.get("unit") or "")
    if not x_unit and "spacing" not in description and (x, y) == (1, 1):
        return None
    y_unit = str(description.get("yunit") or x_unit)
    z_unit = str(description.get("zunit") or x_unit)
    z = _slice_spacing(description, convert_length(x, x_unit, z_unit) if x and _is_length(x_unit) else None)

    unit = next(filter(_is_length, (x_unit, y_unit, z_unit)), x_unit)
    spacing: list[float | None] = []
    for step, step_unit in ((z, z_unit), (y, y_unit), (x, x_unit)):
        is_unknown = not step or (step_unit == NO_UNIT and unit != NO_UNIT)
        spacing.append(None if is_unknown else convert_length(step or 0, step_unit, unit))
    return spacing, unit


def _as_list(entry: Any) -> list[Any]:
    """tifffile gives a list of one as its member."""
    return entry if isinstance(entry, list) else [entry]


def read_channels(description: Mapping[str, Any], page: Any) -> dict[str, Any]:
    """The entries of `Volume.metadata`."""
    metadata: dict[str, Any] = {}
    channel_count = description.get("channels", 1)
    if "LUTs" in description:
        metadata["channel_luts"] = tuple(_as_list(description["LUTs"]))
    elif page.colormap is not None and page.colormap.shape == (3, 256) and channel_count == 1:
        shift = 8 if page.colormap.max() > 255 else 0
        metadata["channel_luts"] = ((page.colormap >> shift).astype(np.uint8),)
    if channel_count > 1 and description.get("mode") in DISPLAY_MODES:
        metadata["display_mode"] = description["mode"]

    if description.get("frames", 1) > 1:
        metadata |= frame_interval(description.get("finterval"), description.get("tunit", "s"))

    # Each plane has a label, in the order channel, slice, time. One that a channel has throughout is its name.
    labels = _as_list(description.get("Labels", []))
    by_channel = tuple(tuple(labels[channel::channel_count]) for channel in range(channel_count))
    if all(len(set(of_channel)) == 1 for of_channel in by_channel):
        metadata["channel_names"] = tuple(of_channel[0] for of_channel in by_channel)
    elif labels and description.get("frames", 1) == 1:
        metadata["slice_labels"] = by_channel
    return metadata


def can_hold(volume: Volume) -> bool:
    types = (np.uint8,) if volume.rgb else (np.uint8, np.uint16, np.float32)
    is_partly_known = any(volume.spacing) and not all(volume.spacing[1:])
    can_mark_unknown = _is_length(volume.unit or "") or not is_partly_known
    return volume.data.dtype.type in types and volume.data.nbytes < MAX_BYTES and can_mark_unknown


def _calibration_entries(volume: Volume) -> dict[str, Any]:
    z, y, x = volume.spacing
    entries: dict[str, Any] = {"spacing": z} if z else {}
    if not volume.unit or not any(volume.spacing):
        return entries
    one_line = volume.unit.replace("\n", " ")  # the description is ASCII, with a line for each value
    unit = one_line.encode("ascii", "backslashreplace").decode()
    entries["unit"] = unit if x else NO_UNIT
    if bool(y) != bool(x):
        entries["yunit"] = unit if y else NO_UNIT
    if bool(z) != bool(x) and (z or len(volume.data) > 1):
        entries["zunit"] = unit if z else NO_UNIT
    return entries


def _plane_labels(metadata: Mapping[str, Any], slice_count: int) -> list[str]:
    by_channel: Sequence[Sequence[str]] = metadata.get("slice_labels", ())
    if by_channel and all(len(labels) == slice_count for labels in by_channel):
        return [label for of_slice in zip(*by_channel, strict=True) for label in of_slice]
    return list(metadata.get("channel_names", ())) * slice_count


def writer_arguments(volume: Volume, axes: str) -> dict[str, Any]:
    """For `tifffile.imwrite`."""
    _, y, x = volume.spacing
    description = {"axes": axes, **_calibration_entries(volume)}
    arguments = {"imagej": True, "resolution": (1 / (x or 1), 1 / (y or 1)), "metadata": description}
    if "T" in axes and "frame_interval" in volume.metadata:
        description["finterval"] = volume.metadata["frame_interval"]
    labels = _plane_labels(volume.metadata, len(volume.data))
    if labels:
        description["Labels"] = labels
    luts = [np.asarray(lut, np.uint8) for lut in volume.metadata.get("channel_luts", ())]
    if "C" in axes:
        description["mode"] = volume.metadata.get("display_mode", "composite" if luts else "grayscale")
        if luts:
            description["LUTs"] = luts
    elif luts and not volume.rgb and not is_gray(luts[0]):
        arguments["colormap"] = luts[0].astype(np.uint16) << 8  # where ImageJ keeps the table of a single channel
        if volume.data.dtype == np.uint8:
            arguments["photometric"] = "palette"
    return arguments
