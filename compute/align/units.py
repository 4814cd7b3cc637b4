"""Whether two clouds' coordinates are lengths in one unit, as a rigid motion needs them."""

from voxlume.compute.geometry.reference_system import is_geographic, mixed_units, reference_system_of
from voxlume.compute.model.errors import DataError, FileWarning
from voxlume.compute.model.notes import warn


def check_units(source: object, target: object, may_scale: bool = False) -> None:
    """Of two `Cloud`s or arrays. Longitude and latitude are refused, and lengths in different units get a warning."""
    lengths = []
    for name, cloud in (("source", source), ("target", target)):
        if is_geographic(cloud):
            raise DataError(
                f"The {name} is in geographic coordinates, and degrees of longitude and latitude are no lengths that a "
                "rigid motion could keep. Reproject it first, to UTM for one.",
                flag_hint="If the file is mislabelled, give --local-coordinates.",
            )
        if units := mixed_units(cloud):
            warn(
                f"The {name} has x and y in the unit {units[0].name}, but z in the unit {units[1].name}. They are aligned "
                "as if they were one, so tilts and distances are distorted.",
                FileWarning,
            )
        system = reference_system_of(cloud)
        if system is not None and system.horizontal is not None and not system.horizontal.is_angle:
            lengths.append(system.horizontal)
    if not may_scale and len(lengths) == 2 and lengths[0].differs_from(lengths[1]):
        warn(
            f"The source is in the unit {lengths[0].name}, but the target in the unit {lengths[1].name}. A rigid motion "
            "does not scale, so convert one of them first, or allow a scale as the motion.",
            FileWarning,
        )
