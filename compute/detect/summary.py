"""What the command line prints of a detection, and what a batch's summary holds of it."""

import math

import numpy as np

from voxlume.compute.detect.cell_table import CellTable
from voxlume.compute.detect.edits import edits_at
from voxlume.compute.detect.inputs import spacing_in_use
from voxlume.compute.detect.outputs import all_cells
from voxlume.compute.detect.pipeline import DetectResult
from voxlume.compute.detect.settings import AXES
from voxlume.compute.detect.time_lapse import TimeLapseCells
from voxlume.compute.runtime.job import Summary


def summarize(result: DetectResult | TimeLapseCells) -> Summary:
    cells = all_cells(result)
    counts = cells.counts()
    summary = {"count": counts.pop("count")}
    summary |= _of_time_lapse(result) if isinstance(result, TimeLapseCells) else _of_one_image(result)
    summary |= {"unit": result.data.volume.unit, **counts}

    summary |= {name: count for name, count in _edit_counts(result).items() if count}
    if cells.is_measured:
        names = [name or f"channel {channel}" for channel, name in enumerate(result.data.measured_channels.names)]
        summary["measured"] = {"dimensions": 2 if result.data.is_flat else 3, "channels": names}
        summary["average"] = {name: cells.average(name) for name in cells.averaged_names}
    return summary | _arrays(cells)


def _edit_counts(result: DetectResult | TimeLapseCells) -> dict[str, int]:
    settings = result.settings
    if isinstance(result, TimeLapseCells):
        return {
            "added": len(settings.added + settings.added_at),
            "removed": len(settings.removed + settings.removed_at),
        }
    added, removed = edits_at(settings, result.data.stack.time)
    return {"added": len(added), "removed": len(removed)}


def _arrays(cells: CellTable) -> Summary:
    columns = cells.kept_columns()
    arrays = {"centres": np.column_stack([columns[axis] for axis in AXES]), "scores": columns["score"]}
    return arrays | {key: columns[name] for key, name in (("ids", "id"), ("t", "t")) if name in columns}


def _reported_threshold(threshold: float) -> float | None:
    """An automatic one is infinite where no cell is clear."""
    return threshold if math.isfinite(threshold) else None


def _of_one_image(result: DetectResult) -> Summary:
    found = result.detection
    summary = {
        "radius": found.radius,
        "radius_z": found.radius_z,
        "polarity": found.polarity,
        "threshold": _reported_threshold(found.threshold),
        "spacing": list(found.spacing),
    }
    if result.score is not None:
        summary |= {"precision": result.score.precision, "recall": result.score.recall, "f1": result.score.f1}
    if result.outline_score is not None:
        summary["outline_f1"] = result.outline_score.f1
    return summary


def _of_time_lapse(result: TimeLapseCells) -> Summary:
    settings = result.settings
    return {
        "radius": settings.radius,
        "radius_z": settings.radius_z or settings.radius,
        "polarity": settings.polarity,
        "spacing": list(spacing_in_use(result.data, settings)),
        "time_points": len(result.tables),
        "counts": [table.kept_count for table in result.tables],
        "thresholds": [_reported_threshold(threshold) for threshold in result.thresholds],
    }
