"""Checking a link between two groups against all that is placed, since symmetric mistakes agree pair by pair.

The numbers here are tuned.
"""

import numpy as np

from voxlume.compute.align.multiway.adjustment import PoseLink
from voxlume.compute.align.multiway.neighbours import most_overlapping
from voxlume.compute.align.multiway.pose_graph import PoseGraph

MOST_MERGED_SCANS = 6  # on each side
# Of the merged sides' shapes. Right joins were seen down to 0.3, and most wrong ones far below.
LEAST_CHECK_LOG_ODDS = -1.0


def groups_fit(graph: PoseGraph, link: PoseLink) -> bool:
    """Whether the two groups fit wherever the link would make them meet."""
    poses = graph.joined_by(link)
    sources = graph.group_of(link.source)
    targets = graph.group_of(link.target)
    overlaps = graph.neighbours.overlaps(sources, targets, poses)
    near_sources = {link.source, *most_overlapping(sources, overlaps.max(axis=1), MOST_MERGED_SCANS)}
    near_targets = {link.target, *most_overlapping(targets, overlaps.max(axis=0), MOST_MERGED_SCANS)}
    if len(near_sources) == len(near_targets) == 1:
        return True
    source, source_pose = graph.scans.merged(sorted(near_sources), poses)
    target, target_pose = graph.scans.merged(sorted(near_targets), poses)
    registration = graph.scans.registration_of(source, target, link.voxel)
    trial = registration.trial_from(np.linalg.inv(target_pose) @ source_pose)
    return trial.shape_log_odds > LEAST_CHECK_LOG_ODDS or registration.fits_amply(trial.stats)
