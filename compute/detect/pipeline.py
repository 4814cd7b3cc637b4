"""Detection from its input to its result. The public function, the command line, batches and the panel call this.

`run` has four steps, and the panel repeats only those that a change concerns. Voting finds the candidates, and takes
nearly all the time. The threshold and the edits select cells from those. The cells are measured, and then gated.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from voxlume.compute.detect import gradient_run, learned_run
from voxlume.compute.detect.cell_table import CellTable
from voxlume.compute.detect.detection import NO_VOTES, Candidates, Detection
from voxlume.compute.detect.edits import edits_at, survivors, with_survivors
from voxlume.compute.detect.extent import check_radii, small_radius_warnings
from voxlume.compute.detect.inputs import DetectInput, corner_of, spacing_in_use, with_unit_of
from voxlume.compute.detect.known import KnownCentres, KnownLabels, score_known_cells
from voxlume.compute.detect.measure.measurements import measure, ring_widths
from voxlume.compute.detect.measure.sums import LabelledCells
from voxlume.compute.detect.outline_scoring import OutlineScore, score_outlines
from voxlume.compute.detect.outlines import CellOutlines
from voxlume.compute.detect.regions import CandidateRegions
from voxlume.compute.detect.scoring import MatchScore
from voxlume.compute.detect.settings import AXES, DetectJobSettings
from voxlume.compute.model.notes import JobWarning, Notes
from voxlume.compute.runtime.executor import Executor
from voxlume.kernels.interface import Array


class DetectResult(NamedTuple):
    data: DetectInput
    settings: DetectJobSettings
    candidates: Candidates
    detection: Detection  # with the edits applied
    outlines: CellOutlines | None  # where the candidates have regions
    cells: CellTable  # with a row for each of the detection's centres
    score: MatchScore | None  # against the known cells, whatever the gates leave out
    outline_score: OutlineScore | None  # against known labels
    notes: Notes


def run(
    data: DetectInput,
    settings: DetectJobSettings,
    executor: Executor,
    with_votes: bool = False,
    with_outlines: bool = False,
    with_table: bool = False,
) -> DetectResult:
    """The votes are those of the settings' box. After a run in chunks they are lazy, and computed where indexed.

    The cells are measured if a gate needs that, or `with_table` unless the settings turn it off.
    """
    data = with_unit_of(data, settings)
    if isinstance(data.known, KnownCentres):  # so that a list which cannot be placed is refused before the work
        data.known.in_voxels(data.volume, settings)
    measures = settings.has_gates or (with_table and settings.measure)
    if measures:
        ring_widths(settings.ring_width, spacing_in_use(data, settings), data.is_flat)  # likewise
    with_regions = with_outlines or measures or isinstance(data.known, KnownLabels)
    candidates, votes = find_candidates(data, settings, executor, with_votes, with_regions)
    result = select_cells(data, settings, candidates, votes)
    return with_gates(with_measurements(result, executor) if measures else result, settings)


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
    data = with_unit_of(data, settings)
    detection = candidates.detection(settings.threshold, spacing_in_use(data, settings), votes)
    # A cell's id is its rank among the candidates, which neither the threshold nor an edit changes.
    ids = np.arange(1, len(detection.centres) + 1)
    added, removed = edits_at(settings, data.stack.time)
    if len(added) or len(removed):
        keep = survivors(detection, added, removed)
        ids = np.append(ids[keep], len(candidates.scores) + np.arange(1, len(added) + 1))
        detection = with_survivors(detection, keep, added)
    cells = CellTable.of_centres(ids, detection.centres, detection.scores)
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
    notes = data.notes.joined(notes)
    return DetectResult(data, settings, candidates, detection, outlines, cells, score, outline_score, notes)


def with_measurements(result: DetectResult, executor: Executor) -> DetectResult:
    """For a result that has outlines. The places in its table stay those of the centres."""
    outlines = result.outlines
    assert outlines is not None
    count = len(result.detection.centres)
    cells = LabelledCells(outlines.labels_in, count, outlines.shape, outlines.cells_box, outlines.regions_box)
    values = result.data.measured_channels.values
    columns = measure(cells, values, result.detection.spacing, result.settings.ring_width, executor)
    measurements = {name: column for name, column in columns.items() if name not in AXES}
    return result._replace(cells=result.cells.with_columns(measurements))


def with_gates(result: DetectResult, settings: DetectJobSettings) -> DetectResult:
    cells = result.cells.with_polygons(settings.polygon).gated(settings)
    notes = result.notes.joined(Notes(cells.gate_warnings(settings)))
    return result._replace(settings=settings, cells=cells, notes=notes)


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
