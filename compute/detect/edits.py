"""Centres that are added and removed by hand.

An edit is a place, not a centre's number, so it holds for other settings too, which move centres a little.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from voxlume.compute.detect.detection import Detection
from voxlume.compute.detect.settings import DetectJobSettings, PlaceInTime
from voxlume.compute.runtime.backends import host, located_like
from voxlume.kernels.interface import Array, Floats3

REMOVAL_REACH = 0.7  # radii: a removed place takes the nearest centre within this, which is well inside its cell
ADDITION_REACH = 0.5  # radii: an added one replaces the nearest within this; less, so that it can split a cell in two


def edits_at(settings: DetectJobSettings, time: int) -> tuple[Array, Array]:
    """The (N, 3) places that are added and removed in an input at that time point."""

    def places(own: Sequence[Floats3], in_time: Sequence[PlaceInTime]) -> Array:
        return np.reshape([*own, *(place[1:] for place in in_time if place[0] == time)], (-1, 3))

    return places(settings.added, settings.added_at), places(settings.removed, settings.removed_at)


def survivors(detection: Detection, added: Array, removed: Array) -> Array:
    """For each centre, whether these edits leave it."""
    centres = host(detection.centres)
    keep = np.ones(len(centres), bool)
    if len(added) or len(removed):
        from scipy.spatial import KDTree

        radii = detection.voxel_radii
        tree = KDTree(centres / radii)
        for places, reach in ((removed, REMOVAL_REACH), (added, ADDITION_REACH)):
            distances, nearest = tree.query(places / radii, distance_upper_bound=reach)
            keep[nearest[np.isfinite(distances)]] = False
    return keep


def apply_edits(detection: Detection, added: Array, removed: Array) -> Detection:
    """Both are (N, 3) places in voxels. Added centres come last, with NaN as their score."""
    return with_survivors(detection, survivors(detection, added, removed), added)


def with_survivors(detection: Detection, keep: Array, added: Array) -> Detection:
    centres = host(detection.centres)
    centres = np.vstack((centres[keep], added))
    scores = np.append(host(detection.scores)[keep], np.full(len(added), np.nan))
    return replace(
        detection,
        centres=located_like(detection.centres, centres),
        scores=located_like(detection.centres, scores),
        deleted=np.vstack((detection.deleted, host(detection.centres)[~keep])),
    )


def with_addition(added: Sequence[Floats3], place: Floats3, radii: Array) -> tuple[Floats3, ...]:
    """A place replaces those that were added within its reach before, as it does a detected centre."""
    kept = (earlier for earlier in added if np.linalg.norm(np.subtract(earlier, place) / radii) > ADDITION_REACH)
    return (*kept, place)


def covers_a_centre(detection: Detection, place: Array) -> bool:
    """Whether a centre that is added at this place replaces a detected one."""
    distances = np.linalg.norm((detection.centres - place) / detection.voxel_radii, axis=1)
    return bool((distances <= ADDITION_REACH).any())
