"""Linking the scans within each group: those that overlap, and those at the two ends of a loop.

Along a chain of links the errors add up, so the further apart two scans are in *hops*, the further ICP may move them.
The numbers here are tuned.
"""

from collections.abc import Sequence

import numpy as np

from voxlume.compute.align.multiway.joining import search_between
from voxlume.compute.align.multiway.layout import Layout
from voxlume.compute.align.multiway.links import NEAR_MOVE, SMALL_MOVE, LinkFit, fit_link, link_as_it_is, voxels_moved
from voxlume.compute.align.multiway.neighbours import LINKS_OF_A_SCAN, best_neighbours
from voxlume.compute.align.multiway.pose_graph import MOST_MISFIT, Pair, PoseLink, adjust, hops_between, misfits
from voxlume.kernels import progress
from voxlume.kernels.interface import Array

LOOP_HOPS = 5  # a link between scans that are so many apart closes a loop
FITTED_DRIFT = 1.5  # voxels for each hop, beyond NEAR_MOVE: how far ICP may move the source...
SEARCHED_DRIFT = 5.0  # ...and how far a trusted search may
LOOP_CANDIDATES = 4  # for each scan: so many of the likeliest pairs are looked through for loops

# Once a loop is closed, no link's misfit may be more than this many voxels...
MOST_LOOP_MISFIT = 1.0
LOOP_MISFIT_GROWTH = 2.0  # ...plus this many times the worst before, since warped scans never fit well


def _overlaps_within_groups(layout: Layout) -> Array:
    overlaps = np.zeros((len(layout.scans),) * 2)
    for group in np.unique(layout.groups):
        members = np.flatnonzero(layout.groups == group)
        overlaps[np.ix_(members, members)] = layout.neighbours.overlaps(members, members, layout.poses)
    return overlaps


def _hops(layout: Layout) -> Array:
    return hops_between(list(layout.links.values()), len(layout.scans))


def _is_within_drift(fit: LinkFit, hops: float) -> bool:
    return fit.is_convincing and fit.moved <= NEAR_MOVE + FITTED_DRIFT * hops


def _link_neighbours(layout: Layout) -> None:
    """Each scan with those that overlap it most. Pairs at the two ends of a loop wait until that is closed."""
    hops = _hops(layout)
    pairs = best_neighbours(_overlaps_within_groups(layout), LINKS_OF_A_SCAN)
    pairs = [pair for pair in pairs if pair not in layout.fitted and hops[pair] < LOOP_HOPS]
    for number, pair in enumerate(pairs):
        with progress.within("Linking scans that overlap", number, len(pairs)):
            fit = fit_link(layout.scans, *pair, layout.poses, from_afar=False)
        layout.fitted.add(pair)
        if fit is None or not _is_within_drift(fit, hops[pair]):
            continue
        if not (fit.is_free and pair in layout.links):  # the link that joined them holds every motion
            layout.add(fit.link)
    layout.adjust()


def _link_across_loop(layout: Layout, first: int, second: int, hops: float, may_search: bool) -> PoseLink | None:
    scans = layout.scans
    fit = fit_link(scans, first, second, layout.poses, from_afar=True)
    if fit is not None and not fit.is_free and _is_within_drift(fit, hops):
        return fit.link
    poses = search_between(scans, [first], [second], layout.poses, to_join=False) if may_search else None
    if poses is None:
        return None
    link = link_as_it_is(scans, first, second, poses)
    return link if voxels_moved(scans, link, layout.poses) <= NEAR_MOVE + SEARCHED_DRIFT * hops else None


def _can_close(layout: Layout, closing: PoseLink) -> bool:
    """Whether the loop takes up the difference without straining any of its links."""
    links = [*layout.links.values(), closing]
    adjusted = adjust(links, len(layout.scans), layout.scans.motions)
    voxels = np.array([link.voxel for link in links])
    before = misfits(links[:-1], layout.poses) / voxels[:-1]
    after = misfits(links, adjusted.poses) / voxels
    was_used = np.append(before <= MOST_MISFIT, True)
    limit = min(MOST_LOOP_MISFIT + LOOP_MISFIT_GROWTH * before[was_used[:-1]].max(), MOST_MISFIT)
    return bool(after[was_used].max() <= limit)


def _close(layout: Layout, link: PoseLink) -> bool:
    """Says whether it could. A link that the poses meet already can wait for the next adjustment."""
    if voxels_moved(layout.scans, link, layout.poses) <= SMALL_MOVE:
        layout.add(link)
    elif _can_close(layout, link):
        layout.add(link)
        layout.adjust()
    return link.ends in layout.links


def _close_loops(layout: Layout, likely_pairs: Sequence[Pair], may_search: bool) -> None:
    """Between scans that overlap or look alike, but are many hops apart."""
    hops = _hops(layout)
    overlapping = best_neighbours(_overlaps_within_groups(layout) * (hops >= LOOP_HOPS), 1)
    alike = likely_pairs[: LOOP_CANDIDATES * len(layout.scans) // 2]
    pairs = list(dict.fromkeys((*overlapping, *alike)))
    for number, pair in enumerate(pairs):
        if not LOOP_HOPS <= hops[pair] < np.inf or pair in layout.tried_loops:
            continue
        layout.tried_loops.add(pair)
        with progress.within("Closing loops", number, len(pairs)):
            link = _link_across_loop(layout, *pair, hops[pair], may_search)
            if link is not None and _close(layout, link):
                layout.fitted.add(pair)
                hops = _hops(layout)


def link_within_groups(layout: Layout, likely_pairs: Sequence[Pair], may_search: bool) -> None:
    """It leaves the poses adjusted."""
    _link_neighbours(layout)
    _link_neighbours(layout)  # the new links have brought more pairs within a few hops
    _close_loops(layout, likely_pairs, may_search)
    _link_neighbours(layout)
