"""The pooled table: the rows of every output in a batch's folder, with their file and condition."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from voxlume.compute.io.atomic import new_file
from voxlume.compute.io.guards import reading
from voxlume.compute.io.tables.formulas import escape_formula
from voxlume.compute.model.errors import FileError, FileWarning
from voxlume.compute.model.notes import collecting_notes, warn
from voxlume.compute.runtime.job import Summary
from voxlume.compute.workflow.batch_summary import input_name

FIRST_COLUMNS = ["z", "y", "x"]  # of every table of cells


@contextmanager
def _rows_of(path: Path) -> Iterator["csv.DictReader[str]"]:
    with collecting_notes(), reading(path, "CSV"), path.open(encoding="utf-8-sig", newline="") as file:
        yield csv.DictReader(file, strict=True)


def _columns_of(path: Path) -> list[str]:
    """Empty if it is no table as a batch writes them. The whole is read, so that it cannot fail while it is pooled."""
    try:
        with _rows_of(path) as rows:
            columns = list(rows.fieldnames or ())
            is_whole = all(len(cells) == len(columns) for cells in rows.reader if cells)
    except FileError:
        return []
    return columns if is_whole and columns[: len(FIRST_COLUMNS)] == FIRST_COLUMNS else []


def write_pooled_table(path: Path, rows: Sequence[Summary]) -> None:
    """`rows` are the summary's. Cells are copied as text, and a column that a table lacks stays empty."""
    tables = []
    columns = dict.fromkeys(FIRST_COLUMNS)
    for row in rows:
        if row["output"] and "radius" in row:  # other jobs may have written into the folder too
            own = _columns_of(Path(row["output"]))
            if own:
                tables.append(row)
                columns |= dict.fromkeys(own)
            else:
                warn(
                    f"{row['output']} is no longer the table that was written. {path.name} leaves it out.", FileWarning
                )

    with new_file(path, overwrite=True) as file:
        text = io.TextIOWrapper(file, "utf-8", errors="backslashreplace", newline="")
        writer = csv.DictWriter(text, list(columns | dict.fromkeys(("file", "condition"))), lineterminator="\n")
        writer.writeheader()
        for row in tables:
            origin = {"file": escape_formula(input_name(row)), "condition": escape_formula(row.get("condition", ""))}
            with _rows_of(Path(row["output"])) as cells:
                writer.writerows(cell | origin for cell in cells)
        text.detach()  # or the wrapper would close the file
