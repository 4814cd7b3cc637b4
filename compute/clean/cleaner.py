"""Finding the points of one cloud that stay. The numbers here are tuned."""

from typing import NamedTuple

import numpy as np

from voxlume.compute.clean.lassos import Lasso
from voxlume.compute.clean.ranges import FieldRange, column_of
from voxlume.compute.clean.settings import CleanSettings
from voxlume.compute.geometry.classes import class_name, classes_in, classes_of
from voxlume.compute.geometry.origin import as_float32
from voxlume.compute.geometry.points import require_finite
from voxlume.compute.geometry.reference_system import in_one_unit
from voxlume.compute.model.data import Cloud
from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.settings import tidy_number
from voxlume.compute.runtime.backends import host, put
from voxlume.compute.runtime.masks import any_true
from voxlume.compute.runtime.stages import StageCache, Staged, stage
from voxlume.kernels import progress
from voxlume.kernels.interface import Array, Kernels

STRAY_DEVIATIONS = 2.0
LEAST_STRAY_FACTOR = 3.0  # on a surface without strays, two deviations would remove some of its sparser points
MOST_COUNTED_FACTOR = 30.0  # a point further off counts as this, so that it does not hide the nearer strays
MOST_COUNTED_POINTS = 200_000


class StrayScores(NamedTuple):
    factors: Array  # for each point that the fields keep: its mean distance to its neighbours, over the usual one
    automatic_limit: float


class Cleaner(Staged):
    """Its masks are on the device, with a value for each of the cloud's points. `name` is what messages call it."""

    def __init__(self, kernels: Kernels, cloud: Cloud, name: str, cache: StageCache | None) -> None:
        super().__init__(kernels, cache)
        self.cloud = cloud
        self.name = name

    @stage
    def stays(self, settings: CleanSettings) -> Array:
        stays = self._within_fields(settings.classes, settings.ranges).copy()
        if settings.strays and any_true(stays):
            scores = self.stray_scores(settings.classes, settings.ranges)
            is_near = scores.factors <= (settings.stray_factor or scores.automatic_limit)
            if len(is_near) == len(stays):
                stays = is_near
            else:
                stays[self.xp.flatnonzero(stays)] = is_near
        for text in settings.lassos:
            stays &= self._left_by_lasso(text)
        return stays

    def automatic_values(self, settings: CleanSettings) -> dict[str, float]:
        """For a result's notes, where some point stays."""
        if not settings.strays or settings.stray_factor is not None:
            return {}
        return {"stray_factor": self.stray_scores(settings.classes, settings.ranges).automatic_limit}

    def describe_none_left(self, settings: CleanSettings) -> str:
        text = f"After cleaning, {self.name} has no points left."
        if settings.classes is None:
            return text
        return f"{text} Its classes are: {', '.join(map(class_name, classes_in(self.cloud)))}."

    @stage
    def _within_fields(self, classes: tuple[int, ...] | None, ranges: tuple[str, ...]) -> Array:
        stays: Array = self.xp.ones(len(self.cloud.points), bool)
        if classes is not None:
            of_points = classes_of(self.cloud)
            if of_points is None:
                raise SettingError(f"Classes are chosen, but {self.name} has no classification.")
            stays &= put(self.kernels, np.isin(host(of_points), classes))
        for field, low, high in map(FieldRange.parse, ranges):
            values = host(column_of(self.cloud, field, self.name))
            stays &= put(self.kernels, (values >= low) & (values <= high))
        return stays

    @stage
    def stray_scores(self, classes: tuple[int, ...] | None, ranges: tuple[str, ...]) -> StrayScores:
        progress.report("Finding stray points")
        points = put(self.kernels, self.cloud.points)
        if classes or ranges:
            points = points[self._within_fields(classes, ranges)]
        points = as_float32(self.xp, in_one_unit(self.xp, points, self.cloud), np.array([len(points)]))
        require_finite(self.xp, points, self.name)
        distances = self.kernels.neighbour_distances(self.kernels.point_tree(points))

        counted = host(distances[:: len(distances) // MOST_COUNTED_POINTS + 1]).astype(np.float64)
        counted = counted[counted > 0]  # a scanner may write one place for all its lost returns
        if not len(counted):
            return StrayScores(self.xp.zeros_like(distances), LEAST_STRAY_FACTOR)
        usual = np.median(counted)
        factors = (counted / usual).clip(max=MOST_COUNTED_FACTOR)
        limit = max(factors.mean() + STRAY_DEVIATIONS * factors.std(), LEAST_STRAY_FACTOR)
        return StrayScores(distances / np.float32(usual), tidy_number(min(limit, MOST_COUNTED_FACTOR)))

    @stage
    def _left_by_lasso(self, text: str) -> Array:
        return put(self.kernels, Lasso.parse(text).stays(host(self.cloud.points)))
