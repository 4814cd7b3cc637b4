"""Detection in a batch: one radius for all files, one pooled table, and what is plotted by condition."""

from collections.abc import Sequence
from typing import Any

from voxlume.compute.detect.charts import plottable_names, plotted_value
from voxlume.compute.detect.column_titles import ColumnTitles
from voxlume.compute.detect.common_radius import agreeing_with, common_radii, estimate_radii
from voxlume.compute.detect.settings import PLOT_SETTINGS, DetectJobSettings
from voxlume.compute.io.inputs import describe_volume
from voxlume.compute.io.units import length_label, unit_name, unit_text
from voxlume.compute.model.errors import FileWarning
from voxlume.compute.model.notes import warn
from voxlume.compute.model.sources import FileSource
from voxlume.compute.runtime.job import BatchRules, CommonValuesRule, ConditionPlotRule, Summary


def _wants_one_radius(settings: DetectJobSettings, has_conditions: bool) -> bool:
    """A command that could be given to 0.1.0 keeps each file's own radius, and so its results."""
    by_default = has_conditions or settings.voters == "learned"
    return settings.radius is None and (by_default if settings.one_radius is None else settings.one_radius)


def _calibration_of(source: FileSource, settings: DetectJobSettings) -> str:
    """A radius means the same only in files that measure lengths in one unit."""
    if settings.spacing is not None:
        return "the given pixel size"
    layout = describe_volume(source)
    if not any(layout.spacing[1:]):
        return "no pixel size"
    return f"a pixel size in {unit_text(unit_name(layout.unit)) or 'no unit'}"


def _radii_for_all(estimates: Sequence[dict[str, Any]]) -> dict[str, Any]:
    common = common_radii(estimates)
    if len(agreeing_with(common["radius"], estimates)) < len(estimates):
        radii = [estimate["radius"] for estimate in estimates]
        text = f"By themselves the files get radii from {min(radii):g} to {max(radii):g}. All get {common['radius']:g}."
        warn(f"{text} If that does not fit the cells, set the radius.", FileWarning)
    return common


def _doubts_about(rows: Sequence[Summary]) -> list[str]:
    """Gates and columns go by the channels' numbers. Those that a file does not name are no sign of anything."""
    orders = {tuple(row.get("measured_channels", ())) for row in rows}
    named = sorted(order for order in orders if len(order) > 1 and not order[0].startswith("channel "))
    if len(named) < 2:
        return []
    return [f"The files have different channels, such as {', '.join(named[0])} and {', '.join(named[1])}."]


def _plotted_titles(row: Summary) -> dict[str, str]:
    is_calibrated = row.get("spacing", [1, 1, 1])[1:] != [1, 1]
    unit = length_label(row.get("unit"), is_calibrated)
    titles = ColumnTitles(unit, row.get("measured_dimensions") == 2, tuple(row.get("measured_channels", ())))
    over_time = ", all time points together" if "time_points" in row else ""
    return {name: titles.value_title(name) + over_time for name in plottable_names(row)}


BATCH_RULES = BatchRules(
    shown=("count", "time_points", "positive", "positive_share", "left_out", "added", "removed", "radius"),
    pooled_table="cells.csv",
    common_values=CommonValuesRule(_wants_one_radius, _calibration_of, estimate_radii, _radii_for_all),
    plotted=ConditionPlotRule(_plotted_titles, plotted_value, lambda settings: settings.plot_value),
    doubts_about=_doubts_about,
    own_settings=("one_radius", *PLOT_SETTINGS),
    tuning_edits=("box",),
    shared_edits=("box", "polygon", "measure_on", "measure_time", "known", "known_unit"),
)
