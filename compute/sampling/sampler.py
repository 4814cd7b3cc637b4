"""The stages of sampling. The first k picks of a run are the sampling of size k, so the longest run is kept."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from voxlume.compute.backends import put
from voxlume.compute.errors import SettingError
from voxlume.compute.points import require_finite
from voxlume.compute.sampling.settings import DEFAULT_COUNT, SampleSettings
from voxlume.compute.stages import StageCache, Staged, stage
from voxlume.kernels.interface import Array, Kernels

Box = tuple[float, float, float, float, float, float]


@dataclass(frozen=True, eq=False)
class Sampling:
    """`indices` are the picks in order. Every point lies within `radii[i]` of one of the picks 0 to i."""

    indices: Array
    radii: Array


class Members(NamedTuple):
    points: Array  # float32
    indices: Array | None  # in the cloud; None where all of it takes part


def as_float32(xp: Any, points: Array, ends: Array) -> Array:
    """Each cloud as it is where float32 holds it exactly, and otherwise less its first point."""
    if points.dtype == np.float32:
        return points
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = points.astype(np.float32)
        inexact = (rounded != points).ravel()
        if len(ends) == 1:
            if inexact.any():
                xp.subtract(points, points[0].astype(np.float64), out=rounded, casting="unsafe")
            return rounded
        begins = np.append(0, ends[:-1])
        before = xp.concatenate((xp.zeros(1, np.int64), inexact.reshape(-1, 3).any(axis=1).cumsum()))
        shifted = before[xp.asarray(ends)] > before[xp.asarray(begins)]
        origins = points[xp.asarray(begins.clip(max=len(points) - 1))].astype(np.float64) * shifted[:, None]
        cloud_of = xp.searchsorted(xp.asarray(ends), xp.arange(len(points)), side="right")
        xp.subtract(points, origins[cloud_of], out=rounded, casting="unsafe")
    return rounded


class Sampler(Staged):
    def __init__(self, kernels: Kernels, points: Array, cache: StageCache | None = None) -> None:
        super().__init__(kernels, cache)
        self.points = points

    @stage
    def members(self, crop: Box | None) -> Members:
        points, indices, xp = put(self.kernels, self.points), None, self.xp
        if crop is not None:
            indices = xp.flatnonzero(((points >= xp.asarray(crop[:3])) & (points <= xp.asarray(crop[3:]))).all(axis=1))
            if not indices.size:
                raise SettingError(f"No point lies inside the crop box {crop}.")
            points = points[indices]
        points = as_float32(xp, points, np.array([len(points)]))
        require_finite(xp, points, "the cloud")
        return Members(points, indices)

    def _first(self, settings: SampleSettings, members: Members) -> int:
        if settings.start >= len(self.points):
            raise SettingError(f"start is {settings.start}, but the cloud has only {len(self.points)} points.")
        return settings.start if members.indices is None else int(self.xp.argmax(members.indices == settings.start))

    def _run(self, members: Members, first: int, count: int, spacing: float | None) -> Sampling:
        """At least `count` picks, or as many as `spacing` needs. One more is made, whose gap is the last radius."""
        size, xp = len(members.points), self.xp
        floor = -1.0 if spacing is None else spacing * spacing * (1 - 1e-6)
        counts = np.array([min(count + 1, size)])
        picks, gaps = self.kernels.farthest_points(members.points, np.array([size]), counts, first, floor)
        radii = xp.zeros(count, np.float64)
        radii[: len(gaps) - 1] = gaps[1:]
        if spacing is not None:
            count = int(xp.argmax(radii <= floor)) + 1
        picks = picks[:count] if members.indices is None else members.indices[picks[:count]]
        return Sampling(picks.copy(), xp.sqrt(radii[:count]))

    def longest_run(self, settings: SampleSettings) -> Sampling | None:
        return None if self.cache is None else self.cache.peek((self.token, settings.crop, settings.start))

    def sample(self, settings: SampleSettings, headroom: float = 1) -> Sampling:
        """`headroom` lengthens a new run, so that a slider that is moving up finds its next picks made."""
        members, spacing = self.members(settings.crop), settings.spacing
        size = len(members.points)
        count = settings.count or DEFAULT_COUNT if settings.fraction is None else round(settings.fraction * size)
        count = size if spacing is not None else min(max(count, 1), size)
        run = self.longest_run(settings)
        if run is None or (len(run.indices) < count if spacing is None else float(run.radii[-1]) > spacing):
            finer = None if spacing is None else spacing / math.sqrt(headroom)
            run = self._run(members, self._first(settings, members), min(int(count * headroom), size), finer)
            if self.cache is not None:
                self.cache.store((self.token, settings.crop, settings.start), run)
        if spacing is not None:
            count = int(self.xp.argmax(run.radii <= spacing)) + 1
        return Sampling(run.indices[:count], run.radii[:count])
