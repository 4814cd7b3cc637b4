"""The Vote panel's steps after voting: selecting the cells, measuring them and gating them.

Each is repeated only when its own settings change, so that a gate follows the pointer.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from voxlume.compute.detect import pipeline
from voxlume.compute.detect.cell_table import CellTable
from voxlume.compute.detect.detection import Candidates
from voxlume.compute.detect.inputs import DetectInput
from voxlume.compute.detect.pipeline import DetectResult
from voxlume.compute.detect.settings import SETTINGS_AFTER_MEASURING, DetectJobSettings
from voxlume.compute.model.settings import reset
from voxlume.gui.panels.requests import Requests
from voxlume.gui.worker.worker import Worker


class MeasuredCellsKey(NamedTuple):
    """All that the selected cells and their measurements depend on."""

    data: DetectInput
    candidates: Candidates
    settings: DetectJobSettings  # with those that apply after measuring at their defaults

    @classmethod
    def of(cls, data: DetectInput, candidates: Candidates, settings: DetectJobSettings) -> "MeasuredCellsKey":
        return cls(data, candidates, reset(settings, SETTINGS_AFTER_MEASURING))

    def is_same_as(self, other: "MeasuredCellsKey | None") -> bool:
        return (
            other is not None
            and self.data is other.data
            and self.candidates is other.candidates
            and self.settings == other.settings
        )


class MeasuredCellsCache:
    """`result` is that of `key`, without polygons and gates. `arrived` is called when it has come or been measured."""

    def __init__(self, requests: Requests, worker: Worker, arrived: Callable[[], None]) -> None:
        self.key: MeasuredCellsKey | None = None
        self.result: DetectResult | None = None
        self._requests = requests
        self._worker = worker
        self._arrived = arrived
        self._asked: MeasuredCellsKey | None = None
        self._with_polygons: tuple[tuple[str, ...], CellTable] | None = None

    def request_if_missing(self, key: MeasuredCellsKey) -> None:
        if key.is_same_as(self.key):
            self._requests.withdraw("cells")
        elif not (key.is_same_as(self._asked) and self._requests.pending("cells")):
            self._asked = key
            self._requests.withdraw("measurements")
            select = partial(pipeline.select_cells, key.data, key.settings, key.candidates)
            self._requests.in_background("cells", select, partial(self._accept, key))

    def measure(self) -> None:
        """Unless that is done, or has to wait for the outlines."""
        key, result = self.key, self.result
        assert key is not None and result is not None
        if not result.cells.is_measured and result.outlines is not None and not self._requests.pending("measurements"):
            work = partial(pipeline.with_measurements, result, self._worker.executor())
            self._requests.in_background("measurements", work, partial(self._accept, key), "Measuring")

    def _accept(self, key: MeasuredCellsKey, result: DetectResult) -> None:
        if key is not self.key:
            self._requests.withdraw("measurements")
        self.key = key
        self.result = result
        self._with_polygons = None
        self._arrived()

    def cells_with(self, polygons: tuple[str, ...]) -> CellTable:
        assert self.result is not None
        if self._with_polygons is None or self._with_polygons[0] != polygons:
            self._with_polygons = polygons, self.result.cells.with_polygons(polygons)
        return self._with_polygons[1]
