"""Writing a chart: as a drawing in SVG or PNG, or its numbers as CSV."""

from collections.abc import Sequence

import numpy as np

from voxlume.compute.figure.charts import Chart, ChartSeries
from voxlume.compute.io.atomic import new_file
from voxlume.compute.io.formats import checked_suffix
from voxlume.compute.io.tables.table_writer import write_rows

CHART_FORMATS = {"SVG": (".svg",), "PNG": (".png",), "CSV": (".csv",)}
CHART_SUFFIXES = (".svg", ".png", ".csv")


def write_chart(path: str, chart: Chart, overwrite: bool) -> None:
    suffix = checked_suffix(path, CHART_SUFFIXES)
    with new_file(path, overwrite) as file:
        if suffix == ".csv":
            write_rows(file, [row for series in chart.series for row in _rows_of(series, chart)], _header(chart))
        else:
            from voxlume.compute.figure.chart_drawing import write_drawing  # Matplotlib is slow to import

            write_drawing(file, chart, suffix.removeprefix("."))


def _header(chart: Chart) -> list[str]:
    kinds = {series.kind for series in chart.series}
    places = [chart.x_title] if kinds != {"histogram"} else []
    bins = [f"{chart.x_title} from", f"{chart.x_title} to"] if "histogram" in kinds else []
    labels = ["label"] if any(series.labels for series in chart.series) else []
    return list(dict.fromkeys(["series", *labels, *bins, *places, chart.y_title]))


def _rows_of(series: ChartSeries, chart: Chart) -> list[dict[str, object]]:
    x = np.asarray(series.x).tolist()
    columns: dict[str, Sequence[object]] = {"label": series.labels} if series.labels else {}
    if series.kind == "histogram":
        columns |= {f"{chart.x_title} from": x[:-1], f"{chart.x_title} to": x[1:]}
    else:
        columns[chart.x_title] = [chart.categories[round(place)] for place in x] if chart.categories else x
    columns[chart.y_title] = np.asarray(series.y).tolist()
    rows = zip(*columns.values(), strict=True)
    return [{"series": series.name, **dict(zip(columns, row, strict=True))} for row in rows]
