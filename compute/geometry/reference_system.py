"""What a cloud's coordinates mean, and measuring lengths in coordinates whose axes differ in their unit.

A cloud whose file declares a `ReferenceSystem` has it in its metadata, under "reference_system".
"""

import math
import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from voxlume.compute.geometry.points import probe_points
from voxlume.compute.model.data import Cloud
from voxlume.compute.runtime.backends import host
from voxlume.kernels.interface import Array

# WGS 84. Lengths on the Earth's other ellipsoids differ from those on this one by about 1 in 10,000 at most.
EQUATORIAL_RADIUS = 6_378_137.0  # metres
FLATTENING = 1 / 298.257223563
SQUARED_ECCENTRICITY = FLATTENING * (2 - FLATTENING)

UNIT_TOLERANCE = 1e-4  # relative: the foot and the US survey foot count as one unit
PLACEHOLDER_NAMES = ("", "unknown", "unnamed")  # what GDAL and PROJ call any system that is given by its parameters
SHORT_NAMES = {"metre": "m", "foot": "ft", "US survey foot": "US ft"}


class Unit(NamedTuple):
    name: str
    size: float  # in metres, or for an angle in radians
    is_angle: bool = False

    def differs_from(self, other: "Unit") -> bool:
        return self.is_angle != other.is_angle or not math.isclose(self.size, other.size, rel_tol=UNIT_TOLERANCE)


METRE = Unit("metre", 1.0)
DEGREE = Unit("degree", math.pi / 180, is_angle=True)


class ReferenceSystem(NamedTuple):
    name: str
    horizontal: Unit | None = None  # of x and y; None where the file does not say
    vertical: Unit | None = None  # of z, likewise
    wkt: str = ""
    geotiff: tuple[tuple[int, bytes], ...] = ()  # each GeoTIFF tag with its data

    def is_like(self, other: "ReferenceSystem") -> bool:
        """Programs spell out one system in many ways, so a shared name is enough."""
        names = [re.sub(r"[\W_]", "", system.name.lower()) for system in (self, other)]
        return self == other or (names[0] not in PLACEHOLDER_NAMES and names[0] == names[1])


def reference_system_of(cloud: Any) -> ReferenceSystem | None:
    """None for a bare array too."""
    return cloud.metadata.get("reference_system") if isinstance(cloud, Cloud) else None


def without_units(cloud: Cloud) -> Cloud:
    """For a cloud whose file declares the wrong units. The declaration itself is kept for the writers."""
    system = reference_system_of(cloud)
    if system is None:
        return cloud
    unitless = system._replace(horizontal=None, vertical=None)
    return replace(cloud, metadata={**cloud.metadata, "reference_system": unitless})


def is_geographic(cloud: Any) -> bool:
    """Whether x and y are longitude and latitude. Projected points are often labelled so, and are too large for it."""
    system = reference_system_of(cloud)
    if system is None or system.horizontal is None or not system.horizontal.is_angle:
        return False
    longitude, latitude, _ = np.median(abs(host(probe_points(cloud.points))), axis=0) * system.horizontal.size
    return bool(longitude <= 2 * math.pi and latitude <= math.pi / 2)


def mixed_units(cloud: Any) -> tuple[Unit, Unit] | None:
    """The horizontal and the vertical unit, where they are two different lengths."""
    system = reference_system_of(cloud)
    if system is None or system.horizontal is None or system.vertical is None or system.horizontal.is_angle:
        return None
    return (system.horizontal, system.vertical) if system.horizontal.differs_from(system.vertical) else None


def in_one_unit(xp: Any, points: Array, cloud: Any) -> Array:
    """Some of a cloud's points, in coordinates in which distances are true. Most clouds' are that already.

    Longitude and latitude become geocentric metres, and heights in another unit get that of x and y.
    """
    system = reference_system_of(cloud)
    if system is not None and is_geographic(cloud):
        return _geocentric(xp, points, system.horizontal or DEGREE, system.vertical or METRE)
    if units := mixed_units(cloud):
        horizontal, vertical = units
        scaled: Array = points * xp.asarray([1, 1, vertical.size / horizontal.size])
        return scaled
    return points


def length_unit(cloud: Any) -> str:
    """The name of the unit that `in_one_unit` gives. Empty where the file does not say."""
    system = reference_system_of(cloud)
    unit = METRE if is_geographic(cloud) else system and system.horizontal
    return "" if unit is None or unit.is_angle else SHORT_NAMES.get(unit.name, unit.name)


def unit_of_coordinates(cloud: Any) -> str:
    """Likewise, but empty too unless x, y and z as they stand are lengths in that unit."""
    return "" if is_geographic(cloud) or mixed_units(cloud) else length_unit(cloud)


def offset_between(start: Array, end: Array, cloud: Any) -> Array:
    """From one of a cloud's points to another, in its `length_unit`. For longitude and latitude: east, north and up."""
    ends = in_one_unit(np, np.array([start, end], np.float64), cloud)
    offset: Array = ends[1] - ends[0]
    if not is_geographic(cloud):
        return offset
    above_start = in_one_unit(np, np.add([start], (0, 0, 1.0)), cloud)[0]
    up = (above_start - ends[0]) / np.linalg.norm(above_start - ends[0])
    east = np.cross((0, 0, 1), up) / np.hypot(*up[:2])
    return np.asarray(np.array([east, np.cross(up, east), up]) @ offset)


def _geocentric(xp: Any, points: Array, angle_unit: Unit, height_unit: Unit) -> Array:
    longitude = points[:, 0].astype(np.float64) * angle_unit.size
    latitude = points[:, 1].astype(np.float64) * angle_unit.size
    height = points[:, 2].astype(np.float64) * height_unit.size
    sine = xp.sin(latitude)
    prime_vertical_radius = EQUATORIAL_RADIUS / xp.sqrt(1 - SQUARED_ECCENTRICITY * sine * sine)
    from_axis = (prime_vertical_radius + height) * xp.cos(latitude)
    along_axis = (prime_vertical_radius * (1 - SQUARED_ECCENTRICITY) + height) * sine
    geocentric: Array = xp.stack((from_axis * xp.cos(longitude), from_axis * xp.sin(longitude), along_axis), axis=1)
    return geocentric
