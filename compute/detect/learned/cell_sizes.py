"""The typical size of outlined cells."""

import math
from typing import NamedTuple

import numpy as np

from voxlume.kernels.interface import Array, Floats3, Kernels

LEAST_WHOLE_CELLS = 3  # with fewer, those that the edges cut count too
VOXEL_VARIANCE = 1 / 12  # of places within one voxel
BALL_VARIANCE = 1 / 5  # along an axis, of a ball of radius 1


class MedianCellSize(NamedTuple):
    """Its radii are in the units of the spacing."""

    radius: float
    radius_z: float
    all_reach_the_rim: bool  # every cell touches an edge of the slices


def median_cell(kernels: Kernels, regions: Array, is_cell: Array, spacing: Floats3) -> MedianCellSize:
    """Of each region i + 1 for which `is_cell[i]` holds. At least one of them must occur.

    In an image, a cell's radius is that of the circle of its area. In a volume, its radii are those of the spheroid
    that has its volume and its variance along z.
    """
    depth = len(regions)
    count = len(is_cell)
    cells = kernels.to_device(np.arange(count + 1, dtype=np.int32) * np.append(False, is_cell))[regions]
    areas = _areas_by_slice(kernels, cells, count)
    has_voxels = np.asarray(areas.any(axis=0))
    is_off_rim = has_voxels.copy()
    is_off_rim[_labels_on_rim(kernels, cells)] = False
    is_whole = is_off_rim if depth == 1 else is_off_rim & (areas[0] == 0) & (areas[-1] == 0)
    areas = areas[:, is_whole if is_whole.sum() >= LEAST_WHOLE_CELLS else has_voxels]

    sizes = areas.sum(axis=0)
    pixel_area = spacing[1] * spacing[2]
    if depth == 1:
        radius = math.sqrt(np.median(sizes) * pixel_area / math.pi)
        return MedianCellSize(radius, radius, not is_off_rim.any())
    z = np.arange(depth)
    variances = z**2 @ areas / sizes - (z @ areas / sizes) ** 2
    radii_z = np.sqrt((variances + VOXEL_VARIANCE) / BALL_VARIANCE)
    radii = np.sqrt(sizes * pixel_area / (4 / 3 * math.pi * radii_z))
    return MedianCellSize(float(np.median(radii)), float(np.median(radii_z)) * spacing[0], not is_off_rim.any())


def _areas_by_slice(kernels: Kernels, cells: Array, count: int) -> Array:
    """On the host, (Z, count + 1). The background's are 0."""
    depth = len(cells)
    keys = cells + kernels.xp.arange(depth, dtype=np.int32)[:, None, None] * np.int32(count + 1)
    areas = kernels.xp.zeros(depth * (count + 1), np.int32)
    kernels.xp.add.at(areas, keys[cells > 0], np.int32(1))  # CuPy takes some 5 s to compile `bincount` at its first use
    return kernels.to_host(areas).reshape(depth, count + 1)


def _labels_on_rim(kernels: Kernels, cells: Array) -> Array:
    edges = cells[:, 0], cells[:, -1], cells[:, :, 0], cells[:, :, -1]
    return kernels.to_host(kernels.xp.concatenate(edges, axis=1)).ravel()
