"""Joining scans as they lie, where their poses are stated or they evidently share a frame."""

import numpy as np

from voxlume.compute.align.multiway.join_check import groups_fit
from voxlume.compute.align.multiway.link_fits import NEAR_MOVE, SMALL_MOVE, LinkFit, fit_link
from voxlume.compute.align.multiway.neighbours import LINKS_OF_A_SCAN, best_neighbours
from voxlume.compute.align.multiway.pose_graph import PoseGraph
from voxlume.compute.align.ranking import LIKELY_LOG_ODDS, LIKELY_SHAPE_LOG_ODDS
from voxlume.kernels.interface import Array


def _confirms_stated_poses(fit: LinkFit) -> bool:
    """The further ICP has moved the source, the more evidence it needs."""
    if fit.moved <= SMALL_MOVE:
        return True
    return fit.is_convincing and not fit.is_free and (fit.moved <= NEAR_MOVE or fit.log_odds > LIKELY_LOG_ODDS)


def _lie_in_one_frame(graph: PoseGraph, overlaps: Array) -> bool:
    """Whether most scans already fit the one that they overlap most, with no motion free."""
    scans = graph.scans
    poses = scans.starting_poses()
    fitting = 0
    others = 0
    for scan, other in enumerate(overlaps.argmax(axis=1).tolist()):
        fit = fit_link(scans, scan, other, poses, from_afar=False) if overlaps[scan, other] else None
        is_held_nearby = fit is not None and not fit.is_free and fit.moved <= NEAR_MOVE
        if fit is not None and is_held_nearby and fit.log_odds > LIKELY_SHAPE_LOG_ODDS:
            fitting += 1
        else:
            others += 1
        if max(fitting, others) > len(scans) / 2:  # the rest cannot change the answer
            break
    return fitting > len(scans) / 2


def join_as_they_lie(graph: PoseGraph, only_these_poses: bool) -> None:
    """Such poses also join scans that would slide."""
    scans = graph.scans
    poses = scans.starting_poses()
    everything = np.arange(len(scans))
    overlaps = graph.neighbours.overlaps(everything, everything, poses)
    with graph.joining():
        are_all_stated = only_these_poses or scans.is_stated.all() or _lie_in_one_frame(graph, overlaps)
    if not are_all_stated:
        overlaps *= np.outer(scans.is_stated, scans.is_stated)

    sliding = []  # they come last, so that a link which holds the pose is preferred
    for pair in best_neighbours(overlaps, LINKS_OF_A_SCAN):
        with graph.joining():
            fit = None if graph.are_joined(*pair) else fit_link(scans, *pair, poses, from_afar=True)
            if fit is None or not _confirms_stated_poses(fit):
                continue
            if fit.is_free:
                sliding.append(fit.link)
            elif fit.moved <= SMALL_MOVE or groups_fit(graph, fit.link):
                graph.add(fit.link)
                graph.fitted.add(pair)
    for link in sliding:
        graph.add(link)
        graph.fitted.add(link.ends)
