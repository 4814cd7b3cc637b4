"""The Align panel's state and requests: a pair's alignment with its residuals, many scans, or a folder's track."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtGui import QUndoStack

from voxlume.compute.align import pipeline, preview
from voxlume.compute.align.cloud_pair import LEAST_POINTS, CloudPair
from voxlume.compute.align.control_points import Pairs, describe_need, pairs_needed, pose_from_pairs
from voxlume.compute.align.job import ALIGN
from voxlume.compute.align.multiway import pipeline as multiway
from voxlume.compute.align.multiway.loading import ManyScans
from voxlume.compute.align.multiway.pipeline import ManyScansResult
from voxlume.compute.align.pipeline import AlignInput, AlignResult, FolderResult, FrameFolder, FramePair, PairResult
from voxlume.compute.align.preview import Residuals
from voxlume.compute.align.result import Rival
from voxlume.compute.align.settings import AlignJobSettings, pose_setting
from voxlume.compute.io.tables.control_points import pasted_control_points, read_control_points
from voxlume.compute.io.tables.matrices import read_matrix
from voxlume.compute.model.file_stamps import FileStamp
from voxlume.compute.model.settings import values_of
from voxlume.compute.model.sources import FileSource, JobState, Source
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.runtime.job import MAIN_OUTPUT
from voxlume.gui.panels.align.display import (
    DisplayPair,
    DisplayScan,
    DisplayTrack,
    display_many,
    display_pair,
    display_track,
    for_all_points,
    points_key,
)
from voxlume.gui.panels.align.distance_map import DistanceMap
from voxlume.gui.panels.align.exports import exports_of
from voxlume.gui.panels.align.scan_editing import ScanEditing
from voxlume.gui.panels.align.view_settings import ViewSettings
from voxlume.gui.panels.clouds.contents import CloudContents
from voxlume.gui.panels.controller import Controller
from voxlume.gui.panels.exports import Export, Send
from voxlume.gui.panels.loader import Loaded
from voxlume.gui.worker.worker import Worker
from voxlume.kernels.interface import Array
from voxlume.resources import SAMPLES

MAP_IS_NOT_COPIED = "The copied lines only align. For the signed distances too, use Copy as command."


class HalfPair(NamedTuple):
    """A point that waits for its partner."""

    side: int  # 0 for the source, and 1 for the target
    point: Array


class PairCleaningMasks(NamedTuple):
    """What cleaning has left of a pair. It shows before the alignment has come."""

    stays: Sequence[Array | None] = (None, None)
    automatic: Mapping[str, Any] = {}


def _is_folder(source: Source) -> bool:
    return isinstance(source, FileSource) and Path(source.path).is_dir()


class AlignController(Controller):
    job = ALIGN
    example = JobState(
        (FileSource(str(SAMPLES / "depth-synthetic.png")), FileSource(str(SAMPLES / "depth-measured.png"))),
        AlignJobSettings(),
    )
    view_settings_type = ViewSettings
    sends = (Send("Merged cloud", "merged", "sample"), Send("Moved source", MAIN_OUTPUT, "sample"))
    result: AlignResult | None

    pair_changed = Signal()
    cleaned_changed = Signal()
    track_grew = Signal()  # while it is computed
    voxel_found = Signal(float)  # the size that these clouds get unless one is set
    residuals_changed = Signal()
    rival_changed = Signal()

    def __init__(self, worker: Worker, undo: QUndoStack) -> None:
        super().__init__(worker, undo)
        self.many = ScanEditing(self)
        self.distance_map = DistanceMap(self, lambda: self.pair)
        self.forget_results()
        self.view.changed.connect(self._follow_view)
        self.inputs.opened.connect(lambda _: self.view.edit(hidden=None, signed_limit=None))

    @staticmethod
    def prepare_display(data: AlignInput) -> list[DisplayScan]:
        return display_many(data) if isinstance(data, ManyScans) else []

    def settings_for(self, loaded: Loaded, settings: AlignJobSettings, from_recipe: bool) -> AlignJobSettings:
        """Many scans cannot scale, as the last pair may have."""
        must_be_rigid = isinstance(loaded.data, ManyScans) and settings.motion == "similarity"
        return replace(settings, motion="rigid") if must_be_rigid else settings

    def forget_results(self) -> None:
        self.many.forget_unless_of(self.data)
        self.open_pair = self._wanted_pair()  # of many scans, the two that show in their place
        self.pair: DisplayPair | None = None
        self.cleaned = PairCleaningMasks()
        self.distance_map.forget()
        self.track: DisplayTrack | None = None
        self.residuals: Residuals | None = None
        self.forget_half_pair()
        self.step = 0  # of the alignment's history, or the frame, that is shown
        self.rival: int | None = None  # the index of the rival pose that is shown in place of the result

    def _wanted_pair(self) -> tuple[int, int] | None:
        """One that a damaged workspace names may not be there."""
        pair: tuple[int, int] | None = self.settings.scan_pair
        is_there = isinstance(self.data, ManyScans) and pair is not None and max(pair) < len(self.data.scans)
        return pair if pair is not None and is_there and pair[0] != pair[1] else None

    @property
    def shows_many(self) -> bool:
        return isinstance(self.data, ManyScans) and self.open_pair is None

    @property
    def has_clouds(self) -> bool:
        """And not depth frames."""
        return isinstance(self.data, CloudPair | ManyScans)

    @property
    def contents(self) -> CloudContents:
        """Of the clouds on screen."""
        scans = [] if self.pair is None else self.pair.scans
        if self.shows_many and self.loader.loaded is not None:
            scans = self.loader.loaded.display
        return CloudContents.joined([scan.contents for scan in scans])

    @property
    def motion(self) -> str:
        settings: AlignJobSettings = self.settings
        return (settings if self.has_clouds else settings.for_frames).motion

    @property
    def pair_residuals(self) -> Array | None:
        """None while the result is not that of these pairs."""
        return self.result.pair_residuals if isinstance(self.result, PairResult) and self.is_current else None

    @property
    def awaits_target(self) -> bool:
        return isinstance(self.data, CloudPair | FramePair) and self.data.target is None

    @property
    def last_step(self) -> int:
        if isinstance(self.result, FolderResult):
            return len(self.result.trajectory.steps)
        return len(self.result.alignment.history) - 1 if isinstance(self.result, PairResult) else 0

    @property
    def rivals(self) -> tuple[Rival, ...]:
        return self.result.alignment.rivals if isinstance(self.result, PairResult) else ()

    @property
    def shown_pose(self) -> Array:
        """The source's, at the step or the rival pose that is shown."""
        if self.rival is not None:
            return self.rivals[self.rival].transform
        return self.result.alignment.history[self.step].transform if isinstance(self.result, PairResult) else np.eye(4)

    @property
    def shows_final_pose(self) -> bool:
        return self.rival is None and self.step == self.last_step

    def stamps(self) -> list[FileStamp]:
        camera = None if self.pair is None else self.pair.camera
        return [*super().stamps(), *(() if camera is None else camera.notes.files)]

    # What the user does

    def offer(self, sources: Sequence[Source]) -> None:
        latest = self.inputs.latest
        is_target = len(latest) == len(sources) == 1 and not any(map(_is_folder, (*latest, *sources)))
        has_own_scans = len(latest) > 2 and not self.is_example(latest)
        if has_own_scans and len(sources) == 1 and not _is_folder(sources[0]) and sources[0] not in latest:
            self._add_scan(sources[0])
        else:
            self.inputs.open((*latest, *sources) if is_target else sources)

    def _add_scan(self, source: Source) -> None:
        """It comes last, so the corrections still name the same scans."""
        corrections = values_of(self.settings, ("fixed", "rejected_links", "given_links"))
        is_open = self.inputs.latest == self.state.sources
        self.inputs.open((*self.inputs.latest, source))
        offers = {"Open it alone": lambda: self.inputs.open([source])}
        self.notices.say("open", f"{source.name} is added to the scans.", "info", offers)
        if is_open:
            self.inputs.when_opened(lambda: self.edit(**corrections))

    def replace_scan(self, side: int, path: str) -> None:
        """0 is the source, and 1 the target. The other stays, if it is the user's own."""
        latest = self.inputs.latest
        keeps_other = not self.is_example(latest) and not _is_folder(latest[0]) and len(latest) <= 2
        sources = list(latest) if keeps_other else []
        sources[side : side + 1] = [FileSource(path)]
        self.inputs.open(sources)

    def swap(self) -> None:
        """The pairs, the starting pose and the lassos come along, reversed."""
        settings = self.settings
        reversed_start = {
            "pairs": [(*pair[3:], *pair[:3]) for pair in settings.pairs],
            "pose": settings.pose and pose_setting(np.linalg.inv(settings.matrix)),
            "lassos": settings.target_lassos,
            "target_lassos": settings.lassos,
        }
        if self.open_pair is not None:
            self.edit(scan_pair=self.open_pair[::-1], region=None, **reversed_start)
            return
        has_start = any(reversed_start.values()) and self.inputs.latest == self.state.sources
        self.inputs.open(self.inputs.latest[::-1])
        if has_start:
            self.inputs.when_opened(lambda: self.edit(**reversed_start))

    def edit(self, **values: Any) -> None:
        """A camera that is chosen replaces intrinsics that were typed."""
        if values.keys() == {"camera"}:
            values["intrinsics"] = None
        super().edit(**values)

    def start_from(self, pose: Array) -> None:
        self.edit(pose=pose_setting(pose))

    def forget_start(self) -> None:
        self.edit(pose=None, pairs=())

    def forget_half_pair(self) -> None:
        self.half_pair: HalfPair | None = None

    def pick_point(self, side: int, index: int) -> None:
        """A second pick on the same scan corrects the first."""
        if self.pair is None:
            return
        point = self.pair.scans[side].cloud.points[index]
        first = self.half_pair
        if first is None or first.side == side:
            self.half_pair = HalfPair(side, point)
            return
        self.forget_half_pair()
        on_source, on_target = (point, first.point) if side == 0 else (first.point, point)
        self.set_pairs([*self.settings.pairs, (*on_source, *on_target)])

    def set_pairs(self, pairs: Pairs) -> None:
        """Enough of them give the starting pose."""
        self.edit(pairs=pairs)
        motion = self.motion
        if len(self.settings.pairs) >= pairs_needed(motion) and pose_from_pairs(self.settings.pairs, motion) is None:
            self.notices.say("setting", describe_need(motion), "warning")

    def read_pairs(self, path: str) -> None:
        self.requests.in_background("pairs", partial(read_control_points, path), self.set_pairs)

    def paste_pairs(self, text: str) -> None:
        """They are added."""

        def add(pairs: Pairs) -> None:
            self.set_pairs([*self.settings.pairs, *pairs])

        self.requests.in_background("pairs", partial(pasted_control_points, text), add)

    def start_from_file(self, path: str) -> None:
        self.requests.in_background("matrix", partial(read_matrix, path), self.start_from)

    def show_step(self, step: int) -> None:
        self.step = step
        self._show_rival(None)

    def step_through_poses(self, direction: int) -> None:
        """The result's own pose comes before its rivals, and again after the last."""
        poses = [None, *range(len(self.rivals))]
        self._show_rival(poses[(poses.index(self.rival) + direction) % len(poses)])

    def _show_rival(self, rival: int | None) -> None:
        if rival != self.rival:
            self.rival = rival
            self.residuals = None
            self.rival_changed.emit()
        self._request_residuals()

    def take_shown_pose(self) -> None:
        """It becomes the starting pose, and so is refined with no search."""
        if isinstance(self.result, PairResult):
            self.start_from(self.result.alignment.transform if self.rival is None else self.shown_pose)

    def link_open_pair(self) -> None:
        """With the result, or the rival pose that shows in its place."""
        if self.require_result() and isinstance(self.result, PairResult):
            self.many.link_open_pair(self.result.alignment.transform if self.rival is None else self.shown_pose)

    def offered_sends(self) -> Sequence[Send]:
        """Of many scans or frames, the moved source is the merged cloud again."""
        return self.sends[:1] if self.shows_many or isinstance(self.data, FrameFolder) else self.sends

    def exports(self) -> list[Export]:
        return exports_of(
            pipeline.chosen_input(self.data, replace(self.settings, scan_pair=self.open_pair)),
            self.state.sources[0].name,
        )

    @property
    def shown_output(self) -> str:
        return "distances" if self.distance_map.is_wanted else MAIN_OUTPUT

    def missing_in_python(self) -> str:
        return MAP_IS_NOT_COPIED if self.distance_map.is_wanted else ""

    def result_for(self, output: str, path: str) -> Callable[[], Any]:
        """The distances on screen are exported as they are."""
        shown = self.distance_map.shown
        if output != "distances" or not self.is_current or shown is None or self.requests.pending("distances"):
            return super().result_for(output, path)
        assert isinstance(self.result, PairResult)
        result = self.result._replace(distances=shown.distances)
        return lambda: result._replace(notes=result.all_notes)

    # Requests

    def compute(self) -> None:
        if self._wanted_pair() != self.open_pair:
            self.start_on_data(same_files=False)
        state = self.state.job_state
        if isinstance(self.data, FrameFolder):
            self._request_track(self.data, state)
        elif not isinstance(self.data, ManyScans):
            self._request_alignment(self.data, state)
        elif self.open_pair is None:
            self._request_many(self.data, state)
        else:
            self._request_alignment(self.data.pair(*self.open_pair), state)

    def _request_many(self, data: ManyScans, state: JobState) -> None:
        def work(executor: Executor) -> ManyScansResult:
            return multiway.run(data, state.settings, executor, self.many.search)

        def done(result: ManyScansResult) -> None:
            self.many.result = result
            self.accept_result(state, result, result.notes)

        self.requests.compute("align", work, done, "Aligning")

    def _request_track(self, data: FrameFolder, state: JobState) -> None:
        """In the background, so that the other panels' sliders get their turn between the frames."""
        executor = self.worker.executor()

        def work() -> Iterator[tuple[FolderResult | None, DisplayTrack]]:
            for part in pipeline.track_folder(data, state.settings, executor, with_previews=True):
                if isinstance(part, FolderResult):
                    yield part, display_track(part.trajectory)
                else:
                    yield None, display_track(part)

        def done(outcome: tuple[FolderResult | None, DisplayTrack]) -> None:
            result, self.track = outcome
            self.step = len(self.track.positions) - 1
            if result is None:
                self.result = None
                self.computed = None
                self.track_grew.emit()
            else:
                self.accept_result(state, result, result.notes)

        self.requests.in_background("align", work, done, "Tracking")

    def _request_alignment(self, data: CloudPair | FramePair, state: JobState) -> None:
        settings = state.settings
        has_points = self.pair is not None and self.pair.key == points_key(data, settings)
        if self._differs_only_in_distances(state):
            assert isinstance(self.result, PairResult)
            self.requests.withdraw("align")
            self.accept_result(state, self.result, self.result.notes)
            self.distance_map.refresh()
            return

        def work(executor: Executor) -> Iterator[DisplayPair | PairCleaningMasks | float | AlignResult]:
            if not has_points:
                yield display_pair(data, settings)
            if isinstance(data, CloudPair):
                clean, stays = pipeline.cleaned_pair(data, settings, executor)
                yield PairCleaningMasks(stays, clean.notes.automatic)
                if clean.target is not None and min(len(clean.source.points), len(clean.target.points)) >= LEAST_POINTS:
                    yield executor.compute(partial(preview.automatic_voxel, clean, settings))
            if data.target is not None:
                yield pipeline.run(data, settings, executor)

        def done(part: DisplayPair | PairCleaningMasks | float | PairResult) -> None:
            if isinstance(part, DisplayPair):
                self._accept_pair(part)
            elif isinstance(part, PairCleaningMasks):
                self.cleaned = part
                self.cleaned_changed.emit()
            elif isinstance(part, float):
                self.voxel_found.emit(part)
            else:
                self._accept_alignment(state, part)

        self.requests.compute("align", work, done, "Aligning")

    def _differs_only_in_distances(self, state: JobState) -> bool:
        """Whether the alignment on screen, and the cleaning shown with it, hold for that state too."""
        if self.computed is None or self.computed == state or not isinstance(self.result, PairResult):
            return False
        shows_its_cleaning = all(map(operator.is_, self.result.stays, self.cleaned.stays))
        return shows_its_cleaning and self.computed.settings.without_distances == state.settings.without_distances

    def _accept_pair(self, pair: DisplayPair) -> None:
        if self.pair is None or self.pair.key != pair.key:
            self.requests.withdraw("residuals")
            self.pair = pair
            self.result = None
            self.computed = None
            self.residuals = None
            self.rival = None
            self.pair_changed.emit()

    def _accept_alignment(self, state: JobState, result: PairResult) -> None:
        if self.pair is None or self.pair.key != points_key(result.data, state.settings):
            self.refresh()  # an overtaken request has put other points on screen meanwhile
            return
        self.residuals = None
        self.rival = None
        self.step = len(result.alignment.history) - 1
        self.accept_result(state, result, result.notes)
        self._request_residuals()
        self.distance_map.refresh()

    def _follow_view(self, changed: set[str]) -> None:
        if "colour" in changed:
            self._request_residuals()
            self.distance_map.refresh()

    def _request_residuals(self) -> None:
        result = self.result
        if not isinstance(result, PairResult) or self.pair is None:
            return
        clouds = result.data if isinstance(result.data, CloudPair) else self.pair.clouds
        source = clouds.source if clouds.meshes[0] is None else self.pair.scans[0].cloud
        of_all_points = self.view.settings.colour == "distance"
        inlier_distance = result.alignment.inlier_distance
        step = partial(preview.residuals, clouds, source, self.shown_pose, inlier_distance, of_all_points)
        rival = self.rival

        def work(executor: Executor) -> Residuals:
            residuals = executor.compute(step)
            if residuals.all_distances is None:
                return residuals
            return residuals._replace(all_distances=for_all_points(residuals.all_distances, result.stays[0]))

        def done(residuals: Residuals) -> None:
            if result is self.result and rival == self.rival:
                self.residuals = residuals
                self.residuals_changed.emit()

        self.requests.compute("residuals", work, done)
