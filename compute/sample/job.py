"""Sampling as a job: its inputs, outputs, summary and script."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from voxlume.compute.io.formats import writable_formats, writable_suffixes
from voxlume.compute.io.inputs import load_mesh
from voxlume.compute.io.tables.indices import INDEX_SUFFIXES, write_indices
from voxlume.compute.io.writing import suffix_like, write_cloud
from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.notes import JobWarning, Notes
from voxlume.compute.model.python_text import ScriptInput, reader_text, settings_text
from voxlume.compute.model.sources import FileSource
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.runtime.job import MAIN_OUTPUT, BatchRules, Condition, Job, Output, Sendable, Summary
from voxlume.compute.sample import pipeline
from voxlume.compute.sample.pipeline import SampleInput, SampleResult
from voxlume.compute.sample.settings import SampleSettings

CORE_SECONDS_PER_POINT = 4e-7  # measured


def _write_samples(path: str, result: SampleResult, overwrite: bool) -> None:
    write_cloud(path, result.samples(), overwrite=overwrite)


def _write_cleaned(path: str, result: SampleResult, overwrite: bool) -> None:
    write_cloud(path, result.cleaned(), overwrite=overwrite)


def _write_indices(path: str, result: SampleResult, overwrite: bool) -> None:
    write_indices(path, result.indices(), overwrite)


def _missing_samples(result: SampleResult) -> int:
    """Of the count, before any padding."""
    count = result.settings.wanted_count or 0
    return max(count - min(len(sampling.indices) for sampling in result.samplings), 0)


def _run(data: SampleInput, settings: SampleSettings, executor: Executor) -> SampleResult:
    """For commands and batches, where nobody sees how many samples there are."""
    result = pipeline.run(data, settings, executor)
    missing = _missing_samples(result)
    if not missing or settings.pad or settings.wanted_count is None:
        return result
    text = (
        f"Only {settings.wanted_count - missing:,} of the {settings.wanted_count:,} samples: there are no more points."
    )
    warning = JobWarning(text, flag_hint="To repeat samples up to the count, give --pad.")
    return result._replace(notes=result.notes.joined(Notes((warning,))))


def _suffix(path: Path, settings: SampleSettings) -> str:
    return suffix_like(path, "cloud", otherwise=".ply") if settings.format == "input" else f".{settings.format}"


def _summarize(result: SampleResult) -> Summary:
    """The command line and batches sample one cloud at a time."""
    (cloud,) = result.data.clouds
    (sampling,) = result.ordered()
    summary: Summary = {
        "points": len(cloud.points),
        "count": len(sampling.indices),
        "covering_radius": float(sampling.radii[-1]),
        "indices": sampling.indices,
        "radii": sampling.radii,
    }
    if missing := _missing_samples(result):
        summary["padded" if result.settings.pad else "missing"] = missing
    for normalization in result.normalizations():
        summary |= {"centre": normalization.centre.tolist(), "scale": normalization.scale}
    if result.settings.removes_any:
        summary["removed"] = result.removed
    if result.data.covers_surfaces(result.settings):
        del summary["indices"]
    return summary


def _check_outputs(data: SampleInput, settings: SampleSettings, outputs: Mapping[str, str]) -> None:
    if "indices" in outputs and data.covers_surfaces(settings):
        raise SettingError("Samples on a surface are no points of the file, and so have no indices.")


def _python_of_input(source: ScriptInput, settings: SampleSettings) -> str:
    if settings.surface and isinstance(source, FileSource) and load_mesh(source) is not None:
        return f"compute.read_mesh({source.path!r})"
    return reader_text("read_cloud", source)


def _python(sources: Sequence[ScriptInput], settings: SampleSettings) -> list[str]:
    clouds = [_python_of_input(source, settings) for source in sources]
    call = f"compute.sample_cloud(cloud, {settings_text(settings)})"
    if len(clouds) == 1:
        return [f"cloud = {clouds[0]}", f"result = {call}"]
    return [f"clouds = [{', '.join(clouds)}]", f"result = [{call} for cloud in clouds]"]


def _python_of_sent(sources: Sequence[ScriptInput]) -> str:
    """A result has points of its own for a mesh, and where they are centred and scaled."""
    if len(sources) == 1:
        return "cloud.take(result.indices) if result.points is None else compute.Cloud(result.points)"
    points = "cloud.points[picks.indices] if picks.points is None else picks.points"
    return f"compute.Cloud(numpy.vstack([{points} for cloud, picks in zip(clouds, result)]))"


SAMPLE = Job(
    name="sample",
    title="Sample",
    help="keep evenly spread points of clouds",
    settings_type=SampleSettings,
    takes=("cloud",),
    first_choice_for=("cloud",),
    edited_arrays=lambda data: [cloud.points for cloud in data.clouds],
    conditions=[
        Condition(("surface",), "to meshes", lambda data, _: bool(data.surfaces)),
        Condition(("pad",), "to a count", lambda _, settings: settings.wanted_count is not None),
    ],
    load=pipeline.load,
    run=_run,
    core_seconds=lambda data, _: CORE_SECONDS_PER_POINT * sum(len(cloud.points) for cloud in data.clouds),
    outputs={
        MAIN_OUTPUT: Output(
            help="the samples: " + ", ".join(writable_formats("cloud")),
            write=_write_samples,
            suffixes=writable_suffixes("cloud"),
            sendable=Sendable("Samples", SampleResult.samples, ".ply", _python_of_sent),
        ),
        "indices": Output(help="their indices: .txt, .csv or .npy", write=_write_indices, suffixes=INDEX_SUFFIXES),
        "cleaned": Output(
            help="all the points that cleaning leaves", write=_write_cleaned, suffixes=writable_suffixes("cloud")
        ),
    },
    check_outputs=_check_outputs,
    batch=BatchRules(shown=("points", "removed", "count", "missing", "padded", "covering_radius")),
    summarize=_summarize,
    output_suffix=_suffix,
    python=_python,
)
