"""The Vote panel's state and requests: the cells, the edits by hand, the box, and what the viewer reads."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtGui import QUndoStack

from voxlume.compute.detect import pipeline
from voxlume.compute.detect.aim import VoterCone, VoteVector, aim_of_voter
from voxlume.compute.detect.boxes import voxel_box
from voxlume.compute.detect.cell_table import CellTable
from voxlume.compute.detect.gates import UnknownColumnError
from voxlume.compute.detect.inputs import length_unit_text, spacing_in_use
from voxlume.compute.detect.job import DETECT
from voxlume.compute.detect.overlays import OverlayChoice
from voxlume.compute.detect.pipeline import DetectResult
from voxlume.compute.detect.settings import SETTINGS_AFTER_MEASURING, Box, DetectJobSettings
from voxlume.compute.detect.time_lapse import RADIUS_SETTINGS, estimated_values, runs_all_times
from voxlume.compute.io.tables.centres import WRITTEN_SUFFIXES
from voxlume.compute.model.notes import Notes
from voxlume.compute.model.settings import reset, updated, values_of
from voxlume.compute.model.sources import FileSource, JobState
from voxlume.compute.workflow.edits import PanelState
from voxlume.gui.panels.channel_display import ChannelDisplay
from voxlume.gui.panels.controller import Controller
from voxlume.gui.panels.detect.channel_suggestion import ChannelSuggestion
from voxlume.gui.panels.detect.display import DisplayVolume, PlaneKey
from voxlume.gui.panels.detect.exports import exports_for
from voxlume.gui.panels.detect.gate_edits import gates_in_lengths, without_gates_in_lengths, without_gates_on
from voxlume.gui.panels.detect.hand_edits import added_with, without_centre
from voxlume.gui.panels.detect.outline_image import SliceOnScreen, outline_image
from voxlume.gui.panels.detect.search import CandidateSearch, CandidateSearchResult, SearchKey
from voxlume.gui.panels.detect.selection import MeasuredCellsCache, MeasuredCellsKey
from voxlume.gui.panels.detect.time_points import TimeLapseRun, with_edits_of_all_times
from voxlume.gui.panels.detect.view_settings import ViewSettings, channel_settings_for
from voxlume.gui.panels.exports import Export
from voxlume.gui.panels.loader import Loaded
from voxlume.gui.worker.worker import Done, Worker
from voxlume.kernels.interface import Array, Floats3
from voxlume.kernels.progress import Cancelled
from voxlume.resources import SAMPLES

# A volume that is read lazily starts with a box in its middle, which the CPU does in a second or two.
FIRST_BOX_VOXELS = 6e6
FIRST_BOX_SLICES = 96


def _first_box(shape: tuple[int, ...]) -> Box:
    depth = min(shape[0], FIRST_BOX_SLICES)
    side = int(math.sqrt(FIRST_BOX_VOXELS / depth))
    size = np.minimum(shape, (depth, side, side))
    corner = (shape - size) // 2
    return (*corner, *(corner + size))


class DetectController(Controller):
    job = DETECT
    own_defaults: ClassVar[Mapping[str, Any]] = {"voters": "learned"}  # stored work and commands keep the gradient
    example = JobState((FileSource(str(SAMPLES / "nuclei.tif")),), DetectJobSettings(**own_defaults))
    view_settings_type = ViewSettings
    prepare_display = staticmethod(DisplayVolume)
    result: DetectResult | None

    overlay_changed = Signal()
    aim_changed = Signal()

    def __init__(self, worker: Worker, undo: QUndoStack) -> None:
        super().__init__(worker, undo)
        self._visible_box: Array | None = None
        self.aim: VoterCone | VoteVector | None = None  # of the voter under the pointer
        self.counted_all = False  # the result is not just a first look
        self._counting_boxes: dict[tuple[str, ...], Box | None] = {}  # by the files that each was drawn on
        self._search: CandidateSearch | None = None
        self._selection = MeasuredCellsCache(self.requests, worker, arrived=self._accept_selection)
        self._published: DetectResult | None = None  # the selection's last that `_publish` has seen
        self._suggestion = ChannelSuggestion(self)
        self.channels = ChannelDisplay(self.view)
        self.time_points = TimeLapseRun(worker, self._report_time_failure)
        self.time_points.radius_found.connect(self.refresh)
        self.data_changed.connect(self._follow_data)
        self.view.changed.connect(self._follow_view)

    @property
    def volume(self) -> DisplayVolume:
        assert self.loader.loaded is not None
        volume: DisplayVolume = self.loader.loaded.display
        return volume

    @property
    def found(self) -> CandidateSearchResult | None:
        return None if self._search is None else self._search.found

    @property
    def spacing(self) -> Floats3:
        return spacing_in_use(self.data, self.settings)

    def settings_for(self, loaded: Loaded, settings: DetectJobSettings, from_recipe: bool) -> DetectJobSettings:
        self.channels.reset()
        if not from_recipe and len(loaded.display.file_styles) > 1:
            self._suggestion.want_for(loaded.sources)
        if not from_recipe and self.shows_example:
            settings = reset(settings, ("radius", "radius_z", "threshold"))
        if not from_recipe and self.data is not None:
            # A file that was open before gets its typed voxel size back.
            reopened = self.state.with_sources(loaded.sources, settings, loaded.default_channel)
            settings = self._for_unit(length_unit_text(loaded.data, reopened.settings), settings)
        return replace(settings, box=_first_box(loaded.display.shape)) if loaded.display.lazy else settings

    def _for_unit(self, unit: str, settings: DetectJobSettings) -> DetectJobSettings:
        """Without the lengths that were set for the open file, if that has another unit."""
        earlier_unit = length_unit_text(self.data, self.settings)
        if unit == earlier_unit:
            return settings
        if gates := gates_in_lengths(settings):
            text = f"This file is measured in {unit}, so the gates in {earlier_unit} are removed: "
            self.notices.say("unit", f"{text}{', '.join(map(str, gates))}.", "warning")
        settings = reset(settings, ("radius", "radius_z", "ring_width"))
        return updated(settings, without_gates_in_lengths(settings))

    def setting_for_file(self, path: str) -> str | None:
        """A `.txt` file is more likely a cloud."""
        return "known" if path.lower().endswith(WRITTEN_SUFFIXES) else None

    # Exports

    def exports(self) -> list[Export]:
        return exports_for(self.data, self.runs_all_times)

    @property
    def runs_all_times(self) -> bool:
        return self.data is not None and runs_all_times(self.data, self.settings)

    @property
    def exported_state(self) -> JobState:
        if not self.runs_all_times:
            return self.state.job_state
        return JobState(self.state.sources, with_edits_of_all_times(self.state, self.data.default_channel))

    def settings_in_batch(self, state: PanelState) -> DetectJobSettings:
        return with_edits_of_all_times(state, default_channel=0) if state.settings.all_times else state.settings

    def result_for(self, output: str, path: str) -> Callable[[], Any]:
        """The result on screen is current. What it lacks for that output is computed."""
        result = self.result
        assert result is not None
        options = self.job.outputs[output].run_options(path)
        if self.runs_all_times and options.get("with_table"):
            whole = self.time_points.whole_result(self.data, self.exported_state.settings)
            return super().result_for(output, path) if whole is None else lambda: whole
        lacks_measurements = options.get("with_table") and self.settings.measure and not result.cells.is_measured
        lacks_outlines = (lacks_measurements or options.get("with_outlines")) and result.outlines is None
        executor = self.worker.executor()
        if lacks_outlines or options.get("with_votes"):
            return partial(pipeline.run, result.data, result.settings, executor, **options)
        if lacks_measurements:
            return lambda: pipeline.with_gates(pipeline.with_measurements(result, executor), result.settings)
        return lambda: result

    # Finding the cells

    def forget_results(self) -> None:
        self.aim = None
        self.counted_all = False
        self.notices.clear("overlay", "gates")
        self._search = CandidateSearch(self.data, self.requests, self.worker)
        self._search.changed.connect(self._accept_candidates)
        self._selection = MeasuredCellsCache(self.requests, self.worker, arrived=self._accept_selection)
        self.time_points.follow(self.data)
        self.view.edit(box=self._counting_boxes.get(self._files))

    def _follow_data(self, same_files: bool) -> None:
        self.channels.adopt(self.volume.file_styles, same_files)
        self.view.edit(**channel_settings_for(self.view.settings, self.channels.file_styles, self.data.channel))

    def _follow_view(self, changed: set[str]) -> None:
        if "box" in changed:
            self._counting_boxes[self._files] = self.view.settings.box
        if changed & {"shown", "iteration", "tab"} and self.data is not None:
            self._explain_missing_overlay()
            self.refresh()

    @property
    def _overlay_choice(self) -> OverlayChoice:
        view = self.view.settings
        return OverlayChoice(view.shown, (view.iteration or self.settings.iterations) - 1)

    def _settings_in_use(self) -> DetectJobSettings | None:
        """With the radius that all time points share. None while that is estimated."""
        return self.time_points.with_common_radius(self.data, self.settings) if self.runs_all_times else self.settings

    def compute(self) -> None:
        assert self._search is not None
        self.point_at(None)
        self._offer_whole_volume()
        if self._suggestion.is_due:
            self._suggestion.request()
            return
        self.notices.clear("time points")
        if not self.runs_all_times:
            self.time_points.stop()
        settings = self._settings_in_use()
        if settings is None:
            return
        if self.runs_all_times:
            whole = replace(self.exported_state.settings, **values_of(settings, RADIUS_SETTINGS))
            self.time_points.ask(self.data, whole)
        if not self._search.ask(SearchKey.of(settings, self._overlay_choice), self._visible_box):
            self._select_cells()

    def _accept_candidates(self) -> None:
        self._explain_missing_overlay()
        self.overlay_changed.emit()
        self._select_cells()

    def _explain_missing_overlay(self) -> None:
        if self.found is not None and self.found.in_chunks and self.view.settings.shown != "volume":
            self.notices.say(
                "overlay", "This volume is too large to show its voting. Detect only inside a box for that."
            )
        else:
            self.notices.clear("overlay")

    def _select_cells(self) -> None:
        """The threshold, the edits and the known cells need no voting, so they apply to whatever has been found."""
        found = self.found
        settings = self._settings_in_use()
        if found is None or settings is None or not self.loader.has(self.state.sources):
            return
        with_named_files = self.loader.with_named_files(settings)
        data = self.data if found.nearby_only or with_named_files is None else with_named_files
        key = MeasuredCellsKey.of(data, found.candidates, settings)
        self._selection.request_if_missing(key)
        if not key.is_same_as(self._selection.key):
            return
        is_final = found.is_for(settings) and not (settings.measure_on and with_named_files is None)
        if is_final and (settings.has_gates or self.view.settings.tab != "scores"):
            self._selection.measure()
        self._publish(settings, is_final)

    def _accept_selection(self) -> None:
        """Under a slider, the settings have moved on since. What has come is shown all the same."""
        self._select_cells()
        key = self._selection.key
        if key is not None and self._published is not self._selection.result:
            self._publish(replace(key.settings, **values_of(self.settings, SETTINGS_AFTER_MEASURING)), is_final=False)

    def _publish(self, settings: DetectJobSettings, is_final: bool) -> None:
        """The selected cells, gated by these settings. With `is_final`, they are the result of the current state."""
        selected = self._selection.result
        assert selected is not None and self.found is not None
        self._published = selected
        cells = self._selection.cells_with(settings.polygon)
        self.notices.clear("gates")
        shows_measured_cells = self.result is not None and self.result.cells.is_measured
        if settings.has_gates and not cells.is_measured and shows_measured_cells:
            return  # those stay until these are measured, so that the colours do not flicker

        gated = self._gated(cells, settings)
        warnings = () if gated is None else gated.gate_warnings(settings)
        automatic = estimated_values(self.settings, settings) if self.runs_all_times else {}
        notes = selected.notes.joined(Notes(warnings, automatic=automatic))
        result = selected._replace(settings=settings, cells=cells if gated is None else gated, notes=notes)
        self.counted_all = not self.found.nearby_only
        self.accept_result(self.state.job_state if is_final and gated is not None else None, result, notes)

    def _gated(self, cells: CellTable, settings: DetectJobSettings) -> CellTable | None:
        """None while the gates cannot be applied."""
        if settings.has_gates and not cells.is_measured:
            return None
        try:
            return cells.gated(settings)
        except UnknownColumnError as error:
            remove = partial(self.edit, **without_gates_on(error.column, settings))
            text = f"A gate needs {error.column}, which these cells lack."
            self.notices.say("gates", text, "error", {"Remove it": remove})
            return None

    def _report_failure(self, error: Exception) -> None:
        super()._report_failure(error)
        if isinstance(error, Cancelled) and self.is_current and self.result and self.result.outlines is None:
            text = "Cancelled. The cells are counted, but not outlined."
            self.notices.say("cancelled", text, "warning", {"Outline them": self.refresh})

    def _report_time_failure(self, error: Exception) -> None:
        if isinstance(error, Cancelled):
            self.notices.say(
                "cancelled", "Cancelled. Not all time points are counted.", "warning", {"Go on": self.refresh}
            )
        else:
            self.notices.report("time points", error)
        self.request_failed.emit()

    # Edits by hand

    def add_centre(self, place: Array) -> None:
        self.edit(added=added_with(self.settings.added, place, self.volume.shape, self.result))

    def add_centre_in_projection(self, axis: int, place: Array) -> None:
        self.requests.in_background("depth", partial(self.volume.brightest_along, axis, place), self.add_centre)

    def remove_centre(self, centre: Array, moved_to: Array | None = None) -> None:
        """`centre` is one of the result's."""
        if self.result is not None:
            self.edit(**without_centre(self.settings, self.result, centre, moved_to))

    def remove_cell_at(self, voxel: Array, otherwise: Array | None) -> None:
        """The result has outlines. Where they leave the voxel out, the centre `otherwise` is removed."""
        result = self.result
        assert result is not None and result.outlines is not None

        def remove(labels: Array) -> None:
            label = labels.item()
            centre = result.detection.centres[label - 1] if label else otherwise
            if centre is not None:
                self.remove_centre(centre)

        self.requests.in_background("label", partial(result.outlines.labels_in, voxel_box(voxel)), remove)

    # The box: cells are counted in the view's, and detected only in that of the settings

    @property
    def _files(self) -> tuple[str, ...]:
        return tuple(self.state.sources[0].files)

    def restore(self, state: PanelState, view: Mapping[str, Any]) -> None:
        super().restore(state, view)
        self._counting_boxes = {self._files: self.view.settings.box}

    @property
    def box(self) -> Box | None:
        box: Box | None = self.settings.box or self.view.settings.box
        return box

    def set_box(self, box: Box | None) -> None:
        self.view.edit(box=box)
        if self.settings.box is None or self.view.settings.box != box:  # it only counts, or it was refused
            return
        if box is None:
            self.detect_everywhere()
        else:
            self.edit(box=box)

    def detect_in_box(self) -> None:
        self.edit(box=self.view.settings.box)

    def detect_everywhere(self) -> None:
        """The whole volume gets the radius that was tuned on the box."""
        if self.result is not None and self.is_current:
            self.edit(box=None, radius=self.result.detection.radius, radius_z=self.result.detection.radius_z)
        else:
            self.edit(box=None)
        self.view.edit(box=None)

    def _offer_whole_volume(self) -> None:
        if self.volume.lazy and self.settings.box:
            text = "This volume is read only where needed. Tune on the box, or draw another."
            self.notices.say("lazy", text, "info", {"Detect in the whole volume": self.detect_everywhere})
        else:
            self.notices.clear("lazy")

    # For the viewer

    def look_at(self, box: Array) -> None:
        """What is on screen, as its two corners. A slow detection does that part first."""
        self._visible_box = box

    def read_plane(self, key: PlaneKey, done: Done) -> None:
        self.requests.in_background(f"plane {key.axis}", partial(self.volume.plane, key), done)

    def draw_outlines(self, screen: SliceOnScreen, done: Done) -> None:
        """Those of the result, which has some."""
        assert self.result is not None
        self.requests.in_background(f"outlines {screen.axis}", partial(outline_image, self.result, screen), done)

    def read_overview(self, done: Done) -> None:
        self.requests.in_background("overview", partial(self.volume.overview, self.channels.styles), done)

    def point_at(self, voxel: Array | None) -> None:
        """Show where this voxel votes, or for None nothing."""
        found = self.found
        if voxel is None or found is None or found.in_chunks or not self.is_current:
            self.requests.withdraw("aim")
            self._accept_aim(None)
            return
        step = partial(aim_of_voter, self.data, found.key.settings, found.candidates, self._overlay_choice, voxel)
        self.requests.compute("aim", lambda executor: executor.compute(step), self._accept_aim)

    def _accept_aim(self, aim: VoterCone | VoteVector | None) -> None:
        if aim is not self.aim:
            self.aim = aim
            self.aim_changed.emit()
