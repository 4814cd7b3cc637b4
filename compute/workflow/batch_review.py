"""What a batch ends in: a list of its files, and a plot by condition with a dot for each file."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from voxlume.compute.figure.charts import BLUE, ORANGE, Chart, ChartSeries
from voxlume.compute.model.errors import SettingError
from voxlume.compute.runtime.job import Job, Summary
from voxlume.compute.workflow.batch_summary import input_name

NO_CONDITION = "all files"
FILE_COLOUR = BLUE
MEAN_COLOUR = ORANGE
DOT_SPREAD = 0.2  # of the distance between two conditions, to each side
DOT_STEP = 0.07  # likewise, from one file to the next while there is room


def review_columns(job: Job, rows: Sequence[Summary]) -> dict[str, list[object]]:
    """For people to read. What no file has is left out, and what one lacks is None."""
    columns: dict[str, list[object]] = {"file": list(map(input_name, rows))}
    for key in ("condition", *job.batch.shown):
        if any(row.get(key) not in (None, "") for row in rows):
            columns[key.replace("_", " ")] = [_shown(row.get(key)) for row in rows]
    columns["warnings"] = list(map(problems_of, rows))
    return columns


def _shown(value: object) -> object:
    return " × ".join(map(str, value)) if isinstance(value, list) else value


def problems_of(row: Summary) -> str:
    """Its error, the doubt about its result, and its warnings."""
    doubt = "" if row.get("trusted", True) else row.get("message", "")
    return " ".join(filter(None, (row.get("error"), doubt, row.get("warnings"))))


def _titles_in(job: Job, rows: Sequence[Summary]) -> dict[str, set[str]]:
    """For each name, those that the files give it."""
    titles: dict[str, set[str]] = defaultdict(set)
    if job.batch.plotted is not None:
        for row in rows:
            for name, title in job.batch.plotted.titles(row).items():
                titles[name].add(title)
    return titles


def plottable_titles(job: Job, rows: Sequence[Summary]) -> dict[str, str]:
    """Each name with its title. Where files differ in that, as in their units, the value cannot be compared."""
    return {name: min(own) for name, own in _titles_in(job, rows).items() if len(own) == 1}


def plotted_rows(job: Job, rows: Sequence[Summary], name: str) -> list[int]:
    """The indices of those that have the value, in the order of the dots in their `condition_chart`."""
    plotted = job.batch.plotted
    if plotted is None:
        return []
    return [
        index for index, row in enumerate(rows) if name in plotted.titles(row) and np.isfinite(plotted.value(row, name))
    ]


def condition_chart(job: Job, rows: Sequence[Summary], name: str) -> Chart:
    """With a bar at the mean of each condition's files."""
    titles = plottable_titles(job, rows)
    differing = sorted(_titles_in(job, rows).get(name, ()))
    if len(differing) > 1:
        raise SettingError(f"The files' {name} cannot be compared: some have {differing[0]}, and some {differing[1]}.")
    if name not in titles:
        raise SettingError(f"There is no {name} to plot. The files have {', '.join(titles) or 'nothing'}.")
    assert job.batch.plotted is not None
    conditions = list(dict.fromkeys(row.get("condition") or NO_CONDITION for row in rows))
    rows = [rows[index] for index in plotted_rows(job, rows, name)]
    values = np.array([job.batch.plotted.value(row, name) for row in rows])
    places = np.array([conditions.index(row.get("condition") or NO_CONDITION) for row in rows], int)

    x = places.astype(float)
    present = np.unique(places)
    for place in present:
        count = np.count_nonzero(places == place)
        x[places == place] += np.linspace(-1, 1, count) * min(DOT_SPREAD, DOT_STEP * (count - 1))
    means = np.array([values[places == place].mean() for place in present])
    dots = ChartSeries("files", "points", x, values, FILE_COLOUR, list(map(input_name, rows)))
    bars = ChartSeries("mean", "level", present, means, MEAN_COLOUR)
    return Chart("condition", titles[name], [dots, bars], categories=conditions)
