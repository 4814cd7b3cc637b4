"""Joining groups by searching likely pairs of scans, and then the merged surroundings of those.

Each scan gets only a few searches that fail, so their number grows in step with the scans. The numbers here are tuned.
"""

import itertools
from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from voxlume.compute.align.multiway.adjustment import Pair
from voxlume.compute.align.multiway.join_check import MOST_MERGED_SCANS, groups_fit
from voxlume.compute.align.multiway.link_fits import link_as_it_is
from voxlume.compute.align.multiway.neighbours import most_overlapping
from voxlume.compute.align.multiway.pair_search import search_between
from voxlume.compute.align.multiway.pose_graph import PoseGraph
from voxlume.kernels.interface import Array

MOST_FAILED_PAIRS = 5  # for each scan
MOST_FAILED_SURROUNDINGS = 2  # likewise


def _try_to_join(graph: PoseGraph, sources: Sequence[int], targets: Sequence[int], start: Array) -> None:
    """By a link between those two of the scans that overlap most."""
    with graph.joining():
        poses = search_between(graph.scans, sources, targets, start, to_join=True)
        if poses is None:
            return
        overlaps = graph.neighbours.overlaps(np.array(sources), np.array(targets), poses)
        source, target = divmod(int(overlaps.argmax()), len(targets))
        link = link_as_it_is(graph.scans, sources[source], targets[target], poses)
        if groups_fit(graph, link):
            graph.add(link)
            if overlaps.size == 1:  # the search has refined this very pair
                graph.fitted.add(link.ends)


def join_pairs(graph: PoseGraph, likely_pairs: Sequence[Pair]) -> None:
    """Those, and then each scan with the next, since scans often come in the order in which they were taken."""
    as_they_lie = graph.scans.starting_poses()
    failures = [0] * len(graph.scans)
    tried = set()
    for first, second in likely_pairs:
        if graph.are_joined(first, second) or max(failures[first], failures[second]) >= MOST_FAILED_PAIRS:
            continue
        tried.add((first, second))
        _try_to_join(graph, [first], [second], as_they_lie)
        if not graph.are_joined(first, second):
            failures[first] += 1
            failures[second] += 1

    for first, second in itertools.pairwise(range(len(graph.scans))):
        if not graph.are_joined(first, second) and (first, second) not in tried:
            _try_to_join(graph, [first], [second], as_they_lie)


def _surroundings(graph: PoseGraph, scan: int) -> tuple[int, ...]:
    """The scan, with those of its group that overlap it most."""
    members = graph.group_of(scan)
    (overlaps,) = graph.neighbours.overlaps(np.array([scan]), members, graph.poses)
    return tuple(sorted((scan, *most_overlapping(members, overlaps, MOST_MERGED_SCANS - 1))))


def join_surroundings(graph: PoseGraph, likely_pairs: Sequence[Pair]) -> None:
    """A scan that overlaps several others a little may overlap them well together."""
    surroundings_of = cache(partial(_surroundings, graph))
    failures = [0] * len(graph.scans)
    tried = set()
    for first, second in likely_pairs:
        if graph.are_joined(first, second) or max(failures[first], failures[second]) >= MOST_FAILED_SURROUNDINGS:
            continue
        sources = surroundings_of(first)
        targets = surroundings_of(second)
        sides = frozenset((sources, targets))
        if len(sources) == len(targets) == 1 or sides in tried:
            continue
        tried.add(sides)
        _try_to_join(graph, sources, targets, graph.poses)
        if graph.are_joined(first, second):
            surroundings_of.cache_clear()
        else:
            failures[first] += 1
            failures[second] += 1
