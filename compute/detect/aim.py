"""Where one voter votes: in a cone along the gradient, or at the end of the way that the network gives it."""

import math
from typing import NamedTuple

import numpy as np

from voxlume.compute.detect.detection import Candidates
from voxlume.compute.detect.gradient_run import detector_for
from voxlume.compute.detect.inputs import DetectInput, corner_of
from voxlume.compute.detect.learned.voting import LearnedParameters
from voxlume.compute.detect.learned_run import voting_for
from voxlume.compute.detect.overlays import OverlayChoice
from voxlume.compute.detect.settings import DetectJobSettings
from voxlume.compute.detect.voting import VoteParameters
from voxlume.compute.runtime.backends import host
from voxlume.compute.runtime.engine import Engine
from voxlume.kernels.interface import LEAST_VOTING_LOGIT, WAY, WEIGHT, Array

CONE_TILTS = 5  # directions from a cone's axis to its rim...
CONE_TURNS = 24  # ...and around its axis, whose ends give its outline


class VoterCone(NamedTuple):
    outlines: list[Array]  # as seen along z, y and x, in the volume's voxels


class VoteVector(NamedTuple):
    start: Array  # in the volume's voxels
    end: Array


def aim_of_voter(
    data: DetectInput,
    settings: DetectJobSettings,
    candidates: Candidates,
    choice: OverlayChoice,
    place: Array,
    engine: Engine,
) -> VoterCone | VoteVector | None:
    """None where the voxel at that place does not vote."""
    parameters = candidates.parameters
    grid = parameters.grid
    on_grid = np.floor((place - corner_of(settings.box) + 0.5) / grid.steps).astype(int)
    if on_grid.min() < 0 or (on_grid >= grid.shape).any():
        return None
    voxel = tuple(on_grid.tolist())
    if isinstance(parameters, LearnedParameters):
        return _way(host(voting_for(data, settings, parameters, engine).voters()[voxel]), place, parameters)
    parameters = choice.at_pass(parameters)
    return _cone(host(detector_for(data, settings, engine).voters(parameters)[voxel]).astype(float), place, parameters)


def _way(voter: Array, place: Array, parameters: LearnedParameters) -> VoteVector | None:
    if voter[WEIGHT] < LEAST_VOTING_LOGIT:
        return None
    way = voter[WAY:].clip(-parameters.longest_vote, parameters.longest_vote)
    return VoteVector(place, place + way * parameters.grid.steps)


def _cone(direction: Array, place: Array, parameters: VoteParameters) -> VoterCone | None:
    from scipy.spatial import ConvexHull

    if not 0 < np.linalg.norm(direction) < math.inf:
        return None
    grid = parameters.grid
    offsets = _cone_directions(direction, parameters.half_angle) / grid.scale
    offsets /= np.linalg.norm(offsets / grid.reach, axis=1, keepdims=True)  # out to the end of the voter's reach
    points = np.vstack((place, place + offsets * grid.steps))
    # Joggling ("QJ") lets Qhull take a cone that is flat in a view.
    hulls = [ConvexHull(np.delete(points, axis, 1), qhull_options="QJ") for axis in range(3)]
    return VoterCone([points[hull.vertices] for hull in hulls])


def _cone_directions(axis: Array, half_angle: float) -> Array:
    """Unit vectors that fill a cone about the axis."""
    _, across, up = np.linalg.svd(axis[None])[2]
    tilts = np.linspace(0, math.radians(half_angle), CONE_TILTS)
    turns = np.linspace(0, 2 * math.pi, CONE_TURNS, endpoint=False)
    tilt, turn = (angles.reshape(-1, 1) for angles in np.meshgrid(tilts, turns))
    sideways = np.cos(turn) * across + np.sin(turn) * up
    directions: Array = np.cos(tilt) * axis / np.linalg.norm(axis) + np.sin(tilt) * sideways
    return directions
