"""The plots of cells: a column's histogram, two columns against each other, and a value over time."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from voxlume.compute.detect.cell_table import CellTable
from voxlume.compute.detect.column_titles import COUNTS, ColumnTitles
from voxlume.compute.detect.gates import Gate, UnknownColumnError, column_named
from voxlume.compute.detect.settings import DetectJobSettings
from voxlume.compute.figure.charts import Chart, Series
from voxlume.kernels.interface import Array

CELLS_COLOUR = "#4aa8ff"
POSITIVE_COLOUR = "#ffa62e"
LEFT_OUT_COLOUR = "#8793a5"

BINS = (12, 60)  # the least and the most; between these, the root of the number of cells
PERCENT = 100


def _classes(cells: CellTable) -> Iterator[tuple[str, Array, str]]:
    """Each with its name, its cells and its colour."""
    if not cells.is_kept.all():
        yield "left out", ~cells.is_kept, LEFT_OUT_COLOUR
    if cells.is_positive is None:
        yield "cells", cells.is_kept, CELLS_COLOUR
    else:
        yield "negative", cells.is_kept & ~cells.is_positive, CELLS_COLOUR
        yield "positive", cells.is_positive, POSITIVE_COLOUR


def _limits_on(column: str, settings: DetectJobSettings) -> list[float]:
    gates = map(Gate.parse, (*settings.positive, *settings.leave_out))
    return [gate.limit for gate in gates if gate.column == column and gate.comparison != "="]


def _bins(values: Array) -> tuple[Array, Array]:
    """The edges, and each value's bin. NaN gets one beyond the last."""
    count = int(np.clip(np.sqrt(len(values)), *BINS))
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if not low < high:
        middle = low if np.isfinite(low) else 0
        low, high, count = middle - 0.5, middle + 0.5, 1
    places = np.minimum((values - low) * (count / (high - low)), count - 1)
    return np.linspace(low, high, count + 1), np.fmin(places, count).astype(np.intp)


def cell_chart(cells: CellTable, settings: DetectJobSettings, titles: ColumnTitles) -> Chart:
    """Of the columns that the settings name."""
    x = column_named(settings.plot_x, cells.columns).astype(float, copy=False)
    x_title = titles.title(settings.plot_x)
    x_marks = _limits_on(settings.plot_x, settings)
    if settings.plot_y is None:
        edges, bins = _bins(x)
        series = [
            Series(name, "histogram", edges, np.bincount(bins, chosen, len(edges))[:-1].astype(int), colour)
            for name, chosen, colour in _classes(cells)
        ]
        return Chart(x_title, "cells", series, x_marks)
    y = column_named(settings.plot_y, cells.columns).astype(float, copy=False)
    series = [Series(name, "points", x.compress(own), y.compress(own), colour) for name, own, colour in _classes(cells)]
    return Chart(x_title, titles.title(settings.plot_y), series, x_marks, _limits_on(settings.plot_y, settings))


def values_of(cells: CellTable) -> dict[str, Any]:
    """All that an image gives to a plot over time or by condition."""
    return cells.counts() | {f"average_{name}": cells.average(name) for name in cells.averaged_names}


def plottable_names(values: Mapping[str, Any]) -> list[str]:
    """Among `values_of`, or in a row of a batch's summary."""
    counts = [name for name in values if name in COUNTS or name.startswith("in_")]
    return counts + [name.removeprefix("average_") for name in values if name.startswith("average_")]


def plotted_value(values: Mapping[str, Any], name: str) -> float:
    """NaN for a mean or a share of no cells."""
    if name not in plottable_names(values):
        raise UnknownColumnError(f"There is no {name} to plot. There are {', '.join(plottable_names(values))}.", name)
    value = values[name] if name in values else values[f"average_{name}"]
    if value in (None, ""):
        return np.nan
    return float(value) * (PERCENT if name == "positive_share" else 1)


def value_at(cells: CellTable, name: str) -> float:
    """Like `plotted_value`, but it takes no other mean than the one that is asked for."""
    if name in cells.averaged_names:
        return plotted_value({f"average_{name}": cells.average(name)}, name)
    return plotted_value(cells.counts() | dict.fromkeys(f"average_{other}" for other in cells.averaged_names), name)


def time_chart(tables: Mapping[int, CellTable], name: str, titles: ColumnTitles) -> Chart:
    """The tables go by their time points."""
    times = np.array(sorted(tables), int)
    values = np.array([value_at(tables[time], name) for time in times.tolist()])
    title = titles.value_title(name)
    return Chart("time point", title, [Series(title, "line", times, values, CELLS_COLOUR)])
