"""Cone voting for one radius and polarity: blur, voters, votes, peaks.

Each voxel is a *voter*: it adds its weight, the root of its gradient's length, to the voxels in a cone along the
gradient. The cones from a cell's edge meet at its centre, where the votes peak. In each further pass the voters turn
to the strongest vote in their cones, and the cones halve. All of this happens on a `VotingGrid`.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from voxlume.compute.detect.evidence import Peaks, agreement, chance_share
from voxlume.compute.detect.filters import resample
from voxlume.compute.detect.grid import VotingGrid
from voxlume.compute.detect.missing import Measurements, moved_out_of_holes
from voxlume.compute.runtime.stages import StageCache, Staged, stage
from voxlume.kernels import progress
from voxlume.kernels.interface import Array, Kernels

VOTE_BLUR = 0.15  # radii: the sigma that smooths the votes before peaks are sought; tuned
LEAST_FLICKER_FIELD = 6  # radii: in a narrower field, one cell can change most of a slice
FLICKER_PROBES = 48  # voxels along y and along x, at most, at which flicker is measured


class VoteParameters(NamedTuple):
    """All that a pass of voting depends on."""

    grid: VotingGrid
    blur: float  # the sigma before the gradient is taken, in radii
    sign: int  # 1 for bright cells, -1 for dark
    cone_angle: float  # the first pass's half-angle, in degrees
    iteration: int = 0  # the pass, counted from 0

    @property
    def half_angle(self) -> float:
        """Of this pass's cone, in degrees."""
        return float(self.cone_angle / 2**self.iteration)

    @property
    def cos_phi(self) -> float:
        return math.cos(math.radians(self.half_angle))


