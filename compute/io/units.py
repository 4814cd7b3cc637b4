"""Units of length and of time, as files spell them."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from voxlume.compute.model.errors import FileWarning
from voxlume.compute.model.notes import warn

METRES_PER_UNIT = {
    "pm": 1e-12,
    "angstrom": 1e-10,
    "nm": 1e-9,
    "um": 1e-6,
    "mm": 1e-3,
    "cm": 1e-2,
    "inch": 0.0254,
    "dm": 0.1,
    "foot": 0.3048,
    "yard": 0.9144,
    "m": 1.0,
    "km": 1e3,
    "mile": 1609.344,
}

# The name that is reported for each other spelling, in lower case and in the singular.
UNIT_NAMES = {
    "\N{MICRO SIGN}m": "um",
    "\N{GREEK SMALL LETTER MU}m": "um",
    "\\u00b5m": "um",  # the micro sign, escaped for an ImageJ description
    "micron": "um",
    "micrometer": "um",
    "picometer": "pm",
    "nanometer": "nm",
    "millimeter": "mm",
    "centimeter": "cm",
    "decimeter": "dm",
    "meter": "m",
    "kilometer": "km",
    "å": "angstrom",
    "in": "inch",
    "inches": "inch",
    "": None,
    "unknown": None,
}
SECONDS_PER_UNIT = {
    "ms": 1e-3,
    "msec": 1e-3,
    "s": 1,
    "sec": 1,
    "second": 1,
    "min": 60,
    "minute": 60,
    "h": 3600,
    "hour": 3600,
}
UNIT_SYMBOLS = {"um": "µm", "angstrom": "Å"}


def unit_text(unit: str | None) -> str:
    """A unit of length as it is shown, such as µm for um. Empty if there is none."""
    return UNIT_SYMBOLS.get(unit or "", unit or "")


def length_label(unit: str | None, is_calibrated: bool) -> str:
    """What stands beside a length in an image, also where its pixel size has no unit or is not known."""
    return unit_text(unit) or ("units" if is_calibrated else "px")


def unit_name(spelling: str | None) -> str | None:
    """A unit that is not known here keeps the file's spelling."""
    if spelling is None:
        return None
    word = spelling.strip().lower().replace("metre", "meter")
    if word.endswith(("meters", "microns", "angstroms")):
        word = word.removesuffix("s")
    return word if word in METRES_PER_UNIT else UNIT_NAMES.get(word, spelling)


def convert_length(length: float, from_unit: str | None, to_unit: str | None) -> float:
    """Unchanged if either unit is unknown."""
    from_metres = METRES_PER_UNIT.get(unit_name(from_unit) or "")
    to_metres = METRES_PER_UNIT.get(unit_name(to_unit) or "")
    if from_metres is None or to_metres is None or from_metres == to_metres:
        return length
    return length * from_metres / to_metres


def spacing_in_one_unit(
    steps: Sequence[float | None], units: Sequence[str | None]
) -> tuple[list[float | None], str | None]:
    """A spacing (z, y, x) that has a unit for each axis, in the unit of the last axis that has a step and a unit.

    A step's sign is its axis's direction, and is dropped.
    """
    names = [unit_name(unit) for unit in units]
    common = next((name for step, name in zip(steps[::-1], names[::-1], strict=True) if step and name), None)
    spacing: list[float | None] = []
    for axis, step, name in zip("zyx", steps, names, strict=True):
        is_placeholder = step == 1 and name is None and common is not None  # for a format that demands a number
        if not step or is_placeholder:
            spacing.append(None)
        elif name in (None, common) or (name in METRES_PER_UNIT and common in METRES_PER_UNIT):
            spacing.append(convert_length(abs(step), name, common))
        else:
            warn(f"The spacing along {axis} is left out: it is in {name}, and the others are in {common}.", FileWarning)
            spacing.append(None)
    return spacing, common


def frame_interval(step: Any, unit: Any) -> dict[str, float]:
    """The entry of `Volume.metadata`, if a file's values give one."""
    with suppress(TypeError, ValueError, KeyError):
        seconds = float(step) * SECONDS_PER_UNIT[unit]
        if 0 < seconds < math.inf:
            return {"frame_interval": seconds}
    return {}


def float32_as_decimal(value: float) -> float:
    """The number that was meant by a float32, which holds about seven digits: 0.00065, not 0.00065000000176."""
    return float(f"{value:.7g}")
