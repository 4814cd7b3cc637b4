"""All work on the device for many scans: thinning them, finding their links, and measuring a link that is given."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from voxlume.compute.align.cloud_pair import points_to_fit
from voxlume.compute.align.multiway.adjustment import PoseLink
from voxlume.compute.align.multiway.found_links import FoundLinks
from voxlume.compute.align.multiway.link_fits import link_as_it_is
from voxlume.compute.align.multiway.linking import find_links
from voxlume.compute.align.multiway.loading import NamedScan, check_pair
from voxlume.compute.align.multiway.scan_set import ScanSet, ThinnedScan, thin_scan
from voxlume.compute.align.settings import AlignSettings, checked_start
from voxlume.compute.align.units import check_units
from voxlume.compute.geometry.classes import classes_of
from voxlume.compute.geometry.cloud_metadata import sensor_poses_of
from voxlume.compute.geometry.points import as_points
from voxlume.compute.geometry.pose import as_rigid_pose
from voxlume.compute.geometry.reference_system import reference_system_of
from voxlume.compute.model.errors import DataError, SettingError
from voxlume.compute.runtime.engine import Engine
from voxlume.compute.runtime.executor import Executor
from voxlume.kernels import progress
from voxlume.kernels.interface import Array, Kernels

MOST_SCANS = 2000  # some tables have a number for every pair


class GivenLink(NamedTuple):
    source: int
    target: int
    transform: Array  # from the source's coordinates to the target's


def _check(scans: Sequence[NamedScan], settings: AlignSettings) -> None:
    if len(scans) > MOST_SCANS:
        raise DataError(f"At most {MOST_SCANS:,} scans are aligned together, and these are {len(scans):,}.")
    if settings.motion == "similarity":
        raise SettingError("Scans that are aligned together keep their size. Choose a motion without a scale.")
    if settings.classes is not None and all(classes_of(scan.cloud) is None for scan in scans):
        raise SettingError("Classes are chosen, but no scan has a classification.")
    for scan in scans:
        as_points(scan.cloud, scan.name)
    check_units({f"cloud {scan.name}": scan.cloud for scan in scans})


def _thinned(kernels: Kernels, scan: NamedScan, settings: AlignSettings, start: Array | None) -> ThinnedScan:
    points = points_to_fit(scan.cloud, scan.mesh, f"cloud {scan.name}", settings.classes)
    has_stated_pose = any(pose.stated for pose in sensor_poses_of(scan.cloud))
    is_stated = start is not None or has_stated_pose or reference_system_of(scan.cloud) is not None
    return thin_scan(kernels, points, scan.name, np.eye(4) if start is None else start, is_stated, settings.voxel)


def search(
    scans: Sequence[NamedScan], settings: AlignSettings, initial: Array | None, executor: Executor
) -> FoundLinks:
    """`initial` are (K, 4, 4) rigid transforms into one frame."""
    _check(scans, settings)

    def find(engine: Engine) -> FoundLinks:
        thinned = []
        for index, scan in enumerate(scans):
            progress.report(f"Thinning scan {index + 1} of {len(scans)}", index / len(scans))
            thinned.append(_thinned(engine.kernels, scan, settings, None if initial is None else initial[index]))
        scan_set = ScanSet(engine.kernels, thinned, settings)
        return FoundLinks.of(scan_set, find_links(scan_set), np.eye(4) if initial is None else initial)

    return executor.compute(find)


def measure_given(
    scans: Sequence[NamedScan], settings: AlignSettings, found: FoundLinks, given: GivenLink, executor: Executor
) -> PoseLink:
    """Its two scans are prepared again, in the local frames that they had in the search."""
    ends = [given.source, given.target]
    in_units = np.diag((found.unit, found.unit, found.unit, 1))
    pose = found.to_local[given.target] @ given.transform @ np.linalg.inv(found.to_local[given.source])
    poses = np.array((as_rigid_pose(pose, "A given link's transform"), np.eye(4)))
    at_their_voxel = replace(settings, voxel=found.voxels[ends].max() * found.unit)

    def measure(engine: Engine) -> PoseLink:
        thinned = [_thinned(engine.kernels, scans[index], settings, in_units @ found.to_local[index]) for index in ends]
        link = link_as_it_is(ScanSet(engine.kernels, thinned, at_their_voxel, found.unit), 0, 1, poses, is_given=True)
        return link._replace(source=ends[link.source], target=ends[link.target])

    return executor.compute(measure)


def checked_corrections(
    count: int, given: Iterable[tuple[float, float, Array]], rejected: Iterable[Sequence[int]]
) -> list[GivenLink]:
    """Before the search, for that many scans."""
    for first, second in rejected:
        check_pair(first, second, count, "A rejected link")
    links = []
    for source, target, transform in given:
        check_pair(source, target, count, "A given link")
        links.append(GivenLink(int(source), int(target), checked_start(transform, "A given link's transform", "rigid")))
    return links
