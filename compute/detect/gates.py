"""Gates: conditions on a cell's measurements, written as text such as `mean_1 > 500`."""

import math
import operator
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from voxlume.compute.model.errors import SettingError
from voxlume.kernels.interface import Array

COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "=": operator.eq}
GATE = re.compile(rf"\s*(\w+)\s*(?:({'|'.join(COMPARISONS)})=?\s*(\S+)\s*)?")


class UnknownColumnError(SettingError):
    """A setting names a column that the cells of this input do not have."""

    def __init__(self, text: str, column: str = "") -> None:
        super().__init__(text)
        self.column = column


def column_named(name: str, columns: Mapping[str, Array]) -> Array:
    if name not in columns:
        raise UnknownColumnError(f"These cells have no column {name}. They have {', '.join(columns)}.", name)
    return columns[name]


class Gate(NamedTuple):
    column: str
    comparison: str  # among COMPARISONS
    limit: float

    @classmethod
    def parse(cls, text: str) -> "Gate":
        """A column's name alone, such as `border`, means that its value is 1."""
        refusal = SettingError(f"{text!r} is no gate. Write a column, a comparison and a number, such as 'size < 20'.")
        parts = GATE.fullmatch(text)
        if parts is None:
            raise refusal
        column, comparison, number = parts.groups()
        try:
            limit = float(number or 1)
        except ValueError:
            raise refusal from None
        if not math.isfinite(limit):
            raise refusal
        return cls(column, comparison or "=", limit)

    def __str__(self) -> str:
        if (self.comparison, self.limit) == ("=", 1):
            return self.column
        return f"{self.column} {self.comparison} {self.limit:.12g}"

    def passed_by(self, columns: Mapping[str, Array]) -> Array:
        """For each cell. One that lacks the value does not pass."""
        return np.asarray(COMPARISONS[self.comparison](column_named(self.column, columns), self.limit))
