"""Detection from its input to its result. The public function, the command line, batches and the panel call this.

`run` has two halves. Voting finds the candidates, and takes nearly all the time. The threshold, the edits and the known
cells are then applied on the host, so the panel repeats only that half when they change.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from voxlume.compute.detect import gradient_run, learned_run
from voxlume.compute.detect.detection import NO_VOTES, Candidates, Detection
from voxlume.compute.detect.edits import apply_edits
from voxlume.compute.detect.extent import check_radii, small_radius_warnings
from voxlume.compute.detect.gray import ColourPicture, as_gray_volume, has_colours
from voxlume.compute.detect.inputs import DetectInput, channel_for, corner_of, spacing_in_use
from voxlume.compute.detect.known import KnownCentres, KnownLabels, read_known_cells, score_known_cells
from voxlume.compute.detect.missing import without_undeclared_fill
from voxlume.compute.detect.outline_scoring import OutlineScore, score_outlines
from voxlume.compute.detect.outlines import CellOutlines
from voxlume.compute.detect.regions import CandidateRegions
from voxlume.compute.detect.scoring import MatchScore
from voxlume.compute.detect.settings import DetectJobSettings
from voxlume.compute.io.inputs import describe_as_read, describe_volume, load_volume
from voxlume.compute.io.parts import warn_of_part
from voxlume.compute.io.pixel_layout import PixelLayout
from voxlume.compute.io.tables.stack_order import StackOrder
from voxlume.compute.model.notes import JobWarning, Notes
from voxlume.compute.model.read_options import DEFAULT_READ_OPTIONS
from voxlume.compute.model.sources import FileSource, Input
from voxlume.compute.runtime.executor import Executor
from voxlume.kernels.interface import Array


class DetectResult(NamedTuple):
    data: DetectInput
    settings: DetectJobSettings
    candidates: Candidates
    detection: Detection  # with the edits applied
    outlines: CellOutlines | None  # where the candidates have regions
    score: MatchScore | None  # against the known cells
    outline_score: OutlineScore | None  # against known labels
    notes: Notes


def load(inputs: Sequence[Input]) -> DetectInput:
    source = inputs[0]
    layout = describe_volume(source)
    default_channel = None if layout.is_colour_picture else 0
    channel = channel_for(source, default_channel)
    warn_of_part(source, layout, channel)
    volume = load_volume(source, channel)
    voxels = without_undeclared_fill(as_gray_volume(volume), source.name)
    stack = _stack_order(source, layout, channel)
    colours = ColourPicture(volume, voxels) if has_colours(volume) else None
    return DetectInput(replace(volume, data=voxels, rgb=False), source, default_channel, stack=stack, colours=colours)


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


def run(
    data: DetectInput,
    settings: DetectJobSettings,
    executor: Executor,
    with_votes: bool = False,
    with_outlines: bool = False,
) -> DetectResult:
    """The votes are those of the settings' box. After a run in chunks they are lazy, and computed where indexed."""
    if isinstance(data.known, KnownCentres):  # so that a list which cannot be placed is refused before the work
        data.known.in_voxels(data.volume, settings)
    with_regions = with_outlines or isinstance(data.known, KnownLabels)
    candidates, votes = find_candidates(data, settings, executor, with_votes, with_regions)
    return select_cells(data, settings, candidates, votes)


def check_settings(data: DetectInput, settings: DetectJobSettings) -> None:
    """Against the whole volume, so that a box may be smaller than a cell."""
    check_radii(data.volume.data.shape, settings, spacing_in_use(data, settings))


def needs_chunks(data: DetectInput, settings: DetectJobSettings, executor: Executor) -> bool:
    if settings.voters == "learned":
        return learned_run.needs_chunks(data, settings, executor)
    return gradient_run.needs_chunks(data, settings, executor)


def find_candidates(
    data: DetectInput,
    settings: DetectJobSettings,
    executor: Executor,
    with_votes: bool = False,
    with_regions: bool = False,
) -> tuple[Candidates, Array]:
    """The candidates in the whole volume's voxels, and the votes if they are wanted."""
    check_settings(data, settings)
    if settings.voters == "learned":
        candidates, votes = learned_run.find_candidates(data, settings, executor, with_votes, with_regions)
    else:
        candidates, votes = gradient_run.find_candidates(data, settings, executor, with_votes)
    if settings.box is not None:
        candidates = candidates.shifted(corner_of(settings.box))
    if with_regions and candidates.regions is None:
        candidates = replace(candidates, regions=find_regions(data, settings, candidates, executor))
    return candidates, votes


def find_regions(
    data: DetectInput, settings: DetectJobSettings, found: Candidates | Detection, executor: Executor
) -> CandidateRegions:
    """For centres that came without: the learned voters' regions for the same radii and polarity."""
    learned = replace(settings, voters="learned", radius=found.radius, radius_z=found.radius_z, polarity=found.polarity)
    candidates, _ = learned_run.find_candidates(data, learned, executor, with_votes=False, with_regions=True)
    regions = candidates.shifted(corner_of(settings.box)).regions
    assert regions is not None
    return regions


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
    outlines = None if detection.regions is None else CellOutlines(detection, data.volume.data.shape)
    outline_score = None
    if outlines is not None and isinstance(data.known, KnownLabels):
        known = data.known.labels
        pairs = ((labels, known[box]) for box, labels in outlines.parts(outlines.regions_box))
        outline_score = score_outlines(pairs, len(detection.centres))
    notes = Notes(warnings=warnings, automatic=_automatic_values(settings, detection))
    return DetectResult(data, settings, candidates, detection, outlines, score, outline_score, data.notes.joined(notes))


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
