"""Farthest point sampling: each pick is the point that lies farthest from all earlier picks.

That distance is the pick's *gap*, and it is also the covering radius of the picks before it. The first k picks of a
run are the sampling of size k, so the longest run of each cloud is cached, and smaller samplings are cut from it.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from voxlume.compute.clean.cleaner import Cleaner
from voxlume.compute.geometry.origin import as_float32
from voxlume.compute.geometry.points import is_in_box, require_finite
from voxlume.compute.geometry.reference_system import in_one_unit
from voxlume.compute.model.data import Cloud
from voxlume.compute.model.errors import SettingError
from voxlume.compute.runtime.backends import put
from voxlume.compute.runtime.masks import any_true
from voxlume.compute.runtime.stages import StageCache, Staged, stage
from voxlume.compute.sample.settings import DEFAULT_COUNT, PointSelection, SampleSettings
from voxlume.kernels.interface import Array, Kernels

# The kernel stops at the first squared gap that is at most its `floor`.
NO_FLOOR = -1.0
FLOOR_MARGIN = 1e-6  # relative: rounding to float32 must not stop a run before it reaches the spacing


@dataclass(frozen=True, eq=False)
class Sampling:
    """The result of farthest point sampling.

    Attributes
    ----------
    indices : (K,) int64 array
        The picked points, in the order of picking. The first k of them are the sampling of size k.
        With the order "file" they are sorted, and `radii` stay in the order of picking.
    radii : (K,) float64 array
        The covering radii, in the cloud's units: every point lies within `radii[i]` of one of the picks 0 to i.
        With cleaning or a crop box, that holds for the points that take part. For longitude and latitude they are metres.
    points : (K, 3) float64 array or None
        The samples themselves, where they are centred and scaled, and for a `Mesh`. Those on its surface are no vertices,
        so their indices mean nothing.
    """

    indices: Array
    radii: Array
    points: Array | None = None


class CroppedCloud(NamedTuple):
    """The points that take part in sampling, on the device."""

    points: Array  # float32, and perhaps converted and shifted: see `in_one_unit` and `as_float32`
    indices: Array | None  # in the cloud; None where all of it takes part


class Sampler(Staged):
    """One cloud, and its longest run for each selection and starting point."""

    cache: StageCache

    def __init__(self, kernels: Kernels, cloud: Cloud, cache: StageCache) -> None:
        super().__init__(kernels, cache)
        self.cloud = cloud
        self.points = cloud.points
        self.cleaner = Cleaner(kernels, cloud, "the cloud", cache)

    @stage
    def cropped(self, selection: PointSelection) -> CroppedCloud:
        """The points that stay after cleaning, inside the crop box, which is in the cloud's own coordinates."""
        xp = self.xp
        crop, cleaning = selection
        points = put(self.kernels, self.points)
        takes_part = self.cleaner.stays(cleaning) if cleaning.removes_any else None
        if takes_part is not None and not any_true(takes_part):
            raise SettingError(self.cleaner.describe_none_left(cleaning))
        if crop is not None:
            is_inside = is_in_box(points, crop)
            takes_part = is_inside if takes_part is None else is_inside & takes_part
            if not any_true(takes_part):
                raise SettingError(f"No point lies inside the crop box {crop}.")
        indices = None if takes_part is None else xp.flatnonzero(takes_part)
        points = points if indices is None else points[indices]
        points = as_float32(xp, in_one_unit(xp, points, self.cloud), np.array([len(points)]))
        require_finite(xp, points, "the cloud")
        return CroppedCloud(points, indices)

    def first_pick(self, settings: SampleSettings) -> int:
        """The starting point's index among the cropped points, or 0 where it is not among them."""
        if settings.start >= len(self.points):
            raise SettingError(f"start is {settings.start}, but the cloud has only {len(self.points)} points.")
        indices = self.cropped(settings.selection).indices
        if indices is None:
            return settings.start
        return int(self.xp.argmax(indices == settings.start))

    def most_picks(self, settings: SampleSettings) -> int:
        """The number of picks that the settings ask for. A spacing may take every point."""
        size = len(self.cropped(settings.selection).points)
        if settings.spacing is not None:
            return size
        count = settings.count or DEFAULT_COUNT
        if settings.fraction is not None:
            count = round(settings.fraction * size)
        return min(max(count, 1), size)

    def run_key(self, settings: SampleSettings) -> Hashable:
        """All that the order of the picks depends on."""
        return self.token, settings.selection, settings.start

    def cached_run(self, settings: SampleSettings) -> Sampling | None:
        """The longest run so far, if it is long enough."""
        run: Sampling | None = self.cache.peek(self.run_key(settings))
        if run is None or not self._is_long_enough(run, settings):
            return None
        return run

    def _is_long_enough(self, run: Sampling, settings: SampleSettings) -> bool:
        if settings.spacing is None:
            return len(run.indices) >= self.most_picks(settings)
        return bool(run.radii[-1] <= settings.spacing)

    def cut(self, run: Sampling, settings: SampleSettings) -> Sampling:
        """The first picks of a run, as many as the settings ask for."""
        if settings.spacing is None:
            count = self.most_picks(settings)
        else:
            last_pick = int(self.xp.argmax(run.radii <= settings.spacing))
            count = last_pick + 1
        return Sampling(run.indices[:count], run.radii[:count])


