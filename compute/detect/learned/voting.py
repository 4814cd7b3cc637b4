"""Voting in which a network aims the voters: image, voters, votes, peaks, regions.

The network gives each voxel a weight, which says whether it lies in a cell, and the way to that cell's centre. The
voxel adds its weight to the voxel where that way ends, so the votes peak at the centres. The voxels that voted for a
peak are its *region*. All but the regions lie on a `VotingGrid`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxlume.compute.detect.boxes import Slices, box_corner, lie_in, shifted_box, whole_box
from voxlume.compute.detect.filters import ResampledExcerpt, gaussian_reach, resample
from voxlume.compute.detect.grid import VotingGrid, resampling_to_source
from voxlume.compute.detect.learned.contrast import NormalisationRange, normalised
from voxlume.compute.detect.learned.network import InferenceUNet, network_named
from voxlume.compute.detect.learned.scales import GRID_RADIUS, LONGEST_VOTE, dimensions_of
from voxlume.compute.detect.learned.scores import LEAST_CERTAINTY, LearnedPeaks, certainties
from voxlume.compute.detect.missing import Measurements, moved_out_of_holes
from voxlume.compute.runtime.stages import StageCache, Staged, stage
from voxlume.kernels import progress
from voxlume.kernels.interface import WEIGHT, Array, Ints3, Kernels, SubvoxelPositions

# In radii. The scores hardly depend on these three.
VOTE_BLUR = 0.2  # the sigma that smooths the votes before peaks are sought
PEAK_REACH = 0.55  # a peak is the highest vote within this
CLAIM_REACH = 0.8  # a voter belongs to the nearest peak within this of where its way ends

LEAST_VOTE = 0.02  # of a peak, in votes of a typical cell whose voters all agree
NO_WEIGHT = -20  # the logit of a hole's weight

# The image (4), the voters (20) and their smoothed votes (4), with a little for the peaks
CACHED_BYTES_PER_GRID_VOXEL = 29
CACHED_BYTES_PER_VOXEL = 4  # the regions
CACHED_EXTRA_BYTES = 1 << 20


class LearnedParameters(NamedTuple):
    """All that the votes depend on. The levels are those of the whole volume."""

    grid: VotingGrid
    levels: NormalisationRange

    @property
    def sign(self) -> int:
        return self.levels.sign

    @property
    def dimensions(self) -> int:
        return dimensions_of(self.grid.source)

    @property
    def radius(self) -> float:
        """Of a typical cell, in the grid's voxels."""
        return GRID_RADIUS[self.dimensions]

    @property
    def longest_vote(self) -> int:
        return int(LONGEST_VOTE * self.radius)

    @property
    def typical_vote(self) -> float:
        """The smoothed vote at the centre of a typical cell whose voters all agree."""
        cell_size = math.pi * self.radius**2 if self.dimensions == 2 else 4 / 3 * math.pi * self.radius**3
        return cell_size / (math.sqrt(2 * math.pi) * VOTE_BLUR * self.radius) ** self.dimensions

    def network(self, kernels: Kernels) -> InferenceUNet:
        return network_named(kernels, f"voters-{self.dimensions}d")

    def margin(self, kernels: Kernels, for_regions: bool) -> int:
        """How many voxels of the grid around it a peak depends on, or else the region of a voxel."""
        for_votes = self.network(kernels).margin + self.longest_vote + gaussian_reach(VOTE_BLUR * self.radius)
        for_peaks = for_votes + round(PEAK_REACH * self.radius) + 1
        return for_peaks + self.longest_vote + math.ceil(CLAIM_REACH * self.radius) + 1 if for_regions else for_peaks


def cached_bytes(grid_voxels: int, source_voxels: int) -> int:
    """For all stages of a `LearnedVoting`."""
    return CACHED_BYTES_PER_GRID_VOXEL * grid_voxels + CACHED_BYTES_PER_VOXEL * source_voxels + CACHED_EXTRA_BYTES


def resampling_to_grid(grid: VotingGrid, box: Slices) -> ResampledExcerpt:
    """What turns a block of the source into this box of the grid."""
    return ResampledExcerpt(grid.source, grid.shape, (0, 0, 0), box)


