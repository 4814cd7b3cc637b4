"""Learned voting chunk by chunk, for volumes that do not fit the memory.

The grid is cut into boxes. Each is a task for a thread or a cluster's worker, with a margin that covers all that its
peaks and regions depend on. The radius and the normalisation are the whole volume's, so the cells are those of a
single run.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np

from voxlume.compute.detect.boxes import (
    Slices,
    box_shape,
    lie_in,
    padded_box,
    split_box,
    tiles,
)
from voxlume.compute.detect.grid import VotingGrid, resampling_to_source
from voxlume.compute.detect.learned.region_store import RegionStore
from voxlume.compute.detect.learned.scores import LearnedPeaks
from voxlume.compute.detect.learned.voting import LearnedParameters, LearnedVoting, resampling_to_grid
from voxlume.compute.model.lazy import LazyArray
from voxlume.compute.runtime.backends import host, kernels_for
from voxlume.compute.runtime.engine import Engine
from voxlume.compute.runtime.executor import EngineRunner, Executor
from voxlume.compute.runtime.stages import UNLIMITED, StageCache
from voxlume.kernels.interface import Array, Kernels

# The most that a run needs
BYTES_PER_GRID_VOXEL = 80  # the network's features and its voters
BYTES_PER_VOXEL = 16  # of the source: itself, its regions, and its votes

CHUNK_BYTES = 2 << 30  # the most for one chunk. The margins are wide, so smaller chunks repeat much of the work
THREADS = 2  # so that one chunk can be read while another is computed


def _bytes_needed(grid: VotingGrid, grid_voxels: float) -> float:
    return grid_voxels * (BYTES_PER_GRID_VOXEL + BYTES_PER_VOXEL * math.prod(grid.steps))


def fits_in_memory(kernels: Kernels, data: Array, grid: VotingGrid) -> bool:
    """Whether to vote in one run: where that takes at most half the memory, and for a lazy volume one chunk's."""
    budget = kernels.memory_bytes() // 2
    if isinstance(data, LazyArray):
        budget = min(budget, CHUNK_BYTES)
    return _bytes_needed(grid, math.prod(grid.shape)) <= budget


@dataclass
class ChunkPeaksAndRegions:
    peaks: LearnedPeaks  # those in its box
    source_box: Slices
    regions: Array | None  # in the source box, numbered as the peaks of the box and its margin...
    peak_indices: Array  # ...which have these flat indices in the grid


class ChunkedVoting:
    """Votes in a volume of any size. The executor computes the chunks."""

    def __init__(self, data: Array, parameters: LearnedParameters, executor: Executor) -> None:
        self._data = data
        self._parameters = parameters
        self._executor = executor
        usable = executor.compute(lambda engine: engine.kernels.memory_bytes()) // 2  # as for a single run
        self._budget = min(CHUNK_BYTES, usable // THREADS)

    def peaks_and_regions(self, with_regions: bool) -> tuple[LearnedPeaks, Array | None]:
        """The regions are kept on the disk, and read where they are indexed."""
        grid = self._parameters.grid
        margin = _margin(self._parameters, with_regions)
        sides = self._chunk_sides(margin)
        boxes = tiles(grid.shape, sides)
        tasks = [partial(_vote_in_box, self._data, self._parameters, box, with_regions) for box in boxes]
        store = RegionStore(grid.source) if with_regions else None

        def store_regions(chunk: ChunkPeaksAndRegions) -> None:
            if store is not None and chunk.regions is not None:
                store.write(chunk.source_box, chunk.regions, chunk.peak_indices)
                chunk.regions = None  # the executor keeps every result until the last

        chunks = self._executor.each(tasks, "Voting, chunk", THREADS, store_regions)
        columns = zip(*(chunk.peaks for chunk in chunks), strict=True)
        peaks = LearnedPeaks(*map(np.concatenate, columns)).in_grid_order()
        return peaks, None if store is None else store.numbered_as(peaks.indices)

    def votes(self) -> Array:
        """Lazy: the votes of what is indexed are computed again."""
        return cast(Array, LazyArray(self._parameters.grid.source, np.float32, self._read_votes))

    def _read_votes(self, box: Slices) -> Array:
        grid = self._parameters.grid
        spans = np.multiply(self._chunk_sides(_margin(self._parameters, False)), grid.steps).astype(int)
        votes = np.empty(box_shape(box), np.float32)
        for place, source_box in split_box(box, spans.tolist()):
            votes[place] = self._executor.compute(partial(_votes_in_box, self._data, self._parameters, source_box))
        return votes

    def _chunk_sides(self, margin: int) -> list[int]:
        """Of boxes that fit the budget with their margins, or else are no larger than those."""
        grid = self._parameters.grid
        counts = np.ones(3, int)
        while True:
            sides = np.ceil(grid.shape / counts).astype(int)
            padded_voxels = np.minimum(sides + 2 * margin, grid.shape).prod(dtype=float)
            can_be_cut = (sides > margin) & (np.array(grid.shape) > 2 * margin)
            if _bytes_needed(grid, padded_voxels) <= self._budget or not can_be_cut.any():
                return cast(list[int], sides.tolist())
            counts[(sides * can_be_cut).argmax()] += 1


def _margin(parameters: LearnedParameters, with_regions: bool) -> int:
    return parameters.margin(kernels_for("cpu"), with_regions)


def _with_margin(box: Slices, parameters: LearnedParameters, with_regions: bool) -> Slices:
    """It begins where the network's blocks do."""
    alignment = parameters.network(kernels_for("cpu")).alignment
    padded = padded_box(box, [_margin(parameters, with_regions)] * 3, parameters.grid.shape)
    return tuple(slice(part.start - part.start % alignment, part.stop, 1) for part in padded)


def _source_box(box: Slices, grid: VotingGrid) -> Slices:
    """The source's voxels whose middles lie in a box of the grid."""
    return tuple(
        slice(math.ceil(part.start * step - 0.5), math.ceil(part.stop * step - 0.5), 1)
        for part, step in zip(box, grid.steps, strict=True)
    )


def _vote_in_box(
    data: Array, parameters: LearnedParameters, box: Slices, with_regions: bool, runner: EngineRunner
) -> ChunkPeaksAndRegions:
    grid = parameters.grid
    padded = _with_margin(box, parameters, with_regions)
    block = data[resampling_to_grid(grid, padded).box]
    source_box = _source_box(box, grid)

    def vote(engine: Engine) -> ChunkPeaksAndRegions:
        voting = LearnedVoting(engine.kernels, block, parameters, StageCache(UNLIMITED), padded)
        peaks = voting.peaks()
        is_own = lie_in(np.column_stack(np.unravel_index(peaks.indices, grid.shape)), box)
        regions = host(voting.regions_in(source_box)) if with_regions and all(box_shape(source_box)) else None
        return ChunkPeaksAndRegions(peaks.in_grid_order(is_own), source_box, regions, peaks.indices)

    return runner(vote)


def _votes_in_box(data: Array, parameters: LearnedParameters, source_box: Slices, engine: Engine) -> Array:
    grid = parameters.grid
    padded = _with_margin(resampling_to_source(grid, source_box).box, parameters, False)
    block = data[resampling_to_grid(grid, padded).box]
    return host(LearnedVoting(engine.kernels, block, parameters, StageCache(UNLIMITED), padded).votes_in(source_box))
