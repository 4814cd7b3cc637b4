"""Which scans overlap at given poses, as far as a coarse grid tells. It runs on the host, and its numbers are tuned."""

import numpy as np

from voxlume.compute.align.multiway.adjustment import Pair
from voxlume.compute.align.multiway.scan_set import ScanSet
from voxlume.compute.geometry.pose import move_points
from voxlume.compute.runtime.backends import host
from voxlume.kernels.interface import Array

CELL = 8.0  # voxels
MOST_POINTS = 3000  # of a scan
CELL_KEYS = (1 << 42, 1 << 21, 1)  # a cell's key is the sum of its x, y and z times these
LEAST_OVERLAP = 0.1  # of the cells
LINKS_OF_A_SCAN = 6  # that it seeks itself; other scans may seek more with it


def most_overlapping(scans: Array, overlaps: Array, count: int) -> list[int]:
    """At most that many of the scans, each of which has its share in `overlaps`."""
    best = np.argsort(-overlaps, kind="stable")[:count]
    return [int(scan) for scan in scans[best[overlaps[best] >= LEAST_OVERLAP]]]


def best_neighbours(overlaps: Array, count: int) -> list[Pair]:
    """From (K, K) overlaps, that many pairs for each scan. Those that overlap most come first."""
    everything = np.arange(len(overlaps))
    pairs = {
        (min(scan, other), max(scan, other))
        for scan, row in enumerate(overlaps)
        for other in most_overlapping(everything, row, count)
    }
    return sorted(pairs, key=lambda pair: (-overlaps[pair], pair))


class NearbyScans:
    def __init__(self, scans: ScanSet) -> None:
        self._voxels = scans.voxels
        self._points = []
        for scan, voxel in zip(scans.scans, scans.voxels, strict=True):
            points = scan.downsampled(voxel, 1).points
            self._points.append(host(points[:: len(points) // MOST_POINTS + 1]))
        self._reaches = np.array([np.linalg.norm(points, axis=1).max() for points in self._points])

    def overlaps(self, first: Array, second: Array, poses: Array) -> Array:
        """For each scan of `first` and each of `second`: the share of the smaller one's cells that the other fills too."""
        from scipy import sparse  # slow to import

        centres = poses[:, :3, 3]
        distances = np.linalg.norm(centres[first, None] - centres[second], axis=2)
        may_meet = distances < self._reaches[first, None] + self._reaches[second]
        near = np.union1d(first[may_meet.any(axis=1)], second[may_meet.any(axis=0)])
        shares = np.zeros((len(first), len(second)))
        if not len(near):
            return shares

        cell = CELL * self._voxels[near].max()
        places = (move_points(self._points[index], poses[index]) - centres[near[0]] for index in near)
        keys = [np.unique(np.floor(points / cell).astype(np.int64) @ CELL_KEYS) for points in places]
        sizes = np.array([len(own) for own in keys])
        _, cells = np.unique(np.concatenate(keys), return_inverse=True)
        is_filled = sparse.csr_array((np.ones(len(cells)), cells, np.append(0, sizes.cumsum())))
        among_near = (is_filled @ is_filled.T).toarray() / np.minimum(sizes[:, None], sizes)
        np.fill_diagonal(among_near, 0)

        rows, columns = np.isin(first, near), np.isin(second, near)
        shares[np.ix_(rows, columns)] = among_near[
            np.ix_(near.searchsorted(first[rows]), near.searchsorted(second[columns]))
        ]
        return shares