class LearnedVoting(Staged):
    """The votes in a box of the grid, or in all of it. Arrays lie on the device.

    `block` is the part of the source that `resampling_to_grid` asks for.
    """

    def __init__(
        self,
        kernels: Kernels,
        block: Array,
        parameters: LearnedParameters,
        cache: StageCache,
        box: Slices | None = None,
    ) -> None:
        super().__init__(kernels, cache)
        self.parameters = parameters
        self._block = block
        box = box or whole_box(parameters.grid.shape)
        self._corner = box_corner(box)
        self._resampling = resampling_to_grid(parameters.grid, box)

    @stage
    def image(self) -> tuple[Array, Array | None]:
        """Normalised, with the ground's value in large holes; and those holes, if the block has any."""
        measurements = Measurements.of(self.kernels, self._block[...])
        image = normalised(self.xp, measurements.filtered(self.kernels, self._resampling.apply), self.parameters.levels)
        if measurements.measured is None:
            return image, None
        is_hole = self.xp.isnan(image)
        image[is_hole] = 0
        return image, is_hole

    @stage
    def voters(self) -> Array:
        """(Z, Y, X, VOTER_VALUES)."""
        image, is_hole = self.image()
        progress.report("Aiming the voters")
        voters = self.parameters.network(self.kernels)(image)
        if is_hole is not None:
            voters[..., WEIGHT][is_hole] = NO_WEIGHT
        return voters

    @stage
    def smooth_votes(self) -> Array:
        votes = self.kernels.cast_votes(self.voters(), self.parameters.longest_vote)
        progress.report("Voting")
        return resample(self.kernels, votes, votes.shape, [VOTE_BLUR * self.parameters.radius] * 3)

    @stage
    def peaks(self) -> LearnedPeaks:
        parameters = self.parameters
        grid = parameters.grid
        votes = self.smooth_votes()
        image, is_hole = self.image()
        reach = round(PEAK_REACH * parameters.radius)
        found = self.kernels.vote_peaks(votes, self.voters(), image, reach, LEAST_VOTE * parameters.typical_vote)
        rows = self.kernels.to_host(found)
        centre_logits, indices_in_box, peak_votes, brightness = rows[:, 3:].T
        certainty = certainties(centre_logits, peak_votes / parameters.typical_vote, parameters.dimensions)

        on_grid = rows[:, :3] + self._corner
        voxels = np.column_stack(np.unravel_index(indices_in_box.astype(int), votes.shape)) + self._corner
        indices = np.ravel_multi_index(voxels.T, grid.shape)
        positions = grid.to_source(on_grid)
        is_kept = certainty >= LEAST_CERTAINTY
        if is_hole is not None:
            positions, is_measured = moved_out_of_holes(positions, self._block[...], box_corner(self._resampling.box))
            is_kept &= is_measured
        return LearnedPeaks(positions, on_grid, indices, certainty, brightness).in_grid_order(is_kept)

    @stage
    def regions(self) -> Array:
        return self.regions_in(whole_box(self.parameters.grid.source))

    def regions_in(self, source_box: Slices) -> Array:
        """int32: for each voxel of the source, 1 + the index of the peak that it voted for, or 0."""
        parameters = self.parameters
        voters = self.voters()
        samples = _positions_on_grid(parameters.grid, source_box, self._corner.tolist())
        peaks = self.peaks()
        progress.report("Outlining")
        shape: Ints3 = voters.shape[:3]
        reach = CLAIM_REACH * parameters.radius
        owners = self.kernels.nearest_centres(shape, peaks.on_grid - self._corner, (reach, reach, reach))
        regions = self.kernels.follow_votes(voters, owners, samples, parameters.longest_vote)
        self._mark_peaks(regions, source_box)
        return regions

    def _mark_peaks(self, regions: Array, source_box: Slices) -> None:
        """A peak's own voxel belongs to its region, so that a centre finds its region by its place alone."""
        voxels = np.rint(self.peaks().positions).astype(int)
        inside = np.flatnonzero(lie_in(voxels, source_box))
        indices = np.ravel_multi_index((voxels.take(inside, axis=0) - box_corner(source_box)).T, regions.shape)
        marked, best = np.unique(indices, return_index=True)
        regions.ravel()[self.kernels.to_device(marked)] = self.kernels.to_device((inside[best] + 1).astype(np.int32))

    def votes_in(self, source_box: Slices) -> Array:
        """The smoothed votes in a box of the source, as shares of a typical cell's."""
        grid = self.parameters.grid
        to_source = resampling_to_source(grid, source_box)
        scale = np.float32(1 / self.parameters.typical_vote)
        return to_source.apply(self.kernels, self.smooth_votes()[shifted_box(to_source.box, -self._corner)] * scale)


def _positions_on_grid(grid: VotingGrid, source_box: Slices, corner: Sequence[int]) -> list[SubvoxelPositions]:
    """Along each axis, where the source's voxels lie in the part of the grid that begins at `corner`."""
    positions = []
    for part, step, side, first in zip(source_box, grid.steps, grid.shape, corner, strict=True):
        places = ((np.arange(part.start, part.stop) + 0.5) / step - 0.5).clip(0, side - 1)
        voxels, fractions = np.divmod(places, 1)
        positions.append(SubvoxelPositions(voxels.astype(np.int32) - np.int32(first), fractions.astype(np.float32)))
    return positions
