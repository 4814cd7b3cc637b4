"""Finding all links of a set of scans."""

from voxlume.compute.align.multiway.joining import join_as_they_lie, join_pairs, join_surroundings
from voxlume.compute.align.multiway.layout import Layout
from voxlume.compute.align.multiway.links import link_as_it_is
from voxlume.compute.align.multiway.loops import link_within_groups
from voxlume.compute.align.multiway.pose_graph import PoseLink
from voxlume.compute.align.multiway.scan_set import ScanSet
from voxlume.compute.align.multiway.similarity import likely_pairs


def find_links(scans: ScanSet) -> list[PoseLink]:
    """Of scans in any order and any pose."""
    may_search = scans.settings.search and scans.settings.motion != "none"
    layout = Layout(scans)
    join_as_they_lie(layout, only_these_poses=not may_search)
    likely = likely_pairs(scans) if may_search else []
    if may_search:
        join_pairs(layout, likely)
    link_within_groups(layout, likely, may_search)

    link_count = len(layout.links)
    join_surroundings(layout, likely)
    if len(layout.links) > link_count:
        link_within_groups(layout, likely, may_search)
    return list(layout.links.values())


def find_links_along_track(scans: ScanSet) -> list[PoseLink]:
    """Of key frames that lie where tracking has put them. Each stays linked to the next, whether it fits or not."""
    layout = Layout(scans)
    tracked = scans.starting_poses()
    for index in range(1, len(scans)):
        layout.add(link_as_it_is(scans, index, index - 1, tracked))
    link_within_groups(layout, likely_pairs(scans), may_search=True)
    return list(layout.links.values())
