"""Detection as the lines of Copy as Python."""

from collections.abc import Sequence

from voxlume.compute.detect.cell_table import POLYGON_PREFIX
from voxlume.compute.detect.edits import edits_at
from voxlume.compute.detect.gates import Gate
from voxlume.compute.detect.inputs import corner_of
from voxlume.compute.detect.settings import AXES, DetectJobSettings, DetectSettings
from voxlume.compute.io.inputs import describe_volume, is_colour_picture
from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.python_text import ScriptInput, Variable, reader_text, settings_text
from voxlume.compute.model.settings import narrowed

# The starts of the columns that `measure_cells` lacks, or fills otherwise: its places are centroids, and not centres.
NOT_FROM_MEASURE_CELLS = (POLYGON_PREFIX, "score", "id", *AXES)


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


def python_lines(sources: Sequence[ScriptInput], settings: DetectJobSettings) -> list[str]:
    source = sources[0]
    if settings.all_times and not isinstance(source, Variable) and describe_volume(source).size("T") > 1:
        raise SettingError("The public functions take one time point. Copy as command, or turn off All time points.")
    lines = _python_of_volume(source, lazy=settings.box is not None)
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
    added, removed = (list(map(tuple, places.tolist())) for places in edits_at(settings, source.options.time))
    if added or removed:
        edits = f"added={added}, removed={removed}"
        lines.append(f"result = compute.edit_centres(result, {edits})")
    return lines + (_python_of_gates(source, settings) if settings.has_gates else [])


def _python_of_gates(source: ScriptInput, settings: DetectJobSettings) -> list[str]:
    """Lines that leave the measurements in `cells`, and for each whether it is `kept` and `positive`."""
    leave_out, positive = ([Gate.parse(text) for text in texts] for texts in (settings.leave_out, settings.positive))
    needs_more = any(gate.column.startswith(NOT_FROM_MEASURE_CELLS) for gate in leave_out + positive)
    if isinstance(source, Variable) or settings.box is not None or settings.measure_on or needs_more:
        raise SettingError("These gates need more than the public functions give. Copy as command.")

    def in_python(gate: Gate) -> str:
        return f"(cells[{gate.column!r}] {'==' if gate.comparison == '=' else gate.comparison} {gate.limit!r})"

    arguments = [reader_text("read_volume", source, channel=None), "labels"]
    arguments += [f"{name}={getattr(settings, name)}" for name in ("spacing", "ring_width") if getattr(settings, name)]
    lines = [
        "labels = compute.outline_cells(volume, result)",
        f"cells = compute.measure_cells({', '.join(arguments)})",
        "kept = " + (" & ".join(f"~{in_python(gate)}" for gate in leave_out) or "cells['id'] > 0"),
    ]
    return lines + (["positive = " + " & ".join(["kept", *map(in_python, positive)])] if positive else [])
