"""Many scans from their input to their result, which is in the frame of the fixed scan.

`search.py` finds the links, and `found_links.py` adjusts the poses. A correction repeats only the second.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from voxlume.compute.align.cleaning import CleanScan, ScanCleaning, ScanToClean, clean_scans
from voxlume.compute.align.multiway import search as searching
from voxlume.compute.align.multiway.adjustment import PoseLink
from voxlume.compute.align.multiway.found_links import FoundLinks, adjusted_alignment
from voxlume.compute.align.multiway.loading import ManyScans, NamedScan, check_scan
from voxlume.compute.align.multiway.result import Link, ScanAlignment
from voxlume.compute.align.settings import AlignJobSettings, AlignSettings
from voxlume.compute.geometry.merging import merge_clouds
from voxlume.compute.geometry.pose import move_cloud
from voxlume.compute.geometry.reference_system import reference_system_of
from voxlume.compute.geometry.thinning import one_in_each_cube
from voxlume.compute.model.data import Cloud
from voxlume.compute.model.errors import DataLossWarning
from voxlume.compute.model.notes import Notes, collecting_notes, warn
from voxlume.compute.model.settings import narrowed
from voxlume.compute.model.wording import names_in_words
from voxlume.compute.runtime.executor import Executor
from voxlume.kernels import progress
from voxlume.kernels.interface import Array


class LinkSearch(NamedTuple):
    settings: AlignSettings  # with the cleaning, all that it depends on
    cleaning: ScanCleaning
    cleaned: Sequence[CleanScan]
    found: FoundLinks
    given: Mapping[tuple[float, ...], PoseLink]  # by the rows of the setting `given_links`
    notes: Notes

    @property
    def voxel(self) -> float:
        """The size that most scans had, in their units."""
        return float(np.median(self.found.voxels)) * self.found.unit


class ManyScansResult(NamedTuple):
    data: ManyScans
    search: LinkSearch
    alignment: ScanAlignment
    fixed: int
    merged_spacing: float | None
    notes: Notes

    @property
    def message(self) -> str:
        return self.alignment.describe(self.data.names)

    @property
    def all_links(self) -> list[Link]:
        links = (*self.alignment.links, *self.alignment.unused_links)
        return sorted(links, key=lambda link: link.ends)

    @property
    def is_with_fixed(self) -> Array:
        """For each scan, whether it is in the fixed one's group."""
        return np.asarray(self.alignment.groups == self.alignment.groups[self.fixed])

    @property
    def transforms(self) -> Array:
        """Into the fixed scan's frame, and for another group into that of its first scan."""
        return self.alignment.relative_to(self.fixed)

    def link_between(self, first: int, second: int) -> Link | None:
        return next((link for link in self.all_links if set(link.ends) == {first, second}), None)

    def pose_between(self, source: int, target: int) -> Array | None:
        """That of their link, or else of their places in one group. None where nothing says how they lie."""
        link = self.link_between(source, target)
        if link is not None and link.status != "rejected":
            return link.transform if link.source == source else np.linalg.inv(link.transform)
        if self.alignment.groups[source] != self.alignment.groups[target]:
            return None
        return np.asarray(self.alignment.relative_to(target)[source])

    def moved_scans(self) -> Iterator[tuple[int, Cloud]]:
        """Those of the fixed scan's group, each with its index. A warning names the others."""
        members = self.is_with_fixed
        others = [name for name, is_member in zip(self.data.names, members, strict=True) if not is_member]
        if others:
            fixed_name = self.data.names[self.fixed]
            warn(f"Left out, as nothing joins them to {fixed_name}: {names_in_words(others)}.", DataLossWarning)
        meshes = [
            scan.name for scan, is_member in zip(self.data.scans, members, strict=True) if is_member and scan.mesh
        ]
        if meshes:
            warn(f"Only the vertices are kept, without the faces, of {names_in_words(meshes)}.", DataLossWarning)
        system = reference_system_of(self.data.scans[self.fixed].cloud)
        transforms = self.transforms
        for index in np.flatnonzero(members).tolist():
            progress.checkpoint()
            cloud = self.search.cleaned[index].cloud
            yield index, cloud if index == self.fixed else move_cloud(cloud, transforms[index], system)

    def merged(self) -> Cloud:
        """The field `cloud` has each point's scan."""
        numbers = []
        clouds = []
        for index, cloud in self.moved_scans():
            numbers.append(index)
            clouds.append(self._thinned(cloud))  # each at once, so that all their points are never held twice
        return self._thinned(merge_clouds(clouds, numbers))

    def moved(self) -> Cloud:
        """Every scan is moved, so this is the merged cloud too."""
        return self.merged()

    def _thinned(self, cloud: Cloud) -> Cloud:
        return cloud if self.merged_spacing is None else cloud.take(one_in_each_cube(cloud.points, self.merged_spacing))


def search_settings(settings: AlignSettings) -> AlignSettings:
    """A region belongs to the target of one pair."""
    return replace(narrowed(settings, AlignSettings), region=None)


def _search(data: ManyScans, settings: AlignSettings, cleaning: ScanCleaning, executor: Executor) -> LinkSearch:
    with collecting_notes() as collector:
        to_clean = [ScanToClean(scan.name, scan.cloud, scan.mesh is not None) for scan in data.scans]
        cleaned = clean_scans(to_clean, cleaning, executor)
        found = searching.search(_with_clouds(data, cleaned), settings, None, executor)
    return LinkSearch(settings, cleaning, cleaned, found, {}, collector.notes())


def _with_clouds(data: ManyScans, cleaned: Sequence[CleanScan]) -> list[NamedScan]:
    return [scan._replace(cloud=own.cloud) for scan, own in zip(data.scans, cleaned, strict=True)]


def run(
    data: ManyScans, settings: AlignJobSettings, executor: Executor, earlier: LinkSearch | None = None
) -> ManyScansResult:
    """An `earlier` search of the same data is used again, if it had the same settings."""
    count = len(data.scans)
    given = searching.checked_corrections(count, settings.given_link_matrices, settings.rejected_links)
    if settings.fixed is not None:
        check_scan(settings.fixed, count, "fixed")

    search = earlier
    cleaning = replace(narrowed(settings, ScanCleaning), lassos=(), target_lassos=())
    if search is None or (search.settings, search.cleaning) != (search_settings(settings), cleaning):
        search = _search(data, search_settings(settings), cleaning, executor)
    scans = _with_clouds(data, search.cleaned)
    measured = {
        row: search.given.get(row) or searching.measure_given(scans, search.settings, search.found, link, executor)
        for row, link in zip(settings.given_links, given, strict=True)
    }
    search = search._replace(given=measured)
    progress.report("Adjusting the poses")
    alignment = adjusted_alignment(search.found, list(measured.values()), settings.rejected_links)

    fixed = int(alignment.groups.argmin()) if settings.fixed is None else settings.fixed
    automatic = {"voxel": search.voxel} if settings.voxel is None else {}
    notes = data.notes.joined(search.notes)._replace(automatic=automatic)
    return ManyScansResult(data, search, alignment, fixed, settings.merged_spacing, notes)
