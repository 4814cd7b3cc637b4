"""Whether clouds' coordinates are lengths in one unit, as a rigid motion needs them."""

import itertools
from collections.abc import Mapping

from voxlume.compute.geometry.reference_system import is_geographic, mixed_units, reference_system_of
from voxlume.compute.model.errors import DataError, FileWarning
from voxlume.compute.model.notes import warn


def check_units(clouds: Mapping[str, object], may_scale: bool = False) -> None:
    """Of `Cloud`s or arrays, by their names. Longitude and latitude are refused, and unlike units get a warning."""
    lengths = {}
    for name, cloud in clouds.items():
        if is_geographic(cloud):
            raise DataError(
                f"The {name} is in geographic coordinates, and degrees of longitude and latitude are no lengths that a "
                "rigid motion could keep. Reproject it first, to UTM for one.",
                flag_hint="If the file is mislabelled, give --local-coordinates.",
            )
        if units := mixed_units(cloud):
            warn(
                f"The {name} has x and y in the unit {units[0].name}, but z in the unit {units[1].name}. They are taken "
                "as if they were one, so tilts and distances are distorted.",
                FileWarning,
            )
        system = reference_system_of(cloud)
        if system is not None and system.horizontal is not None and not system.horizontal.is_angle:
            lengths[name] = system.horizontal
    for (name, unit), (other_name, other_unit) in itertools.pairwise(lengths.items()):
        if not may_scale and unit.differs_from(other_unit):
            warn(
                f"The {name} is in the unit {unit.name}, but the {other_name} in the unit {other_unit.name}. A rigid "
                "motion does not scale, so convert one of them first, or allow a scale as the motion.",
                FileWarning,
            )
