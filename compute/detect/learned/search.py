"""Finding the radius and the polarity for the learned voters.

The sizing network tells the polarity, and proposes a radius. Trials of voting, in a part of the volume, choose the
radius along z. The radii are then those of the outlines, which further trials settle.
"""

import math
from collections.abc import Sequence

import numpy as np

from voxlume.compute.detect.contrasted_box import cube_sides, most_contrasted_box, most_contrasted_tile
from voxlume.compute.detect.learned.contrast import (
    NormalisationRange,
    normalisation_ranges,
    probe_strides,
    probes_on_host,
)
from voxlume.compute.detect.learned.scales import grid_for, resolved_radii
from voxlume.compute.detect.learned.size_trials import CellSize, SizeTrials
from voxlume.compute.detect.learned.sizing import cell_areas, size_estimates
from voxlume.compute.detect.learned.voting import LearnedParameters
from voxlume.compute.runtime.stages import StageCache, Staged, stage
from voxlume.kernels import progress
from voxlume.kernels.interface import Array, Floats3, Kernels

SIGNS = {"bright": (1,), "dark": (-1,), "auto": (1, -1)}  # the first wins where there is no evidence
STAINED_DARK_ODDS = 10  # stains absorb light, so in a stained picture the evidence for dark cells counts so many times

# What is looked at. These bound the time, whatever the volume's size.
MOST_SEARCHED_PIXELS = 1 << 20  # of an image...
MOST_SEARCHED_VOXELS = 1 << 23  # ...and of a volume, in which the radius is sought
MOST_SIZED_PIXELS = 1 << 19  # in the slices of a volume that the sizing network sees...
LEAST_SIZED_SLICES = 4  # ...unless those would be fewer than this
POLARITY_SIDE = 32  # radii within a slice, where only the polarity is sought


class RadiusAndPolaritySearch(Staged):
    """For one (Z, Y, X) volume, which may be lazy."""

    def __init__(self, kernels: Kernels, data: Array, is_stained: bool, cache: StageCache | None) -> None:
        super().__init__(kernels, cache)
        self.data = data
        self._is_stained = is_stained

    @stage
    def probes(self) -> Array:
        return probes_on_host(self.data)

    @stage
    def find(
        self, radius: float | None, radius_z: float | None, polarity: str, spacing: Floats3
    ) -> tuple[CellSize, LearnedParameters]:
        """What is given is kept."""
        polarities = normalisation_ranges(self.probes(), SIGNS[polarity])
        if radius is None:
            size, levels = self._size_and_polarity(radius_z, polarities, spacing)
        else:
            size = CellSize(radius, radius_z or radius)
            levels = self._polarity_for(size.in_voxels(spacing), polarities)
        return size, LearnedParameters(grid_for(self.data.shape, size.in_voxels(spacing)), levels)

    def _size_and_polarity(
        self, radius_z: float | None, polarities: Sequence[NormalisationRange], spacing: Floats3
    ) -> tuple[CellSize, NormalisationRange]:
        progress.report("Estimating the cell radius")
        most = MOST_SEARCHED_PIXELS if len(self.data) == 1 else MOST_SEARCHED_VOXELS
        box = most_contrasted_box(self.data, cube_sides(self.data.shape, most))
        slices = _evenly_spaced(box, max(MOST_SIZED_PIXELS // box[0].size, LEAST_SIZED_SLICES))
        estimates = size_estimates(self.kernels, slices, polarities)
        best = self._likeliest(polarities, [estimate.evidence for estimate in estimates])
        trials = SizeTrials(self.kernels, box, polarities[best], spacing, radius_z)
        size = trials.settled_size(estimates[best].radius)
        return (trials.fallback_size(), polarities[0]) if size is None else (size, polarities[best])

    def _polarity_for(self, radii: Floats3, polarities: Sequence[NormalisationRange]) -> NormalisationRange:
        if len(polarities) == 1:
            return polarities[0]
        rz, ry, rx = resolved_radii(radii)
        sides = np.ceil((2 * LEAST_SIZED_SLICES * rz, POLARITY_SIDE * ry, POLARITY_SIDE * rx)).astype(int)
        tile = most_contrasted_tile(self.data, sides.tolist(), self.probes(), probe_strides(self.data.shape))
        areas = cell_areas(self.kernels, _evenly_spaced(tile, LEAST_SIZED_SLICES), (ry, rx), polarities)
        return polarities[self._likeliest(polarities, areas.tolist())]

    def _likeliest(self, polarities: Sequence[NormalisationRange], evidence: Sequence[float]) -> int:
        odds = [STAINED_DARK_ODDS if self._is_stained and levels.sign < 0 else 1 for levels in polarities]
        return int(np.multiply(evidence, odds).argmax())


def _evenly_spaced(volume: Array, count: int) -> Array:
    """At most that many of its slices."""
    stride = math.ceil(len(volume) / count)
    return volume[(len(volume) - 1) % stride // 2 :: stride]
