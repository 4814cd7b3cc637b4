"""Finding the cells of every time point of a file, with one radius and one polarity."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from voxlume.compute.detect import loading, pipeline
from voxlume.compute.detect.cell_table import CellTable
from voxlume.compute.detect.common_radius import common_polarity, common_radii, estimate_radii
from voxlume.compute.detect.inputs import DetectInput, with_unit_of
from voxlume.compute.detect.settings import DetectJobSettings
from voxlume.compute.io.inputs import at_time
from voxlume.compute.model.indices import evenly_spaced
from voxlume.compute.model.notes import JobWarning, Notes, collecting_notes
from voxlume.compute.model.settings import reset, values_of
from voxlume.compute.model.sources import FileSource
from voxlume.compute.runtime.executor import Executor
from voxlume.kernels import progress

RADIUS_SETTINGS = ("radius", "radius_z", "polarity")  # which all time points share
PROBED_TIMES = 5  # evenly spaced, whose median radius all time points get


class TimePointCells(NamedTuple):
    cells: CellTable
    threshold: float
    notes: Notes


class TimeLapseCells(NamedTuple):
    data: DetectInput  # of the input's own time point
    settings: DetectJobSettings  # with the radius and the polarity that all time points got
    tables: Sequence[CellTable]  # one for each time point
    thresholds: Sequence[float]  # likewise, since an automatic one is each time point's own
    notes: Notes


def runs_all_times(data: DetectInput, settings: DetectJobSettings) -> bool:
    return settings.all_times and data.volume.times > 1


def lacks_radius_or_polarity(settings: DetectJobSettings) -> bool:
    return settings.radius is None or settings.polarity == "auto"


def _data_at(data: DetectInput, settings: DetectJobSettings, time: int) -> DetectInput:
    assert isinstance(data.source, FileSource)
    if time == data.stack.time:
        return data._replace(known=None)
    with collecting_notes() as collector:
        other = loading.load_named_files(loading.load([at_time(data.source, time)]), replace(settings, known=None))
    return other._replace(notes=collector.notes())


def with_common_radius(data: DetectInput, settings: DetectJobSettings, executor: Executor) -> DetectJobSettings:
    """The settings with a radius and a polarity. They do not depend on which time point `data` is of."""
    if not lacks_radius_or_polarity(settings):
        return settings
    without_threshold = reset(settings, ("threshold",))
    times = evenly_spaced(data.volume.times, PROBED_TIMES)
    estimates = []
    for done, time in enumerate(times):
        with progress.within("Estimating one radius", done, len(times)):
            estimates.append(estimate_radii(_data_at(data, settings, time), without_threshold, executor))
    with_cells = [estimate for estimate in estimates if estimate is not None]
    if not with_cells:  # any radius will do, as long as it is one
        candidates, _ = pipeline.find_candidates(_data_at(data, settings, 0), without_threshold, executor)
        return replace(settings, radius=candidates.radius, polarity=candidates.polarity)
    return replace(settings, **common_radii(with_cells), polarity=common_polarity(with_cells))


def estimated_values(asked: DetectJobSettings, common: DetectJobSettings) -> dict[str, Any]:
    """Those that `with_common_radius` has filled in."""
    return {name: value for name, value in values_of(common, RADIUS_SETTINGS).items() if value != getattr(asked, name)}


def settings_at(settings: DetectJobSettings, time: int, own_time: int) -> DetectJobSettings:
    """With only the edits of that time point. Those that name none are for the input's own."""
    if time != own_time:
        settings = reset(settings, ("added", "removed"))
    return replace(
        settings,
        added_at=tuple(place for place in settings.added_at if place[0] == time),
        removed_at=tuple(place for place in settings.removed_at if place[0] == time),
        known=None,
    )


def cells_at(data: DetectInput, settings: DetectJobSettings, time: int, executor: Executor) -> TimePointCells:
    """The settings have the common radius."""
    own = settings_at(settings, time, data.stack.time)
    result = pipeline.run(_data_at(data, own, time), own, executor, with_table=True)
    return TimePointCells(result.cells, result.detection.threshold, result.notes)


def result_of(
    data: DetectInput, asked: DetectJobSettings, common: DetectJobSettings, time_points: Sequence[TimePointCells]
) -> TimeLapseCells:
    """`asked` are the settings before they got their common radius."""
    notes = data.notes
    for time_point in time_points:
        notes = notes.joined(time_point.notes._replace(automatic={}))
    automatic = estimated_values(asked, common)
    notes = notes.joined(Notes(_edits_beyond_the_end(common, len(time_points)), automatic=automatic))
    tables = [point.cells for point in time_points]
    thresholds = [point.threshold for point in time_points]
    return TimeLapseCells(with_unit_of(data, common), common, tables, thresholds, notes)


def _edits_beyond_the_end(settings: DetectJobSettings, times: int) -> tuple[JobWarning, ...]:
    strays = [place[0] for place in (*settings.added_at, *settings.removed_at) if place[0] not in range(times)]
    if not strays:
        return ()
    return (JobWarning(f"The edits at time point {strays[0]:g} are ignored: there are only 0 to {times - 1}."),)


def run(data: DetectInput, settings: DetectJobSettings, executor: Executor) -> TimeLapseCells:
    common = with_common_radius(data, settings, executor)
    count = data.volume.times
    time_points = []
    for time in range(count):
        with progress.within(f"Time point {time + 1} of {count}", time, count):
            time_points.append(cells_at(data, common, time, executor))
    return result_of(data, settings, common, time_points)
