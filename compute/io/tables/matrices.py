"""A pose as a file: four rows of four numbers."""

from pathlib import Path

import numpy as np

from voxlume.compute.geometry.pose import as_scaled_pose
from voxlume.compute.io.guards import Unreadable, reading
from voxlume.compute.io.tables.table_reader import read_table
from voxlume.kernels.interface import Array

POSE_SHAPES = ((4, 4), (3, 4), (1, 16), (1, 12))  # with or without the last row, in rows or on one line


def read_matrix(name: str) -> Array:
    path = Path(name)
    with reading(path, "matrix"):
        if path.suffix.lower() == ".npy":
            numbers = np.load(path, allow_pickle=False)
        else:
            columns = read_table(path, min_numbers=4).columns
            numbers = np.column_stack([column for column in columns if column.dtype.kind == "f"])
        if numbers.shape not in POSE_SHAPES:
            raise Unreadable(f"it holds {numbers.shape} numbers, and a pose is four rows of four")
        if not np.isfinite(numbers).all():
            raise Unreadable("one of its numbers is missing or not finite")
    rows = numbers.reshape(-1, 4)
    if len(rows) == 3:
        rows = np.vstack((rows, (0, 0, 0, 1)))
    return as_scaled_pose(rows, f"The matrix in {path}")
