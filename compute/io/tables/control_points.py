"""Control points as a file: a row for each, with x, y and z in the source and then in the target."""

import re
import tempfile
from pathlib import Path

import numpy as np

from voxlume.compute.io.guards import Ambiguous, Unreadable, reading
from voxlume.compute.io.tables.names import normalize_column_name
from voxlume.compute.io.tables.table_reader import read_table
from voxlume.compute.model.errors import DataError

COORDINATES = 6
MOST_PAIRS = 1000
LABEL_NAMES = ("", "id", "name", "no", "number", "point", "pair", "index")  # of columns that are no coordinates
AXIS_WORDS = ("x|e|easting|east", "y|n|northing|north", "z|h|height|elevation")
SIDE_WORDS = ("source|src|from", "target|tgt|reference|ref|to")
SIDE_LETTERS = ("s", "t")  # as in sx and tx


def _named_columns(names: list[str]) -> list[int]:
    """By their names, where those say the side of all six. Those that do not say their axis keep their order."""
    order = []
    for words, letter in zip(SIDE_WORDS, SIDE_LETTERS, strict=True):
        side = f"(?:{words}|{letter})"
        patterns = [f"{side}(?:{axis})|(?:{axis}){side}" for axis in AXIS_WORDS]
        by_axis = [index for pattern in patterns for index, name in enumerate(names) if re.fullmatch(pattern, name)]
        by_side = [index for index, name in enumerate(names) if re.search(f"^(?:{words})|(?:{words})$", name)]
        order += by_axis if len(by_axis) == len(AXIS_WORDS) else by_side
    return order if len(order) == COORDINATES else []


def _pairs_in(path: Path) -> list[list[float]]:
    table = read_table(path, min_numbers=COORDINATES)
    names = [normalize_column_name(title) for title in table.header or ()]
    order = _named_columns(names) or [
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


def read_control_points(name: str) -> list[list[float]]:
    """Six numbers for each. A column of names is left out."""
    with reading(Path(name), "table"):
        return _pairs_in(Path(name))


def pasted_control_points(text: str) -> list[list[float]]:
    """As from a file with that text."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pasted text")
        path.write_text(text, "utf-8", "replace")
        try:
            return _pairs_in(path)
        except Unreadable as error:
            raise DataError(f"Cannot use the pasted text: {error.cause.rstrip('?')}.") from None
        except Ambiguous as error:
            raise DataError(f"The pasted text {error.problem}") from None
