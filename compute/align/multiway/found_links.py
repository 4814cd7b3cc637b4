"""From the links that were found, and the user's corrections, to the result in the files' coordinates. No device is needed."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from voxlume.compute.align.multiway.adjustment import AdjustedPoses, PoseLink, adjust, chained, misfits
from voxlume.compute.align.multiway.result import USED, Link, LinkGrade, LinkStatus, ScanAlignment
from voxlume.compute.align.multiway.scan_set import ScanSet
from voxlume.compute.geometry.pose import translation
from voxlume.kernels.interface import Array

# The misfit of a link that fits; tuned
MOST_MISFIT_IN_ERRORS = 5.0  # as a multiple of the pair's own error...
NEGLIGIBLE_MISFIT = 0.1  # ...plus this many voxels
ROUNDING = 1e-6  # voxels: a smaller misfit is reported as 0


class FoundLinks(NamedTuple):
    """All that the search leaves, on the host."""

    links: Sequence[PoseLink]
    to_local: Array  # (K, 4, 4): from each scan's own coordinates to its local frame
    starting_poses: Array
    unit: float
    voxels: Array
    motions: Array | None  # that the adjustment may make; None keeps the starting poses

    @classmethod
    def of(cls, scans: ScanSet, links: Sequence[PoseLink], starts: Array) -> "FoundLinks":
        """`starts` are the transforms with which the scans were thinned."""
        in_units = np.diag((1 / scans.unit, 1 / scans.unit, 1 / scans.unit, 1))
        to_local = np.array([in_units @ translation(-scan.centre) for scan in scans.scans]) @ starts
        motions = None if scans.settings.motion == "none" else scans.motions
        return cls(links, to_local, scans.starting_poses(), scans.unit, scans.voxels, motions)

    def transform(self, source: int, target: int, pose: Array) -> Array:
        """Between two scans' own coordinates, from the pose between their local frames."""
        transform = np.linalg.inv(self.to_local[target]) @ pose @ self.to_local[source]
        transform[3] = (0, 0, 0, 1)
        return np.asarray(transform)


def _adjusted(found: FoundLinks, links: Sequence[PoseLink]) -> AdjustedPoses:
    count = len(found.to_local)
    if found.motions is None:
        return AdjustedPoses(found.starting_poses, chained(links, count)[1], np.ones(len(links), bool))
    return adjust(links, count, found.motions)


def _numbered_by_size(groups: Array) -> tuple[Array, Array]:
    """The groups counted from the largest, and for each scan the first of its group."""
    _, firsts, members, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    largest_first = np.lexsort((firsts, -sizes))
    numbers = np.argsort(largest_first)
    return numbers[members], firsts[members]


def _grade(link: PoseLink, misfit: float) -> LinkGrade:
    if not link.shapes_fit:
        return "unconfirmed"
    if misfit > MOST_MISFIT_IN_ERRORS * link.rmse + NEGLIGIBLE_MISFIT * link.voxel:
        return "bad"
    return "fair" if misfit > link.rmse else "good"


def _reported(found: FoundLinks, link: PoseLink, misfit: float, status: LinkStatus) -> Link:
    if misfit < ROUNDING * link.voxel:
        misfit = 0.0
    return Link(
        source=link.source,
        target=link.target,
        transform=found.transform(link.source, link.target, link.pose),
        overlap=link.overlap,
        residual=math.hypot(link.rmse, misfit) * found.unit if link.pairs else math.nan,
        misfit=misfit * found.unit,
        status=status,
        grade=_grade(link, misfit) if status in USED else "not used",
    )


def adjusted_alignment(
    found: FoundLinks, given: Sequence[PoseLink], rejected_pairs: Iterable[Sequence[int]]
) -> ScanAlignment:
    """A given link takes the place of any that was found, or given earlier, between the same scans."""
    rejected = {(min(pair), max(pair)) for pair in rejected_pairs}
    latest = {link.ends: link for link in given}
    candidates = [*latest.values(), *(link for link in found.links if link.ends not in latest)]
    links = [link for link in candidates if link.ends not in rejected]
    poses, groups, is_used = _adjusted(found, links)
    used = {link.ends for link, is_kept in zip(links, is_used, strict=True) if is_kept}

    reported = []
    for link, misfit in zip(candidates, misfits(candidates, poses), strict=True):
        status: LinkStatus = "given" if link.is_given else "found"
        if link.ends not in used:
            status = "rejected" if link.ends in rejected else "contradicted"
        is_in_one_group = groups[link.source] == groups[link.target]
        reported.append(_reported(found, link, float(misfit) if is_in_one_group else math.nan, status))

    reported.sort(key=lambda link: link.ends)
    numbers, firsts = _numbered_by_size(groups)
    transforms = np.tile(np.eye(4), (len(groups), 1, 1))
    for scan, first in enumerate(firsts.tolist()):
        if scan != first:
            transforms[scan] = found.transform(scan, first, np.linalg.inv(poses[first]) @ poses[scan])
    used_links = tuple(link for link in reported if link.is_used)
    return ScanAlignment(transforms, numbers, used_links, tuple(link for link in reported if not link.is_used))
