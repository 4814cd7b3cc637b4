"""Writing tables as text: columns of numbers, and rows of any values."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import BinaryIO

import numpy as np

from voxlume.compute.io.tables.dialect import Dialect
from voxlume.compute.io.tables.formulas import escape_formula, escape_text
from voxlume.compute.io.tables.layout import TYPE_ROWS, ColumnType, column_type
from voxlume.compute.model.errors import DataLossWarning
from voxlume.compute.model.notes import warn
from voxlume.kernels import progress
from voxlume.kernels.interface import Array

BLOCK_ROWS = 1 << 16  # are written between two reports of progress
SIGNIFICANT_DIGITS = 6
DECIMALS = (3, 22)  # the least, and the most for which rounding is exact

# Line breaks, what marks a binary file or its end, and no UTF-8
NOT_IN_A_LINE = re.compile(r"[\r\n\0\x1a\ud800-\udfff]")
# Any separator, a comment's mark, and blanks that would be stripped
NEEDS_QUOTES = re.compile(r'[",;|\t]|^[\s#%/]|\s$')
NEEDS_QUOTES_AMONG_BLANKS = re.compile(r'[",;|\s]|^[#%/(\[]')  # a bracket would be taken for the last name's unit


def write_rows(file: BinaryIO, rows: Sequence[Mapping[str, object]], keys: Sequence[str] = ()) -> None:
    """CSV with a column for each of the `keys`, or else for every key in the order of first appearance.

    A list's numbers share one cell, where an unknown one is nan.
    """

    def as_cell(value: object) -> object:
        if isinstance(value, list):
            value = " ".join("nan" if number is None else str(number) for number in np.ravel(value).tolist())
        return escape_formula(value) if isinstance(value, str) else value

    keys = keys or list(dict.fromkeys(key for row in rows for key in row))
    text = io.TextIOWrapper(file, "utf-8", errors="backslashreplace", newline="")
    writer = csv.DictWriter(text, keys, lineterminator="\n")
    writer.writerow({key: escape_formula(key) for key in keys})
    for row in rows:
        writer.writerow({key: as_cell(value) for key, value in row.items()})
    text.detach()  # or the wrapper would close the caller's file


def with_sensible_digits(values: Array) -> Array:
    """Floats are rounded to SIGNIFICANT_DIGITS, but keep a few decimals however large they are."""
    if values.dtype.kind != "f":
        return values
    values = values.astype(float)
    with np.errstate(all="ignore"):
        decimals = np.maximum(SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(np.abs(values))), DECIMALS[0])
        rounded = np.rint(values * 10**decimals) / 10**decimals
    return np.where((decimals <= DECIMALS[1]) & np.isfinite(rounded), rounded, values)


def write_table(
    file: BinaryIO, columns: Mapping[str, Array], separator: str = ",", header_mark: str | None = ""
) -> None:
    """Numbers are written with all their digits. `header_mark` goes before the names; None leaves them out."""
    if header_mark is not None:
        names = _text_cells(list(columns), separator, among_numbers=False, what="the columns' names")
        file.write(f"{header_mark}{separator.join(names)}\n".encode())
    is_text = {name: values.dtype.kind not in "buifc" for name, values in columns.items()}
    among_numbers = {name: is_text[name] and _would_read_as_numbers(values) for name, values in columns.items()}
    row_count = len(next(iter(columns.values())))
    for start in range(0, row_count, BLOCK_ROWS):
        progress.report("Writing", start / row_count)
        block: list[Iterable[str]] = []
        for name, values in columns.items():
            part = values[start : start + BLOCK_ROWS]
            if is_text[name]:
                block.append(_text_cells(_as_texts(part), separator, among_numbers[name], f"the field {name}"))
            else:
                block.append(map(str, (part + 0).tolist()))  # adding 0 turns booleans into 0 and 1, and -0.0 into 0.0
        lines = map(separator.join, zip(*block, strict=True))
        file.write(("\n".join(lines) + "\n").encode())


def _as_texts(values: Array) -> list[str]:
    return [value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values.tolist()]


def _would_read_as_numbers(values: Array) -> bool:
    first_cells = [escape_text(NOT_IN_A_LINE.sub(" ", text)) for text in _as_texts(values[:TYPE_ROWS])]
    return any(column_type(first_cells, Dialect(None, mark)) is not ColumnType.TEXT for mark in ".,")


def _text_cells(texts: list[str], separator: str, among_numbers: bool, what: str) -> list[str]:
    """Each stays one cell on one line."""
    if any(map(NOT_IN_A_LINE.search, texts)):
        warn(f"Line breaks and unprintable characters in {what} are written as spaces.", DataLossWarning)
        texts = [NOT_IN_A_LINE.sub(" ", text) for text in texts]
    needs_quotes = NEEDS_QUOTES_AMONG_BLANKS if separator == " " else NEEDS_QUOTES
    # Among blanks, an empty cell needs a mark to be there at all.
    cells = (escape_text(text, among_numbers or (separator == " " and not text)) for text in texts)
    return ['"' + cell.replace('"', '""') + '"' if needs_quotes.search(cell) else cell for cell in cells]
