"""What shows how the cells were found: the votes or the gradient, one voter's cone, and a first look near the slice.

All of it comes from the stages of a single run, so a volume that is done in chunks has none.
"""

import math
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from voxlume.compute.detect.detection import Candidates
from voxlume.compute.detect.detector import Detector
from voxlume.compute.detect.gradient_run import detector_for
from voxlume.compute.detect.grid import VotingGrid
from voxlume.compute.detect.inputs import DetectInput, corner_of, spacing_in_use
from voxlume.compute.detect.learned.voting import LearnedParameters
from voxlume.compute.detect.learned_run import voting_for
from voxlume.compute.detect.settings import DetectJobSettings
from voxlume.compute.detect.voting import VoteParameters
from voxlume.compute.runtime.backends import host
from voxlume.compute.runtime.engine import Engine
from voxlume.compute.runtime.stages import UNLIMITED, StageCache
from voxlume.kernels.interface import Array

MOST_OVERLAY_VOXELS = 1 << 25  # a larger grid is thinned before it is copied to the host
CONTRAST_PROBES = 50_000  # values from which an overlay's contrast is set
CONTRAST_QUANTILES = (0.3, 0.9997)  # shown as transparent and as full: the background, and all but the highest peaks
NEARBY_MARGIN = 4  # radii around what is on screen, so that the cells there get all their votes
CONE_TILTS = 5  # directions from a cone's axis to its rim...
CONE_TURNS = 24  # ...and around its axis, whose ends give its outline


class OverlayChoice(NamedTuple):
    shown: str  # "votes", "gradient", or "volume" for no overlay
    iteration: int  # the pass, from 0


class Overlay(NamedTuple):
    """Bytes on the voting grid, which begins at `corner` and has `steps` of the volume's voxels."""

    data: Array
    corner: Array
    steps: Array


def _at_pass(parameters: VoteParameters, iteration: int) -> VoteParameters:
    return parameters._replace(iteration=min(iteration, parameters.iteration))


def _overlay_of(values: Array, grid: VotingGrid, corner: Array, has_directions: bool = False) -> Overlay:
    """With directions, it shows the gradient's length, of which a voter's is the root."""
    step = math.ceil((math.prod(grid.shape) / MOST_OVERLAY_VOXELS) ** (1 / 3))
    values = values[::step, ::step, ::step]
    if has_directions:
        values = values[..., 0] ** 2 + values[..., 1] ** 2 + values[..., 2] ** 2
    probe_step = values.size // CONTRAST_PROBES | 1  # odd, so that it does not keep to a few columns
    low, high = np.quantile(host(values.ravel()[::probe_step]), CONTRAST_QUANTILES).tolist()
    as_bytes = ((values - low) * (255 / (high - low or 1))).clip(0, 255).astype(np.uint8)
    return Overlay(host(as_bytes), corner - (step - 1) / 2 * grid.steps, grid.steps * step)


def _gradient_overlay(
    detector: Detector, candidates: Candidates, corner: Array, choice: OverlayChoice
) -> Overlay | None:
    if choice.shown == "volume":
        return None
    parameters = _at_pass(cast(VoteParameters, candidates.parameters), choice.iteration)
    if choice.shown == "votes":
        return _overlay_of(detector.smooth_votes(parameters), parameters.grid, corner)
    return _overlay_of(detector.voters(parameters), parameters.grid, corner, has_directions=True)


def overlay(
    data: DetectInput, settings: DetectJobSettings, candidates: Candidates, choice: OverlayChoice, engine: Engine
) -> Overlay | None:
    """The votes or the gradient that gave these candidates. The learned voters have no gradient."""
    corner = np.array(corner_of(settings.box))
    parameters = candidates.parameters
    if not isinstance(parameters, LearnedParameters):
        return _gradient_overlay(detector_for(data, settings, engine), candidates, corner, choice)
    if choice.shown != "votes":
        return None
    return _overlay_of(voting_for(data, settings, parameters, engine).smooth_votes(), parameters.grid, corner)


def nearby_candidates(
    data: DetectInput, settings: DetectJobSettings, visible: Array, choice: OverlayChoice, engine: Engine
) -> tuple[Candidates, Overlay | None] | None:
    """The gradient's first look at the box on screen, given as its two corners. None if that saves less than half."""
    if settings.voters == "learned":
        return None
    detector = detector_for(data, settings, engine)
    spacing = spacing_in_use(data, settings)
    radius, radius_z = detector.radii(settings, spacing)
    margin = NEARBY_MARGIN * np.divide((radius_z, radius, radius), spacing) + 1
    box_corner = corner_of(settings.box)
    with_margin = visible - box_corner + [-margin, margin]
    low, high = with_margin.clip(0, detector.data.shape).astype(int)
    part = detector.data[tuple(map(slice, low, high))]
    if not 0 < part.size < detector.data.size / 2:
        return None

    nearby = Detector(engine.kernels, part, StageCache(UNLIMITED))
    candidates = nearby.find_candidates(replace(settings, radius=radius, radius_z=radius_z), spacing)
    corner = low + box_corner
    return candidates.shifted(corner.tolist()), _gradient_overlay(nearby, candidates, corner, choice)


def _cone_directions(axis: Array, half_angle: float) -> Array:
    """Unit vectors that fill a cone about the axis."""
    _, across, up = np.linalg.svd(axis[None])[2]
    tilts = np.linspace(0, math.radians(half_angle), CONE_TILTS)
    turns = np.linspace(0, 2 * math.pi, CONE_TURNS, endpoint=False)
    tilt, turn = (angles.reshape(-1, 1) for angles in np.meshgrid(tilts, turns))
    sideways = np.cos(turn) * across + np.sin(turn) * up
    directions: Array = np.cos(tilt) * axis / np.linalg.norm(axis) + np.sin(tilt) * sideways
    return directions


def cone_outlines(
    data: DetectInput, settings: DetectJobSettings, candidates: Candidates, iteration: int, place: Array, engine: Engine
) -> list[Array]:
    """The cone of the voter at a place, as seen along z, y and x, in the volume's voxels. Empty if it does not vote."""
    from scipy.spatial import ConvexHull

    if isinstance(candidates.parameters, LearnedParameters):  # these vote for one voxel, and have no cone
        return []
    parameters = _at_pass(candidates.parameters, iteration)
    grid = parameters.grid
    on_grid = np.floor((place - corner_of(settings.box) + 0.5) / grid.steps).astype(int)
    if on_grid.min() < 0 or (on_grid >= grid.shape).any():
        return []
    voters = detector_for(data, settings, engine).voters(parameters)
    direction = host(voters[tuple(on_grid.tolist())]).astype(float)
    if not 0 < np.linalg.norm(direction) < math.inf:
        return []

    offsets = _cone_directions(direction, parameters.half_angle) / grid.scale
    offsets /= np.linalg.norm(offsets / grid.reach, axis=1, keepdims=True)  # out to the end of the voter's reach
    points = np.vstack((place, place + offsets * grid.steps))
    # Joggling ("QJ") lets Qhull take a cone that is flat in a view.
    hulls = [ConvexHull(np.delete(points, axis, 1), qhull_options="QJ") for axis in range(3)]
    return [points[hull.vertices] for hull in hulls]
