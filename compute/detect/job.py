"""Detection as a job."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from voxlume.compute.detect import loading, pipeline, time_lapse
from voxlume.compute.detect.batch_rules import BATCH_RULES
from voxlume.compute.detect.conditions import CONDITIONS
from voxlume.compute.detect.estimate import MOST_VOXELS
from voxlume.compute.detect.inputs import DetectInput
from voxlume.compute.detect.nuclear_channel import suggested_channel
from voxlume.compute.detect.outputs import OUTPUTS, check_outputs
from voxlume.compute.detect.pipeline import DetectResult
from voxlume.compute.detect.script import python_lines
from voxlume.compute.detect.settings import DetectJobSettings
from voxlume.compute.detect.summary import summarize
from voxlume.compute.io.inputs import as_time_lapse, describe_as_read
from voxlume.compute.io.parts import unused_time_points
from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.notes import JobWarning
from voxlume.compute.model.settings import changed_fields
from voxlume.compute.model.sources import FileSource, Source
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.runtime.job import Job

# For each voxel, by the voters; measured on cells of radius 6. The learned voters have most of their outlines already.
FINDING_CORE_SECONDS = {"gradient": 1.2e-7, "learned": 2.4e-7}
MEASURING_CORE_SECONDS = {"gradient": 2.6e-7, "learned": 2e-8}
RADIUS_SEARCH_RUNS = 4  # that search takes as long as this many runs on its box


def _run(
    data: DetectInput, settings: DetectJobSettings, executor: Executor, **options: Any
) -> DetectResult | time_lapse.TimeLapseCells:
    if time_lapse.runs_all_times(data, settings):
        return time_lapse.run(data, settings, executor)
    return pipeline.run(data, settings, executor, **options)


def _core_seconds(data: DetectInput, settings: DetectJobSettings) -> float:
    times = data.volume.times if time_lapse.runs_all_times(data, settings) else 1
    voxels = data.volume.data.size
    searched = min(voxels, MOST_VOXELS) * RADIUS_SEARCH_RUNS if settings.radius is None else 0
    finding = (times * voxels + searched) * FINDING_CORE_SECONDS[settings.voters]
    return finding + (times * voxels * MEASURING_CORE_SECONDS[settings.voters] if settings.measure else 0)


def _tip(settings: DetectJobSettings, typed: Collection[str]) -> str | None:
    """The default has to stay the gradient, so that earlier commands give what they gave."""
    if settings.voters == "learned" or "voters" in typed:
        return None
    return "--voters learned finds more cells in most images. Without it, the gradient aims the voters."


def _unused_parts(data: DetectInput, settings: DetectJobSettings, executor: Executor) -> list[JobWarning]:
    """The default channel has to stay too, so a better one is only named."""
    source, channels = data.source, data.channels
    assert source is not None and channels is not None

    def in_words(channel: int) -> str:
        name = channels.names[channel]
        return f"channel {channel} ({name})" if name else f"channel {channel}"

    warnings = []
    if source.options.channel is None and len(channels.names) > 1:
        suggested = suggested_channel(data, executor)
        better = "" if suggested is None else f"The nuclei seem to be in {in_words(suggested)}. "
        if data.channel is not None:
            text = f"{source.name} has {len(channels.names)} channels, and only {in_words(data.channel)} is used"
            warnings.append(JobWarning(f"{better}{text} to find the cells.", "Choose with --channel."))
        elif better:
            text = f"{better}The cells of {source.name} are sought in the mean of its colours."
            warnings.append(JobWarning(text, "Choose with --channel."))
    return warnings if settings.all_times else warnings + unused_time_points(source, data.volume.times)


def _command_settings(sources: Sequence[Source], settings: DetectJobSettings) -> DetectJobSettings:
    """What was sent is measured on the file that it came from."""
    if isinstance(sources[0], FileSource) or settings.measure_on:
        return settings
    origin = sources[0].first_file
    if changed_fields(origin.options).keys() <= {"channel", "time"}:
        time = origin.options.time if describe_as_read(origin).size("T") > 1 else None
        return replace(settings, measure_on=str(Path(origin.path).absolute()), measure_time=time)
    if settings.has_gates:
        raise SettingError(f"No command can say how {origin.name} is read for measuring. Save a workspace instead.")
    return replace(settings, measure=False)


DETECT = Job(
    name="detect",
    title="Vote",
    help="find, outline and measure cells in volumes and images",
    settings_type=DetectJobSettings,
    takes=("image", "depth", "volume", "folder"),
    first_choice_for=("volume", "folder"),
    edited_arrays=lambda data: [data.volume.data],
    default_channel=lambda data: data.default_channel,
    conditions=CONDITIONS,
    tip=_tip,
    source_for=lambda source, settings: as_time_lapse(source) if settings.all_times else source,
    load=loading.load,
    load_named_files=loading.load_named_files,
    run=_run,
    core_seconds=_core_seconds,
    unused_parts=_unused_parts,
    batch=BATCH_RULES,
    outputs=OUTPUTS,
    check_outputs=check_outputs,
    summarize=summarize,
    output_suffix=lambda *_: ".csv",
    command_settings=_command_settings,
    python=python_lines,
)
