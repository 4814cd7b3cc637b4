"""The entries of `Cloud.metadata` that moving and merging must keep true.

| Key | Value |
|---|---|
| `reference_system` | A `ReferenceSystem`, or None for a cloud that has left its own |
| `sensor_poses` | A `SensorPose` for each scan in the cloud |
| `scan_names` | The names of the scans in an E57 file |
| `nodata` | For each field that has one, the value that marks a missing measurement |
| `las_header` | The header of the LAS file that the cloud came from |
| `grid` | A `CoordinateGrid`, or None for no grid. It takes the place of the header's |
| `las_colour_factor` | What that file's 8-bit colours were multiplied by |
| `gps_time_type` | What the field `gps_time` counts: "week" or "standard" |
| `value_counts` | For each PCD field with several values a point, how many |
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from voxlume.compute.model.data import Cloud
from voxlume.kernels.interface import Array


class SensorPose(NamedTuple):
    matrix: Array  # 4x4, from the sensor's frame to the cloud's coordinates
    stated: bool  # False where the file gave the identity, which programs also write when they know no pose

    @classmethod
    def from_file(cls, matrix: Array) -> "SensorPose":
        return cls(matrix, stated=not np.array_equal(matrix, np.eye(4)))


UNKNOWN_SENSOR_POSE = SensorPose(np.eye(4), stated=False)


class CoordinateGrid(NamedTuple):
    """How LAS stores coordinates: as whole multiples of a scale, from an offset. Each has a value for x, y and z."""

    scales: Array
    offsets: Array | None  # None leaves them to the writer


def sensor_poses_of(cloud: Cloud) -> tuple[SensorPose, ...]:
    """At least one."""
    return tuple(cloud.metadata.get("sensor_poses", (UNKNOWN_SENSOR_POSE,)))


def with_sensor_at_origin(cloud: Cloud) -> Cloud:
    """For points that are known to be in their sensor's frame."""
    return replace(cloud, metadata={**cloud.metadata, "sensor_poses": (SensorPose(np.eye(4), stated=True),)})


def grid_of(cloud: Cloud) -> CoordinateGrid | None:
    header = cloud.metadata.get("las_header")
    of_header = None if header is None else CoordinateGrid(header.scales, header.offsets)
    grid: CoordinateGrid | None = cloud.metadata.get("grid", of_header)
    return grid


def is_nodata(values: Array, nodata: Array) -> Array:
    """Which of a field's values are its no-data value, which may be NaN."""
    marked: Array = (values == nodata) | (np.isnan(values) & np.isnan(nodata))
    return marked
