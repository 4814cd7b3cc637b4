"""E57: every scan in the file, each moved by its pose, as one cloud.

The file is a tree of named nodes. A scan's points are records, whose prototype lists their fields with their ranges.
"""

from pathlib import Path
from typing import Any

import numpy as np
from pye57 import libe57

from voxlume.compute.geometry.cloud_metadata import SensorPose
from voxlume.compute.geometry.merging import concatenate_padded, in_16_bits
from voxlume.compute.geometry.pose import move_points, pose_from_quaternion
from voxlume.compute.geometry.reference_system import ReferenceSystem
from voxlume.compute.io.clouds.columns import COLOURS, NORMALS, POINTS, cloud_from_columns
from voxlume.compute.io.clouds.reference_systems import declared_system
from voxlume.compute.io.guards import Unreadable, require_bytes, require_memory
from voxlume.compute.model.data import Cloud
from voxlume.compute.model.errors import FileWarning
from voxlume.compute.model.notes import warn
from voxlume.compute.model.read_options import ReadOptions
from voxlume.kernels import progress
from voxlume.kernels.interface import Array

CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
COLOUR_FIELDS = ("colorRed", "colorGreen", "colorBlue")
NORMAL_FIELDS = ("nor:normalX", "nor:normalY", "nor:normalZ")
INVALID_FLAGS = {"isIntensityInvalid": "intensity", "isTimeStampInvalid": "timeStamp"}  # each with its field

POINT_BYTES = 24  # three float64 coordinates
MAX_COMPRESSION_RATIO = 200  # about one bit a point: E57 packs bits, and compresses no further
BLOCK_POINTS = 1 << 18  # read between two checks for Cancel


def read_e57(path: Path, _: ReadOptions) -> Cloud:
    file = libe57.ImageFile(str(path), "r")
    try:
        root = file.root()
        scans = [root["data3D"][index] for index in range(root["data3D"].childCount())]
        point_counts = [scan["points"].childCount() for scan in scans]
        require_bytes(POINT_BYTES * sum(point_counts), path.stat().st_size, MAX_COMPRESSION_RATIO)
        poses = [_pose_of(scan) for scan in scans]
        columns_by_scan = {}
        for index, scan in enumerate(scans):
            if point_counts[index]:
                progress.report(f"Reading {path.name}", index / len(scans))
                columns_by_scan[index] = _read_scan(file, scan, poses[index], path)
        metadata: dict[str, Any] = {"sensor_poses": tuple(map(SensorPose.from_file, poses))}
        if len(scans) > 1:
            metadata["scan_names"] = tuple(scan["name"].value() if scan.isDefined("name") else "" for scan in scans)
        if system := _reference_system(root):
            metadata["reference_system"] = system
        if root.isDefined("images2D") and root["images2D"].childCount():
            warn(f"The {root['images2D'].childCount()} photograph(s) in {path} are left out.", FileWarning)
    finally:
        file.close()
    if not columns_by_scan:
        raise Unreadable("the cloud is empty: it has no scans")
    return cloud_from_columns(_concatenate_scans(columns_by_scan), metadata)


def count_scans(path: Path) -> int:
    file = libe57.ImageFile(str(path), "r")
    try:
        return int(file.root()["data3D"].childCount())
    finally:
        file.close()


def _number(node: Any, *names: str, default: float) -> float:
    """The value of the node that these names lead to."""
    for name in names:
        if not node.isDefined(name):
            return default
        node = node[name]
    return float(node.scaledValue() if isinstance(node, libe57.ScaledIntegerNode) else node.value())


def _pose_of(scan: Any) -> Array:
    """By the children's names, since they may come in any order."""
    quaternion = [_number(scan, "pose", "rotation", name, default=0) for name in "wxyz"]
    shift = [_number(scan, "pose", "translation", name, default=0) for name in "xyz"]
    return pose_from_quaternion(quaternion, shift)


def _reference_system(root: Any) -> ReferenceSystem | None:
    """Without units, since E57 is always in metres. Its text should be WKT, but is often only a name."""
    text = root["coordinateMetadata"].value().strip() if root.isDefined("coordinateMetadata") else ""
    if not text:
        return None
    system = declared_system(text, {}) or ReferenceSystem(text)
    return system._replace(horizontal=None, vertical=None)


def _read_scan(file: Any, scan: Any, pose: Array, path: Path) -> dict[str, Array]:
    """One scan's columns in the file's frame, less the points that have no position."""
    prototype = libe57.StructureNode(scan["points"].prototype())
    fields = _read_records(file, scan["points"], _field_types(prototype, path))
    points, is_valid = _pop_points(fields)
    if not is_valid.all():
        points = points[is_valid]
        fields = {name: values[is_valid] for name, values in fields.items()}
    columns = dict(zip(POINTS, move_points(points, pose).T, strict=True))

    if all(name in fields for name in NORMAL_FIELDS):
        normals = np.column_stack([fields.pop(name) for name in NORMAL_FIELDS]) @ pose[:3, :3].T
        columns.update(zip(NORMALS, normals.astype(np.float32).T, strict=True))
    if all(name in fields for name in COLOUR_FIELDS):
        has_colour = fields.pop("isColorInvalid", 0) == 0
        channels = [np.where(has_colour, np.nan_to_num(fields.pop(name)), 0) for name in COLOUR_FIELDS]
        brightest = max(values.max(initial=0) for values in channels)
        for colour, name, values in zip(COLOURS, COLOUR_FIELDS, channels, strict=True):
            columns[colour] = _scaled_colour(values, brightest, scan, prototype[name])
    for flag, name in INVALID_FLAGS.items():
        if flag in fields and name in fields:
            fields[name] = np.where(fields.pop(flag) == 0, fields[name], np.nan)
    return columns | fields


