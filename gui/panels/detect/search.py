"""The Vote panel's requests for candidates and their overlay: a first look, then one run or a run in chunks."""

import time
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from voxlume.compute.detect import overlays, pipeline, preview
from voxlume.compute.detect.detection import Candidates
from voxlume.compute.detect.inputs import DetectInput
from voxlume.compute.detect.overlays import OverlayChoice, VotingOverlay
from voxlume.compute.detect.settings import SETTINGS_AFTER_VOTING, DetectJobSettings
from voxlume.compute.model.settings import reset
from voxlume.compute.runtime.executor import Executor
from voxlume.gui.panels.detect.gradient_regions import GradientRegionSearch
from voxlume.gui.panels.requests import Requests
from voxlume.gui.worker.worker import Worker
from voxlume.kernels.interface import Array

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


class CandidateSearchResult(NamedTuple):
    key: SearchKey
    candidates: Candidates
    overlay: VotingOverlay | None = None
    nearby_only: bool = False  # a first look at what is on screen
    in_chunks: bool = False  # so it has no overlay

    def is_for(self, settings: DetectJobSettings) -> bool:
        """Whether these are all the candidates of those settings."""
        return not self.nearby_only and self.key.settings == reset(settings, SETTINGS_AFTER_VOTING)

    def answers(self, key: SearchKey) -> bool:
        """Whether another run would give nothing more."""
        return self.is_for(key.settings) and (self.key == key or self.in_chunks)


class TooLargeForOneRun:
    """What the compute thread answers for a volume that has to be done in chunks."""


class CandidateSearch(QObject):
    """`found` holds the latest candidates of one volume, with the regions that outline them once those have come."""

    changed = Signal()

    def __init__(self, data: DetectInput, requests: Requests, worker: Worker) -> None:
        super().__init__()
        self.found: CandidateSearchResult | None = None
        self._data = data
        self._requests = requests
        self._worker = worker
        self._asked: SearchKey | None = None
        self._gradient_regions = GradientRegionSearch(data, requests, worker, arrived=self._publish)
        self._is_slow = data.volume.data.size > SLOW_VOXELS

    def ask(self, key: SearchKey, visible: Array | None) -> bool:
        """Whether that takes a new request. `visible` is the box on screen, as its two corners."""
        is_coming = self._is_coming(key)
        self._asked = key
        self._gradient_regions.withdraw_unless_for(key.settings)
        found = self.found
        if found is not None and found.answers(key):
            self._requests.withdraw("candidates", "chunks")
            self._gradient_regions.ask(key.settings, found.candidates)
            return False
        if is_coming:
            return False

        has_candidates = found is not None and found.is_for(key.settings)
        first_look = visible if self._is_slow and not has_candidates else None
        self._requests.withdraw("chunks")
        done = partial(self._accept, key, time.monotonic())
        self._requests.compute("candidates", partial(self._in_one_run, key, first_look), done, "Detecting")
        return True

    def _is_coming(self, key: SearchKey) -> bool:
        if self._asked is not None and self._requests.pending("chunks"):
            return self._asked.settings == key.settings
        return self._asked == key and self._requests.pending("candidates")

    def _in_one_run(
        self, key: SearchKey, first_look: Array | None, executor: Executor
    ) -> Iterator[CandidateSearchResult | TooLargeForOneRun]:
        """On the compute thread."""
        data = self._data
        pipeline.check_settings(data, key.settings)
        if pipeline.needs_chunks(data, key.settings, executor):
            yield TooLargeForOneRun()
            return
        if first_look is not None:
            nearby = executor.compute(partial(preview.first_look, data, key.settings, first_look, key.overlay))
            if nearby is not None:
                yield CandidateSearchResult(key, *nearby, nearby_only=True)
        candidates, _ = pipeline.find_candidates(data, key.settings, executor, with_regions=key.gives_regions)
        overlay = executor.compute(partial(overlays.overlay, data, key.settings, candidates, key.overlay))
        yield CandidateSearchResult(key, candidates, overlay)

    def _in_chunks(self, key: SearchKey, executor: Executor) -> CandidateSearchResult:
        """On a background thread, so that the other panels' sliders get their turn between the chunks."""
        candidates, _ = pipeline.find_candidates(self._data, key.settings, executor, with_regions=key.gives_regions)
        if candidates.regions is not None:
            candidates.regions.prefetch(candidates.positions)
        return CandidateSearchResult(key, candidates, in_chunks=True)

    def _accept(self, key: SearchKey, asked_at: float, found: CandidateSearchResult | TooLargeForOneRun) -> None:
        if isinstance(found, CandidateSearchResult):
            self._is_slow = found.nearby_only or time.monotonic() - asked_at > SLOW_SECONDS
            self.found = found
            self._publish()
        elif self._asked == key:
            work = partial(self._in_chunks, key, self._worker.executor(cluster=True))
            self._requests.in_background("chunks", work, partial(self._accept, key, asked_at), "Detecting")

    def _publish(self) -> None:
        assert self.found is not None and self._asked is not None
        settings = self.found.key.settings
        candidates = self._gradient_regions.added_to(settings, self.found.candidates)
        self.found = self.found._replace(candidates=candidates)
        self.changed.emit()
        if self.found.is_for(self._asked.settings):
            self._gradient_regions.ask(settings, candidates)