def _run_batch(samplers: Sequence[Sampler], settings: SampleSettings, headroom: float) -> Iterator[Sampling]:
    """A new run for each cloud, from one call of the kernel. The clouds share the index of their first pick."""
    kernels = samplers[0].kernels
    xp = kernels.xp
    clouds = [sampler.cropped(settings.selection) for sampler in samplers]
    sizes = np.array([len(cloud.points) for cloud in clouds])
    wanted = np.minimum([int(sampler.most_picks(settings) * headroom) for sampler in samplers], sizes)
    counts = np.minimum(wanted + 1, sizes)  # one more pick is made than is kept: its gap is the last radius
    floor = NO_FLOOR if settings.spacing is None else settings.spacing**2 / headroom * (1 - FLOOR_MARGIN)

    points = clouds[0].points if len(clouds) == 1 else xp.concatenate([cloud.points for cloud in clouds])
    first = samplers[0].first_pick(settings)
    picks, squared_gaps = kernels.farthest_points(points, sizes.cumsum(), counts, first, floor)

    for i, (sampler, cloud) in enumerate(zip(samplers, clouds, strict=True)):
        begin = int(counts[:i].sum())
        kept = int(wanted[i])
        squared_radii = xp.zeros(kept, np.float64)  # the last stays 0 where every point is picked
        squared_radii[: counts[i] - 1] = squared_gaps[begin + 1 : begin + counts[i]]
        if settings.spacing is not None:
            kept = int(xp.argmax(squared_radii <= floor)) + 1
        indices = picks[begin : begin + kept] - int(sizes[:i].sum())  # the kernel counts through the whole batch
        if cloud.indices is not None:
            indices = cloud.indices[indices]
        run = Sampling(indices, xp.sqrt(squared_radii[:kept]))
        yield sampler.cache.store(sampler.run_key(settings), run)


def longest_runs(samplers: Sequence[Sampler], settings: SampleSettings, headroom: float = 1) -> list[Sampling]:
    """For each cloud, a run that is long enough. New ones are made as a ragged batch.

    `headroom` lengthens a new run by that factor, so that a slider that is moving up finds its next picks made.
    """
    runs = {}
    for sampler in samplers:
        run = sampler.cached_run(settings)
        if run is not None:
            runs[sampler] = run
    # The kernel takes one first pick for a whole batch, and cropping can give each cloud another.
    first_picks = {sampler: sampler.first_pick(settings) for sampler in samplers if sampler not in runs}
    for first in set(first_picks.values()):
        batch = [sampler for sampler in first_picks if first_picks[sampler] == first]
        runs.update(zip(batch, _run_batch(batch, settings, headroom), strict=True))
    return [runs[sampler] for sampler in samplers]
