"""Tables of numbers in text files: the one reader for clouds, centre lists and matrices.

A file is read in blocks of lines. NumPy parses a block of plain numbers. Any other goes to a slower parser in Python,
which takes every dialect and names the line of a fault.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from voxlume.compute.io.guards import Unreadable, require_memory
from voxlume.compute.io.tables.dialect import MISSING_VALUES, Dialect
from voxlume.compute.io.tables.formulas import unescape_text
from voxlume.compute.io.tables.layout import WHOLE_NUMBER, ColumnType, TableLayout, find_layout, is_count
from voxlume.compute.io.tables.limits import MAX_CELL_CHARACTERS, MAX_EXCERPT_CHARACTERS
from voxlume.compute.io.tables.lines import join_quoted_lines, read_blocks
from voxlume.compute.io.tables.summary_rows import count_summary_rows
from voxlume.compute.model.errors import FileWarning
from voxlume.compute.model.notes import warn
from voxlume.kernels.interface import Array

NUMBER_TYPES = {ColumnType.FLOAT: np.dtype(np.float64), ColumnType.LONG_INTEGER: np.dtype(np.int64)}

# NumPy's strings are each as wide as the longest. Past this mean padding, in characters, a column holds Python's own.
MAX_MEAN_PADDING = 64


class Table(NamedTuple):
    header: list[str] | None
    columns: list[Array]  # float64; integers where that would lose digits; or strings
    declared_rows: int | None  # the sum of the lone whole numbers above the rows, which may count them
    units: list[str] | None = None  # from a line below the header


def read_table(path: Path, decimal: str = "auto", min_numbers: int = 3) -> Table:
    """The table in a text file of any usual encoding and dialect. Missing numbers are NaN.

    `decimal` is "auto", "point" or "comma". The table starts where lines have at least `min_numbers` numbers.
    A line that may be a row, but is not read as one, is named in a warning.
    """
    require_memory(path.stat().st_size)
    parser = None
    line_number = 1
    parsed_blocks = []
    for block in read_blocks(path):
        if parser is None:
            lines = block.split("\n")
            layout = find_layout(lines, decimal, min_numbers)
            parser = _LineParser(layout, min_numbers)
            for index in layout.doubtful_lines:
                parser.pass_over(index + 1, lines[index])
            block = "\n".join(lines[layout.first_row :])
            line_number += layout.first_row
        parsed_blocks.append(_parse_with_numpy(block, layout) or parser.parse(block, line_number))
        line_number += block.count("\n") + 1
    if parser is None:
        raise Unreadable("the file is empty")
    parser.warn_of_lines_passed_over(path)

    header = None if layout.header is None else [unescape_text(name) for name in layout.header]
    by_column = zip(zip(*parsed_blocks, strict=True), layout.types, strict=True)
    columns = [_whole_column(pieces, column_type, layout.dialect) for pieces, column_type in by_column]
    if summary_rows := count_summary_rows(columns):
        warn(f"{path} ends in {summary_rows} row(s) of totals or statistics, which are left out.", FileWarning)
        columns = [column[:-summary_rows] for column in columns]
    return Table(header, columns, parser.declared_rows, layout.units)


def _whole_column(pieces: Sequence[Array], column_type: ColumnType, dialect: Dialect) -> Array:
    column: Array = np.concatenate(pieces)
    if column_type in NUMBER_TYPES:
        return column
    cells = column.tolist()
    if column_type is ColumnType.UNKNOWN:
        numbers = [np.nan if cell.lower() in MISSING_VALUES else dialect.parse_number(cell) for cell in cells]
        if None not in numbers:
            return np.array(numbers, float)
    texts = list(map(unescape_text, cells))
    lengths = list(map(len, texts))
    padding = max(lengths, default=0) * len(texts) - sum(lengths)
    return np.array(texts, object if padding > MAX_MEAN_PADDING * len(texts) else str)


def _parse_with_numpy(block: str, layout: TableLayout) -> list[Array] | None:
    """The columns of a block of numbers, which may be quoted or padded. None if it has text, comments or missing values."""
    if not NUMBER_TYPES.keys() >= set(layout.types):
        return None
    separator, decimal = layout.dialect
    if decimal == ",":
        if "." in block:  # a thousands mark or a fault, which NumPy would take for a decimal point
            return None
        block = block.replace(",", ".")
    lines = block.split("\n")
    if separator and lines[0].endswith(separator):
        lines = [line.removesuffix(separator) for line in lines]
    if not any(line.strip() for line in lines):  # NumPy would warn
        return None
    types = [NUMBER_TYPES[column_type] for column_type in layout.types]
    # NumPy parses integers several times as fast as floats, so columns that begin with one are first tried as such.
    quick_types = [
        np.dtype(np.int64) if WHOLE_NUMBER.fullmatch(cell) else dtype
        for cell, dtype in zip(layout.dialect.split(lines[0]), types, strict=False)
    ]
    has_quick_way = len(quick_types) == len(types) and quick_types != types
    for tried_types in (quick_types, types) if has_quick_way else (types,):
        fields = [(str(index), dtype) for index, dtype in enumerate(tried_types)]
        with suppress(ValueError):
            rows = np.loadtxt(lines, fields, delimiter=separator, ndmin=1, comments=None, quotechar='"')
            return [rows[str(index)].astype(dtype) for index, dtype in enumerate(types)]
    return None


class _LineParser:
    """Parses any block, or else raises an error that names the line. It keeps track of the lines that are no rows."""

    def __init__(self, layout: TableLayout, min_numbers: int) -> None:
        self.layout = layout
        self.min_numbers = min_numbers
        self.declared_rows = layout.declared_rows
        self._first_passed_over = ""
        self._passed_over_count = 0

    def pass_over(self, line_number: int, line: str) -> None:
        if not self._passed_over_count:
            self._first_passed_over = f"line {line_number} ({line.strip()[:MAX_EXCERPT_CHARACTERS]!r})"
        self._passed_over_count += 1

    def warn_of_lines_passed_over(self, path: Path) -> None:
        if self._passed_over_count:
            more = f", as are {self._passed_over_count - 1:,} more" if self._passed_over_count > 1 else ""
            text = f"In {path}, {self._first_passed_over} is left out as a title or a comment{more}."
            warn(f"{text} If it is a row of the table, mend it.", FileWarning)

    def parse(self, block: str, first_line_number: int) -> list[Array]:
        layout = self.layout
        width = len(layout.types)
        is_numeric = [column_type in NUMBER_TYPES for column_type in layout.types]
        is_long = [column_type is ColumnType.LONG_INTEGER for column_type in layout.types]
        columns: list[list[float | str]] = [[] for _ in range(width)]
        lines = block.split("\n")
        if '"' in block:
            lines = join_quoted_lines(lines, layout.dialect, self.min_numbers)
        for line_number, line in enumerate(lines, first_line_number):
            cells = self._cells_of_row(line, line_number)
            for column, cell, numeric, long in zip(columns, cells, is_numeric, is_long, strict=False):
                if not numeric:
                    column.append(cell)
                elif long and WHOLE_NUMBER.fullmatch(cell):
                    column.append(int(cell))
                else:
                    column.append(self._number(cell, line_number))
        return [_as_array(column, column_type) for column, column_type in zip(columns, layout.types, strict=True)]

    def _cells_of_row(self, line: str, line_number: int) -> list[str]:
        """Empty for a line that is no row."""
        layout = self.layout
        if layout.is_comment(line):
            if layout.has_shape_of_row(line):
                self.pass_over(line_number, line)
            return []
        cells = layout.dialect.split(line)
        width = len(layout.types)
        # Where tables follow one another, such as the scans of a PTS file, each may repeat the count or the header.
        if self.declared_rows is not None and len(cells) == 1 and is_count(cells[0]):
            self.declared_rows += int(cells[0])
            return []
        if not any(cells) or cells[:width] == layout.header:
            return []
        if len(cells) < width or any(cells[width:]):
            raise Unreadable(
                f"line {line_number} has {len(cells)} values, but the table has {width} columns. Is the file truncated?"
            )
        if len(line) > MAX_CELL_CHARACTERS and max(map(len, cells)) > MAX_CELL_CHARACTERS:
            raise Unreadable(
                f"line {line_number} has a field of more than {MAX_CELL_CHARACTERS:,} characters, which is the limit"
            )
        return cells

    def _number(self, cell: str, line_number: int) -> float:
        number = self.layout.dialect.parse_number(cell)
        if number is not None:
            return number
        if cell.strip().lower() in MISSING_VALUES:
            return np.nan
        raise Unreadable(f"line {line_number} has {cell[:MAX_EXCERPT_CHARACTERS]!r} where a number belongs")


def _as_array(cells: list[float | str], column_type: ColumnType) -> Array:
    if column_type not in NUMBER_TYPES:
        return np.array(cells, object)
    if column_type is ColumnType.LONG_INTEGER and all(isinstance(cell, int) for cell in cells):
        for dtype in (np.int64, np.uint64):
            with suppress(OverflowError):
                return np.array(cells, dtype)
    return np.array(cells, float)
