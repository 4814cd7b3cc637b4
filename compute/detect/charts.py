"""The plots of cells: a column's histogram, two columns against each other, and a value over time."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from voxlume.compute.detect.cell_table import CellTable
from voxlume.compute.detect.column_titles import COUNTS, ColumnTitles
from voxlume.compute.detect.gates import UnknownColumnError, column_named
from voxlume.compute.detect.settings import DetectJobSettings
from voxlume.compute.figure.charts import BLUE, GRAY, ORANGE, Chart, ChartSeries
from voxlume.kernels.interface import Array

CELLS_COLOUR = BLUE
POSITIVE_COLOUR = ORANGE
LEFT_OUT_COLOUR = GRAY

BINS = (20, 80)  # the least and the most; between these, twice the root of the number of cells
PERCENT = 100


def cell_classes(cells: CellTable) -> Iterator[tuple[str, Array, str]]:
    """Each with its name, its cells and its colour."""
    if not cells.is_kept.all():
        yield "left out", ~cells.is_kept, LEFT_OUT_COLOUR
    if cells.is_positive is None:
        yield "cells", cells.is_kept, CELLS_COLOUR
    else:
        yield "negative", cells.is_kept & ~cells.is_positive, CELLS_COLOUR
        yield "positive", cells.is_positive, POSITIVE_COLOUR


def _limits_on(column: str, settings: DetectJobSettings) -> list[float]:
    return [gate.limit for gate in settings.gates if gate.column == column and gate.comparison != "="]


def _bins(values: Array) -> tuple[Array, Array]:
    """The edges, and each value's bin. NaN gets one beyond the last."""
    count = int(np.clip(2 * np.sqrt(len(values)), *BINS))
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if not low < high:
        middle = low if np.isfinite(low) else 0
        low, high, count = middle - 0.5, middle + 0.5, 1
    places = values - low
    places *= count / (high - low)
    np.minimum(places, count - 1, out=places)
    return np.linspace(low, high, count + 1), np.fmin(places, count, out=places).astype(np.intp)


def cell_chart(cells: CellTable, settings: DetectJobSettings, titles: ColumnTitles) -> Chart:
    """Of the columns that the settings name."""
    x = column_named(settings.plot_x, cells.columns).astype(float, copy=False)
    x_title = titles.title(settings.plot_x)
    x_marks = _limits_on(settings.plot_x, settings)
    if settings.plot_y is None:
        edges, bins = _bins(x)
        series = [
            ChartSeries(name, "histogram", edges, np.bincount(bins.compress(chosen), minlength=len(edges))[:-1], colour)
            for name, chosen, colour in cell_classes(cells)
        ]
        return Chart(x_title, "cells", series, x_marks)
    y = column_named(settings.plot_y, cells.columns).astype(float, copy=False)
    series = []
    for name, is_in_class, colour in cell_classes(cells):
        rows = np.flatnonzero(is_in_class)
        series.append(ChartSeries(name, "points", x.take(rows), y.take(rows), colour))
    return Chart(x_title, titles.title(settings.plot_y), series, x_marks, _limits_on(settings.plot_y, settings))


def plottable_names(values: Mapping[str, Any]) -> list[str]:
    """Among those of a row of a batch's summary."""
    counts = [name for name in values if name in COUNTS or name.startswith("in_")]
    return counts + [name.removeprefix("average_") for name in values if name.startswith("average_")]


def plottable_names_of(cells: CellTable) -> list[str]:
    return plottable_names(cells.counts()) + cells.averaged_names


def plotted_value(values: Mapping[str, Any], name: str) -> float:
    """NaN for a mean or a share of no cells."""
    value = values[name] if name in values else values[f"average_{name}"]
    if value in (None, ""):
        return np.nan
    return float(value) * (PERCENT if name == "positive_share" else 1)


def value_at(cells: CellTable, name: str) -> float:
    names = plottable_names_of(cells)
    if name not in names:
        raise UnknownColumnError(f"There is no {name} to plot. There are {', '.join(names)}.", name)
    return plotted_value({name: cells.average(name)} if name in cells.averaged_names else cells.counts(), name)


def time_chart(tables: Mapping[int, CellTable], name: str, titles: ColumnTitles) -> Chart:
    """The tables go by their time points."""
    times = np.array(sorted(tables), int)
    values = np.array([value_at(tables[time], name) for time in times.tolist()])
    title = titles.value_title(name)
    time_title, step = titles.time_axis()
    return Chart(time_title, title, [ChartSeries(title, "line", times * step, values, CELLS_COLOUR)])
