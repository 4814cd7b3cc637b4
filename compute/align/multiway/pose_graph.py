"""The links that have been found so far, and the groups and poses that they give."""

from contextlib import AbstractContextManager

import numpy as np

from voxlume.compute.align.multiway.adjustment import Pair, PoseLink, adjust
from voxlume.compute.align.multiway.neighbours import NearbyScans
from voxlume.compute.align.multiway.scan_set import ScanSet
from voxlume.kernels import progress
from voxlume.kernels.interface import Array


class PoseGraph:
    """At first each scan is a group of its own, and lies at its starting pose."""

    def __init__(self, scans: ScanSet) -> None:
        self.scans = scans
        self.neighbours = NearbyScans(scans)
        self.poses = scans.starting_poses()
        self.groups = np.arange(len(scans))
        self.links: dict[Pair, PoseLink] = {}  # by their ends, in the order in which they were found
        self.fitted: set[Pair] = set()  # the pairs on which ICP need not be tried again
        self.tried_loops: set[Pair] = set()
        self._is_adjusted = True

    def joining(self) -> AbstractContextManager[None]:
        """Within it, the progress is that of joining all scans."""
        joins = len(self.groups) - len(np.unique(self.groups))
        return progress.within(f"Joining scans: {joins + 1} of {len(self.groups)}", joins, len(self.groups))

    def group_of(self, scan: int) -> Array:
        return np.flatnonzero(self.groups == self.groups[scan])

    def are_joined(self, first: int, second: int) -> bool:
        return bool(self.groups[first] == self.groups[second])

    def joined_by(self, link: PoseLink) -> Array:
        """The poses, if the source's group were moved to where the link puts it."""
        motion = self.poses[link.target] @ link.pose @ np.linalg.inv(self.poses[link.source])
        poses = self.poses.copy()
        members = self.group_of(link.source)
        poses[members] = motion @ poses[members]
        return poses

    def add(self, link: PoseLink) -> None:
        """It replaces an earlier link between the same scans. Between two groups, it joins them."""
        if not self.are_joined(link.source, link.target):
            self.poses = self.joined_by(link)
            self.groups[self.group_of(link.source)] = self.groups[link.target]
        self.links[link.ends] = link
        self._is_adjusted = False

    def adjust(self) -> None:
        if not self._is_adjusted:
            self.poses, self.groups, _ = adjust(list(self.links.values()), len(self.scans), self.scans.motions)
        self._is_adjusted = True
