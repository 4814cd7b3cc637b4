"""From a volume and settings to cell centres, with voters that follow the gradient.

`Detector.find_candidates` chooses the radius and the polarity, votes, and ranks the peaks that may be cells.
`Candidates.detection` then applies the threshold, so that moving the threshold recomputes nothing.
"""

import numpy as np

from voxlume.compute.detect.detection import Candidates
from voxlume.compute.detect.estimate import estimate_radii
from voxlume.compute.detect.evidence import PLAUSIBLE_AGREEMENT, Peaks, automatic_threshold, total_evidence
from voxlume.compute.detect.filters import resample
from voxlume.compute.detect.grid import VotingGrid
from voxlume.compute.detect.settings import DetectSettings
from voxlume.compute.detect.voting import VoteParameters, VotingStages, score_scale
from voxlume.compute.runtime.stages import stage
from voxlume.kernels.interface import Array, Floats3

# For each polarity, the signs of the gradient to try. Bright cells are the likelier, so they are tried last: their
# stages are then still cached.
SIGNS = {"bright": (1,), "dark": (-1,), "auto": (-1, 1)}


class Detector(VotingStages):
    """Finds the cells of a volume that fits the memory."""

    def find_candidates(self, settings: DetectSettings, spacing: Floats3) -> Candidates:
        """All the steps of detection but the threshold."""
        radius, radius_z = self.radii(settings, spacing)
        grid = VotingGrid.of(self.data.shape, (radius_z / spacing[0], radius / spacing[1], radius / spacing[2]))
        parameters, peaks = self._vote(grid, settings)
        plausible = peaks.take(peaks.agreement >= PLAUSIBLE_AGREEMENT)
        ranked = plausible.take(np.argsort(-plausible.scores, kind="stable"))
        return Candidates(parameters, ranked.positions, ranked.scores, automatic_threshold(peaks), radius, radius_z)

    def radii(self, settings: DetectSettings, spacing: Floats3) -> tuple[float, float]:
        """The radius and the radius along z, as set or estimated, in the units of the spacing."""
        if settings.radius is None:
            return self._estimated_radii(spacing, settings.polarity, settings.radius_z)
        return settings.radius, settings.radius_z or settings.radius

    @stage
    def _estimated_radii(self, spacing: Floats3, polarity: str, radius_z: float | None) -> tuple[float, float]:
        return estimate_radii(self, spacing, SIGNS[polarity], radius_z)

    def _vote(self, grid: VotingGrid, settings: DetectSettings) -> tuple[VoteParameters, Peaks]:
        """The last pass and its peaks. Where the polarity is open, the evidence of a first pass decides it."""
        trials = tuple(
            VoteParameters(grid, settings.blur, sign, settings.cone_angle) for sign in SIGNS[settings.polarity]
        )
        first_pass = trials[0]
        if len(trials) > 1:
            dark_peaks, bright_peaks = self.peaks_for(trials)
            dark, bright = trials
            if total_evidence(bright_peaks) >= total_evidence(dark_peaks):
                first_pass, peaks = bright, bright_peaks
            else:
                first_pass, peaks = dark, dark_peaks
            if settings.iterations == 1:
                return first_pass, peaks
        last_pass = first_pass._replace(iteration=settings.iterations - 1)
        (peaks,) = self.peaks_for((last_pass,))
        return last_pass, peaks

    def peaks_for(self, trials: tuple[VoteParameters, ...]) -> list[Peaks]:
        """The peaks of each trial. They differ only in sign, so a detector that works in chunks reads each once."""
        return [self.peaks(parameters) for parameters in trials]

    def full_votes(self, parameters: VoteParameters) -> Array:
        """The votes as scores, in the volume's own shape."""
        grid = parameters.grid
        # The scaled votes have no name, so that `resample` can free them after its first axis.
        return resample(self.kernels, self.smooth_votes(parameters) * np.float32(score_scale(grid)), grid.source)
