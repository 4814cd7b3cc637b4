"""Pictures of the voting, to blend over a volume: the voters' weights, their directions, and the votes.

They come from the stages of a single run, so a volume that is done in chunks has none.
"""

import math
from typing import NamedTuple

import numpy as np

from voxlume.compute.detect.detection import Candidates
from voxlume.compute.detect.detector import Detector
from voxlume.compute.detect.gradient_run import detector_for
from voxlume.compute.detect.grid import VotingGrid
from voxlume.compute.detect.inputs import DetectInput, corner_of
from voxlume.compute.detect.learned.scores import logistic
from voxlume.compute.detect.learned.voting import LearnedParameters, LearnedVoting
from voxlume.compute.detect.learned_run import voting_for
from voxlume.compute.detect.settings import DetectJobSettings
from voxlume.compute.detect.voting import VoteParameters
from voxlume.compute.runtime.backends import host
from voxlume.compute.runtime.engine import Engine
from voxlume.kernels.interface import WAY, WEIGHT, Array

MOST_OVERLAY_VOXELS = 1 << 25  # a larger grid is thinned before it is copied to the host
CONTRAST_PROBES = 50_000  # values from which an overlay's contrast is set
CONTRAST_QUANTILES = (0.3, 0.9997)  # shown as transparent and as full: the background, and all but the highest peaks
UNIT_LENGTH = 127  # of a direction in signed bytes


class OverlayChoice(NamedTuple):
    shown: str  # "weights", "directions", "votes", or "volume" for no overlay
    iteration: int  # the gradient's pass, from 0

    def at_pass(self, parameters: VoteParameters) -> VoteParameters:
        return parameters._replace(iteration=min(self.iteration, parameters.iteration))


class VotingOverlay(NamedTuple):
    """Bytes on the voting grid, which begins at `corner` and has `steps` of the volume's voxels."""

    data: Array  # the weights or the votes
    corner: Array
    steps: Array
    directions: Array | None = None  # (Z, Y, X, 3) of UNIT_LENGTH, in which a cell is a sphere


def overlay(
    data: DetectInput, settings: DetectJobSettings, candidates: Candidates, choice: OverlayChoice, engine: Engine
) -> VotingOverlay | None:
    """Of the voting that gave these candidates."""
    corner = np.array(corner_of(settings.box))
    parameters = candidates.parameters
    if isinstance(parameters, LearnedParameters):
        return learned_overlay(voting_for(data, settings, parameters, engine), corner, choice)
    return gradient_overlay(detector_for(data, settings, engine), parameters, corner, choice)


def learned_overlay(voting: LearnedVoting, corner: Array, choice: OverlayChoice) -> VotingOverlay | None:
    if choice.shown == "volume":
        return None
    grid = voting.parameters.grid
    if choice.shown == "votes":
        return _placed(_stretched(_thinned(voting.smooth_votes())), None, grid, corner)
    voters = _thinned(voting.voters())
    weights = logistic(voters[..., WEIGHT])
    ways = voters[..., WAY:] if choice.shown == "directions" else None
    return _placed(weights, ways, grid, corner)


def gradient_overlay(
    detector: Detector, parameters: VoteParameters, corner: Array, choice: OverlayChoice
) -> VotingOverlay | None:
    if choice.shown == "volume":
        return None
    parameters = choice.at_pass(parameters)
    if choice.shown == "votes":
        return _placed(_stretched(_thinned(detector.smooth_votes(parameters))), None, parameters.grid, corner)
    voters = _thinned(detector.voters(parameters))
    directions = voters if choice.shown == "directions" else None
    return _placed(_stretched(_lengths(voters)), directions, parameters.grid, corner)


def _thinning_step(shape: tuple[int, ...]) -> int:
    axes = 2 if shape[0] == 1 else 3
    return math.ceil(math.pow(math.prod(shape[:3]) / MOST_OVERLAY_VOXELS, 1 / axes))


def _thinned(values: Array) -> Array:
    step = _thinning_step(values.shape)
    return values[::step, ::step, ::step]


def _lengths(vectors: Array) -> Array:
    lengths: Array = np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2 + vectors[..., 2] ** 2)
    return lengths


def _stretched(values: Array) -> Array:
    """To between 0 and 1."""
    probe_step = values.size // CONTRAST_PROBES | 1  # odd, so that it does not keep to a few columns
    low, high = np.quantile(host(values.ravel()[::probe_step]), CONTRAST_QUANTILES).tolist()
    shares: Array = ((values - low) / (high - low or 1)).clip(0, 1)
    return shares


def _placed(shares: Array, vectors: Array | None, grid: VotingGrid, corner: Array) -> VotingOverlay:
    """Both arrays are thinned, and lie on the device."""
    step = _thinning_step(grid.shape)
    directions = None
    if vectors is not None:
        lengths = _lengths(vectors).clip(np.finfo(np.float32).tiny, None)
        directions = host((UNIT_LENGTH * (vectors / lengths[..., None])).astype(np.int8))
    as_bytes = host((255 * shares).round().astype(np.uint8))
    return VotingOverlay(as_bytes, corner - (step - 1) / 2 * grid.steps, grid.steps * step, directions)
