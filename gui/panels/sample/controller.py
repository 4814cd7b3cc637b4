"""The Sample panel's state and requests: the picks, the colours, and the comparison with other ways of sampling."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtGui import QUndoStack

from voxlume.compute.io.formats import writable_formats
from voxlume.compute.io.tables.indices import INDEX_SUFFIXES
from voxlume.compute.model.settings import reset, setting, tidy_number
from voxlume.compute.model.sources import FileSource, JobState, Source
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.runtime.job import MAIN_OUTPUT
from voxlume.compute.sample import pipeline, preview
from voxlume.compute.sample.compare import Coverage
from voxlume.compute.sample.job import SAMPLE
from voxlume.compute.sample.pipeline import SampleInput, SampleResult
from voxlume.compute.sample.preview import METHODS, RadiusCurve
from voxlume.compute.sample.settings import DEFAULT_COUNT, GOALS, SampleSettings
from voxlume.gui.panels.clouds.view_settings import CloudViewSettings
from voxlume.gui.panels.controller import Controller
from voxlume.gui.panels.exports import Export, Send
from voxlume.gui.panels.loader import Loaded
from voxlume.gui.panels.sample.display import (
    BY_SAMPLES,
    Colours,
    DisplayClouds,
    colours_by_samples,
    colours_of_clouds,
    display_clouds,
)
from voxlume.gui.views.layers import LocalPoints
from voxlume.gui.worker.worker import Worker
from voxlume.kernels.interface import Array
from voxlume.resources import SAMPLES

HEADROOM = 1.4  # times the picks that were asked for, so that a slider which moves on finds the next ones cached
MOST_POINTS_COMPARED_UNASKED = 2_000_000  # beyond this the comparison would hold up the sliders


@dataclass(frozen=True, kw_only=True)
class ViewSettings(CloudViewSettings):
    method: str = setting(
        "farthest", str, "Show", "Another way of sampling as many points, to compare. It is not exported.",
        choices=METHODS,
    )  # fmt: skip
    colour: str = setting("file", str, "Colour by", "What the cloud's colours show.")
    cloud: bool = setting(True, bool, "Show the whole cloud", "Otherwise only the samples, in the cloud's colours.")
    samples: bool = setting(True, bool, "Show the samples", "Without them, the cloud's colours are easier to read.")


class ShownPicks(NamedTuple):
    """One cloud's samples by the method that is shown."""

    indices: Array
    local: LocalPoints
    curve: RadiusCurve  # of farthest point sampling, whichever is shown


class _Sampled(NamedTuple):
    result: SampleResult
    picks: list[ShownPicks]


def covering_radius(result: SampleResult) -> float:
    return max(float(sampling.radii[-1]) for sampling in result.samplings)


