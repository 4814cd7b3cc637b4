"""Detection chunk by chunk, for volumes that do not fit the memory.

The voting grid is cut into boxes, each box is a task (see `chunk_tasks.py`), and their peaks are merged. Flicker,
polarity and the threshold are taken from the whole volume, so the centres are those of a single run.
"""

import itertools
import math
from collections.abc import Sequence
from functools import partial
from typing import cast

import numpy as np

from voxlume.compute.detect.boxes import Slices, box_shape, split_box
from voxlume.compute.detect.chunk_tasks import blurred_probes, margins, peaks_in_box, votes_in_box
from voxlume.compute.detect.detector import Detector
from voxlume.compute.detect.evidence import Peaks
from voxlume.compute.detect.grid import VotingGrid
from voxlume.compute.detect.voting import VoteParameters, flicker_strides
from voxlume.compute.model.lazy import LazyArray
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.runtime.stages import StageCache, stage
from voxlume.kernels.interface import Array, Kernels

BYTES_PER_VOXEL = 40  # of the source: the most that a single run needs
STAGE_BYTES_PER_VOXEL = 26  # of a chunk's grid: the blurred volume, and the stages that it caches
CHUNK_BYTES = 600 << 20  # the most for one chunk, however much memory there is
THREADS = 2  # so that one chunk can be read while another is computed

DUPLICATE_DISTANCE = 0.1  # grid voxels: peaks this near to a seam, and to each other, are one peak that was found twice

# Lazy votes are computed in cubes of the source.
CUBE_PADDING = 1.5  # the factor by which the margins are taken to lengthen a cube's side; tuned
LEAST_CUBE_SIDE = 16  # voxels


def fits_in_memory(kernels: Kernels, data: Array) -> bool:
    """Whether to detect in one run: where that takes at most half the memory, and for a lazy volume one chunk's."""
    budget = kernels.memory_bytes() // 2
    if isinstance(data, LazyArray):
        budget = min(budget, CHUNK_BYTES)
    return BYTES_PER_VOXEL * data.size <= budget


