"""Detection as a job: its inputs, outputs, summary and script."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import psutil

from voxlume.compute.detect import pipeline
from voxlume.compute.detect.conditions import CONDITIONS
from voxlume.compute.detect.inputs import DetectInput, corner_of, cropped
from voxlume.compute.detect.pipeline import DetectResult
from voxlume.compute.detect.settings import DetectJobSettings, DetectSettings
from voxlume.compute.io.formats import writable_suffixes
from voxlume.compute.io.inputs import is_colour_picture
from voxlume.compute.io.tables.centres import WRITTEN_SUFFIXES, CentreList, write_centres
from voxlume.compute.io.writing import write_volume
from voxlume.compute.model.data import Volume
from voxlume.compute.model.errors import DataError
from voxlume.compute.model.python_text import ScriptInput, Variable, reader_text, settings_text
from voxlume.compute.model.settings import narrowed
from voxlume.compute.runtime.job import MAIN_OUTPUT, Job, Output, Summary

VOTE_BYTES_PER_VOXEL = 6  # float32, and half as much again while it is computed and written


def _check_outputs(data: DetectInput, settings: DetectJobSettings, outputs: Mapping[str, str]) -> None:
    voxels = cropped(data.volume.data, settings.box)
    if "votes" in outputs and VOTE_BYTES_PER_VOXEL * voxels.size > psutil.virtual_memory().available:
        raise DataError(
            "The votes of this volume do not fit the memory. Export those of a box.", flag_hint="The flag is --box."
        )


def _write_centres(path: str, result: DetectResult, overwrite: bool) -> None:
    found = result.detection
    data = result.data
    image_name = "" if data.source is None else data.source.name
    centres = CentreList(
        found.centres, found.scores, found.spacing, data.volume.unit, image_name, data.is_flat, data.stack
    )
    write_centres(path, centres, overwrite)


def _write_votes(path: str, result: DetectResult, overwrite: bool) -> None:
    found = result.detection
    write_volume(path, Volume(np.asarray(found.votes), found.spacing, result.data.volume.unit), overwrite=overwrite)


def _summarize(result: DetectResult) -> Summary:
    found = result.detection
    summary = {
        "count": len(found.centres),
        "radius": found.radius,
        "radius_z": found.radius_z,
        "polarity": found.polarity,
        "threshold": found.threshold if math.isfinite(found.threshold) else None,
        "spacing": list(found.spacing),
    }
    if result.score is not None:
        summary |= {"precision": result.score.precision, "recall": result.score.recall, "f1": result.score.f1}
    if result.outline_score is not None:
        summary["outline_f1"] = result.outline_score.f1
    return summary | {"unit": result.data.volume.unit, "centres": found.centres, "scores": found.scores}


def _python_of_volume(source: ScriptInput, lazy: bool) -> list[str]:
    """Lines that leave the channel to detect in, or a colour picture, in `volume`."""
    channel = source.options.channel
    if isinstance(source, Variable):
        has_channels = "volume.data.ndim == 4" + (" and not volume.rgb" if channel is None else "")
        return [
            f"volume = {source.name}",
            f"if {has_channels}:",
            f"    volume = compute.Volume(volume.data[..., {channel or 0}], volume.spacing, metadata=volume.metadata)",
        ]
    more: dict[str, object] = {}
    if channel is None and is_colour_picture(source):
        more["channel"] = None
    if lazy:
        more["lazy"] = True
    return [f"volume = {reader_text('read_volume', source, **more)}"]


def _python(sources: Sequence[ScriptInput], settings: DetectJobSettings) -> list[str]:
    lines = _python_of_volume(sources[0], lazy=settings.box is not None)
    if settings.box is not None:
        z0, y0, x0, z1, y1, x1 = settings.box
        part = f"volume.data[{z0}:{z1}, {y0}:{y1}, {x0}:{x1}]"
        lines.append(f"volume = compute.Volume({part}, volume.spacing, rgb=volume.rgb, metadata=volume.metadata)")
    arguments = ["volume", settings_text(narrowed(settings, DetectSettings))]
    if settings.spacing is not None:
        arguments.append(f"spacing={settings.spacing}")
    lines.append(f"result = compute.detect_centres({', '.join(arguments)})")
    if settings.box is not None:
        lines.append(f"result.centres[:] += {corner_of(settings.box)}")
    if settings.added or settings.removed:
        edits = f"added={list(settings.added)}, removed={list(settings.removed)}"
        lines.append(f"result = compute.edit_centres(result, {edits})")
    return lines


DETECT = Job(
    name="detect",
    title="Vote",
    help="find cell centres in volumes and images",
    settings_type=DetectJobSettings,
    takes=("image", "depth", "volume", "folder"),
    first_choice_for=("volume", "folder"),
    edited_arrays=lambda data: [data.volume.data],
    default_channel=lambda data: data.default_channel,
    conditions=CONDITIONS,
    load=pipeline.load,
    load_named_files=pipeline.load_named_files,
    run=pipeline.run,
    outputs={
        MAIN_OUTPUT: Output(
            help="the centres: .csv, .napari.csv, or .xml for Fiji's Cell Counter",
            write=_write_centres,
            suffixes=WRITTEN_SUFFIXES,
        ),
        "votes": Output(
            help="the votes, as a TIFF",
            write=_write_votes,
            suffixes=writable_suffixes("volume"),
            run_options={"with_votes": True},
        ),
    },
    check_outputs=_check_outputs,
    summarize=_summarize,
    output_suffix=lambda _: ".csv",
    python=_python,
)
