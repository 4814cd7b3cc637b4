"""Ranges of a field, written as its name and its limits, such as `intensity 100 4000` or `z -inf 12.5`."""

from typing import NamedTuple

from voxlume.compute.model.data import Cloud
from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.wording import names_in_words
from voxlume.kernels.interface import Array

AXES = ("x", "y", "z")


class FieldRange(NamedTuple):
    """Both limits are inside it."""

    field: str
    low: float
    high: float

    @classmethod
    def parse(cls, text: str) -> "FieldRange":
        try:
            field, low, high = text.strip().rsplit(maxsplit=2)
            parsed = cls(field, float(low), float(high))
        except ValueError:
            raise SettingError(f"{text[:60]!r} is no range. Give a field and two limits, such as 'z 0 12.5'.") from None
        if not parsed.low <= parsed.high:
            raise SettingError(f"In the range {text[:60]!r}, the first limit must be at most the second.")
        return parsed

    def __str__(self) -> str:
        return f"{self.field} {self.low!r} {self.high!r}"


def columns_of(cloud: Cloud) -> dict[str, Array]:
    """The coordinates, and the fields that have one number for each point."""
    fields = {name: values for name, values in cloud.fields.items() if values.ndim == 1 and values.dtype.kind in "buif"}
    return {**{axis: cloud.points[:, index] for index, axis in enumerate(AXES)}, **fields}


def column_of(cloud: Cloud, field: str, cloud_name: str) -> Array:
    columns = columns_of(cloud)
    if field not in columns:
        raise SettingError(f"A range is given for {field}, but {cloud_name} has only {names_in_words(list(columns))}.")
    return columns[field]
