"""`summary.csv`: a row for each input of every batch that has written into a folder."""

import csv
import io
import json
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePath

from voxlume.compute.io.atomic import new_file
from voxlume.compute.io.guards import Unreadable
from voxlume.compute.io.tables.formulas import escape_formula
from voxlume.compute.io.tables.table_writer import write_rows
from voxlume.compute.runtime.job import Summary
from voxlume.compute.workflow.batch_records import LIMITS
from voxlume.compute.workflow.output_paths import file_identity, places_of
from voxlume.compute.workflow.stored import parsed_within

SUMMARY_FILE = "summary.csv"
STATUSES = ("done", "skipped", "failed")


def is_row(row: object) -> bool:
    return isinstance(row, dict) and all(isinstance(row.get(key), str) for key in ("input", "output", "status"))


def output_name(row: Summary) -> str:
    """Its path from the batch's folder. Empty for a file that has failed."""
    name = PurePath(row["output"]).name
    return name and posixpath.join(row.get("subfolder", ""), name)


def input_name(row: Summary) -> str:
    """It tells the input from the others of its condition."""
    _, _, within_condition = row.get("subfolder", "").partition("/")
    return posixpath.join(within_condition, PurePath(row["input"]).name)


def warnings_in_words(row: Summary) -> str:
    """After the input's name, since a library's warning does not say which file it is about."""
    return f"{posixpath.join(row.get('subfolder', ''), PurePath(row['input']).name)}: {row['warnings']}"


def _value_in(cell: str) -> object:
    """What `write_rows` turns into that cell. As text, a negative number would get an apostrophe."""
    if cell.startswith("-"):
        with suppress(ValueError):
            return json.loads(cell)
    return cell[1:] if escape_formula(cell[1:]) == cell else cell


def _rows_in(data: bytes) -> list[Summary]:
    lines = csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline=""))
    return [{key: _value_in(cell) for key, cell in line.items() if key and cell is not None} for line in lines]


def read_summary(folder: Path) -> list[Summary]:
    """No rows, if the file is missing or no batch's."""
    with suppress(OSError, ValueError, csv.Error, Unreadable):
        return list(filter(is_row, parsed_within(LIMITS, folder / SUMMARY_FILE, _rows_in)))
    return []


def merged_rows(folder: Path, earlier: Sequence[Summary], rows: Sequence[Summary]) -> list[Summary]:
    """A result's row lasts as long as that result. A failure's lasts until its input is tried again, or has gone.

    The new rows come last, but a single one keeps the place of the one that it replaces, as after a correction.
    """
    written = {output_name(row).casefold() for row in rows}
    tried = set(places_of(row["input"] for row in rows))
    kept: list[Summary] = []
    insert_at = None
    for row, place in zip(earlier, places_of(row["input"] for row in earlier), strict=True):
        name = output_name(row)
        if not name:
            if place not in tried and file_identity(place):
                kept.append(row)
        elif name.casefold() not in written and file_identity(folder / name):
            kept.append({**row, "output": str(folder / name)})  # the folder may have been moved
        elif len(rows) == 1 and name.casefold() in written:
            insert_at = len(kept)
    insert_at = len(kept) if insert_at is None else insert_at
    return [*kept[:insert_at], *rows, *kept[insert_at:]]


def write_summary(folder: Path, rows: Sequence[Summary]) -> None:
    """The last column is always `warnings`."""
    columns = dict.fromkeys(key for row in rows for key in row if key not in ("warnings", "subfolder"))
    with new_file(folder / SUMMARY_FILE, overwrite=True) as file:
        write_rows(file, [{key: row.get(key, "") for key in (*columns, "warnings")} for row in rows])
