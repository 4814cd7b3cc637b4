"""The part of a large volume in which the cells' size is estimated."""

from collections.abc import Sequence

import numpy as np

from voxlume.compute.io.fill_values import is_measured, measured_probes
from voxlume.compute.runtime.backends import host
from voxlume.kernels.interface import Array

PROBES_PER_BOX = 16  # along each axis: about how many voxels are read to judge a box's contrast...
PROBES_PER_VOLUME = 128  # ...unless that would make many more than this along the whole axis
MEDIAN_STRIDE = 13  # probes: every so many of them give a median that is near enough


def most_contrasted_box(volume: Array, sides: Sequence[int]) -> Array:
    """The voxels of a box of these sides, placed where a sparse sample differs most from its median."""
    if tuple(sides) == volume.shape:
        return volume[...]
    strides = [
        max(side // PROBES_PER_BOX, length // PROBES_PER_VOLUME, 1)
        for side, length in zip(sides, volume.shape, strict=True)
    ]
    probes = host(volume[tuple(slice(None, None, stride) for stride in strides)]).astype(np.float64)
    contrast = _contrast(probes, _typical_value(probes))
    for axis in range(3):  # the sum over the box, at each of its places
        probes_in_box = max(sides[axis] // strides[axis], 1)
        contrast = np.lib.stride_tricks.sliding_window_view(contrast, probes_in_box, axis).sum(axis=-1)
    best_place = np.unravel_index(contrast.argmax(), contrast.shape)
    return _voxels_near(volume, np.multiply(best_place, strides), sides)


def most_contrasted_tile(volume: Array, sides: Sequence[int], probes: Array, strides: Sequence[int]) -> Array:
    """A quicker choice, among boxes that do not overlap. `probes` are the voxels at `strides`, with NaN for holes."""
    measured = ~np.isnan(probes)
    typical = float(np.median(probes[measured][::MEDIAN_STRIDE])) if measured.any() else 0
    contrast = _contrast(probes, typical)
    tile_steps = np.maximum(np.floor_divide(sides, strides), 1)
    for axis in (2, 1, 0):
        contrast = np.add.reduceat(contrast, np.arange(0, contrast.shape[axis], tile_steps[axis]), axis)
    best_tile = np.unravel_index(contrast.argmax(), contrast.shape)
    return _voxels_near(volume, tile_steps * best_tile * strides, sides)


def _contrast(probes: Array, typical: float) -> Array:
    """The root keeps a few bright voxels from deciding."""
    return np.asarray(np.sqrt(np.abs(np.where(is_measured(probes), probes - typical, 0))))


def _voxels_near(volume: Array, wanted_corner: Array, sides: Sequence[int]) -> Array:
    """Those of a box of these sides, which is moved back where it would reach beyond the volume."""
    corner = np.minimum(wanted_corner, np.subtract(volume.shape, sides)).clip(0).tolist()
    return volume[tuple(slice(start, start + side) for start, side in zip(corner, sides, strict=True))]


def _typical_value(volume: Array) -> float:
    probes = measured_probes(volume)
    return float(np.median(probes)) if probes.size else 0.0


def cube_sides(shape: Sequence[int], most_voxels: int) -> list[int]:
    """As near to a cube as the volume allows: what a short axis cannot use goes to the longer ones."""
    sides = [0, 0, 0]
    voxels_left = float(most_voxels)
    for axes_left, axis in zip((3, 2, 1), np.argsort(shape), strict=True):
        sides[axis] = min(shape[axis], int(voxels_left ** (1 / axes_left)))
        voxels_left /= sides[axis]
    return sides
