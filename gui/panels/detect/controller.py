"""The Vote panel's state and requests: the cells, the edits by hand, the box, and what the viewer reads."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtGui import QUndoStack

from voxlume.compute.detect import pipeline
from voxlume.compute.detect.aim import VoterCone, VoteVector, aim_of_voter
from voxlume.compute.detect.boxes import voxel_box
from voxlume.compute.detect.edits import covers_a_centre, with_addition
from voxlume.compute.detect.inputs import spacing_in_use
from voxlume.compute.detect.job import DETECT
from voxlume.compute.detect.overlays import OverlayChoice
from voxlume.compute.detect.pipeline import DetectResult
from voxlume.compute.detect.settings import Box, DetectJobSettings
from voxlume.compute.io.outlines import GEOJSON_SUFFIXES, ROI_SUFFIXES
from voxlume.compute.io.tables.centres import NAPARI_ENDING, WRITTEN_SUFFIXES
from voxlume.compute.io.volumes.label_writer import LABEL_SUFFIXES
from voxlume.compute.model.settings import reset
from voxlume.compute.model.sources import FileSource, JobState
from voxlume.compute.runtime.job import MAIN_OUTPUT
from voxlume.compute.workflow.edits import PanelState
from voxlume.gui.panels.controller import Controller
from voxlume.gui.panels.detect.display import DisplayVolume, PlaneKey
from voxlume.gui.panels.detect.outline_image import SliceOnScreen, outline_image
from voxlume.gui.panels.detect.search import CandidateSearch, CandidateSearchResult, SearchKey
from voxlume.gui.panels.detect.view_settings import ViewSettings
from voxlume.gui.panels.exports import Export
from voxlume.gui.panels.loader import Loaded
from voxlume.gui.views.contrast import Span, to_bytes
from voxlume.gui.worker.worker import Done, Worker
from voxlume.kernels.interface import Array, Floats3
from voxlume.kernels.progress import Cancelled
from voxlume.resources import SAMPLES

# A volume that is read lazily starts with a box in its middle, which the CPU does in a second or two.
FIRST_BOX_VOXELS = 6e6
FIRST_BOX_SLICES = 96
PLACE_DECIMALS = 2  # of a voxel, to which an edit is stored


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
        self.view.edit(window=None, level=None)
        if loaded.data.colours is not None:
            self.view.edit(composite=True)
        if not from_recipe and self.shows_example:
            settings = reset(settings, ("radius", "radius_z", "threshold"))
        if not from_recipe and self.data is not None and self.data.volume.unit != loaded.data.volume.unit:
            settings = reset(settings, ("radius", "radius_z"))
        return replace(settings, box=_first_box(loaded.display.shape)) if loaded.display.lazy else settings

    def setting_for_file(self, path: str) -> str | None:
        """A `.txt` file is more likely a cloud."""
        return "known" if path.lower().endswith(WRITTEN_SUFFIXES) else None

    def exports(self) -> list[Export]:
        exports = [
            Export("Centres as CSV", MAIN_OUTPUT, "-centres.csv", {"CSV": (".csv",), "TSV": (".tsv",)}),
            Export("Centres for Fiji's Cell Counter", MAIN_OUTPUT, "-centres.xml", {"Cell Counter": (".xml",)}),
            Export("Centres as napari points", MAIN_OUTPUT, NAPARI_ENDING, {"napari points": (NAPARI_ENDING,)}),
            Export("Votes as TIFF", "votes", "-votes.tif", {"TIFF": (".tif", ".tiff")}),
            Export("Labels as TIFF", "labels", "-labels.tif", {"TIFF": LABEL_SUFFIXES}),
        ]
        if self.data is not None and self.data.is_flat:
            exports += [
                Export("Outlines as ImageJ ROIs", "rois", "-rois.zip", {"ROI set": ROI_SUFFIXES}),
                Export("Outlines as GeoJSON for QuPath", "geojson", ".geojson", {"GeoJSON": GEOJSON_SUFFIXES}),
            ]
        return exports

    def result_holds(self, output: str, path: str) -> bool:
        if self.job.outputs[output].run_options(path).get("with_outlines"):
            return self.result is not None and self.result.outlines is not None
        return super().result_holds(output, path)

    # Finding the cells

    def forget_results(self) -> None:
        self.aim = None
        self.counted_all = False
        self.notices.clear("overlay")
        self._search = CandidateSearch(self.data, self.requests, self.worker)
        self._search.changed.connect(self._accept_candidates)
        self.view.edit(box=self._counting_boxes.get(self._files))

    def _follow_view(self, changed: set[str]) -> None:
        if "box" in changed:
            self._counting_boxes[self._files] = self.view.settings.box
        if changed & {"shown", "iteration"} and self.data is not None:
            self._explain_missing_overlay()
            self.refresh()

    @property
    def _overlay_choice(self) -> OverlayChoice:
        view = self.view.settings
        return OverlayChoice(view.shown, (view.iteration or self.settings.iterations) - 1)

    def compute(self) -> None:
        assert self._search is not None
        self.point_at(None)
        self._offer_whole_volume()
        key = SearchKey.of(self.settings, self._overlay_choice)
        if not self._search.ask(key, self._visible_box):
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
        if found is None or not self.loader.has(self.state.sources):
            return
        state = self.state.job_state
        with_known_cells = self.loader.with_named_files(state.settings)
        data = self.data if found.nearby_only or with_known_cells is None else with_known_cells

        def done(result: DetectResult) -> None:
            self.counted_all = not found.nearby_only
            self.accept_result(state if found.is_for(state.settings) else None, result, result.notes)

        self.requests.in_background(
            "cells", partial(pipeline.select_cells, data, state.settings, found.candidates), done
        )

    def _report_failure(self, error: Exception) -> None:
        super()._report_failure(error)
        if isinstance(error, Cancelled) and self.is_current and self.result and self.result.outlines is None:
            text = "Cancelled. The cells are counted, but not outlined."
            self.notices.say("cancelled", text, "warning", {"Outline them": self.refresh})

    # Edits by hand

    def _added_with(self, added: Sequence[Floats3], place: Array) -> tuple[Floats3, ...]:
        z, y, x = place.clip(0, np.subtract(self.volume.shape, 1)).round(PLACE_DECIMALS).tolist()
        radii = np.ones(3) if self.result is None else self.result.detection.voxel_radii
        return with_addition(added, (z, y, x), radii)

    def add_centre(self, place: Array) -> None:
        self.edit(added=self._added_with(self.settings.added, place))

    def add_centre_in_projection(self, axis: int, place: Array) -> None:
        self.requests.in_background("depth", partial(self.volume.brightest_along, axis, place), self.add_centre)

    def remove_centre(self, centre: Array, moved_to: Array | None = None) -> None:
        """`centre` is one of the result's."""
        if self.result is None:
            return
        added = tuple(place for place in self.settings.added if place != tuple(centre.tolist()))
        if moved_to is not None:
            added = self._added_with(added, moved_to)
        # An added centre may hide a detected one, which must not come back in its place.
        removed = list(self.settings.removed)
        if covers_a_centre(self.result.candidates.detection(self.settings.threshold, self.spacing), centre):
            removed.append(tuple(centre.round(PLACE_DECIMALS).tolist()))
        self.edit(removed=removed, added=added)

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

    def read_overview(self, span: Span, done: Done) -> None:
        volume = self.volume
        self.requests.in_background("overview", lambda: to_bytes(volume.overview, span), done)

    def point_at(self, voxel: Array | None) -> None:
        """Show where this voxel votes, or for None nothing."""
        found = self.found
        if voxel is None or found is None or found.in_chunks or not self.is_current:
            self.requests.withdraw("aim")
            self._accept_aim(None)
            return
        step = partial(aim_of_voter, self.data, self.settings, found.candidates, self._overlay_choice, voxel)
        self.requests.compute("aim", lambda executor: executor.compute(step), self._accept_aim)

    def _accept_aim(self, aim: VoterCone | VoteVector | None) -> None:
        if aim is not self.aim:
            self.aim = aim
            self.aim_changed.emit()
