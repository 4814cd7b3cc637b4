"""From the learned voters' regions and any centres to the label of each voxel.

A cell is the region that its centre lies in. Several centres in one region split it: each voxel goes to the nearest.
A region whose centre was deleted joins the neighbour that it touches most widely. A centre outside all regions gets
an ellipsoid. None of this needs the network, so a threshold or an edit recomputes nothing else.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from voxlume.compute.detect.boxes import (
    Slices,
    box_between,
    box_corner,
    box_shape,
    lie_in,
    shifted_box,
    slabs,
    whole_box,
)
from voxlume.compute.detect.detection import Detection
from voxlume.compute.detect.merging import merged_regions
from voxlume.compute.model.lazy import LazyArray
from voxlume.compute.runtime.backends import host, kernels_for, on_gpu
from voxlume.kernels import progress
from voxlume.kernels.interface import Array

PART_VOXELS = 1 << 24  # that are labelled at once


class CentreAssignment(NamedTuple):
    """Which centres each region has."""

    label_of_region: Array  # 0 for none. Where several centres split a region, minus the number of that region
    region_of_centre: Array  # 0 for a centre that lies in none
    seam_voxels: Array  # (N, 3), between regions that have merged
    seam_labels: Array


class CellOutlines:
    """The cells of a detection that has regions, in a volume of `shape`. Label i + 1 is the cell of centre i."""

    def __init__(self, detection: Detection, shape: tuple[int, ...]) -> None:
        assert detection.regions is not None
        self.shape = shape
        self._detection = detection
        self._regions = detection.regions
        self._kernels = kernels_for("cuda" if on_gpu(self._regions.labels) else "cpu")

    def labels(self) -> Array:
        """Of the whole volume, and lazy if the regions are."""
        if isinstance(self._regions.labels, LazyArray):
            return cast(Array, LazyArray(self.shape, np.int32, self.labels_in))
        return self.labels_in(whole_box(self.shape))

    @property
    def regions_box(self) -> Slices:
        """The part of the volume in which cells were sought."""
        return shifted_box(whole_box(self._regions.labels.shape), self._regions.corner)

    @property
    def cells_box(self) -> Slices:
        """It also holds the ellipsoids of centres that were added beyond that part."""
        centres = host(self._detection.centres)[self._assignment.region_of_centre == 0]
        radii = self._detection.voxel_radii
        corner = box_corner(self.regions_box)
        low = np.vstack((corner, np.floor(centres - radii))).min(axis=0)
        high = np.vstack((corner + self._regions.labels.shape, np.ceil(centres + radii) + 1)).max(axis=0)
        return box_between(low, high, self.shape)

    def parts(self, box: Slices) -> Iterator[tuple[Slices, Array]]:
        """Disjoint boxes that cover this one, each with its labels on the host."""
        parts = [shifted_box(slab, box_corner(box)) for slab in slabs(box_shape(box), PART_VOXELS)]
        for done, part in enumerate(parts):
            progress.report("Labelling", done / len(parts))
            yield part, host(self.labels_in(part))

    def labels_in(self, box: Slices) -> Array:
        """int32, where the regions lie. The box may have strides."""
        in_regions = shifted_box(box, np.negative(self._regions.corner))
        place, inside = _overlap(in_regions, self._regions.labels.shape)
        labels = self._labels_of_regions(inside)
        if labels.shape != box_shape(box):
            part = labels
            labels = self._kernels.xp.zeros(box_shape(box), np.int32)
            labels[place] = part
        if labels.size and not self._assignment.region_of_centre.all():
            self._add_ellipsoids(labels, in_regions)
        return labels

    @cached_property
    def _centres(self) -> Array:
        """On the host, in the regions' voxels."""
        return np.asarray(host(self._detection.centres) - self._regions.corner)

    @cached_property
    def _assignment(self) -> CentreAssignment:
        regions = self._regions
        region_of_centre = regions.at(host(self._detection.centres))
        has_centre = np.zeros(regions.highest + 1, bool)
        has_centre[region_of_centre] = True
        has_centre[0] = False
        deleted = self._detection.deleted
        radii = self._detection.voxel_radii
        merged = merged_regions(regions.labels, has_centre, deleted - regions.corner, regions.at(deleted), radii)

        label_of_region = np.zeros(len(has_centre), np.int32)
        label_of_region[region_of_centre] = np.arange(1, len(region_of_centre) + 1)
        is_split = np.bincount(region_of_centre, minlength=len(has_centre)) > 1
        label_of_region[is_split] = -np.flatnonzero(is_split)
        label_of_region[0] = 0
        label_of_region = label_of_region[merged.joined]
        seam_labels = label_of_region[merged.seam_regions]
        return CentreAssignment(label_of_region, region_of_centre, merged.seam_voxels, seam_labels)

    def _labels_of_regions(self, box: Slices) -> Array:
        """The box lies within the regions."""
        label_of_region = self._assignment.label_of_region
        labels: Array = self._kernels.to_device(label_of_region)[self._regions.labels[box]]
        if labels.size and len(self._assignment.seam_voxels):
            self._fill_seams(labels, box)
        if labels.size and label_of_region.min() < 0:
            self._split(labels, box)
        return labels

    def _fill_seams(self, labels: Array, box: Slices) -> None:
        voxels = self._assignment.seam_voxels
        places, off_stride = np.divmod(voxels - box_corner(box), [part.step for part in box])
        is_in_box = lie_in(voxels, box) & ~off_stride.any(axis=1)
        # Of two seams that share a voxel, the first keeps it.
        indices, first = np.unique(np.ravel_multi_index(places[is_in_box].T, labels.shape), return_index=True)
        seam_labels = self._assignment.seam_labels[is_in_box][first]
        if len(indices):
            labels.put(self._kernels.to_device(indices), self._kernels.to_device(seam_labels))

    def _split(self, labels: Array, box: Slices) -> None:
        """Give each voxel that has a negative label to the nearest centre of its region."""
        from scipy.spatial import KDTree

        is_split = labels < 0
        voxels = host(self._kernels.xp.argwhere(is_split)) * [part.step for part in box] + box_corner(box)
        label_of_region, region_of_centre, *_ = self._assignment
        splitting = np.flatnonzero(label_of_region[region_of_centre] < 0)
        radii = self._detection.voxel_radii
        # A fourth coordinate keeps the regions further apart than any two voxels.
        apart = float(sum(self.shape))
        tree = KDTree(np.column_stack((self._centres[splitting] / radii, apart * region_of_centre[splitting])))
        _, nearest = tree.query(np.column_stack((voxels / radii, -apart * host(labels[is_split]))))
        labels[is_split] = self._kernels.to_device(splitting[nearest] + 1)

    def _add_ellipsoids(self, labels: Array, box: Slices) -> None:
        """They take only the background."""
        outside = np.flatnonzero(self._assignment.region_of_centre == 0)
        strides = [part.step for part in box]
        centres = (self._centres[outside] - box_corner(box)) / strides
        rz, ry, rx = (self._detection.voxel_radii / strides).tolist()
        nearest = self._kernels.nearest_centres(labels.shape, centres, (rz, ry, rx))
        ellipsoids = self._kernels.to_device(np.append(0, outside + 1).astype(np.int32))[nearest]
        self._kernels.xp.copyto(labels, ellipsoids, where=labels == 0)


def _overlap(box: Slices, shape: tuple[int, ...]) -> tuple[Slices, Slices]:
    """The voxels of a box that lie in an array of this shape: their place among the box's, and in the array."""
    place = []
    inside = []
    for part, side in zip(box, shape, strict=True):
        indices = range(part.start, part.stop, part.step)
        first = len(range(part.start, min(part.stop, 0), part.step))
        stop = max(len(range(part.start, min(part.stop, side), part.step)), first)
        kept = indices[first:stop]
        place.append(slice(first, stop))
        inside.append(slice(kept.start, kept[-1] + 1, kept.step) if kept else slice(0, 0, 1))
    return tuple(place), tuple(inside)
