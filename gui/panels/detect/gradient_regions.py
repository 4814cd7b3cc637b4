"""The regions that outline the gradient's candidates. They take longer than those, and so are found after them."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from voxlume.compute.detect import pipeline
from voxlume.compute.detect.detection import Candidates
from voxlume.compute.detect.inputs import DetectInput
from voxlume.compute.detect.regions import CandidateRegions
from voxlume.compute.detect.settings import CONE_SETTINGS, Box, DetectJobSettings
from voxlume.compute.model.settings import reset
from voxlume.gui.panels.requests import Requests
from voxlume.gui.worker.worker import Worker
from voxlume.kernels.interface import Floats3


class RegionsCacheKey(NamedTuple):
    """All that the regions depend on."""

    box: Box | None
    spacing: Floats3 | None
    radius: float
    radius_z: float
    polarity: str

    @classmethod
    def of(cls, settings: DetectJobSettings, candidates: Candidates) -> "RegionsCacheKey":
        return cls(settings.box, settings.spacing, candidates.radius, candidates.radius_z, candidates.polarity)


class GradientRegionSearch:
    """It keeps the latest regions of one volume, and calls `arrived` when new ones have come."""

    def __init__(self, data: DetectInput, requests: Requests, worker: Worker, arrived: Callable[[], None]) -> None:
        self._data = data
        self._requests = requests
        self._worker = worker
        self._arrived = arrived
        self._latest: dict[RegionsCacheKey, CandidateRegions] = {}
        self._asked_key: RegionsCacheKey | None = None
        self._asked_settings: DetectJobSettings | None = None  # with those of the cones at their defaults

    def added_to(self, settings: DetectJobSettings, candidates: Candidates) -> Candidates:
        """The candidates with regions, if they have some or suitable ones have come."""
        regions = candidates.regions or self._latest.get(RegionsCacheKey.of(settings, candidates))
        return replace(candidates, regions=regions)

    def ask(self, settings: DetectJobSettings, candidates: Candidates) -> None:
        """On a background thread, whose steps wait for those of the sliders."""
        key = RegionsCacheKey.of(settings, candidates)
        if candidates.regions is not None or (key == self._asked_key and self._requests.pending("regions")):
            return
        self._asked_key = key
        self._asked_settings = reset(settings, CONE_SETTINGS)
        executor = self._worker.executor(cluster=True)

        def find() -> CandidateRegions:
            regions = pipeline.find_regions(self._data, settings, candidates, executor)
            regions.prefetch(candidates.positions)
            return regions

        def done(regions: CandidateRegions) -> None:
            self._latest = {key: regions}
            self._arrived()

        self._requests.in_background("regions", find, done, "Outlining")

    def withdraw_unless_for(self, settings: DetectJobSettings) -> None:
        if reset(settings, CONE_SETTINGS) != self._asked_settings:
            self._requests.withdraw("regions")
