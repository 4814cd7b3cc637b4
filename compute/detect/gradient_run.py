"""Finding the candidates with the gradient's voters, in one run or in chunks."""

from dataclasses import replace
from typing import cast

from voxlume.compute.detect.chunks import BYTES_PER_VOXEL, ChunkedDetector, fits_in_memory
from voxlume.compute.detect.detection import NO_VOTES, Candidates
from voxlume.compute.detect.detector import Detector
from voxlume.compute.detect.inputs import DetectInput, cropped, spacing_in_use
from voxlume.compute.detect.settings import DetectJobSettings
from voxlume.compute.detect.voting import VoteParameters
from voxlume.compute.runtime.backends import kernels_for, located_like
from voxlume.compute.runtime.engine import CacheBudget, Engine
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.runtime.stages import StageCache
from voxlume.kernels.interface import Array

ONE_RUN_BYTES_PER_VOXEL = 26  # of cache: the input, the blur, one set of voters and its votes
PASS_BYTES_PER_VOXEL = 20  # of cache for each pass that is kept: its voters, votes and smoothed votes
PEAK_BYTES = 16 << 20  # of cache for the peaks, beside the volumes
CHUNKED_CACHE_BYTES = 1 << 30  # a chunked run caches only peaks and each slice's flicker


def needs_chunks(data: DetectInput, settings: DetectJobSettings, executor: Executor) -> bool:
    voxels = cropped(data.volume.data, settings.box)
    return bool(executor.scheduler) or not executor.compute(lambda engine: fits_in_memory(engine.kernels, voxels))


def detector_for(data: DetectInput, settings: DetectJobSettings, engine: Engine) -> Detector:
    """The cached stages of a single run over the settings' box."""
    voxels = cropped(data.volume.data, settings.box)
    budget = CacheBudget(
        one_run=ONE_RUN_BYTES_PER_VOXEL * voxels.size + PEAK_BYTES,
        kept=(BYTES_PER_VOXEL + PASS_BYTES_PER_VOXEL * settings.iterations) * voxels.size,
    )
    return engine.stages("detect", lambda kernels, cache: Detector(kernels, voxels[...], cache), budget, settings.box)


def find_candidates(
    data: DetectInput, settings: DetectJobSettings, executor: Executor, with_votes: bool
) -> tuple[Candidates, Array]:
    """The candidates in the box's voxels, and the votes if they are wanted."""

    def in_one_run(engine: Engine) -> tuple[Candidates, Array]:
        detector = detector_for(data, settings, engine)
        found = detector.find_candidates(settings, spacing_in_use(data, settings))
        if not with_votes:
            return found, NO_VOTES
        return found, located_like(data.volume.data, detector.full_votes(cast(VoteParameters, found.parameters)))

    if needs_chunks(data, settings, executor):
        return _in_chunks(data, settings, executor, with_votes)
    return executor.compute(in_one_run)


def _in_chunks(
    data: DetectInput, settings: DetectJobSettings, executor: Executor, with_votes: bool
) -> tuple[Candidates, Array]:
    voxels = cropped(data.volume.data, settings.box)
    spacing = spacing_in_use(data, settings)
    radius, radius_z = executor.compute(lambda engine: Detector(engine.kernels, voxels, None).radii(settings, spacing))
    device_memory = executor.compute(lambda engine: engine.kernels.memory_bytes())
    # The chunks compute through the executor; these kernels only put their results together.
    detector = ChunkedDetector(kernels_for("cpu"), voxels, StageCache(CHUNKED_CACHE_BYTES), executor, device_memory)
    candidates = detector.find_candidates(replace(settings, radius=radius, radius_z=radius_z), spacing)
    return candidates, detector.full_votes(cast(VoteParameters, candidates.parameters)) if with_votes else NO_VOTES
