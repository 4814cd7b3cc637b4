"""The work on one chunk, which runs on a thread or on a worker of a cluster. `chunks.py` hands it out.

A chunk is a box of the whole volume's voting grid. It is blurred by the same rows of the same filters, and padded with
a margin that covers all that its peaks depend on. A *block* is the part of the source that is read for it.
"""

import math
from collections.abc import Sequence

import numpy as np

from voxlume.compute.detect.boxes import Slices, box_corner, box_shape, padded_box, shifted_box
from voxlume.compute.detect.evidence import Peaks
from voxlume.compute.detect.filters import ResampledExcerpt, gaussian_reach
from voxlume.compute.detect.grid import VotingGrid, resampling_to_source
from voxlume.compute.detect.voting import VOTE_BLUR, VoteParameters, VotingStages, score_scale
from voxlume.compute.runtime.backends import host
from voxlume.compute.runtime.engine import Engine
from voxlume.compute.runtime.executor import EngineRunner
from voxlume.compute.runtime.stages import StageCache
from voxlume.kernels.interface import Array, Kernels

CACHED_BYTES_PER_VOXEL = 22  # one set of voters (12), its votes (4) and their smoothing (4), with a little to spare
CACHED_EXTRA_BYTES = 1 << 20  # for the peaks
SEAM_TOLERANCE = 0.01  # source voxels: a peak this near to a seam is kept on both sides, lest rounding lose it


def margins(parameters: VoteParameters) -> list[int]:
    """Along each axis, how many voxels of the grid around a peak it depends on."""
    passes = parameters.iteration + 1
    result = []
    for reach, radius in zip(parameters.grid.reach, parameters.grid.radii, strict=True):
        gradient = 1
        voting = passes * (reach + gaussian_reach(VOTE_BLUR * radius))
        turning = (passes - 1) * reach
        suppression = int(radius) + 2  # a higher peak within one radius suppresses it
        result.append(gradient + voting + turning + suppression)
    return result


def _padded(box: Slices, parameters: VoteParameters) -> Slices:
    """The box with its margins, as far as the grid goes."""
    return padded_box(box, margins(parameters), parameters.grid.shape)


def _blur_for(box: Slices, grid: VotingGrid, blur: float) -> ResampledExcerpt:
    """What turns a block of the source into this box of `VotingStages.blurred`."""
    sigmas = [blur * radius for radius in grid.source_radii]
    return ResampledExcerpt(grid.source, grid.shape, sigmas, box)


def _read_block(data: Array, box: Slices, parameters: VoteParameters) -> Array:
    return data[_blur_for(box, parameters.grid, parameters.blur).box]


class Chunk(VotingStages):
    """The stages of voting in one box. The `flicker` is the whole volume's, on the host."""

    def __init__(
        self, kernels: Kernels, data: Array, parameters: VoteParameters, box: Slices, block: Array, flicker: Array
    ) -> None:
        voxels = math.prod(box_shape(box))
        super().__init__(kernels, data, StageCache(CACHED_BYTES_PER_VOXEL * voxels + CACHED_EXTRA_BYTES))
        self.corner = box[0].start, box[1].start, box[2].start
        excerpt = _blur_for(box, parameters.grid, parameters.blur)
        self._blurred = self.on_device(block).filtered(kernels, excerpt.apply)
        # Only holes need the block again, and it may be the largest array here.
        self._block = block if self.has_holes else np.empty((0, 0, 0))
        self._block_corner = box_corner(excerpt.box)
        self._flicker = kernels.to_device(flicker[box[0]])

    def block(self) -> tuple[Array, Array]:
        return self._block, self._block_corner

    def blurred(self, grid: VotingGrid, blur: float) -> Array:
        return self._blurred

    def flicker(self, grid: VotingGrid, blur: float) -> Array:
        return self._flicker


def blurred_probes(data: Array, grid: VotingGrid, blur: float, probes: Slices, runner: EngineRunner) -> Array:
    """On the host: the blurred volume at some voxels of the grid, which `probes` selects with strides."""
    excerpt = _blur_for(probes, grid, blur)
    block = data[excerpt.box]

    def apply_blur(engine: Engine) -> Array:
        stages = VotingStages(engine.kernels, data, None)
        return host(stages.on_device(block).filtered(engine.kernels, excerpt.apply))

    return runner(apply_blur)


def peaks_in_box(
    data: Array, trials: Sequence[VoteParameters], box: Slices, flicker: Array, runner: EngineRunner
) -> list[Peaks]:
    """For each trial, the peaks that lie in a box of the grid. The trials differ only in sign."""
    common = trials[0]
    padded = _padded(box, common)
    block = _read_block(data, padded, common)

    def vote(engine: Engine) -> list[Peaks]:
        chunk = Chunk(engine.kernels, data, common, padded, block, flicker)
        return [chunk.peaks(parameters) for parameters in trials]

    return [_inside(peaks, box, common.grid) for peaks in runner(vote)]


def _inside(peaks: Peaks, box: Slices, grid: VotingGrid) -> Peaks:
    """Without the peaks of the margin, which belong to other chunks."""
    low = grid.to_source(box_corner(box) - 0.5)
    high = grid.to_source(np.array([part.stop for part in box]) - 0.5)
    outside_by = abs(peaks.positions - peaks.positions.clip(low, high))
    return peaks.take(np.flatnonzero((outside_by <= SEAM_TOLERANCE).all(axis=1)))


def votes_in_box(data: Array, parameters: VoteParameters, flicker: Array, source_box: Slices, engine: Engine) -> Array:
    """On the host: what `Detector.full_votes` has in a box of the source, which may have strides."""
    grid = parameters.grid
    to_source = resampling_to_source(grid, source_box)
    padded = _padded(to_source.box, parameters)
    # Neither the block nor the scaled votes have a name, so that each is freed once it is used.
    chunk = Chunk(engine.kernels, data, parameters, padded, _read_block(data, padded, parameters), flicker)
    unpadded = shifted_box(to_source.box, np.negative(chunk.corner))
    scale = np.float32(score_scale(grid))
    return host(to_source.apply(engine.kernels, chunk.smooth_votes(parameters)[unpadded] * scale))
