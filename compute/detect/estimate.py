"""Estimating the cell radius: the one at which clear peaks explain the most cell surface.

Radii are tried on a logarithmic scale, by voting in the part of the volume that has the most contrast. A coarse scan
finds where to start, and hill climbing goes on from there.
"""

import math
from typing import NamedTuple

from voxlume.compute.detect.contrasted_box import cube_sides, most_contrasted_box
from voxlume.compute.detect.evidence import total_evidence
from voxlume.compute.detect.extent import largest_radius
from voxlume.compute.detect.grid import GRID_RADIUS, VotingGrid
from voxlume.compute.detect.settings import DetectSettings
from voxlume.compute.detect.voting import VoteParameters, VotingStages
from voxlume.compute.runtime.stages import StageCache
from voxlume.kernels import progress
from voxlume.kernels.interface import Array, Floats3, Kernels

# The box that is searched
MOST_VOXELS = 1 << 22  # bounds the time, whatever the volume's size
CACHED_BYTES_PER_VOXEL = 40  # room for all stages of a trial, so that both polarities share one blur

# Step n of the scale is a radius of 2 ** (n / STEPS_PER_OCTAVE) voxels.
STEPS_PER_OCTAVE = 3
SMALLEST_STEP = 3  # 2 voxels
# The scan begins just above the grid's radius. No smaller radius shrinks the volume, so those are the slowest to try.
FIRST_SCAN_STEP = round(STEPS_PER_OCTAVE * math.log2(GRID_RADIUS)) + 1
SCAN_STRIDE = 2  # steps
# The box must be at least this many radii wide, and this many deep.
LEAST_WIDTH = 3
LEAST_DEPTH = 2

# A cell's surface goes with this power of the product of its radii.
SURFACE_POWER_3D = 2 / 3
SURFACE_POWER_2D = 0.75  # tuned: between that of the perimeter, 1/2, and that of the area, 1

FALLBACK_RADIUS = 6.0  # voxels, where nothing looks like a cell


def estimate_radii(
    stages: VotingStages, spacing: Floats3, signs: tuple[int, ...], radius_z: float | None
) -> tuple[float, float]:
    """The radius and the radius along z, in the units of the spacing. A `radius_z` that is given is kept."""
    box = most_contrasted_box(stages.data, cube_sides(stages.data.shape, MOST_VOXELS))
    search = RadiusSearch(stages.kernels, box, spacing, radius_z)
    best = search.climb(search.scan(signs))
    if search.explained_surface(best) <= 0:
        radius = FALLBACK_RADIUS * spacing[2]
        return radius, radius_z or _fallback_radius_z(radius, stages.data.shape, spacing[0])
    rz, _, rx = search.voxel_radii(best)
    radius = _three_digits(rx * spacing[2])
    if radius_z:
        return radius, radius_z
    if search.is_2d:
        return radius, radius
    return radius, _three_digits(rz * spacing[0])


def _fallback_radius_z(radius: float, shape: tuple[int, ...], slice_step: float) -> float:
    """That of a sphere, as far as the volume allows."""
    return radius if shape[0] == 1 else min(radius, largest_radius(shape) * slice_step)


def _three_digits(value: float) -> float:
    return float(f"{value:.3g}")


class Trial(NamedTuple):
    """A size and a polarity of cells."""

    step: int  # of the radius along x
    step_z: int
    sign: int


class RadiusSearch:
    """Tries sizes of cells on one box of a volume. With a `radius_z`, only the radius within the slices varies."""

    def __init__(self, kernels: Kernels, box: Array, spacing: Floats3, radius_z: float | None) -> None:
        self.stages = VotingStages(kernels, box, StageCache(CACHED_BYTES_PER_VOXEL * box.size))
        self.defaults = DetectSettings()
        self.spacing = spacing
        self.radius_z = radius_z
        depth, height, width = box.shape
        self.is_2d = depth == 1
        self.varies_z = depth > 1 and radius_z is None
        self.largest_step = max(int(STEPS_PER_OCTAVE * math.log2(min(height, width) / LEAST_WIDTH)), SMALLEST_STEP)
        self.largest_step_z = max(int(STEPS_PER_OCTAVE * math.log2(depth / LEAST_DEPTH)), 0)
        self._surfaces: dict[Trial, float] = {}

    def scan(self, signs: tuple[int, ...]) -> Trial:
        """The best of a few sizes: spheres, and flatter cells for when the spacing is unknown or wrong."""
        # How many steps the radius along z lies above the one along x
        spherical = round(STEPS_PER_OCTAVE * math.log2(self.spacing[2] / self.spacing[0]))
        flattened = -STEPS_PER_OCTAVE
        trials: set[Trial] = set()
        for step in range(min(FIRST_SCAN_STEP, self.largest_step), self.largest_step + 1, SCAN_STRIDE):
            for offset in (spherical, flattened):
                step_z = min(max(step + offset, 0), self.largest_step_z) if self.varies_z else 0
                trials.update(Trial(step, step_z, sign) for sign in signs)
        return max(sorted(trials), key=self.explained_surface)

    def climb(self, trial: Trial) -> Trial:
        """Move to the best neighbouring size, until none is better."""
        moves = [(0, 0), (1, 0), (-1, 0)]  # staying comes first, and so wins a tie
        if self.varies_z:
            moves += [(0, 1), (0, -1), (1, 1), (-1, -1)]
        while True:
            neighbours = [Trial(trial.step + move, trial.step_z + move_z, trial.sign) for move, move_z in moves]
            best = max(neighbours, key=self.explained_surface)
            if best == trial:
                return best
            trial = best

    def voxel_radii(self, trial: Trial) -> Floats3:
        """Along z, y and x. Within a slice, cells are round in the units of the spacing."""
        rx = 2 ** (trial.step / STEPS_PER_OCTAVE)
        ry = rx * self.spacing[2] / self.spacing[1]
        if self.radius_z is not None:
            return self.radius_z / self.spacing[0], ry, rx
        return 2 ** (trial.step_z / STEPS_PER_OCTAVE), ry, rx

    def explained_surface(self, trial: Trial) -> float:
        """The evidence for such cells times the surface of one. -1 where the size is out of range."""
        if not (SMALLEST_STEP <= trial.step <= self.largest_step and 0 <= trial.step_z <= self.largest_step_z):
            return -1
        if trial not in self._surfaces:
            self._surfaces[trial] = self._measure(trial)
        return self._surfaces[trial]

    def _measure(self, trial: Trial) -> float:
        progress.report("Estimating the cell radius")
        rz, ry, rx = self.voxel_radii(trial)
        grid = VotingGrid.of(self.stages.data.shape, (rz, ry, rx))
        peaks = self.stages.peaks(VoteParameters(grid, self.defaults.blur, trial.sign, self.defaults.cone_angle))
        surface = (rx * ry) ** SURFACE_POWER_2D if self.is_2d else (rx * ry * max(rz, 1)) ** SURFACE_POWER_3D
        return float(total_evidence(peaks) * surface)
