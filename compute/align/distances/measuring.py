"""Signed distances as the command line and the panel have them: with their cloud, their statistics and their notes."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from voxlume.compute.align.distances.m3c2 import m3c2
from voxlume.compute.align.distances.result import DistanceStatistics, SurfaceComparison
from voxlume.compute.align.distances.settings import CompareSettings
from voxlume.compute.align.distances.to_mesh import distances_to_mesh
from voxlume.compute.model.data import Cloud, Mesh
from voxlume.compute.model.notes import Notes, collecting_notes
from voxlume.compute.runtime.backends import host
from voxlume.compute.runtime.engine import Engine
from voxlume.compute.runtime.executor import Executor

SETTING_NAMES = {"normal_radius": "normal_radius", "cylinder_radius": "cylinder_radius", "max_depth": "cylinder_depth"}


class Distances(NamedTuple):
    """All on the host."""

    settings: CompareSettings
    compared: Cloud  # in the reference's frame
    comparison: SurfaceComparison
    statistics: DistanceStatistics
    notes: Notes
    chosen_tolerance: float | None = None

    @property
    def tolerance(self) -> float:
        return self.chosen_tolerance or self.statistics.automatic_tolerance

    def cloud(self) -> Cloud:
        """The compared one, with the fields `distance`, `uncertainty` and `significant`."""
        comparison = self.comparison
        fields = {
            "distance": comparison.distances,
            "uncertainty": comparison.uncertainty,
            "significant": comparison.significant.astype(np.uint8),
        }
        return replace(self.compared, fields={**self.compared.fields, **fields})

    def summary(self) -> dict[str, Any]:
        statistics = self.statistics
        return {
            "measured": statistics.measured,
            "significant": statistics.significant,
            "distance_mean": statistics.mean,
            "distance_deviation": statistics.deviation,
            **{f"distance_p{share}": value for share, value in statistics.percentiles.items()},
            "tolerance": self.tolerance,
            "within_tolerance": statistics.share_within(self.tolerance),
        }


def measure_distances(
    reference: Cloud | Mesh, compared: Cloud, settings: CompareSettings, executor: Executor
) -> Distances:
    def measure(engine: Engine) -> SurfaceComparison:
        if isinstance(reference, Mesh):
            result = distances_to_mesh(engine.kernels, reference, compared.points)
        else:
            result = m3c2(engine.kernels, reference, compared, settings, at=None, normals=None)
        return result.with_arrays(host)

    with collecting_notes() as collector:
        comparison = executor.compute(measure)
    used = {
        job_name: getattr(comparison, name)
        for name, job_name in SETTING_NAMES.items()
        if getattr(settings, name) is None
    }
    automatic = {name: value for name, value in used.items() if value is not None}
    notes = collector.notes()._replace(automatic=automatic)
    return Distances(settings, compared, comparison, DistanceStatistics.of(comparison), notes)
