"""Detection from its input to its result. The public function, the command line, batches and the panel call this.

`run` has two halves. Voting finds the candidates, and takes nearly all the time. The threshold, the edits and the known
cells are then applied on the host, so the panel repeats only that half when they change.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from voxlume.compute.detect.chunks import BYTES_PER_VOXEL, ChunkedDetector, fits_in_memory
from voxlume.compute.detect.detection import NO_VOTES, Candidates, Detection
from voxlume.compute.detect.detector import Detector
from voxlume.compute.detect.edits import apply_edits
from voxlume.compute.detect.extent import check_radii, small_radius_warnings
from voxlume.compute.detect.gray import as_gray_volume, spacing_of
from voxlume.compute.detect.known import KnownCentres, KnownLabels, read_known_cells, score_known_cells
from voxlume.compute.detect.missing import without_undeclared_fill
from voxlume.compute.detect.scoring import MatchScore
from voxlume.compute.detect.settings import Box, DetectJobSettings
from voxlume.compute.io.inputs import describe_as_read, describe_volume, load_volume
from voxlume.compute.io.parts import warn_of_part
from voxlume.compute.io.pixel_layout import PixelLayout
from voxlume.compute.io.tables.centres import PLAIN_STACK
from voxlume.compute.io.tables.stack_order import StackOrder
from voxlume.compute.model.data import Volume
from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.lazy import Crop, LazyArray
from voxlume.compute.model.notes import NO_NOTES, JobWarning, Notes
from voxlume.compute.model.read_options import DEFAULT_READ_OPTIONS
from voxlume.compute.model.sources import FileSource, Input
from voxlume.compute.runtime.backends import kernels_for, located_like
from voxlume.compute.runtime.engine import CacheBudget, Engine
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.runtime.stages import StageCache
from voxlume.kernels.interface import Array, Floats3

ONE_RUN_BYTES_PER_VOXEL = 26  # of cache: the input, the blur, one set of voters and its votes
PASS_BYTES_PER_VOXEL = 20  # of cache for each pass that is kept: its voters, votes and smoothed votes
PEAK_BYTES = 16 << 20  # of cache for the peaks, beside the volumes
CHUNKED_CACHE_BYTES = 1 << 30  # a chunked run caches only peaks and each slice's flicker


class DetectInput(NamedTuple):
    volume: Volume  # gray, (Z, Y, X)
    source: Input | None = None  # None for a caller's own array
    default_channel: int | None = 0  # what is used unless one is chosen; None stands for the mean of the colours
    known: KnownCentres | KnownLabels | None = None
    notes: Notes = NO_NOTES
    stack: StackOrder = PLAIN_STACK  # how the volume lies in its file

    @property
    def channel(self) -> int | None:
        """The one that is used."""
        return _channel_for(self.source, self.default_channel)

    @property
    def is_flat(self) -> bool:
        return len(self.volume.data) == 1


class DetectResult(NamedTuple):
    data: DetectInput
    settings: DetectJobSettings
    candidates: Candidates
    detection: Detection  # with the edits applied
    score: MatchScore | None  # against the known cells
    notes: Notes


def _channel_for(source: Input | None, default_channel: int | None) -> int | None:
    chosen = None if source is None else source.options.channel
    return default_channel if chosen is None else chosen


def load(inputs: Sequence[Input]) -> DetectInput:
    source = inputs[0]
    layout = describe_volume(source)
    default_channel = None if layout.is_colour_picture else 0
    channel = _channel_for(source, default_channel)
    warn_of_part(source, layout, channel)
    volume = load_volume(source, channel)
    voxels = without_undeclared_fill(as_gray_volume(volume), source.name)
    stack = _stack_order(source, layout, channel)
    return DetectInput(replace(volume, data=voxels, rgb=False), source, default_channel, stack=stack)


def _stack_order(source: Input, layout: PixelLayout, channel: int | None) -> StackOrder:
    """Sent pixels keep their place in the file that they came from, since markers are opened on that file."""
    if isinstance(source, FileSource) or source.origin is None:
        return StackOrder.of(layout, channel, source.options.time)
    chosen = source.origin.options
    return StackOrder.of(
        describe_as_read(source.origin), channel if chosen.channel is None else chosen.channel, chosen.time
    )


def load_named_files(data: DetectInput, settings: DetectJobSettings) -> DetectInput:
    if not settings.known:
        return data
    options = DEFAULT_READ_OPTIONS if data.source is None else data.source.options
    return data._replace(known=read_known_cells(settings.known, data.volume.data.shape, data.stack, options))


def run(data: DetectInput, settings: DetectJobSettings, executor: Executor, with_votes: bool = False) -> DetectResult:
    """The votes are those of the settings' box. After a run in chunks they are lazy, and computed where indexed."""
    if isinstance(data.known, KnownCentres):  # so that a list which cannot be placed is refused before the work
        data.known.in_voxels(data.volume, settings)
    candidates, votes = find_candidates(data, settings, executor, with_votes)
    return select_cells(data, settings, candidates, votes)


