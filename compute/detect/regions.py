"""The voxels that voted for each candidate of the learned voters. Outlines are made from them."""

from dataclasses import dataclass, field

import numpy as np

from voxlume.compute.detect.boxes import box_corner, lie_in, tiles, whole_box
from voxlume.compute.model.lazy import LazyArray
from voxlume.compute.runtime.backends import host, located_like
from voxlume.kernels import progress
from voxlume.kernels.interface import Array, Ints3

LOOKUP_SIDES = (32, 512, 512)  # voxels of lazy regions that are read at once, to look up places


@dataclass(frozen=True, eq=False)
class CandidateRegions:
    labels: Array  # int32, and 0 outside all regions. For a run in chunks they lie on the disk
    highest: int  # of the labels
    probes: Array  # some of the voxels that they were found in, which tell whether they suit a volume
    corner: Ints3 = (0, 0, 0)  # where the labels begin in the volume
    _looked_up: dict[int, int] = field(default_factory=dict, repr=False)  # lazy labels, by their flat indices

    def at(self, places: Array) -> Array:
        """The label at each of (N, 3) places in the volume, and 0 beyond the labels. Both are on the host.

        Lazy labels are read only once for each voxel, so that another threshold does not read them all again.
        """
        voxels = np.rint(places - self.corner).astype(int)
        is_inside = lie_in(voxels, whole_box(self.labels.shape))
        indices = np.ravel_multi_index(voxels.compress(is_inside, axis=0).T, self.labels.shape)
        found = np.zeros(len(voxels), int)
        if isinstance(self.labels, LazyArray):
            self._look_up([index for index in indices.tolist() if index not in self._looked_up])
            found[is_inside] = [self._looked_up[index] for index in indices.tolist()]
        elif len(indices):
            found[is_inside] = host(self.labels.take(located_like(self.labels, indices)))
        return found

    def prefetch(self, places: Array) -> None:
        """Read lazy labels at these places now, so that `at` need not later."""
        self.at(places)

    def _look_up(self, indices: list[int]) -> None:
        flat = np.array(indices, int)
        voxels = np.column_stack(np.unravel_index(flat, self.labels.shape))
        for box in tiles(self.labels.shape, LOOKUP_SIDES) if indices else ():
            is_inside = lie_in(voxels, box)
            if is_inside.any():
                progress.checkpoint()
                labels = self.labels[box][tuple((voxels[is_inside] - box_corner(box)).T)]
                self._looked_up.update(zip(flat[is_inside].tolist(), labels.tolist(), strict=True))
