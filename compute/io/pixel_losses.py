"""What an image or a volume loses in a format, in words that follow the file's name."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from voxlume.compute.io.channels import is_gray, is_plain_ramp
from voxlume.compute.io.volumes.tiff_convention import as_one_slice, convention_for
from voxlume.compute.model.data import Image, Volume


def pixel_losses(format_name: str, value: Image | Volume) -> list[str]:
    """`format_name` is that of a `Writer`."""
    volume = as_one_slice(value) if isinstance(value, Image) else value
    if format_name in ("TIFF", "OME-TIFF"):
        return tiff_losses(volume, convention_for(volume, prefer_ome=format_name == "OME-TIFF"))
    dropped = _meaning_of_values(volume.metadata) + _channel_metadata(volume.metadata)
    if format_name == "NumPy":  # of a bare array nobody expects a spacing
        return _dropped(dropped)
    return _picture_losses(format_name, value.data) + _dropped(_spacing(volume) + dropped)


def _picture_losses(format_name: str, data: Any) -> list[str]:
    lost = []
    jpeg = format_name == "JPEG"
    is_too_deep = data.dtype != np.uint8 if jpeg else data.dtype.char not in "BH?"
    if is_too_deep:
        bits = 8 if jpeg or data.itemsize == 1 else 16
        lost.append(f"the values ({data.dtype}) are rescaled to {bits} bits")
    has_alpha = data.shape[2:] in ((2,), (4,))
    if jpeg and has_alpha:
        lost.append("the transparency is dropped")
    return lost


def tiff_losses(volume: Volume, convention: str) -> list[str]:
    metadata = volume.metadata
    if convention == "imagej":
        return []
    if convention != "ome":
        return _dropped(_spacing(volume) + _channel_metadata(metadata))
    dropped = []
    if not all(map(is_plain_ramp, metadata.get("channel_luts", ()))):
        dropped.append("the look-up tables, but for their brightest colours")
    return _dropped(dropped + _imagej_metadata(metadata))


def _dropped(things: list[str]) -> list[str]:
    return [f"there is no place for {', '.join(things)}"] if things else []


def _spacing(volume: Volume) -> list[str]:
    return ["the pixel size"] if any(volume.spacing) else []


def _meaning_of_values(metadata: Mapping[str, Any]) -> list[str]:
    things = []
    nodata = metadata.get("nodata")
    if nodata is not None and np.isfinite(nodata):
        things.append(f"the mark that {nodata:g} means no data")
    if "geotiff" in metadata:
        things.append("the georeferencing")
    return things


def _channel_metadata(metadata: Mapping[str, Any]) -> list[str]:
    things = []
    if "channel_names" in metadata:
        things.append(f"the channel names ({', '.join(metadata['channel_names'])})")
    if any(not is_gray(lut) for lut in metadata.get("channel_luts", ())):
        things.append("the channel colours")
    return things + _imagej_metadata(metadata)


def _imagej_metadata(metadata: Mapping[str, Any]) -> list[str]:
    things = []
    if metadata.get("display_mode") == "composite":
        things.append("the composite mode")
    if "slice_labels" in metadata:
        things.append("the slice labels")
    return things
