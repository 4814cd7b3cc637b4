"""What detection gives: the candidates, and the cells among them that reach a threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from voxlume.compute.detect.voting import VoteParameters
from voxlume.kernels.interface import Array, Floats3

NO_VOTES = np.zeros(0, np.float32)


@dataclass(frozen=True, eq=False)
class Detection:
    """The cells that were found, and the values that were used to find them, whether given or estimated.

    Attributes
    ----------
    centres : (N, 3) float64 array
        (z, y, x) in voxels, refined below a voxel, the highest score first. In a 2-D image, z is 0.
    scores : (N,) float64 array
        The vote at each centre, which grows with the cell's contrast. NaN for a centre that was added by an edit.
    votes : float32 array
        The smoothed votes in the shape of the volume, on the scale of the scores. Lazy for a large lazy volume.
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
    """

    centres: Array
    scores: Array
    votes: Array
    radius: float
    radius_z: float
    polarity: str
    threshold: float
    spacing: Floats3

    @property
    def voxel_radii(self) -> Array:
        """The cell radius along z, y and x in voxels, and at least 1."""
        radii = (self.radius_z, self.radius, self.radius)
        return np.asarray(np.maximum(np.divide(radii, self.spacing), 1))


@dataclass(frozen=True, eq=False)
class Candidates:
    """The peaks that may be cells: a detection but for the threshold, which is applied on the host."""

    parameters: VoteParameters
    positions: Array  # (N, 3) in voxels, best first
    scores: Array
    automatic_threshold: float
    radius: float
    radius_z: float

    @property
    def polarity(self) -> str:
        return "bright" if self.parameters.sign > 0 else "dark"

    def detection(self, threshold: float | None, spacing: Floats3, votes: Array = NO_VOTES) -> Detection:
        """Those that reach the threshold, or for None the automatic one."""
        if threshold is None:
            threshold = self.automatic_threshold
        is_cell = self.scores >= threshold
        centres = self.positions[is_cell]
        scores = self.scores[is_cell]
        return Detection(centres, scores, votes, self.radius, self.radius_z, self.polarity, threshold, spacing)

    def shifted(self, corner: Sequence[int]) -> "Candidates":
        """For a box at this `corner`, whose centres are wanted in the whole volume's voxels."""
        return replace(self, positions=self.positions + corner)
