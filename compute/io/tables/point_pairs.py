"""Control points as a file: a row for each, with x, y and z in the source and then in the target."""

import re
from pathlib import Path

import numpy as np

from voxlume.compute.io.guards import Unreadable, reading
from voxlume.compute.io.tables.names import normalize_column_name
from voxlume.compute.io.tables.table_reader import read_table

COORDINATES = 6
MOST_PAIRS = 1000
LABEL_NAMES = ("", "id", "name", "no", "number", "point", "pair", "index")  # of columns that are no coordinates
COORDINATE_WORDS = {
    "x": r"x|easting|east",
    "y": r"y|northing|north",
    "z": r"z|height|elevation",
}
SIDE_WORDS = {"source": r"source|src|from|s", "target": r"target|tgt|reference|ref|to|t"}


def _column_order(names: list[str]) -> list[int]:
    """By their names, where those say the side and the axis of all six."""
    order = []
    for side in SIDE_WORDS.values():
        for axis in COORDINATE_WORDS.values():
            pattern = f"(?:{side})(?:{axis})|(?:{axis})(?:{side})"
            order += [index for index, name in enumerate(names) if re.fullmatch(pattern, name)]
    return order if len(order) == COORDINATES else []


def read_point_pairs(name: str) -> list[list[float]]:
    """Six numbers for each. A column of names is left out."""
    path = Path(name)
    with reading(path, "table"):
        table = read_table(path, min_numbers=COORDINATES)
        names = [normalize_column_name(title) for title in table.header or ()]
        order = _column_order(names) or [
            index
            for index, column in enumerate(table.columns)
            if column.dtype.kind in "fi" and not (names and names[index] in LABEL_NAMES)
        ]
        if len(order) != COORDINATES:
            raise Unreadable(
                f"it has {len(order)} columns of numbers. Control points have six: x, y and z in the source, and then "
                "in the target. A column that numbers them needs the heading id"
            )
        if any(table.columns[index].dtype.kind not in "fi" for index in order):
            raise Unreadable("one of its coordinates is not a number")
        pairs = np.column_stack([table.columns[index] for index in order]).astype(float)
        is_complete = np.isfinite(pairs).all(axis=1)
        if not np.all(is_complete):
            raise Unreadable(f"a coordinate of pair {np.argmin(is_complete) + 1} is missing or not finite")
        if len(pairs) > MOST_PAIRS:
            raise Unreadable(f"it has {len(pairs):,} rows, and there can be at most {MOST_PAIRS:,} control points")
    return list(pairs.tolist())
