"""Several clouds as one."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from voxlume.compute.geometry.cloud_metadata import CoordinateGrid, grid_of, is_nodata, sensor_poses_of
from voxlume.compute.geometry.reference_system import ReferenceSystem, reference_system_of
from voxlume.compute.model.data import Cloud
from voxlume.compute.model.errors import DataLossWarning
from voxlume.compute.model.notes import warn
from voxlume.kernels.interface import Array

CLOUD_NUMBER = "cloud"
COLOUR_8_TO_16_BITS = 257  # takes 255 to 65535, by repeating the byte
SINGLE_RETURN = {"return_number": 1, "number_of_returns": 1}  # for points without these, since LAS counts from 1
SCAN_ANGLE_STEP = 0.006  # degrees, in LAS point formats from 6; earlier ones have `scan_angle_rank`, in whole degrees


def merge_clouds(clouds: Sequence[Cloud], numbers: Sequence[int] | None = None) -> Cloud:
    """The field `cloud` numbers the scans, also those of clouds that were merged before, unless it gets the `numbers`.

    What only some clouds have is 0 for the others' points, or the field's no-data value where it has one.
    """
    numbered = _numbered(clouds) if numbers is None else _with_numbers(clouds, numbers)
    clouds = _with_compatible_fields(_with_one_scan_angle(numbered))
    metadata = _merged_metadata(clouds)
    sizes = [len(cloud.points) for cloud in clouds]
    fields = {}
    for name in dict.fromkeys(name for cloud in clouds for name in cloud.fields):
        fields[name] = _merged_field(clouds, name, metadata["nodata"].get(name))
    points = np.concatenate([cloud.points for cloud in clouds])
    colours = _concatenate_if_any(_in_one_depth([cloud.colors for cloud in clouds]), sizes)
    normals = _concatenate_if_any([cloud.normals for cloud in clouds], sizes)
    return Cloud(points, colours, normals, fields, metadata)


def concatenate_padded(parts: Sequence[Array | None], sizes: Sequence[int], fill: Any = None) -> Array:
    """With `fill`, or else zeros, for the parts that are missing. One at least is not."""
    present = next(part for part in parts if part is not None)
    padded = []
    for part, size in zip(parts, sizes, strict=True):
        if part is None:
            part = np.zeros((size, *present.shape[1:]), present.dtype)
            if fill is not None:
                part[:] = fill
        padded.append(part)
    return np.concatenate(padded)


def _concatenate_if_any(parts: Sequence[Array | None], sizes: Sequence[int]) -> Array | None:
    return None if all(part is None for part in parts) else concatenate_padded(parts, sizes)


def in_16_bits(colours: Sequence[Array | None]) -> list[Array | None]:
    """Those of 8 bits are widened, so that 255 becomes 65535."""
    factor = np.uint16(COLOUR_8_TO_16_BITS)
    return [part * factor if part is not None and part.itemsize == 1 else part for part in colours]


def _in_one_depth(colours: list[Array | None]) -> list[Array | None]:
    return in_16_bits(colours) if any(part is not None and part.itemsize == 2 for part in colours) else colours


# Fields


def _numbered(clouds: Sequence[Cloud]) -> list[Cloud]:
    """Each with the field `cloud`, whose numbers run on from those of the clouds before it."""
    numbered = []
    next_number = 0
    for cloud in clouds:
        if CLOUD_NUMBER in cloud.fields and not _are_scan_numbers(cloud.fields[CLOUD_NUMBER]):
            cloud = _with_field_renamed(cloud, CLOUD_NUMBER, clouds, "holds no scan numbers")
        numbers = cloud.fields.get(CLOUD_NUMBER, np.zeros(len(cloud.points), np.uint8)).astype(np.int64) + next_number
        next_number = int(numbers.max(initial=next_number)) + 1
        dtype = np.promote_types(np.uint16, np.min_scalar_type(next_number - 1))
        numbered.append(replace(cloud, fields={**cloud.fields, CLOUD_NUMBER: numbers.astype(dtype)}))
    return numbered


def _with_numbers(clouds: Sequence[Cloud], numbers: Sequence[int]) -> list[Cloud]:
    numbered = []
    for cloud, number in zip(clouds, numbers, strict=True):
        if CLOUD_NUMBER in cloud.fields:
            cloud = _with_field_renamed(cloud, CLOUD_NUMBER, clouds, "is from an earlier merge")
        numbers_of_points = np.full(len(cloud.points), number, np.uint16)
        numbered.append(replace(cloud, fields={**cloud.fields, CLOUD_NUMBER: numbers_of_points}))
    return numbered


def _are_scan_numbers(values: Array) -> bool:
    """They may be floats, since text files keep no types."""
    if values.ndim != 1 or values.dtype.kind not in "uif":
        return False
    return bool(((values >= 0) & (values < 2**31) & (values == np.rint(values))).all())


def _with_field_renamed(cloud: Cloud, name: str, clouds: Sequence[Cloud], reason: str) -> Cloud:
    new_name = f"{name}_"
    while any(new_name in other.fields for other in clouds):
        new_name += "_"
    warn(f"One cloud's field {name} {reason}, and is named {new_name} in the merged cloud.", DataLossWarning)

    def renamed(by_name: Mapping[str, Any]) -> dict[str, Any]:
        return {new_name if key == name else key: value for key, value in by_name.items()}

    metadata = {**cloud.metadata, "nodata": renamed(cloud.metadata.get("nodata", {}))}
    return replace(cloud, fields=renamed(cloud.fields), metadata=metadata)


def _with_compatible_fields(clouds: Sequence[Cloud]) -> list[Cloud]:
    """A field gets another name where an earlier cloud's is text and it is not, or has more or fewer values a point."""
    compatible = list(clouds)
    layouts: dict[str, tuple[bool, tuple[int, ...]]] = {}
    for index, cloud in enumerate(clouds):
        for name, values in cloud.fields.items():
            layout = (values.dtype.kind in "buif", values.shape[1:])
            if layouts.setdefault(name, layout) != layout:
                compatible[index] = _with_field_renamed(compatible[index], name, compatible, "is unlike another's")
    return compatible


