"""Lists of centres as files: CSV, Fiji's Cell Counter XML and napari's points."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from voxlume.compute.io.atomic import new_file
from voxlume.compute.io.formats import checked_suffix
from voxlume.compute.io.guards import Unreadable, reading
from voxlume.compute.io.tables.cell_counter import read_markers, write_markers
from voxlume.compute.io.tables.centre_columns import SPACING_UNIT, ListedCentres, centres_in_columns
from voxlume.compute.io.tables.names import VOXELS
from voxlume.compute.io.tables.stack_order import StackOrder
from voxlume.compute.io.tables.table_reader import read_table
from voxlume.compute.io.tables.table_writer import with_sensible_digits, write_table
from voxlume.compute.model.errors import FileError, FileWarning
from voxlume.compute.model.notes import warn
from voxlume.compute.model.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from voxlume.kernels.interface import Array, Floats3

WRITTEN_SUFFIXES = (".csv", ".tsv", ".xml")
READ_SUFFIXES = (*WRITTEN_SUFFIXES, ".txt")
NAPARI_ENDING = ".napari.csv"
PLAIN_STACK = StackOrder()  # one channel and one time point


class CentreList(NamedTuple):
    centres: Array  # (N, 3) as z, y, x in voxels
    scores: Array
    spacing: Floats3
    unit: str | None
    image_name: str  # Cell Counter opens markers only on the image of this name
    flat: bool  # the image has one slice
    stack: StackOrder = PLAIN_STACK
    more: Mapping[str, Array] = {}  # the columns that follow the score in a table


def is_full_table(path: str) -> bool:
    """Whether a file of that name holds all columns, and not just the centres."""
    return not path.lower().endswith((".xml", NAPARI_ENDING))


def _napari_columns(found: CentreList) -> dict[str, Array]:
    coordinates = found.centres[:, 1:] if found.flat else found.centres
    axes = {f"axis-{number}": column for number, column in enumerate(coordinates.T)}
    return {"index": np.arange(len(coordinates)), **axes, "score": found.scores}


def _csv_columns(found: CentreList) -> dict[str, Array]:
    in_voxels = dict(zip("zyx", found.centres.T, strict=True))
    physical = zip("zyx", (found.centres * found.spacing).T, strict=True)
    in_units = {f"{axis}_{found.unit or SPACING_UNIT}": column for axis, column in physical}
    columns = {**in_voxels, **in_units, "score": found.scores, **found.more}
    if not found.more:  # a plain list of centres keeps all its digits
        return columns
    return {name: with_sensible_digits(values) for name, values in columns.items()}


def write_centres(path: str, found: CentreList, overwrite: bool) -> None:
    suffix = checked_suffix(path, WRITTEN_SUFFIXES)
    with new_file(path, overwrite) as file:
        if suffix == ".xml":
            write_markers(file, found.centres, found.stack, found.image_name)
        elif path.lower().endswith(NAPARI_ENDING):
            write_table(file, _napari_columns(found))
        else:
            write_table(file, _csv_columns(found), "\t" if suffix == ".tsv" else ",")


def _from_table(path: Path, options: ReadOptions, stack: StackOrder) -> ListedCentres:
    table = read_table(path, options.decimal, min_numbers=2)
    header = options.columns.split(",") if options.columns else table.header
    if header is None:
        if len(table.columns) not in (2, 3):
            raise Unreadable(
                f"it has {len(table.columns)} columns and no header. Name them z, y and x in its first line",
                flag_hint="Or name them with --columns.",
            )
        header = ["z", "y", "x"][-len(table.columns) :]
    if len(header) != len(table.columns):
        raise Unreadable(f"it has {len(table.columns)} columns, but {len(header)} names were given")
    if table.declared_rows not in (None, len(table.columns[0])):
        warn(f"{path} starts with the number {table.declared_rows}, but has {len(table.columns[0])} rows.", FileWarning)
    return centres_in_columns(header, table.columns, table.units, stack)


def read_centre_list(
    name: str, options: ReadOptions = DEFAULT_READ_OPTIONS, stack: StackOrder = PLAIN_STACK
) -> ListedCentres:
    """For a volume that lies like that in its file. A table without a header is z, y, x, or y, x."""
    path = Path(name)
    with reading(path, "centre list"):
        if path.suffix.lower() == ".xml":
            coordinates, times = read_markers(path, stack)
            listed = ListedCentres(coordinates, (VOXELS,) * 3, times)
        else:
            listed = _from_table(path, options, stack)
        complete = np.isfinite(listed.coordinates).all(axis=1)
        if listed.times is not None:
            complete &= np.isfinite(listed.times)
        if not complete.all():
            raise Unreadable(f"centre {complete.argmin() + 1} has a coordinate missing")
    return listed


def read_centres(name: str, options: ReadOptions = DEFAULT_READ_OPTIONS) -> Array:
    """(N, 3) as z, y, x, of a list in voxels. Any other needs its volume, and `read_centre_list`."""
    listed = read_centre_list(name, options)
    if not set(listed.units) <= {None, VOXELS}:
        raise FileError(f"The centres in {name} are not in voxels.")
    return listed.coordinates