def spacing_in_use(data: DetectInput, settings: DetectJobSettings) -> Floats3:
    return spacing_of(data.volume, settings.spacing)


def check_settings(data: DetectInput, settings: DetectJobSettings) -> None:
    """Against the whole volume, so that a box may be smaller than a cell."""
    check_radii(data.volume.data.shape, settings, spacing_in_use(data, settings))


def corner_of(box: Box | None) -> tuple[int, int, int]:
    return (0, 0, 0) if box is None else box[:3]


def cropped(voxels: Array, box: Box | None) -> Array:
    """Without reading or copying anything."""
    if box is None:
        return voxels
    shape = tuple(min(end, side) - start for start, end, side in zip(box[:3], box[3:], voxels.shape, strict=True))
    if min(shape) <= 0:
        raise SettingError(f"box {box} holds no voxel of this volume of {voxels.shape}.")
    if isinstance(voxels, LazyArray):
        return cast(Array, LazyArray(shape, voxels.dtype, Crop(voxels, box[:3])))
    z0, y0, x0, z1, y1, x1 = box
    return voxels[z0:z1, y0:y1, x0:x1]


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
    data: DetectInput, settings: DetectJobSettings, executor: Executor, with_votes: bool = False
) -> tuple[Candidates, Array]:
    """The candidates in the whole volume's voxels, and the votes if they are wanted."""
    check_settings(data, settings)
    spacing = spacing_in_use(data, settings)

    def in_one_run(engine: Engine) -> tuple[Candidates, Array]:
        detector = detector_for(data, settings, engine)
        found = detector.find_candidates(settings, spacing)
        if not with_votes:
            return found, NO_VOTES
        return found, located_like(data.volume.data, detector.full_votes(found.parameters))

    if needs_chunks(data, settings, executor):
        candidates, votes = _in_chunks(data, settings, executor, with_votes)
    else:
        candidates, votes = executor.compute(in_one_run)
    if settings.box is not None:
        candidates = candidates.shifted(corner_of(settings.box))
    return candidates, votes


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
    return candidates, detector.full_votes(candidates.parameters) if with_votes else NO_VOTES


def select_cells(
    data: DetectInput, settings: DetectJobSettings, candidates: Candidates, votes: Array = NO_VOTES
) -> DetectResult:
    """Apply the threshold and the edits, and score the cells against the known ones."""
    detection = candidates.detection(settings.threshold, spacing_in_use(data, settings), votes)
    if settings.added or settings.removed:
        detection = apply_edits(detection, np.reshape(settings.added, (-1, 3)), np.reshape(settings.removed, (-1, 3)))
    warnings = spacing_warnings(data, settings) + small_radius_warnings(settings, detection.spacing)
    score = None
    if data.known is not None:
        score, doubts = score_known_cells(data.known, detection, data.volume, settings)
        warnings += doubts
    notes = Notes(warnings=warnings, automatic=_automatic_values(settings, detection))
    return DetectResult(data, settings, candidates, detection, score, data.notes.joined(notes))


def spacing_warnings(data: DetectInput, settings: DetectJobSettings) -> tuple[JobWarning, ...]:
    slice_step, _, pixel_size = data.volume.spacing
    is_stated = slice_step is not None and not data.volume.metadata.get("slice_spacing_is_implied")
    if settings.spacing is not None or data.is_flat or is_stated or not pixel_size:
        return ()
    name = "The volume" if data.source is None else data.source.name
    text = f"{name} does not say how far apart its slices are, so {slice_step or 1:g} is taken. Set the voxel size."
    return (JobWarning(text, "The flag is --spacing Z Y X."),)


def _automatic_values(settings: DetectJobSettings, detection: Detection) -> dict[str, object]:
    left_open = [name for name in ("radius", "radius_z", "threshold") if getattr(settings, name) is None]
    if settings.polarity == "auto":
        left_open.append("polarity")
    return {name: getattr(detection, name) for name in left_open}
