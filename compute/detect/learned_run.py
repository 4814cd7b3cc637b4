"""Finding the candidates and their regions with the learned voters, in one run or in chunks."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from voxlume.compute.detect.boxes import whole_box
from voxlume.compute.detect.detection import NO_VOTES, Candidates
from voxlume.compute.detect.inputs import DetectInput, cropped, spacing_in_use
from voxlume.compute.detect.learned.chunks import ChunkedVoting, fits_in_memory
from voxlume.compute.detect.learned.scores import AUTOMATIC_THRESHOLD, LearnedPeaks
from voxlume.compute.detect.learned.search import RadiusAndPolaritySearch
from voxlume.compute.detect.learned.size_trials import CellSize
from voxlume.compute.detect.learned.voting import LearnedParameters, LearnedVoting, cached_bytes
from voxlume.compute.detect.regions import CandidateRegions
from voxlume.compute.detect.settings import DetectJobSettings
from voxlume.compute.runtime.backends import located_like
from voxlume.compute.runtime.engine import CacheBudget, Engine
from voxlume.compute.runtime.executor import Executor
from voxlume.kernels.interface import Array

SEARCH_BYTES = 1 << 20  # of cache: the probes, and the sizes that were found


class VotingPlan(NamedTuple):
    """What is known before the voting."""

    size: CellSize
    parameters: LearnedParameters
    probes: Array
    fits_in_memory: bool

    def candidates(self, peaks: LearnedPeaks, region_labels: Array | None) -> Candidates:
        scores = peaks.scores()
        best_first = np.argsort(-scores)
        positions = peaks.positions.take(best_first, axis=0)
        regions = None if region_labels is None else CandidateRegions(region_labels, len(scores), self.probes)
        return Candidates(self.parameters, positions, scores[best_first], AUTOMATIC_THRESHOLD, *self.size, regions)


def plan_for(data: DetectInput, settings: DetectJobSettings, engine: Engine) -> VotingPlan:
    voxels = cropped(data.learned_gray, settings.box)
    budget = CacheBudget(SEARCH_BYTES, SEARCH_BYTES)
    is_stained = data.colours is not None and data.colours.is_stained
    search = engine.stages(
        "cell size",
        lambda kernels, cache: RadiusAndPolaritySearch(kernels, voxels, is_stained, cache),
        budget,
        settings.box,
    )
    spacing = spacing_in_use(data, settings)
    size, parameters = search.find(settings.radius, settings.radius_z, settings.polarity, spacing)
    return VotingPlan(size, parameters, search.probes(), fits_in_memory(engine.kernels, voxels, parameters.grid))


def needs_chunks(data: DetectInput, settings: DetectJobSettings, executor: Executor) -> bool:
    """That depends on the radius, which is estimated for it."""
    return bool(executor.scheduler) or not executor.compute(partial(plan_for, data, settings)).fits_in_memory


def voting_for(
    data: DetectInput, settings: DetectJobSettings, parameters: LearnedParameters, engine: Engine
) -> LearnedVoting:
    """The cached stages of a single run over the settings' box."""
    voxels = cropped(data.learned_gray, settings.box)
    needed = cached_bytes(math.prod(parameters.grid.shape), voxels.size)
    return engine.stages(
        "learned voting",
        lambda kernels, cache: LearnedVoting(kernels, voxels, parameters, cache),
        CacheBudget(needed, needed),
        (settings.box, parameters),
    )


def find_candidates(
    data: DetectInput, settings: DetectJobSettings, executor: Executor, with_votes: bool, with_regions: bool
) -> tuple[Candidates, Array]:
    """The candidates in the box's voxels, and the votes if they are wanted."""
    plan = executor.compute(partial(plan_for, data, settings))

    def in_one_run(engine: Engine) -> tuple[Candidates, Array]:
        voting = voting_for(data, settings, plan.parameters, engine)
        votes = NO_VOTES
        if with_votes:  # before the peaks, for which the host has to wait
            votes = located_like(data.volume.data, voting.votes_in(whole_box(plan.parameters.grid.source)))
        labels = located_like(data.volume.data, voting.regions()) if with_regions else None
        return plan.candidates(voting.peaks(), labels), votes

    if plan.fits_in_memory and not executor.scheduler:
        return executor.compute(in_one_run)
    chunked = ChunkedVoting(cropped(data.learned_gray, settings.box), plan.parameters, executor)
    return plan.candidates(*chunked.peaks_and_regions(with_regions)), chunked.votes() if with_votes else NO_VOTES
