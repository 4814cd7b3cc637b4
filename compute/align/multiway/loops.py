"""Linking the scans within each group: those that overlap, and those at the two ends of a loop.

Along a chain of links the errors add up, so the further apart two scans are in *hops*, the further ICP may move them.
The numbers here are tuned.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from voxlume.compute.align.multiway.adjustment import (
    MOST_MISFIT,
    Pair,
    PoseLink,
    adjust,
    hops_between,
    misfits_in_voxels,
)
from voxlume.compute.align.multiway.link_fits import (
    NEAR_MOVE,
    SMALL_MOVE,
    LinkFit,
    fit_link,
    link_as_it_is,
    voxels_moved,
)
from voxlume.compute.align.multiway.neighbours import LINKS_OF_A_SCAN, best_neighbours
from voxlume.compute.align.multiway.pair_search import search_between
from voxlume.compute.align.multiway.pose_graph import PoseGraph
from voxlume.kernels import progress
from voxlume.kernels.interface import Array

LOOP_HOPS = 5  # a link between scans that are so many apart closes a loop
FITTED_DRIFT = 1.5  # voxels for each hop, beyond NEAR_MOVE: how far ICP may move the source...
SEARCHED_DRIFT = 5.0  # ...and how far a trusted search may
LOOP_CANDIDATES = 4  # for each scan: so many of the likeliest pairs are looked through for loops

# Once a loop is closed, no link's misfit may be more than this many voxels...
MOST_LOOP_MISFIT = 1.0
LOOP_MISFIT_GROWTH = 2.0  # ...plus this many times the worst before, since warped scans never fit well


def _overlaps_within_groups(graph: PoseGraph) -> Array:
    overlaps = np.zeros((len(graph.scans),) * 2)
    for group in np.unique(graph.groups):
        members = np.flatnonzero(graph.groups == group)
        overlaps[np.ix_(members, members)] = graph.neighbours.overlaps(members, members, graph.poses)
    return overlaps


def _hops(graph: PoseGraph) -> Array:
    return hops_between(list(graph.links.values()), len(graph.scans))


def _is_within_drift(fit: LinkFit, hops: float) -> bool:
    return fit.is_convincing and fit.moved <= NEAR_MOVE + FITTED_DRIFT * hops


def _link_neighbours(graph: PoseGraph) -> None:
    """Each scan with those that overlap it most. Pairs at the two ends of a loop wait until that is closed."""
    hops = _hops(graph)
    pairs = best_neighbours(_overlaps_within_groups(graph), LINKS_OF_A_SCAN)
    pairs = [pair for pair in pairs if pair not in graph.fitted and hops[pair] < LOOP_HOPS]
    for number, pair in enumerate(pairs):
        with progress.within("Linking scans that overlap", number, len(pairs)):
            fit = fit_link(graph.scans, *pair, graph.poses, from_afar=False)
        graph.fitted.add(pair)
        if fit is None or not _is_within_drift(fit, hops[pair]):
            continue
        if not (fit.is_free and pair in graph.links):  # the link that joined them holds every motion
            graph.add(fit.link)
    graph.adjust()


def _link_across_loop(graph: PoseGraph, first: int, second: int, hops: float, may_search: bool) -> PoseLink | None:
    scans = graph.scans
    fit = fit_link(scans, first, second, graph.poses, from_afar=True)
    if fit is not None and not fit.is_free and _is_within_drift(fit, hops):
        return fit.link
    poses = search_between(scans, [first], [second], graph.poses, to_join=False) if may_search else None
    if poses is None:
        return None
    link = link_as_it_is(scans, first, second, poses)
    return link if voxels_moved(scans, link, graph.poses) <= NEAR_MOVE + SEARCHED_DRIFT * hops else None


def _can_close(graph: PoseGraph, closing: PoseLink) -> bool:
    """Whether the loop can share the difference among its links, so that all still fit."""
    found = list(graph.links.values())
    links = list(itertools.compress(found, misfits_in_voxels(found, graph.poses) <= MOST_MISFIT))
    worst_before = misfits_in_voxels(links, graph.poses).max()
    links.append(closing)
    adjusted = adjust(links, len(graph.scans), graph.scans.motions)
    worst_after = misfits_in_voxels(links, adjusted.poses).max()
    return bool(worst_after <= min(MOST_LOOP_MISFIT + LOOP_MISFIT_GROWTH * worst_before, MOST_MISFIT))


def _close(graph: PoseGraph, link: PoseLink) -> bool:
    """Says whether it could. A link that the poses meet already can wait for the next adjustment."""
    if voxels_moved(graph.scans, link, graph.poses) <= SMALL_MOVE:
        graph.add(link)
    elif _can_close(graph, link):
        graph.add(link)
        graph.adjust()
    return link.ends in graph.links


def _close_loops(graph: PoseGraph, likely_pairs: Sequence[Pair], may_search: bool) -> None:
    """Between scans that overlap or look alike, but are many hops apart."""
    hops = _hops(graph)
    overlapping = best_neighbours(_overlaps_within_groups(graph) * (hops >= LOOP_HOPS), 1)
    alike = likely_pairs[: LOOP_CANDIDATES * len(graph.scans) // 2]
    pairs = list(dict.fromkeys((*overlapping, *alike)))
    for number, pair in enumerate(pairs):
        if not LOOP_HOPS <= hops[pair] < np.inf or pair in graph.tried_loops:
            continue
        graph.tried_loops.add(pair)
        with progress.within("Closing loops", number, len(pairs)):
            link = _link_across_loop(graph, *pair, hops[pair], may_search)
            if link is not None and _close(graph, link):
                graph.fitted.add(pair)
                by_new_link = hops[:, link.source, None] + 1 + hops[link.target]
                hops = np.minimum(hops, np.minimum(by_new_link, by_new_link.T))


def link_within_groups(graph: PoseGraph, likely_pairs: Sequence[Pair], may_search: bool) -> None:
    """It leaves the poses adjusted."""
    _link_neighbours(graph)
    _link_neighbours(graph)  # the new links have brought more pairs within a few hops
    _close_loops(graph, likely_pairs, may_search)
    _link_neighbours(graph)
