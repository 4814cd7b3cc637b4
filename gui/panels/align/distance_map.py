"""The signed distances of the alignment on screen. They are measured only while the view is coloured by them."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QObject, Signal

from voxlume.compute.align import pipeline
from voxlume.compute.align.distances.measuring import Distances
from voxlume.compute.align.pipeline import PairResult
from voxlume.compute.model.data import Cloud
from voxlume.compute.model.settings import tidy_number
from voxlume.compute.runtime.executor import Executor
from voxlume.gui.panels.align.display import DisplayPair, for_all_points
from voxlume.gui.panels.controller import Controller
from voxlume.kernels.interface import Array

LIMIT_QUANTILE = 0.98  # of the significant distances, at which the colours end unless the user says otherwise


class ShownDistances(NamedTuple):
    distances: Distances
    values: Array  # for each source point: NaN where its change is not significant, and inf where none was measured
    cloud: Cloud  # those points, with the distances among their fields
    automatic_limit: float

    @classmethod
    def of(cls, distances: Distances, source: Cloud, stays: Array | None) -> "ShownDistances":
        comparison = distances.comparison
        significant = abs(comparison.distances[comparison.significant])
        limit = np.quantile(significant, LIMIT_QUANTILE) if len(significant) else 0
        values = np.where(comparison.significant, comparison.distances, np.float32(np.nan))
        values[np.isnan(comparison.distances)] = np.inf
        measured = {"distance": comparison.distances, "uncertainty": comparison.uncertainty}
        fields = {name: for_all_points(column, stays) for name, column in measured.items()}
        others = {name: column for name, column in source.fields.items() if name not in measured}
        return cls(
            distances,
            for_all_points(values, stays),
            replace(source, fields=fields | others),
            tidy_number(max(limit, distances.statistics.automatic_tolerance)),
        )


class DistanceMap(QObject):
    changed = Signal()

    def __init__(self, controller: Controller, shown_pair: Callable[[], DisplayPair | None]) -> None:
        super().__init__()
        self._controller = controller
        self._shown_pair = shown_pair
        self._latest: ShownDistances | None = None
        self._measured_on: PairResult | None = None

    @property
    def is_wanted(self) -> bool:
        return self._controller.view.settings.colour == "signed" and self._shown_pair() is not None

    @property
    def shown(self) -> ShownDistances | None:
        return self._latest if self.is_wanted and self._measured_on is self._controller.result else None

    @property
    def limit(self) -> float:
        """Of the colours, while it is `shown`."""
        assert self._latest is not None
        return float(self._controller.view.settings.signed_limit or self._latest.automatic_limit)

    def forget(self) -> None:
        self._latest = None
        self._measured_on = None
        self._controller.notices.clear("distances")

    def refresh(self) -> None:
        controller = self._controller
        result = controller.result
        if not self.is_wanted or not isinstance(result, PairResult):
            controller.requests.withdraw("distances")
            controller.notices.clear("distances")
            return
        pair = self._shown_pair()
        assert pair is not None
        source = pair.scans[0].cloud
        settings = controller.settings
        earlier = self.shown

        def work(executor: Executor) -> ShownDistances:
            with_earlier = result._replace(distances=earlier and earlier.distances)
            distances = pipeline.with_distances_measured(with_earlier, settings, executor).distances
            assert distances is not None
            if earlier is not None and distances.comparison is earlier.distances.comparison:
                return earlier._replace(distances=distances)
            return ShownDistances.of(distances, source, result.stays[0])

        def done(shown: ShownDistances) -> None:
            self._latest = shown
            self._measured_on = result
            if warnings := shown.distances.notes.warnings:
                controller.notices.say("distances", " ".join(warning.text for warning in warnings), "warning")
            else:
                controller.notices.clear("distances")
            self.changed.emit()

        controller.requests.compute("distances", work, done, "Measuring distances")
