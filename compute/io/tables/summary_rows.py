"""The rows that a spreadsheet or Fiji's Summarize puts below a table. Read as points, they would lie far off or in mid-air."""

from collections.abc import Sequence

import numpy as np

from voxlume.kernels.interface import Array

SUM_LABELS = {"total", "totals", "sum", "grand total"}
MEAN_LABELS = {"mean", "average"}
LABELS = SUM_LABELS | MEAN_LABELS | {"sd", "min", "max", "median"}
TOLERANCE = 1e-3  # both relative and absolute, since such rows are often rounded to three decimals
LEAST_ROWS = 2  # above them; one row is its own sum


def count_summary_rows(columns: Sequence[Array]) -> int:
    """The last rows that are labelled like statistics, if one of them does hold the sum or the mean of the others."""
    numeric = [column for column in columns if column.dtype.kind == "f"]
    for column in columns:
        if column.dtype.kind not in "UO":
            continue
        last_labels = [text.lower().strip(" :") for text in column[LEAST_ROWS:][-len(LABELS) :].tolist()]
        count = next(
            (index for index, label in enumerate(reversed(last_labels)) if label not in LABELS), len(last_labels)
        )
        # A label that recurs is a value of its column, such as the channel "mean" of a colour picture's cells.
        rows = [row for row in range(-count, 0) if np.count_nonzero(column == column[row]) == 1]
        if any(_is_statistic(last_labels[row], row, count, numeric) for row in rows):
            return count
    return 0


def _is_statistic(label: str, row: int, count: int, numeric: Sequence[Array]) -> bool:
    """In at least two columns, of the rows above the last `count`. Zeros prove nothing."""
    if label not in SUM_LABELS | MEAN_LABELS:
        return False
    statistic = np.sum if label in SUM_LABELS else np.mean
    with np.errstate(all="ignore"):
        agree = [
            np.isclose(column[row], statistic(column[:-count]), TOLERANCE, TOLERANCE)
            for column in numeric
            if column[row]
        ]
    return bool(sum(agree) >= 2)