class VotingStages(Staged):
    """The votes of one (Z, Y, X) volume. Arrays lie on the device, and from `blurred` on they lie on the grid.

    Holes in the volume are NaN in `blurred`. The kernel takes a difference with NaN for 0, so they cast no votes.
    """

    corner = (0, 0, 0)  # where its arrays begin in the grid; a chunk's begin elsewhere

    def __init__(self, kernels: Kernels, data: Array, cache: StageCache | None) -> None:
        super().__init__(kernels, cache)
        self.data = data
        self.has_holes = False  # known once the data has been put on the device

    def on_device(self, part: Array) -> Measurements:
        measurements = Measurements.of(self.kernels, part)
        self.has_holes |= measurements.measured is not None
        return measurements

    def block(self) -> tuple[Array, Array]:
        """The part of the source that its arrays come from, and where that begins."""
        return self.data, np.zeros(3, int)

    @stage
    def volume(self) -> Measurements:
        return self.on_device(self.data)

    @stage
    def blurred(self, grid: VotingGrid, blur: float) -> Array:
        sigmas = [blur * radius for radius in grid.source_radii]
        return self.volume().filtered(self.kernels, partial(resample, shape=grid.shape, sigmas=sigmas))

    @stage
    def flicker(self, grid: VotingGrid, blur: float) -> Array:
        """The change of brightness across each slice that most of its voxels share: lamp flicker, or fading with depth."""
        strides = flicker_strides(grid)
        if strides is None:
            return self.kernels.to_device(np.zeros(grid.shape[0], np.float32))
        stride_y, stride_x = strides
        probes = self.blurred(grid, blur)[:, ::stride_y, ::stride_x]
        return self.kernels.median_changes(probes)

    @stage
    def voters(self, parameters: VoteParameters) -> Array:
        """(Z, Y, X, 3): each voxel's direction, whose length is its weight."""
        grid = parameters.grid
        if parameters.iteration == 0:
            # From central differences, which span two voxels, to the gradient per radius, pointing into the cells
            z, y, x = (parameters.sign * radius / 2 for radius in grid.radii)
            blurred = self.blurred(grid, parameters.blur)
            return self.kernels.voters(blurred, (z, y, x), self.flicker(grid, parameters.blur))
        previous = parameters._replace(iteration=parameters.iteration - 1)
        voters = self.voters(previous)
        return self.kernels.turn_voters(voters, self.smooth_votes(previous), grid.reach, previous.cos_phi, grid.scale)

    @stage
    def votes(self, parameters: VoteParameters) -> Array:
        """For each voxel, the summed weight of the voters that have it in their cones."""
        voters = self.voters(parameters)
        progress.report(f"Voting, pass {parameters.iteration + 1}" if parameters.iteration else "Voting")
        return self.kernels.vote(voters, parameters.grid.reach, parameters.cos_phi, parameters.grid.scale)

    @stage
    def smooth_votes(self, parameters: VoteParameters) -> Array:
        votes = self.votes(parameters)
        sigmas = [VOTE_BLUR * radius for radius in parameters.grid.radii]
        return resample(self.kernels, votes, votes.shape, sigmas)

    @stage
    def peaks(self, parameters: VoteParameters) -> Peaks:
        """The local maxima of the smoothed votes, with the evidence for each.

        Later passes place a peak, but they sharpen chance peaks as much as true ones: the first pass judges it.
        """
        grid = parameters.grid
        first_pass = parameters._replace(iteration=0)
        smooth_votes = self.smooth_votes(parameters)
        rows = self._peak_rows(smooth_votes, first_pass, self.voters(first_pass))
        positions = grid.to_source(rows[:, :3] + self.corner)
        vote, first_vote, weight_in_reach, voxels_in_reach = rows[:, 3:].T
        if self.has_holes:
            voxels_in_reach = self._measured_in_reach(smooth_votes, first_pass)
        scores = (first_vote if parameters.iteration else vote) * score_scale(grid)

        hit_share = first_vote / np.maximum(weight_in_reach, 1e-30)
        measured_voters = voxels_in_reach / grid.oversampling  # interpolated voxels add no evidence
        chance = chance_share(grid.shape[0], grid.reach, first_pass.cos_phi, grid.scale)
        peaks = Peaks(positions, scores, agreement(hit_share, measured_voters, chance, parameters.cone_angle))
        if not self.has_holes:
            return peaks
        positions, is_measured = moved_out_of_holes(positions, *self.block())
        return peaks._replace(positions=positions).take(is_measured)

    def _peak_rows(self, smooth_votes: Array, first_pass: VoteParameters, voters: Array) -> Array:
        grid = first_pass.grid
        return self.kernels.peaks(smooth_votes, self.votes(first_pass), voters, grid.reach, grid.scale)

    def _measured_in_reach(self, smooth_votes: Array, first_pass: VoteParameters) -> Array:
        """For each peak, the voxels in its reach that are no holes, and at least 1: their weight, if each weighs 1."""
        blurred = self.blurred(first_pass.grid, first_pass.blur)
        unit_voters = self.xp.zeros((*blurred.shape, 3), np.float32)
        unit_voters[..., 0] = ~self.xp.isnan(blurred)
        _, _, count, _ = self._peak_rows(smooth_votes, first_pass, unit_voters)[:, 3:].T
        return np.asarray(np.maximum(count, 1))


def score_scale(grid: VotingGrid) -> float:
    """From votes to scores. A score is a vote for each voxel of a cell, so that it does not depend on the grid."""
    cell_size = math.prod(radius for radius, side in zip(grid.radii, grid.shape, strict=True) if side > 1)
    return 1 / cell_size


def flicker_strides(grid: VotingGrid) -> tuple[int, int] | None:
    """How far apart, in y and x, the voxels lie that flicker is measured at. None where it is not measured."""
    depth, height, width = grid.shape
    _, ry, rx = grid.radii
    if depth == 1 or min(height / ry, width / rx) < LEAST_FLICKER_FIELD:
        return None
    return math.ceil(height / FLICKER_PROBES), math.ceil(width / FLICKER_PROBES)