def _field_types(prototype: Any, path: Path) -> dict[str, np.dtype[Any]]:
    """For each field of numbers, a type that holds its range."""
    types: dict[str, np.dtype[Any]] = {}
    for index in range(prototype.childCount()):
        name = prototype.get(index).elementName()
        node = prototype[name]
        if name == "intensity":
            types[name] = np.dtype(np.float32)
        elif isinstance(node, libe57.IntegerNode):
            types[name] = _integer_type(node.minimum(), node.maximum())
        elif isinstance(node, libe57.FloatNode | libe57.ScaledIntegerNode):
            types[name] = np.dtype(np.float64)
        else:
            warn(f"The field {name} of {path} holds no numbers, and is left out.", FileWarning)
    return types


def _integer_type(least: int, greatest: int) -> np.dtype[Any]:
    for dtype in map(np.dtype, ("u1", "u2", "i4")):
        if np.iinfo(dtype).min <= least and greatest <= np.iinfo(dtype).max:
            return dtype
    return np.dtype(np.int64)


def _read_records(file: Any, records: Any, types: dict[str, np.dtype[Any]]) -> dict[str, Array]:
    count = records.childCount()
    require_memory(count * sum(dtype.itemsize for dtype in types.values()))
    fields = {name: np.empty(count, dtype) for name, dtype in types.items()}
    block_size = min(count, BLOCK_POINTS)
    # The library converts any field to these two types.
    blocks = {name: np.empty(block_size, "d" if dtype.kind == "f" else "q") for name, dtype in types.items()}
    buffers = libe57.VectorSourceDestBuffer()
    for name, block in blocks.items():
        buffers.append(libe57.SourceDestBuffer(file, name, block, block_size, True, True))  # converted, and scaled

    reader = records.reader(buffers)
    try:
        start = 0
        while start < count:
            progress.checkpoint()
            size = min(reader.read(), count - start)
            if not size:
                raise Unreadable(f"a scan ends after {start:,} of its {count:,} points. The file is damaged")
            for name, block in blocks.items():
                fields[name][start : start + size] = block[:size]
            start += size
    finally:
        reader.close()
    return fields


def _pop_points(fields: dict[str, Array]) -> tuple[Array, Array]:
    """Take all coordinates out of `fields`. Gives the points in the scan's frame, and which of them are valid."""
    if all(name in fields for name in CARTESIAN):
        points = np.column_stack([fields[name] for name in CARTESIAN])
        states = fields.get("cartesianInvalidState")
    elif all(name in fields for name in SPHERICAL):
        distance, azimuth, elevation = (fields[name].astype(np.float64, copy=False) for name in SPHERICAL)
        from_axis = distance * np.cos(elevation)
        points = np.column_stack(
            (from_axis * np.cos(azimuth), from_axis * np.sin(azimuth), distance * np.sin(elevation))
        )
        states = fields.get("sphericalInvalidState")
    else:
        raise Unreadable(f"a scan has neither Cartesian nor spherical coordinates, only {', '.join(fields)}")
    for name in (*CARTESIAN, *SPHERICAL, "cartesianInvalidState", "sphericalInvalidState"):
        fields.pop(name, None)
    return points, np.ones(len(points), bool) if states is None else states == 0


def _scaled_colour(values: Array, brightest: float, scan: Any, field: Any) -> Array:
    """One of red, green and blue, with its limits as black and white. It is uint8 unless the limits need 16 bits.

    `brightest` is of all three, so that a dark one is not taken to have fewer bits than the others.
    """
    name = field.elementName()
    low = _number(scan, "colorLimits", f"{name}Minimum", default=0)
    high = _number(scan, "colorLimits", f"{name}Maximum", default=0)
    if not low < high or values.max(initial=0) > high:  # no limits, or wrong ones
        low, high = 0, _likely_white(field, brightest)
    dtype = np.uint8 if high - low <= 255 else np.uint16
    scaled: Array = np.rint((values.astype(np.float64) - low).clip(0) * (np.iinfo(dtype).max / (high - low))).astype(
        dtype
    )
    return scaled


def _likely_white(field: Any, brightest: float) -> float:
    """Without limits: 1 for fractions, 255 for bytes, or else the field's own range if that is a depth such as 12 bits."""
    is_integer = isinstance(field, libe57.IntegerNode)
    if brightest <= 255:
        return 1 if brightest <= 1 and not is_integer else 255
    if is_integer and field.maximum() <= 65535:
        return float(field.maximum())
    return max(brightest, 65535)


def _concatenate_scans(scans: dict[int, dict[str, Array]]) -> dict[str, Array]:
    """What only some scans have is 0 for the others. With several scans, a column `scan` has their places in the file."""
    sizes = [len(scan["x"]) for scan in scans.values()]
    has_16_bit_colours = any(scan[name].itemsize == 2 for scan in scans.values() for name in COLOURS if name in scan)
    columns = {}
    for name in dict.fromkeys(name for scan in scans.values() for name in scan):
        parts = [scan.pop(name, None) for scan in scans.values()]
        if name in COLOURS and has_16_bit_colours:
            parts = in_16_bits(parts)
        columns[name] = concatenate_padded(parts, sizes)
    if len(scans) > 1:
        columns["scan"] = np.repeat(np.array(list(scans), np.int32), sizes)
    return columns
