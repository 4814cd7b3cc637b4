"""The sizes at which the networks see cells. Detection and training share them."""

import math

from voxlume.compute.detect.grid import VotingGrid
from voxlume.kernels.interface import Floats3, Ints3

# A typical cell's radius in the voxels of the grid, by the number of dimensions
GRID_RADIUS = {2: 7.0, 3: 5.0}
LEAST_RADIUS = 2.0  # source voxels within a slice: smaller cells are enlarged no further
LEAST_RADIUS_Z = 1.0  # slices, likewise
LONGEST_VOTE = 2.5  # radii along each axis; it bounds the margin that a chunk needs

# Radii are voted for in steps of about 2%. So a radius that is rounded for display, in any unit, gives the same cells.
RADIUS_STEPS_PER_OCTAVE = 32

# The sizing network tells cells whose radius lies in this range of pixels, and gives it in octaves from the middle one.
SIZED_RADII = (1.5, 12.0)
MIDDLE_RADIUS = 4 * math.sqrt(2)


def dimensions_of(shape: Ints3) -> int:
    return 2 if shape[0] == 1 else 3


def nearest_step(radius: float) -> float:
    """In voxels."""
    return math.exp2(round(RADIUS_STEPS_PER_OCTAVE * math.log2(radius)) / RADIUS_STEPS_PER_OCTAVE)


def resolved_radii(radii: Floats3) -> Floats3:
    """Those that are voted for."""
    least = LEAST_RADIUS_Z, LEAST_RADIUS, LEAST_RADIUS
    rz, ry, rx = map(nearest_step, map(max, radii, least))
    return rz, ry, rx


def grid_for(source: Ints3, radii: Floats3) -> VotingGrid:
    """The grid on which cells of these radii, in the source's voxels, are spheres of `GRID_RADIUS`."""
    grid_radius = GRID_RADIUS[dimensions_of(source)]
    rz, ry, rx = resolved_radii(radii)
    depth = 1 if source[0] == 1 else max(round(source[0] * grid_radius / rz), 2)
    height = max(round(source[1] * grid_radius / ry), 1)
    width = max(round(source[2] * grid_radius / rx), 1)
    return VotingGrid(source, (depth, height, width), (rz, ry, rx))
