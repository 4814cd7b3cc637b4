"""OME's way of describing a TIFF file's pixels in XML, for reading and for writing."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from voxlume.compute.io.channels import Colour, channel_metadata
from voxlume.compute.io.units import METRES_PER_UNIT, convert_length, frame_interval, unit_name
from voxlume.compute.io.volumes.tiff_imagej import Calibration
from voxlume.compute.model.data import Volume

DEFAULT_UNIT = "µm"
UNKNOWN_UNIT = "reference frame"
UNIT_SYMBOLS = {**{name: name for name in (*METRES_PER_UNIT, "pixel")}, "um": "µm", "angstrom": "Å", "inch": "in"}
PIXEL_TYPES = ("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64")
OPAQUE = 255


def companion_name(ome_xml: str) -> str | None:
    """The file that holds the description, where this one holds only pixels."""
    if "BinaryOnly" not in ome_xml:  # saves parsing, as a description can have many megabytes
        return None
    pointer = ElementTree.fromstring(ome_xml).find("{*}BinaryOnly")
    return None if pointer is None else pointer.attrib["MetadataFile"]


def data_files(pixels: ElementTree.Element, folder: Path) -> list[Path]:
    """Those that one image's planes lie in, where the description names them."""
    names = (uuid.get("FileName") for uuid in pixels.iterfind("{*}TiffData/{*}UUID"))
    return [folder / name for name in dict.fromkeys(names) if name]


def all_pixels(ome_xml: str) -> list[ElementTree.Element]:
    """The element `Pixels` of each image."""
    return ElementTree.fromstring(ome_xml).findall(".//{*}Pixels")


def read_calibration(pixels: ElementTree.Element) -> Calibration:
    """Each axis has a unit of its own. All are converted to that of X, or of the first axis that has a spacing."""
    steps = {axis: float(pixels.get(f"PhysicalSize{axis}", 0)) for axis in "XYZ"}
    units = {axis: pixels.get(f"PhysicalSize{axis}Unit", DEFAULT_UNIT) for axis in "XYZ"}
    unit = next((units[axis] for axis in "XYZ" if steps[axis]), UNKNOWN_UNIT)
    spacing: list[float | None] = []
    for axis in "ZYX":
        are_lengths = {unit_name(units[axis]), unit_name(unit)} <= METRES_PER_UNIT.keys()
        is_comparable = are_lengths or units[axis] == unit
        spacing.append(convert_length(steps[axis], units[axis], unit) if is_comparable else None)
    return spacing, None if unit == UNKNOWN_UNIT else unit


def _colour_of(channel: ElementTree.Element) -> Colour | None:
    """OME packs red, green, blue and alpha into a signed 32-bit number, from the highest byte."""
    packed = channel.get("Color")
    return None if packed is None else list((int(packed) % 2**32).to_bytes(4)[:3])


def read_channels(pixels: ElementTree.Element) -> dict[str, Any]:
    channels = pixels.findall("{*}Channel")
    colours = [_colour_of(channel) for channel in channels]
    interval = frame_interval(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    metadata = channel_metadata([channel.get("Name") for channel in channels], colours)
    return metadata if pixels.get("SizeT", "1") == "1" else metadata | interval


def can_hold(volume: Volume) -> bool:
    return volume.data.dtype.name in PIXEL_TYPES


def writer_arguments(volume: Volume, axes: str) -> dict[str, Any]:
    """For `tifffile.imwrite`. Of a look-up table, OME holds only the brightest colour."""
    unit = UNIT_SYMBOLS.get(unit_name(volume.unit) or "", UNKNOWN_UNIT)
    description: dict[str, Any] = {"axes": axes}
    for axis, step in zip("ZYX", volume.spacing, strict=True):
        if step:
            description[f"PhysicalSize{axis}"] = step
            description[f"PhysicalSize{axis}Unit"] = unit
    if "T" in axes and "frame_interval" in volume.metadata:
        description |= {"TimeIncrement": volume.metadata["frame_interval"], "TimeIncrementUnit": "s"}
    channels: dict[str, list[Any]] = {}
    if "channel_names" in volume.metadata:
        channels["Name"] = list(volume.metadata["channel_names"])
    if "channel_luts" in volume.metadata:
        brightest = (np.asarray(lut)[:, -1].tolist() for lut in volume.metadata["channel_luts"])
        channels["Color"] = [int.from_bytes([*colour, OPAQUE], signed=True) for colour in brightest]
    if channels and not volume.rgb:
        description["Channel"] = channels
    return {"ome": True, "metadata": description}
