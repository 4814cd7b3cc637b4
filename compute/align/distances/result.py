"""Signed distances, and their statistics."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from voxlume.compute.model.settings import tidy_number
from voxlume.kernels.interface import Array

PERCENTILES = (5, 25, 50, 75, 95)
DEVIATIONS_PER_MEDIAN = 1.4826  # of a normal distribution: its deviation over its median distance from the median
TOLERANCE_DEVIATIONS = 2


@dataclass(frozen=True, eq=False)
class SurfaceComparison:
    """How far a cloud lies from a reference, at each of N places, in the clouds' units.

    Attributes
    ----------
    distances : (N,) float32 array
        The compared surface less the reference. NaN where either cloud has no point in the cylinder.
    uncertainty : (N,) float32 array
        The level of detection at 95%, from both clouds' roughness and counts. It leaves out the error of their
        alignment. To a mesh it is 0.
    significant : (N,) bool array
        Whether the distance exceeds its uncertainty, with at least five points of each cloud.
    normal_radius, cylinder_radius, max_depth : float or None
        The values that were used; None for a mesh.
    """

    distances: Array
    uncertainty: Array
    significant: Array
    normal_radius: float | None = None
    cylinder_radius: float | None = None
    max_depth: float | None = None

    def with_arrays(self, change: Callable[[Array], Array]) -> "SurfaceComparison":
        """With that applied to each of its three arrays."""
        return replace(
            self,
            distances=change(self.distances),
            uncertainty=change(self.uncertainty),
            significant=change(self.significant),
        )


class DistanceStatistics(NamedTuple):
    """Of the distances that could be measured. They are NaN without any."""

    ordered: Array  # all of them, rising
    measured: float  # their share of all places
    significant: float  # the share of them that is
    mean: float
    deviation: float
    percentiles: dict[int, float]
    automatic_tolerance: float

    @classmethod
    def of(cls, comparison: SurfaceComparison) -> "DistanceStatistics":
        """Its arrays are on the host."""
        ordered = np.sort(comparison.distances[np.isfinite(comparison.distances)])
        if not len(ordered):
            return cls(ordered, 0.0, math.nan, math.nan, math.nan, dict.fromkeys(PERCENTILES, math.nan), 1.0)
        percentiles = dict(zip(PERCENTILES, np.percentile(ordered, PERCENTILES).tolist(), strict=True))
        robust_deviation = DEVIATIONS_PER_MEDIAN * np.median(abs(ordered - percentiles[50]))
        return cls(
            ordered=ordered,
            measured=len(ordered) / len(comparison.distances),
            significant=np.count_nonzero(comparison.significant) / len(ordered),
            mean=float(ordered.mean(dtype=np.float64)),
            deviation=float(ordered.std(dtype=np.float64)),
            percentiles=percentiles,
            automatic_tolerance=tidy_number(TOLERANCE_DEVIATIONS * robust_deviation or abs(ordered).max() or 1),
        )

    def share_within(self, tolerance: float) -> float:
        limit = np.float32(tolerance)
        inside = self.ordered.searchsorted(limit, "right") - self.ordered.searchsorted(-limit, "left")
        return float(inside / len(self.ordered)) if len(self.ordered) else math.nan