def _with_one_scan_angle(clouds: Sequence[Cloud]) -> list[Cloud]:
    """Where old and new LAS point formats meet, the old scan angles are given in the new steps."""
    if not any("scan_angle" in cloud.fields and "las_header" in cloud.metadata for cloud in clouds):
        return list(clouds)
    converted = []
    for cloud in clouds:
        fields = dict(cloud.fields)
        if "las_header" in cloud.metadata and "scan_angle_rank" in fields and "scan_angle" not in fields:
            fields["scan_angle"] = np.rint(fields.pop("scan_angle_rank") / SCAN_ANGLE_STEP).astype(np.int16)
        converted.append(replace(cloud, fields=fields))
    return converted


def _merged_field(clouds: Sequence[Cloud], name: str, nodata: Any) -> Array:
    """Every cloud's own no-data value becomes `nodata`."""
    parts = [cloud.fields.get(name) for cloud in clouds]
    dtype = np.result_type(*(part for part in parts if part is not None))
    for index, (cloud, part) in enumerate(zip(clouds, parts, strict=True)):
        if part is not None:
            own_nodata = cloud.metadata.get("nodata", {}).get(name)
            _warn_if_taken_for_nodata(name, part, own_nodata, nodata)
            if own_nodata is not None:
                part = np.where(is_nodata(part, own_nodata), nodata, part)
            parts[index] = part.astype(dtype, copy=False)
    fill = SINGLE_RETURN.get(name, nodata)
    return concatenate_padded(parts, [len(cloud.points) for cloud in clouds], fill)


def _warn_if_taken_for_nodata(name: str, values: Array, own_nodata: Any, nodata: Any) -> None:
    if nodata is None or (own_nodata is not None and np.array_equal(own_nodata, nodata)):
        return
    if count := np.count_nonzero(values == nodata):
        warn(
            f"In the merged field {name}, {count:,} measured value(s) equal another cloud's mark for no data.",
            DataLossWarning,
        )


# Metadata


def _merged_metadata(clouds: Sequence[Cloud]) -> dict[str, Any]:
    """Unless an entry has a rule here, it is that of the first cloud that has it."""
    metadata: dict[str, Any] = {}
    for cloud in reversed(clouds):
        metadata |= cloud.metadata
    for key in ("nodata", "value_counts"):
        metadata[key] = dict(ChainMap(*(cloud.metadata.get(key, {}) for cloud in clouds)))
    metadata["reference_system"] = _shared_reference_system(clouds)
    metadata["sensor_poses"] = tuple(pose for cloud in clouds for pose in sensor_poses_of(cloud))
    metadata["grid"] = _finest_grid(clouds)

    colour_factors = {cloud.metadata.get("las_colour_factor") for cloud in clouds if cloud.colors is not None}
    if len(colour_factors) > 1:
        del metadata["las_colour_factor"]  # so that the colours are written as the standard asks
    if len({cloud.metadata.get("gps_time_type") for cloud in clouds} - {None}) > 1:
        warn("The merged field gps_time mixes seconds of the week with standard GPS time.", DataLossWarning)
    return metadata


def _shared_reference_system(clouds: Sequence[Cloud]) -> ReferenceSystem | None:
    systems = [system for system in map(reference_system_of, clouds) if system is not None]
    if not systems:
        return None
    if not all(system.is_like(systems[0]) for system in systems):
        names = "; ".join(dict.fromkeys(system.name or "unnamed" for system in systems))
        warn(
            f"The clouds name different reference systems ({names}). They are merged without being reprojected, and "
            "only the first system is kept.",
            DataLossWarning,
        )
    return systems[0]


def _finest_grid(clouds: Sequence[Cloud]) -> CoordinateGrid | None:
    """None if a cloud has no grid, since any might be too coarse for it."""
    grids = [grid for grid in map(grid_of, clouds) if grid is not None]
    if len(grids) < len(clouds):
        return None
    return CoordinateGrid(np.min([grid.scales for grid in grids], axis=0), grids[0].offsets)
