"""Which neighbour a region joins once its centre is deleted, and which background between them joins too."""

import math
from typing import NamedTuple

import numpy as np

from voxlume.compute.detect.boxes import Slices, box_corner, padded_box, voxel_box
from voxlume.compute.detect.learned.scales import LONGEST_VOTE
from voxlume.compute.runtime.backends import host
from voxlume.kernels.interface import Array

REGION_REACH = LONGEST_VOTE + 1.5  # radii from its centre, within which a region and its contacts lie
LEAST_RADIUS = 2  # voxels that are taken for that

# A region joins a neighbour that it touches this widely, as a share of the smaller one's diameter. Two halves of a
# cell touch by 1 or more. Cells that only lie side by side touch by less than this, and so a deleted one disappears.
LEAST_CONTACT_WIDTH = 0.4
GAP = 2  # voxels: regions this near touch, since the network may leave a seam of background between them

# A background voxel is in the seam of two regions if its distances to them add up to no more than the larger of these.
SEAM_RADII = 0.35
SEAM_VOXELS = 2


class MergedRegions(NamedTuple):
    joined: Array  # for each region, the one that it has joined, or itself
    seam_voxels: Array  # (N, 3): the background between regions that have joined...
    seam_regions: Array  # ...and the region that each of those voxels now belongs to


def merged_regions(
    labels: Array, has_centre: Array, deleted: Array, region_of_deleted: Array, radii: Array
) -> MergedRegions:
    """`deleted` are the places of the deleted centres, and `radii` those of a typical cell, both in voxels."""
    joined = np.arange(len(has_centre))
    seam_voxels = [np.zeros((0, 3), int)]
    seam_regions: list[int] = []
    is_cell = has_centre.copy()
    boxes = {
        region: _box_around(place, radii, labels.shape)
        for region, place in zip(region_of_deleted.tolist(), deleted, strict=True)
        if region and not has_centre[region]
    }
    waiting = {region: _contact_widths(labels, region, box, radii) for region, box in boxes.items()}
    while True:  # a region may join one that has just joined another
        joins = [
            (width, region, neighbour)
            for region, widths in waiting.items()
            for neighbour, width in widths.items()
            if is_cell[neighbour] and width >= LEAST_CONTACT_WIDTH
        ]
        if not joins:
            return MergedRegions(joined, np.concatenate(seam_voxels), np.array(seam_regions, int))
        for _, region, neighbour in sorted(joins, reverse=True):
            if waiting.pop(region, None) is not None:
                joined[region] = joined[neighbour]
                seam_voxels.append(_seam(labels, region, neighbour, boxes[region], radii))
                seam_regions += [region] * len(seam_voxels[-1])
                is_cell[region] = True


def _box_around(place: Array, radii: Array, shape: tuple[int, ...]) -> Slices:
    """It holds the region of a centre at that place."""
    reach = np.ceil(REGION_REACH * np.maximum(radii, LEAST_RADIUS)).astype(int).tolist()
    return padded_box(voxel_box(place), reach, shape)


def _seam(labels: Array, region: int, neighbour: int, box: Slices, radii: Array) -> Array:
    """Its (N, 3) voxels."""
    from scipy import ndimage

    widths = np.maximum(SEAM_RADII * radii, SEAM_VOXELS)
    around = host(labels[box])
    (bounds,) = ndimage.find_objects((around == region).astype(np.uint8))
    near = padded_box(bounds, np.ceil(widths).astype(int).tolist(), around.shape)
    around = around[near]
    distances = sum(ndimage.distance_transform_edt(around != own, sampling=1 / widths) for own in (region, neighbour))
    return np.asarray(np.argwhere((around == 0) & (distances <= 1)) + box_corner(near) + box_corner(box))


def _contact_widths(labels: Array, region: int, box: Slices, radii: Array) -> dict[int, float]:
    """For each region that touches this one, the width of their contact over the smaller one's diameter."""
    around = host(labels[box])
    axes = [1, 2] if len(labels) == 1 else [0, 1, 2]
    neighbours, voxel_counts = np.unique(around[around > 0], return_counts=True)

    # All is measured in radii, so that thick slices count for more. A slanted contact has faces across several axes.
    voxel_size = 1 / math.prod(radii[axes])
    faces = [_contact_faces(around, region, axis, neighbours) * voxel_size * radii[axis] for axis in axes]
    contacts = np.linalg.norm(faces, axis=0)
    sizes = np.minimum(voxel_counts, voxel_counts[neighbours == region]) * voxel_size
    if len(axes) == 2:
        widths = contacts / (2 * np.sqrt(sizes / math.pi))
    else:
        widths = np.sqrt(contacts / math.pi) / np.cbrt(sizes / (4 / 3 * math.pi))
    return dict(zip(neighbours.tolist(), widths.tolist(), strict=True))


def _contact_faces(labels: Array, region: int, axis: int, neighbours: Array) -> Array:
    """For each neighbour, how many lines of voxels along the axis lead from the region into it."""
    lines = np.moveaxis(labels, axis, 0)
    counts = np.zeros(len(neighbours))
    for oriented in (lines, lines[::-1]):
        is_open = oriented == region
        for distance in range(1, min(GAP + 1, len(oriented))):
            reached = oriented[distance:]
            is_open = is_open[:-1]
            touched = reached[is_open & (reached > 0) & (reached != region)]
            counts += np.bincount(np.searchsorted(neighbours, touched), minlength=len(neighbours))
            is_open = is_open & (reached == 0)
    return counts
