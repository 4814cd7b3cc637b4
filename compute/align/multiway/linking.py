"""The order of the steps that find all links of a set of scans."""

from voxlume.compute.align.multiway.adjustment import PoseLink
from voxlume.compute.align.multiway.joining import join_pairs, join_surroundings
from voxlume.compute.align.multiway.link_fits import link_as_it_is
from voxlume.compute.align.multiway.loops import link_within_groups
from voxlume.compute.align.multiway.pose_graph import PoseGraph
from voxlume.compute.align.multiway.scan_set import ScanSet
from voxlume.compute.align.multiway.similarity import likely_pairs
from voxlume.compute.align.multiway.stated_poses import join_as_they_lie


def find_links(scans: ScanSet) -> list[PoseLink]:
    """Of scans in any order and any pose."""
    may_search = scans.settings.search and scans.settings.motion != "none"
    graph = PoseGraph(scans)
    join_as_they_lie(graph, only_these_poses=not may_search)
    likely = likely_pairs(scans) if may_search else []
    if may_search:
        join_pairs(graph, likely)
    link_within_groups(graph, likely, may_search)

    link_count = len(graph.links)
    join_surroundings(graph, likely)
    if len(graph.links) > link_count:
        link_within_groups(graph, likely, may_search)
    return list(graph.links.values())


def find_links_along_track(scans: ScanSet) -> list[PoseLink]:
    """Of key frames that lie where tracking has put them. Each stays linked to the next, whether it fits or not."""
    graph = PoseGraph(scans)
    tracked = scans.starting_poses()
    for index in range(1, len(scans)):
        graph.add(link_as_it_is(scans, index, index - 1, tracked))
    link_within_groups(graph, likely_pairs(scans), may_search=True)
    return list(graph.links.values())