class ChunkedDetector(Detector):
    """Finds the cells of a volume of any size. The executor computes the chunks."""

    def __init__(self, kernels: Kernels, data: Array, cache: StageCache, executor: Executor, memory: int = 0) -> None:
        """`memory` is the bytes that the executor's back end has, where that is not the back end of `kernels`."""
        super().__init__(kernels, data, cache)
        self.executor = executor
        usable = (memory or kernels.memory_bytes()) // 2  # as for a single run
        self.budget = min(CHUNK_BYTES, usable // THREADS)

    @stage
    def peaks_for(self, trials: tuple[VoteParameters, ...]) -> list[Peaks]:
        """The peaks of each trial, from one reading of each chunk. The trials differ only in sign."""
        common = trials[0]
        boxes = _boxes(common, self.data.dtype.itemsize, self.budget)
        flicker = self.flicker(common.grid, common.blur)
        tasks = [partial(peaks_in_box, self.data, trials, box, flicker) for box in boxes]
        by_box = self.executor.each(tasks, "Voting, chunk", THREADS)
        by_trial = zip(*by_box, strict=True)
        return [_merged(parts, common.grid, boxes) for parts in by_trial]

    @stage
    def flicker(self, grid: VotingGrid, blur: float) -> Array:
        """On the host. The chunks gather the same probes that a single run takes."""
        strides_yx = flicker_strides(grid)
        if strides_yx is None:
            return np.zeros(grid.shape[0], np.float32)
        strides = (1, *strides_yx)
        shape = [math.ceil(side / stride) for side, stride in zip(grid.shape, strides, strict=True)]
        probes = np.empty(shape, np.float32)
        first_pass = VoteParameters(grid, blur, sign=1, cone_angle=30)  # the boxes depend on neither of these two
        places = []
        tasks = []
        for box in _boxes(first_pass, self.data.dtype.itemsize, self.budget):
            place, in_grid = _probes_in(box, strides)
            if probes[place].size:
                places.append(place)
                tasks.append(partial(blurred_probes, self.data, grid, blur, in_grid))
        parts = self.executor.each(tasks, "Measuring brightness, chunk", THREADS)
        for place, part in zip(places, parts, strict=True):
            probes[place] = part
        return self.kernels.median_changes(self.kernels.to_device(probes))

    def full_votes(self, parameters: VoteParameters) -> Array:
        """Lazy: the votes of what is indexed are computed again."""
        flicker = self.flicker(parameters.grid, parameters.blur)
        read = partial(self._read_votes, parameters, flicker)
        return cast(Array, LazyArray(parameters.grid.source, np.float32, read))

    def _read_votes(self, parameters: VoteParameters, flicker: Array, box: Slices) -> Array:
        """The votes in a box of the source, computed in cubes that fit the budget."""
        padded_side = (self.budget / BYTES_PER_VOXEL) ** (1 / 3)
        side = max(int(padded_side / CUBE_PADDING), LEAST_CUBE_SIDE)
        votes = np.empty(box_shape(box), np.float32)
        for place, cube in split_box(box, (side, side, side)):
            votes[place] = self.executor.compute(partial(votes_in_box, self.data, parameters, flicker, cube))
        return votes


def _boxes(parameters: VoteParameters, itemsize: int, budget: int) -> list[Slices]:
    """Cut the grid into boxes that each need at most `budget` bytes, or else are no larger than their margins."""
    grid = parameters.grid
    margin = np.array(margins(parameters))
    # For each voxel of the grid: the stages, two blocks of the source, and one in float32 that is filtered along z.
    bytes_per_voxel = STAGE_BYTES_PER_VOXEL + math.prod(grid.steps) * 2 * itemsize + 4 * math.prod(grid.steps[1:])
    counts = np.ones(3, int)
    while True:
        sides = np.ceil(grid.shape / counts).astype(int)
        padded_voxels = np.minimum(sides + 2 * margin, grid.shape).prod()
        if padded_voxels * bytes_per_voxel <= budget or (sides <= margin).all():
            break
        longest = (sides / margin).argmax()  # in margins, since a cut there adds the least overlap
        counts[longest] += 1
    parts = [_even_parts(side, count) for side, count in zip(grid.shape, counts, strict=True)]
    return list(itertools.product(*parts))


def _even_parts(length: int, count: int) -> list[slice]:
    cuts = np.linspace(0, length, count + 1).astype(int).tolist()
    return [slice(start, stop, 1) for start, stop in itertools.pairwise(cuts)]


def _probes_in(box: Slices, strides: Sequence[int]) -> tuple[Slices, Slices]:
    """Of the voxels at multiples of the strides, those in a box: their place among all such, and in the grid."""
    place = []
    in_grid = []
    for part, stride in zip(box, strides, strict=True):
        first = math.ceil(part.start / stride)
        stop = math.ceil(part.stop / stride)
        place.append(slice(first, stop))
        in_grid.append(slice(first * stride, (stop - 1) * stride + 1, stride))
    return tuple(place), tuple(in_grid)


def _merged(parts: Sequence[Peaks], grid: VotingGrid, boxes: Sequence[Slices]) -> Peaks:
    """The peaks of all boxes. One that lies on a seam, and was found on both sides, is kept once."""
    from scipy.spatial import KDTree

    peaks = Peaks(*(np.concatenate(column) for column in zip(*parts, strict=True)))
    in_grid = (peaks.positions + 0.5) / grid.steps  # from the grid's corner, so that seams lie at whole numbers
    on_seam = np.zeros(len(in_grid), bool)
    for axis in range(3):
        seams = {box[axis].start for box in boxes} - {0}
        for seam in seams:
            on_seam |= np.abs(in_grid[:, axis] - seam) < DUPLICATE_DISTANCE
    seam_peaks = np.flatnonzero(on_seam)
    pairs = KDTree(in_grid[seam_peaks]).query_pairs(DUPLICATE_DISTANCE, output_type="ndarray")
    duplicates = seam_peaks[pairs[:, 1]]
    keep = np.ones(len(in_grid), bool)
    keep[duplicates] = False
    return peaks.take(keep)
