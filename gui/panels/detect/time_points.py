"""The Vote panel's run over all time points. It goes on while the user steps through them."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from voxlume.compute.detect import time_lapse
from voxlume.compute.detect.cell_table import CellTable
from voxlume.compute.detect.inputs import DetectInput
from voxlume.compute.detect.settings import SETTINGS_AFTER_MEASURING, SETTINGS_AFTER_VOTING, DetectJobSettings
from voxlume.compute.detect.time_lapse import RADIUS_SETTINGS, TimeLapseCells, TimePointCells
from voxlume.compute.io.inputs import at_time
from voxlume.compute.model.settings import reset, values_of
from voxlume.compute.model.sources import FileSource
from voxlume.compute.workflow.edits import PanelState
from voxlume.gui.worker.worker import Worker
from voxlume.kernels import progress


def with_edits_of_all_times(state: PanelState, default_channel: int | None) -> DetectJobSettings:
    """A panel keeps each time point's edits by themselves, but a command names the time point of each."""
    edits = [(state.sources[0].options.time, state.settings)]
    edits += [(entry.sources[0].options.time, entry.settings) for entry in state.edits_of_other_times(default_channel)]
    added, removed = list(state.settings.added_at), list(state.settings.removed_at)
    for time, settings in sorted(edits, key=lambda entry: entry[0]):
        added += [(time, *place) for place in settings.added]
        removed += [(time, *place) for place in settings.removed]
    whole: DetectJobSettings = reset(state.settings, ("added", "removed", "known"))
    return replace(whole, added_at=tuple(added), removed_at=tuple(removed))


class TimeLapseRun(QObject):
    """Keeps each time point's cells with the settings that they are of, so that an edit repeats just its own."""

    radius_found = Signal()
    cells_found = Signal()

    def __init__(self, worker: Worker, failed: Callable[[Exception], object]) -> None:
        super().__init__()
        self._worker = worker
        self._failed = failed
        self._file: Hashable = None
        self._time = 0
        self._forget()

    def _forget(self) -> None:
        self.stop()
        self._radii: dict[DetectJobSettings, Mapping[str, Any]] = {}  # by the settings that they were found for
        self._cells: dict[int, tuple[DetectJobSettings, TimePointCells]] = {}

    def stop(self) -> None:
        self._worker.withdraw((self, "radius"))
        self._worker.withdraw((self, "cells"))
        self._asked = DetectJobSettings()
        self._asked_radius: DetectJobSettings | None = None
        self._wanted: list[DetectJobSettings] = []  # for each time point

    def follow(self, data: DetectInput) -> None:
        """Another time point of the same file and channel changes nothing. The same one again has been read anew."""
        source = data.source
        file = (at_time(source, 0), data.notes.files[:1]) if isinstance(source, FileSource) else None
        is_read_anew = data.stack.time == self._time
        self._time = data.stack.time
        if file != self._file or is_read_anew:
            self._file = file
            self._forget()

    def with_common_radius(self, data: DetectInput, settings: DetectJobSettings) -> DetectJobSettings | None:
        """None until `radius_found`."""
        if not time_lapse.lacks_radius_or_polarity(settings):
            return settings
        key = reset(settings, SETTINGS_AFTER_VOTING)
        if key in self._radii:
            return replace(settings, **self._radii[key])
        if key != self._asked_radius or not self._worker.pending((self, "radius")):
            self.stop()
            self._asked_radius = key
            work = partial(time_lapse.with_common_radius, data, key, self._worker.executor())
            self._worker.in_background(
                (self, "radius"), work, partial(self._accept_radius, key), self._failed, "Estimating"
            )
        return None

    def _accept_radius(self, key: DetectJobSettings, settings: DetectJobSettings) -> None:
        self._radii[key] = values_of(settings, RADIUS_SETTINGS)
        self.radius_found.emit()

    def ask(self, data: DetectInput, settings: DetectJobSettings) -> None:
        """The settings have the common radius, and the edits of all time points."""
        before_gates = reset(settings, SETTINGS_AFTER_MEASURING)
        if self._wanted and before_gates == self._asked and self._worker.pending((self, "cells")):
            return
        if not self._wanted or before_gates != self._asked:
            self._asked = before_gates
            self._wanted = [time_lapse.settings_at(before_gates, time, time) for time in range(data.volume.times)]
        self._worker.withdraw((self, "cells"))
        missing = {time: own for time, own in enumerate(self._wanted) if not self._has(time)}
        count = len(self._wanted)
        executor = self._worker.executor(cluster=True)

        def work() -> Iterator[tuple[int, DetectJobSettings, TimePointCells]]:
            for done, (time, own) in enumerate(missing.items()):
                with progress.within(f"Time point {time + 1} of {count}", done, len(missing)):
                    cells = time_lapse.cells_at(data, own, time, executor)
                yield time, own, cells

        if missing:
            self._worker.in_background((self, "cells"), work, self._accept_cells, self._failed, "Counting over time")

    def _has(self, time: int) -> bool:
        return time in self._cells and self._cells[time][0] == self._wanted[time]

    def _accept_cells(self, found: tuple[int, DetectJobSettings, TimePointCells]) -> None:
        time, settings, cells = found
        self._cells[time] = settings, cells
        self.cells_found.emit()

    def tables(self, settings: DetectJobSettings) -> dict[int, CellTable]:
        """Of the time points that are done, with the settings' polygons and gates."""
        done = [time for time in range(len(self._wanted)) if self._has(time)]
        return {time: self._cells[time][1].cells.with_polygons(settings.polygon).gated(settings) for time in done}

    def whole_result(self, data: DetectInput, asked: DetectJobSettings) -> TimeLapseCells | None:
        """None while a time point is missing."""
        tables = self.tables(asked)
        if len(tables) < data.volume.times:
            return None
        common = replace(asked, **values_of(self._asked, RADIUS_SETTINGS))
        time_points = [self._cells[time][1]._replace(cells=table) for time, table in tables.items()]
        return time_lapse.result_of(data, asked, common, time_points)
