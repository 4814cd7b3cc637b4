"""What detection gives: the candidates, and the cells among them that reach a threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from voxlume.compute.detect.learned.voting import LearnedParameters
from voxlume.compute.detect.regions import CandidateRegions
from voxlume.compute.detect.voting import VoteParameters
from voxlume.kernels.interface import Array, Floats3

NO_VOTES = np.zeros(0, np.float32)
NO_PLACES = np.zeros((0, 3))


@dataclass(frozen=True, eq=False)
class Detection:
    """The cells that were found, and the values that were used to find them, whether given or estimated.

    Attributes
    ----------
    centres : (N, 3) float64 array
        (z, y, x) in voxels, refined below a voxel, the highest score first. In a 2-D image, z is 0.
    scores : (N,) float64 array
        With the learned voters, how sure each centre is, from 0 to 1. With the gradient, its vote, which grows with
        the cell's contrast. NaN for a centre that was added by an edit.
    votes : float32 array
        The smoothed votes in the shape of the volume, and lazy for a large lazy one. The gradient's are on the scale
        of the scores. The learned ones are 1 where all voters of a typical cell agree.
    radius : float
        The cell radius within a slice, in the units of the spacing.
    radius_z : float
        The cell radius across the slices, in the same units.
    polarity : {"bright", "dark"}
        Whether the cells are brighter or darker than their surroundings.
    threshold : float
        The least score that was accepted. An automatic one is infinite where no cell is clear.
    spacing : (float, float, float)
        The size of a voxel along z, y and x, with 1 for what is unknown.
    voters : {"gradient", "learned"}
        What aimed the voters.
    regions, deleted
        What `outline_cells` goes by: the learned voters' regions, and the centres that edits have taken away.
        Their form is not public.
    """

    centres: Array
    scores: Array
    votes: Array
    radius: float
    radius_z: float
    polarity: str
    threshold: float
    spacing: Floats3
    voters: str = "gradient"
    regions: CandidateRegions | None = field(default=None, repr=False)
    deleted: Array = field(default_factory=NO_PLACES.copy, repr=False)

    @property
    def voxel_radii(self) -> Array:
        """The cell radius along z, y and x in voxels, and at least 1."""
        radii = (self.radius_z, self.radius, self.radius)
        return np.asarray(np.maximum(np.divide(radii, self.spacing), 1))


@dataclass(frozen=True, eq=False)
class Candidates:
    """The peaks that may be cells: a detection but for the threshold, which is applied on the host."""

    parameters: VoteParameters | LearnedParameters
    positions: Array  # (N, 3) in voxels, best first
    scores: Array
    automatic_threshold: float
    radius: float
    radius_z: float
    regions: CandidateRegions | None = None

    @property
    def voters(self) -> str:
        return "learned" if isinstance(self.parameters, LearnedParameters) else "gradient"

    @property
    def polarity(self) -> str:
        return "bright" if self.parameters.sign > 0 else "dark"

    def detection(self, threshold: float | None, spacing: Floats3, votes: Array = NO_VOTES) -> Detection:
        """Those that reach the threshold, or for None the automatic one."""
        if threshold is None:
            threshold = self.automatic_threshold
        is_cell = self.scores >= threshold
        centres = self.positions.compress(is_cell, axis=0)
        scores = self.scores[is_cell]
        return Detection(
            centres,
            scores,
            votes,
            self.radius,
            self.radius_z,
            self.polarity,
            threshold,
            spacing,
            self.voters,
            self.regions,
        )

    def shifted(self, corner: Sequence[int]) -> "Candidates":
        """For a box at this `corner`, whose centres are wanted in the whole volume's voxels."""
        z, y, x = corner
        regions = None if self.regions is None else replace(self.regions, corner=(z, y, x))
        return replace(self, positions=self.positions + corner, regions=regions)
