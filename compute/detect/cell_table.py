"""The table of one image's cells: their places, their measurements, and what the gates make of them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from voxlume.compute.detect.gates import Gate
from voxlume.compute.detect.polygons import parse_polygon
from voxlume.compute.detect.settings import DetectJobSettings
from voxlume.compute.geometry.polygons import lie_in_polygon
from voxlume.compute.model.notes import JobWarning
from voxlume.kernels.interface import Array

Columns = dict[str, Array]  # equally long

NOT_AVERAGED = ("t", "id", "z", "y", "x", "border")
POLYGON_PREFIX = "polygon_"  # and its number from 1, for the column that says which cells lie in it


def _lacks_its_polygon(gate: Gate, settings: DetectJobSettings) -> bool:
    """A polygon belongs to one file, but a gate on it stays for the next, and goes into recipes and batches."""
    number = gate.column.removeprefix(POLYGON_PREFIX)
    return gate.column.startswith(POLYGON_PREFIX) and number.isdecimal() and int(number) > len(settings.polygon)


def _gates_in_effect(texts: Sequence[str], settings: DetectJobSettings) -> list[Gate]:
    return [gate for gate in map(Gate.parse, texts) if not _lacks_its_polygon(gate, settings)]


class CellTable(NamedTuple):
    """It has a row for each centre, also for those that are left out."""

    columns: Columns  # `id`, `z`, `y`, `x` and `score`, and then any measurements
    is_kept: Array
    is_positive: Array | None = None  # of those that are kept; None without such a gate

    @classmethod
    def of_centres(cls, ids: Array, centres: Array, scores: Array) -> "CellTable":
        places = dict(zip("zyx", np.ascontiguousarray(centres.T), strict=True))
        return cls({"id": ids, **places, "score": scores}, np.ones(len(ids), bool))

    @property
    def is_measured(self) -> bool:
        return "size" in self.columns

    @property
    def kept_count(self) -> int:
        return int(np.count_nonzero(self.is_kept))

    def with_columns(self, more: Columns) -> "CellTable":
        return self._replace(columns=self.columns | more)

    def with_polygons(self, polygons: Sequence[str]) -> "CellTable":
        """In place of any that it has."""
        columns = {name: values for name, values in self.columns.items() if not name.startswith(POLYGON_PREFIX)}
        for number, text in enumerate(polygons, start=1):
            columns[f"{POLYGON_PREFIX}{number}"] = lie_in_polygon(columns["y"], columns["x"], parse_polygon(text))
        return self._replace(columns=columns)

    def gated(self, settings: DetectJobSettings) -> "CellTable":
        """A cell is left out if it passes any such gate, and positive if it passes all of those."""
        is_kept = np.ones(len(self.is_kept), bool)
        for gate in _gates_in_effect(settings.leave_out, settings):
            is_kept &= ~gate.passed_by(self.columns)
        positive_gates = _gates_in_effect(settings.positive, settings)
        is_positive = is_kept.copy()
        for gate in positive_gates:
            is_positive &= gate.passed_by(self.columns)
        return CellTable(self.columns, is_kept, is_positive if positive_gates else None)

    def gate_warnings(self, settings: DetectJobSettings) -> tuple[JobWarning, ...]:
        """Of a table that these settings have gated."""
        warnings = []
        for gate in settings.gates:
            if _lacks_its_polygon(gate, settings):
                text = f"The gate '{gate}' is ignored until that polygon is drawn."
                warnings.append(JobWarning(text, "The flag is --polygon."))
            elif lacking := np.count_nonzero(np.isnan(self.columns[gate.column]) & self.is_kept):
                text = f"{lacking:,} of the cells have no {gate.column}, and so do not pass the gate on it."
                warnings.append(JobWarning(text))
        return tuple(warnings)

    def columns_with_positive(self) -> Columns:
        """With the column `positive`, if there is such a gate."""
        return self.columns if self.is_positive is None else self.columns | {"positive": self.is_positive}

    def kept_columns(self) -> Columns:
        """Of those, the rows that are not left out."""
        columns = self.columns_with_positive()
        return columns if self.is_kept.all() else {name: values[self.is_kept] for name, values in columns.items()}

    def counts(self) -> dict[str, Any]:
        """`count`, and as far as they apply `left_out`, `positive`, `positive_share` and the count in each polygon."""
        count = self.kept_count
        counts: dict[str, Any] = {"count": count}
        if count < len(self.is_kept):
            counts["left_out"] = len(self.is_kept) - count
        if self.is_positive is not None:
            counts["positive"] = int(np.count_nonzero(self.is_positive))
            counts["positive_share"] = counts["positive"] / count if count else None
        for name, is_inside in self.columns.items():
            if name.startswith(POLYGON_PREFIX):
                counts[f"in_{name}"] = int(np.count_nonzero(is_inside & self.is_kept))
        return counts

    def average(self, name: str) -> float | None:
        """The mean over the cells that are kept and have the value. None if there is none."""
        values = self.columns[name][self.is_kept]
        values = values[~np.isnan(values)]
        return float(values.mean()) if values.size else None

    @property
    def averaged_names(self) -> list[str]:
        return [name for name in self.columns if name not in NOT_AVERAGED and not name.startswith(POLYGON_PREFIX)]


def joined_in_time(by_time: Mapping[int, CellTable]) -> CellTable:
    """As one table that has the column `t`."""
    tables = list(by_time.values())
    times = np.repeat(list(by_time), [len(table.is_kept) for table in tables])
    columns = {name: np.concatenate([table.columns[name] for table in tables]) for name in tables[0].columns}
    positives = [table.is_positive for table in tables if table.is_positive is not None]
    is_kept = np.concatenate([table.is_kept for table in tables])
    return CellTable({"t": times, **columns}, is_kept, np.concatenate(positives) if positives else None)