class SampleController(Controller):
    job = SAMPLE
    example = JobState((FileSource(str(SAMPLES / "motorcycle.ply")),), SampleSettings(count=1000))
    view_settings_type = ViewSettings
    sends = (Send("Samples", MAIN_OUTPUT, "align"),)
    prepare_display = staticmethod(display_clouds)
    result: SampleResult | None

    colours_changed = Signal()
    comparison_changed = Signal()

    def __init__(self, worker: Worker, undo: QUndoStack) -> None:
        super().__init__(worker, undo)
        self.picks: list[ShownPicks] = []
        self.colours = Colours([])
        self.comparison: list[Coverage] = []  # for each of the `METHODS`, once it has come
        self._compared: SampleSettings | None = None  # the settings that it was asked for
        self._covers_surfaces = False  # in what shows
        self.view.changed.connect(self._follow_view)
        self.request_failed.connect(self.comparison_changed)

    @property
    def clouds(self) -> DisplayClouds:
        assert self.loader.loaded is not None
        clouds: DisplayClouds = self.loader.loaded.display[self._covers_surfaces]
        return clouds

    @property
    def sampled(self) -> SampleInput:
        """The data, with the points that are sampled and shown."""
        data: SampleInput = self.data
        return data.as_sampled(SampleSettings(surface=self._covers_surfaces))

    @property
    def stays(self) -> Sequence[Array | None]:
        """For each cloud, which points are left after cleaning."""
        return [None] * len(self.sampled.clouds) if self.result is None else self.result.stays

    @property
    def point_count(self) -> int:
        return sum(len(cloud.points) for cloud in self.sampled.clouds)

    @property
    def colouring(self) -> str:
        """The chosen one, if these clouds allow it."""
        chosen: str = self.view.settings.colour
        return chosen if chosen in self.clouds.colourings else next(iter(self.clouds.colourings))

    @property
    def goal(self) -> str:
        return next((goal for goal in GOALS if getattr(self.settings, goal) is not None), "count")

    @property
    def can_ask_for_comparison(self) -> bool:
        return not self.comparison and not self.requests.pending("comparison")

    def offer(self, sources: Sequence[Source]) -> None:
        self.inputs.open(sources)

    def settings_for(self, loaded: Loaded, settings: SampleSettings, from_recipe: bool) -> SampleSettings:
        return reset(settings, ["spacing"]) if self.shows_example and not from_recipe else settings

    def change_goal(self, goal: str) -> None:
        """To the value that gives about the same samples."""
        if self.data is None:
            return
        points = len(self.sampled.clouds[0].points)
        count = self._count_of_first_cloud()
        if goal == "count":
            self.edit(count=count)
        elif goal == "fraction":
            self.edit(fraction=tidy_number(min(count / points, 1)))
        elif self.result is not None and self.is_current:
            self.edit(spacing=tidy_number(self.result.samplings[0].radii[-1]))
        else:
            self.edit(spacing=tidy_number(self.clouds.diagonal / math.sqrt(count)))  # about right for a surface

    def _count_of_first_cloud(self) -> int:
        """From the settings where they tell it, since the result may be of earlier ones."""
        if self.settings.fraction is not None:
            return max(round(float(self.settings.fraction) * len(self.sampled.clouds[0].points)), 1)
        if self.settings.spacing is not None and self.result is not None:
            return len(self.result.samplings[0].indices)
        return int(self.settings.count or DEFAULT_COUNT)

    def exports(self) -> list[Export]:
        title = "Farthest-point samples, merged" if len(self.sampled.clouds) > 1 else "Farthest-point samples"
        suffix = self.job.output_suffix(Path(self.state.sources[0].name), self.settings)
        samples = Export(title, MAIN_OUTPUT, f"-samples{suffix}", writable_formats("cloud"), needs_result=False)
        indices = Export("Their indices", "indices", "-indices.txt", {"Indices": INDEX_SUFFIXES}, needs_result=False)
        cleaned = Export("The whole clean cloud", "cleaned", f"-clean{suffix}", writable_formats("cloud"))
        return [
            samples,
            *([] if self._covers_surfaces else [indices]),
            *([cleaned] if self.settings.removes_any else []),
        ]

    def forget_results(self) -> None:
        self._covers_surfaces = self.data.covers_surfaces(self.settings)
        self._offer_surfaces()
        self.picks = []
        self.colours = Colours([None] * len(self.sampled.clouds))
        self.comparison = []
        self._compared = None
        self._request_colours()

    def _offer_surfaces(self) -> None:
        if self.data.surfaces and not self._covers_surfaces:
            offers = {"Cover the surface": lambda: self.edit(surface=True)}
            self.notices.say("surface", "This is a mesh, and its vertices are sampled.", "info", offers)
        else:
            self.notices.clear("surface")

    def _follow_view(self, changed: set[str]) -> None:
        if self.data is None:
            return
        if "colour" in changed:
            self._request_colours()
        if "method" in changed or ("colour" in changed and self.colouring in BY_SAMPLES):
            self.refresh()

    def _request_colours(self) -> None:
        """Those that depend on the samples come with them instead."""
        self.requests.withdraw("colours")
        if self.colouring not in BY_SAMPLES:
            work = partial(colours_of_clouds, self.sampled.clouds, self.colouring)
            self.requests.in_background("colours", work, self._accept_colours)

    def _accept_colours(self, colours: Colours) -> None:
        self.colours = colours
        self.colours_changed.emit()

    def compute(self) -> None:
        if self.data.covers_surfaces(self.settings) != self._covers_surfaces:
            self.start_on_data(same_files=True)
        self._request_picks()
        if self._compared != self.settings or self.can_ask_for_comparison:
            self.requests.withdraw("comparison")
            self._compared = None
            self._accept_comparison([])
            if self.point_count <= MOST_POINTS_COMPARED_UNASKED:
                self.compare()

    def _request_picks(self) -> None:
        data = self.sampled
        state = self.state.job_state
        settings = state.settings
        clouds = self.clouds.local
        method = self.view.settings.method
        colouring = self.colouring
        headroom = HEADROOM if self.picks else 1

        def work(executor: Executor) -> Iterator[_Sampled | Colours]:
            result = pipeline.run(data, settings, executor, headroom)
            indices = [sampling.indices for sampling in result.samplings]
            if method != "farthest":
                indices = executor.compute(partial(preview.picks_by_method, data, settings, method))
            curves = executor.compute(partial(preview.radius_curves, data, settings))
            picks = [
                ShownPicks(chosen, LocalPoints(cloud.points[chosen], cloud.origin), curve)
                for chosen, cloud, curve in zip(indices, clouds, curves, strict=True)
            ]
            yield _Sampled(result, picks)
            if colouring in BY_SAMPLES:
                nearest = executor.compute(partial(preview.nearest_samples, data, indices, colouring == "distance"))
                yield colours_by_samples(colouring, nearest, max(map(len, indices)), covering_radius(result))

        def done(part: _Sampled | Colours) -> None:
            if isinstance(part, _Sampled):
                self.picks = part.picks
                self.accept_result(state, part.result, part.result.notes)
            elif colouring == self.colouring:
                self._accept_colours(part)

        self.requests.compute("picks", work, done, "Sampling")

    def compare(self) -> None:
        """With random and voxel-grid samples of the same size."""
        if not self.loader.has(self.state.sources):
            return
        self._compared = self.settings
        step = partial(preview.compare_methods, self.sampled, self.settings)
        self.requests.compute(
            "comparison", lambda executor: executor.compute(step), self._accept_comparison, "Comparing", deferred=True
        )
        self.comparison_changed.emit()

    def _accept_comparison(self, comparison: list[Coverage]) -> None:
        self.comparison = comparison
        self.comparison_changed.emit()
