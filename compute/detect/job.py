"""Detection as a job: its inputs, summary and script."""

import math
from collections.abc import Collection, Sequence

from voxlume.compute.detect import pipeline
from voxlume.compute.detect.conditions import CONDITIONS
from voxlume.compute.detect.inputs import corner_of
from voxlume.compute.detect.outputs import OUTPUTS, check_outputs
from voxlume.compute.detect.pipeline import DetectResult
from voxlume.compute.detect.settings import DetectJobSettings, DetectSettings
from voxlume.compute.io.inputs import is_colour_picture
from voxlume.compute.model.python_text import ScriptInput, Variable, reader_text, settings_text
from voxlume.compute.model.settings import narrowed
from voxlume.compute.runtime.job import Job, Summary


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


def _tip(settings: DetectJobSettings, typed: Collection[str]) -> str | None:
    """The default has to stay the gradient, so that earlier commands give what they gave."""
    if settings.voters == "learned" or "voters" in typed:
        return None
    return "--voters learned finds more cells in most images. Without it, the gradient aims the voters."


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
    help="find cells and their outlines in volumes and images",
    settings_type=DetectJobSettings,
    takes=("image", "depth", "volume", "folder"),
    first_choice_for=("volume", "folder"),
    edited_arrays=lambda data: [data.volume.data],
    default_channel=lambda data: data.default_channel,
    conditions=CONDITIONS,
    tip=_tip,
    load=pipeline.load,
    load_named_files=pipeline.load_named_files,
    run=pipeline.run,
    outputs=OUTPUTS,
    check_outputs=check_outputs,
    summarize=_summarize,
    output_suffix=lambda _: ".csv",
    python=_python,
)
