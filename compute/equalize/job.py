"""Equalization as a job: its inputs, outputs, summary and script."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from voxlume.compute.equalize import pipeline
from voxlume.compute.equalize.conditions import CONDITIONS
from voxlume.compute.equalize.pipeline import EqualizeInput, EqualizeResult
from voxlume.compute.equalize.settings import EqualizeJobSettings, EqualizeSettings
from voxlume.compute.equalize.time_lapse import EqualizedTimeLapse, runs_all_times
from voxlume.compute.io.formats import checked_suffix, writable_formats, writable_suffixes
from voxlume.compute.io.inputs import as_time_lapse, describe_as_read
from voxlume.compute.io.parts import unused_time_points
from voxlume.compute.io.reading import describe_pixels
from voxlume.compute.io.time_lapse_writer import TIME_LAPSE_SUFFIXES, write_time_lapse
from voxlume.compute.io.writing import suffix_like, write_any
from voxlume.compute.model.data import Image, Volume
from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.notes import JobWarning
from voxlume.compute.model.python_text import ScriptInput, Variable, reader_text, settings_text
from voxlume.compute.model.settings import narrowed
from voxlume.compute.model.sources import FileSource
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.runtime.job import MAIN_OUTPUT, BatchRules, Job, Output, Sendable, Summary

CORE_SECONDS_PER_VALUE = 1e-9  # measured on CLAHE


def _run(data: EqualizeInput, settings: EqualizeJobSettings, executor: Executor) -> EqualizeResult | EqualizedTimeLapse:
    if runs_all_times(data, settings):
        return EqualizedTimeLapse(data, settings, executor, data.notes)
    return pipeline.run(data, settings, executor)


def _core_seconds(data: EqualizeInput, settings: EqualizeJobSettings) -> float:
    picture = data.time_lapse if data.time_lapse is not None and runs_all_times(data, settings) else data.picture
    return CORE_SECONDS_PER_VALUE * picture.data.size


def _unused_parts(data: EqualizeInput, settings: EqualizeJobSettings, executor: Executor) -> list[JobWarning]:
    if settings.all_times or data.source is None or not isinstance(data.original, Volume):
        return []
    return unused_time_points(data.source, data.original.times)


def _check_outputs(data: EqualizeInput, settings: EqualizeJobSettings, outputs: Mapping[str, str]) -> None:
    if runs_all_times(data, settings):
        checked_suffix(outputs[MAIN_OUTPUT], TIME_LAPSE_SUFFIXES)
    elif data.picture.stack:
        checked_suffix(outputs[MAIN_OUTPUT], writable_suffixes("volume"))


def _write(path: str, result: EqualizeResult | EqualizedTimeLapse, overwrite: bool) -> None:
    if isinstance(result, EqualizedTimeLapse):
        write_time_lapse(path, result.time_lapse(), overwrite)
    else:
        write_any(path, result.with_metadata(), overwrite)


def _sent(result: EqualizeResult | EqualizedTimeLapse) -> Image | Volume:
    """One time point, with the table that it has in the whole."""
    return result.own_time_point().with_metadata() if isinstance(result, EqualizedTimeLapse) else result.with_metadata()


def _summarize(result: EqualizeResult | EqualizedTimeLapse) -> Summary:
    pixels = result.data.picture.data
    summary = {"method": result.settings.method, "shape": list(pixels.shape), "type": str(pixels.dtype)}
    return summary | ({"times": result.time_lapse().times} if isinstance(result, EqualizedTimeLapse) else {})


def _is_stack(source: ScriptInput) -> bool:
    if isinstance(source, Variable) or source.options.channel is not None or source.options.time:
        return True
    return not describe_pixels(source.path, source.options).is_image


def _python(sources: Sequence[ScriptInput], job_settings: EqualizeJobSettings) -> list[str]:
    source = sources[0]
    if job_settings.all_times and isinstance(source, FileSource) and describe_as_read(source).size("T") > 1:
        raise SettingError("The public functions take one time point. Copy as command, or turn off All time points.")
    settings = narrowed(job_settings, EqualizeSettings)
    if source.options.channel is not None:  # the one that is read becomes channel 0
        own = [(0, low, high) for channel, low, high in settings.limits if channel == source.options.channel]
        settings = replace(settings, limits=tuple(own))
    if _is_stack(source):
        image = reader_text("read_volume", source, channel=source.options.channel)
    else:
        image = reader_text("read_image", source)
    return [f"image = {image}", f"result = compute.equalize(image, {settings_text(settings)})"]


def _python_of_sent(sources: Sequence[ScriptInput]) -> str:
    if _is_stack(sources[0]):
        return "compute.Volume(result, image.spacing, image.unit, rgb=image.rgb, metadata=image.metadata)"
    spacing = "image.metadata.get('spacing', (None, None, None))"
    return f"compute.Volume(result[None], {spacing}, rgb=result.shape[2:] in ((3,), (4,)), metadata=image.metadata)"


EQUALIZE = Job(
    name="equalize",
    title="Equalize",
    help="improve the contrast of images and stacks",
    settings_type=EqualizeJobSettings,
    takes=("image", "depth", "volume", "folder"),
    first_choice_for=("image", "depth"),
    conditions=CONDITIONS,
    source_for=lambda source, settings: as_time_lapse(source) if settings.all_times else source,
    load=pipeline.load,
    load_named_files=pipeline.load_named_files,
    run=_run,
    core_seconds=_core_seconds,
    unused_parts=_unused_parts,
    batch=BatchRules(shown=("shape", "type")),
    outputs={
        MAIN_OUTPUT: Output(
            help="the result: " + ", ".join(writable_formats("image")),
            write=_write,
            suffixes=writable_suffixes("image"),
            sendable=Sendable("Equalized copy", _sent, ".tif", _python_of_sent),
        ),
    },
    check_outputs=_check_outputs,
    summarize=_summarize,
    output_suffix=lambda path, _: suffix_like(path, "image", otherwise=".tif"),
    python=_python,
)
