"""Settling the cells' radii by trials of voting: the radii that are voted for should be those of the outlines."""

import math
from typing import NamedTuple

import numpy as np

from voxlume.compute.detect.contrasted_box import most_contrasted_box
from voxlume.compute.detect.extent import largest_radius
from voxlume.compute.detect.learned.cell_sizes import median_cell
from voxlume.compute.detect.learned.contrast import NormalisationRange
from voxlume.compute.detect.learned.scales import dimensions_of, grid_for, nearest_step, resolved_radii
from voxlume.compute.detect.learned.scores import AUTOMATIC_THRESHOLD
from voxlume.compute.detect.learned.voting import LearnedParameters, LearnedVoting
from voxlume.compute.model.settings import tidy_number
from voxlume.compute.runtime.stages import UNLIMITED, StageCache
from voxlume.kernels.interface import Array, Floats3, Kernels

TRIAL_SIDE = {2: 80, 3: 20}  # radii along each axis, by the number of dimensions; it bounds a trial's time
FLATTENINGS = (1, 0.5, 0.25)  # of the radius along z, which are tried where the slices' distance may be unknown
CERTAINTY_POWER = 3  # a trial's cells count by their scores to this power...
DEPTH_POWER = 0.5  # ...and by their radius along z to this one, so that cutting them in two gains little
FIELD_RADIUS = 0.25  # of the field's width: what is larger, and reaches its rim, is uneven light and no cell

MOST_REFINEMENTS = 3
# Along z, outlines lie about halfway between the size that was voted for and the true one. So the next trial goes
# beyond them, by their change to this power.
LEAD_ALONG_Z = 0.7
SETTLED_RATIO = 1.08  # radii that change by less than this factor need no further trial
FALLBACK_RADIUS = 6.0  # pixels, where nothing looks like a cell
MOST_OF_LIMIT = 0.98  # of the largest radius that settings may have, which leaves room for rounding


class CellSize(NamedTuple):
    """In the units of the spacing."""

    radius: float
    radius_z: float

    def in_voxels(self, spacing: Floats3) -> Floats3:
        return self.radius_z / spacing[0], self.radius / spacing[1], self.radius / spacing[2]


class SizeTrialResult(NamedTuple):
    size: CellSize  # that was voted for
    outlined: CellSize | None  # that of the median cell, if there is any
    evidence: float  # for each voxel of the part that was tried


class SizeTrials:
    """Tries sizes of cells in a (Z, Y, X) box. With a `radius_z`, only the radius within the slices varies."""

    def __init__(
        self, kernels: Kernels, box: Array, levels: NormalisationRange, spacing: Floats3, radius_z: float | None
    ) -> None:
        self._kernels = kernels
        self._box = box
        self._levels = levels
        self._spacing = spacing
        self._radius_z = radius_z

    def settled_size(self, pixel_radius: float) -> CellSize | None:
        """Starting from a radius in pixels. None if no cells of about that size are found."""
        trial = max(map(self._try, self._first_sizes(pixel_radius)), key=lambda trial: trial.evidence)
        size = trial.outlined
        if size is None:
            return None
        for _ in range(MOST_REFINEMENTS):
            if np.abs(np.log(np.divide(size, trial.size))).max() < math.log(SETTLED_RATIO):
                break
            ahead_z = size.radius_z * (size.radius_z / trial.size.radius_z) ** LEAD_ALONG_Z
            trial = self._try(self._allowed(size.radius, ahead_z))
            size = trial.outlined or size
        return size

    def fallback_size(self) -> CellSize:
        return self._first_sizes(FALLBACK_RADIUS)[0]

    def _first_sizes(self, pixel_radius: float) -> list[CellSize]:
        """A sphere. A slice step of 1, or of a pixel's width, may only stand in for the true one: then flatter cells too."""
        slice_step, pixel_height, pixel_width = self._spacing
        radius = pixel_radius * math.sqrt(pixel_height * pixel_width)
        radii_z = [radius]
        if slice_step in (1, pixel_width):
            radii_z += [pixel_radius * slice_step * flattening for flattening in FLATTENINGS]
        return list(dict.fromkeys(self._allowed(radius, radius_z) for radius_z in radii_z))

    def _allowed(self, radius: float, radius_z: float) -> CellSize:
        """The nearest size that is voted for, and that could also be given as settings."""
        slice_step, *pixel_sides = self._spacing
        shape = self._box.shape
        radius = _rounded(radius, min(pixel_sides), largest_radius(shape[1:]))
        if self._radius_z is not None or len(self._box) == 1:
            return CellSize(radius, self._radius_z or radius)
        return CellSize(radius, _rounded(radius_z, slice_step, largest_radius(shape)))

    def _try(self, size: CellSize) -> SizeTrialResult:
        radii = resolved_radii(size.in_voxels(self._spacing))
        sides = np.ceil(np.multiply(radii, TRIAL_SIDE[dimensions_of(self._box.shape)])).astype(int)
        part = most_contrasted_box(self._box, np.minimum(sides, self._box.shape).tolist())
        parameters = LearnedParameters(grid_for(part.shape, radii), self._levels)
        voting = LearnedVoting(self._kernels, part, parameters, StageCache(UNLIMITED))
        scores = voting.peaks().scores()
        is_cell = scores >= AUTOMATIC_THRESHOLD
        if not is_cell.any():
            return SizeTrialResult(size, None, 0)

        cell = median_cell(self._kernels, voting.regions(), is_cell, self._spacing)
        field_width = min(np.multiply(part.shape, self._spacing)[1:])
        if cell.all_reach_the_rim and cell.radius > FIELD_RADIUS * field_width:
            return SizeTrialResult(size, None, 0)
        evidence = float((scores**CERTAINTY_POWER).sum() * cell.radius_z**DEPTH_POWER / part.size)
        return SizeTrialResult(size, self._allowed(cell.radius, cell.radius_z), evidence)


def _rounded(length: float, voxel_side: float, most_voxels: float) -> float:
    return tidy_number(voxel_side * nearest_step(min(length / voxel_side, MOST_OF_LIMIT * most_voxels)))
