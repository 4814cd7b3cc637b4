"""Telling the user which part of a file a job uses, and what was assumed of its axes."""

from voxlume.compute.io.pixel_layout import PixelLayout
from voxlume.compute.model.errors import FileWarning
from voxlume.compute.model.notes import JobWarning, warn
from voxlume.compute.model.sources import Input


def warn_of_assumed_axes(source: Input, layout: PixelLayout) -> None:
    if layout.assumption:
        warn(f"{source.name} {layout.assumption}", FileWarning, flag_hint="Say which with --axes.")


def unused_time_points(source: Input, times: int) -> list[JobWarning]:
    """A time point that the user has chosen needs no word."""
    if times == 1 or source.options.time:
        return []
    text = f"{source.name} has {times} time points, and only time point 0 is used."
    return [JobWarning(text, "Choose with --time, or give --all-times.")]
