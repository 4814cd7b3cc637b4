"""The Vote panel's requests for candidates, which take nearly all of a detection's time."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from voxlume.compute.detect import overlays, pipeline, preview
from voxlume.compute.detect.detection import Candidates
from voxlume.compute.detect.inputs import DetectInput
from voxlume.compute.detect.overlays import Overlay, OverlayChoice
from voxlume.compute.detect.regions import CandidateRegions
from voxlume.compute.detect.settings import SETTINGS_AFTER_VOTING, Box, DetectJobSettings
from voxlume.compute.model.settings import reset
from voxlume.compute.runtime.executor import Executor
from voxlume.gui.panels.requests import Requests
from voxlume.gui.worker.worker import Worker
from voxlume.kernels.interface import Array, Floats3

# After a run that was slow, or before the first of a large volume, the cells on screen are found first.
SLOW_SECONDS = 0.3
SLOW_VOXELS = 8_000_000


class SearchKey(NamedTuple):
    """All that the candidates and their overlay depend on."""

    settings: DetectJobSettings  # with those that apply after voting at their defaults
    overlay: OverlayChoice

    @classmethod
    def of(cls, settings: DetectJobSettings, overlay: OverlayChoice) -> "SearchKey":
        return cls(reset(settings, SETTINGS_AFTER_VOTING), overlay)

    @property
    def gives_regions(self) -> bool:
        """The gradient's candidates come sooner without, and get theirs afterwards."""
        return self.settings.voters == "learned"


class FoundCandidates(NamedTuple):
    key: SearchKey
    candidates: Candidates
    overlay: Overlay | None = None
    nearby_only: bool = False  # a first look at what is on screen
    in_chunks: bool = False  # so it has no overlay

    def is_for(self, settings: DetectJobSettings) -> bool:
        """Whether these are all the candidates of those settings."""
        return not self.nearby_only and self.key.settings == reset(settings, SETTINGS_AFTER_VOTING)


class RegionsKey(NamedTuple):
    """All that the regions for the gradient's candidates depend on."""

    box: Box | None
    spacing: Floats3 | None
    radius: float
    radius_z: float
    polarity: str

    @classmethod
    def of(cls, found: FoundCandidates) -> "RegionsKey":
        settings = found.key.settings
        candidates = found.candidates
        return cls(settings.box, settings.spacing, candidates.radius, candidates.radius_z, candidates.polarity)


class CandidateSearch(QObject):
    """`found` holds the latest candidates of one volume, with the regions that outline them once those have come."""

    changed = Signal()

    def __init__(self, data: DetectInput, requests: Requests, worker: Worker) -> None:
        super().__init__()
        self.found: FoundCandidates | None = None
        self._data = data
        self._requests = requests
        self._worker = worker
        self._asked: SearchKey | None = None
        self._gradients_regions: dict[RegionsKey, CandidateRegions] = {}  # only the latest
        self._is_slow = data.volume.data.size > SLOW_VOXELS

    def ask(self, key: SearchKey, visible: Array | None) -> bool:
        """Whether that takes a new request. `visible` is the box on screen, as its two corners."""
        earlier = self._asked
        self._asked = key
        found = self.found
        has_candidates = found is not None and found.is_for(key.settings)
        if found is not None and has_candidates and (found.key == key or found.in_chunks):
            self._requests.withdraw("candidates", "chunks")
            if earlier != key and not self._requests.pending("regions"):  # a request since has withdrawn them
                self._ask_for_regions(found)
            return False
        if earlier == key and self._requests.pending("candidates"):
            return False
        if earlier is not None and earlier.settings == key.settings and self._requests.pending("chunks"):
            return False

        first_look = visible if self._is_slow and not has_candidates else None
        self._requests.withdraw("chunks", "regions")
        done = partial(self._accept, key, time.monotonic())
        self._requests.compute("candidates", partial(self._in_one_run, key, first_look), done, "Detecting")
        return True

    def _in_one_run(
        self, key: SearchKey, first_look: Array | None, executor: Executor
    ) -> Iterator[FoundCandidates | None]:
        """On the compute thread. It gives None for a volume that is too large for that."""
        data = self._data
        pipeline.check_settings(data, key.settings)
        if pipeline.needs_chunks(data, key.settings, executor):
            yield None
            return
        if first_look is not None:
            nearby = executor.compute(partial(preview.first_look, data, key.settings, first_look, key.overlay))
            if nearby is not None:
                yield FoundCandidates(key, *nearby, nearby_only=True)
        candidates, _ = pipeline.find_candidates(data, key.settings, executor, with_regions=key.gives_regions)
        overlay = executor.compute(partial(overlays.overlay, data, key.settings, candidates, key.overlay))
        yield FoundCandidates(key, candidates, overlay)

    def _in_chunks(self, key: SearchKey, executor: Executor) -> FoundCandidates:
        """On a background thread, so that the other panels' sliders get their turn between the chunks."""
        candidates, _ = pipeline.find_candidates(self._data, key.settings, executor, with_regions=key.gives_regions)
        if candidates.regions is not None:
            candidates.regions.at(candidates.positions)  # so that no threshold has to read them
        return FoundCandidates(key, candidates, in_chunks=True)

    def _accept(self, key: SearchKey, asked_at: float, found: FoundCandidates | None) -> None:
        if found is not None:
            self._is_slow = found.nearby_only or time.monotonic() - asked_at > SLOW_SECONDS
            self._publish(found)
        elif self._asked == key:
            work = partial(self._in_chunks, key, self._worker.executor(cluster=True))
            self._requests.in_background("chunks", work, partial(self._accept, key, asked_at), "Detecting")

    def _publish(self, found: FoundCandidates) -> None:
        regions = self._gradients_regions.get(RegionsKey.of(found))
        if regions is not None and found.candidates.regions is None:
            found = found._replace(candidates=replace(found.candidates, regions=regions))
        self.found = found
        self.changed.emit()
        if self._asked is not None and found.is_for(self._asked.settings):
            self._ask_for_regions(found)

    def _ask_for_regions(self, found: FoundCandidates) -> None:
        """On a background thread, whose steps wait for those of the sliders."""
        if found.candidates.regions is not None:
            return
        executor = self._worker.executor(cluster=True)

        def find() -> CandidateRegions:
            regions = pipeline.find_regions(self._data, found.key.settings, found.candidates, executor)
            regions.at(found.candidates.positions)
            return regions

        def done(regions: CandidateRegions) -> None:
            self._gradients_regions = {RegionsKey.of(found): regions}
            self._publish(self.found or found)

        self._requests.in_background("regions", find, done, "Outlining")
