"""One file of a batch, on a thread or on a worker of a cluster: it is skipped, done or fails, and gives its row."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from voxlume.compute.io.guards import INTERRUPTIONS, reading
from voxlume.compute.io.reading import describe_pixels
from voxlume.compute.model.errors import FileError, VoxlumeError
from voxlume.compute.model.notes import JobWarning, Notes, collecting_notes
from voxlume.compute.model.python_warnings import collecting_all_warnings
from voxlume.compute.model.sources import FileSource, JobState
from voxlume.compute.runtime.executor import EngineRunner, Executor
from voxlume.compute.runtime.job import MAIN_OUTPUT, Job, Summary
from voxlume.compute.workflow.batch_folder import remove_partial_files_of, sole_writer_of
from voxlume.compute.workflow.batch_records import BatchRecord
from voxlume.compute.workflow.export_recipes import recipe_path
from voxlume.compute.workflow.jobs import JOBS
from voxlume.compute.workflow.kinds import kind_of
from voxlume.compute.workflow.running import JobRequest, load_named_files, load_sources, run_request


def _in_one_cell(warnings: Iterable[JobWarning]) -> str:
    return " ".join(map(str, warnings))


def _notes_if_self_contained(job: Job, state: JobState, executor: Executor) -> Notes | None:
    """The notes from reading the inputs, if the work needs no file but those that the state names."""
    source = state.sources[0].first_file
    if job.has_target and kind_of(source) != "cloud":  # a depth frame's camera is read only during the run
        return None
    data = load_named_files(job, load_sources(job, state.sources, executor), state.settings)
    notes: Notes = data.notes.joined(Notes(tuple(job.unused_parts(data, state.settings, executor))))
    named = [file for file in state.files if Path(file).is_file()]
    return notes if set(notes.files_read) <= set(named) else None


def _summary_if_done(job: Job, state: JobState, record: BatchRecord, executor: Executor) -> Summary | None:
    summary = record.summary
    if summary is None:
        return None
    if record.has_stamps:
        return summary if record.files_are_unchanged() else None

    # Format 1 knows nothing of companions, cameras or the names of slices, and has no warnings.
    notes = _notes_if_self_contained(job, state, executor)
    if notes is None:
        return None
    summary = {"warnings": _in_one_cell(notes.warnings), **summary}
    record.finish(summary, notes.files)
    return summary


def _overruled_axes(source: FileSource) -> tuple[JobWarning, ...]:
    """A batch gives the same axes to all its files, although some may name others."""
    given = (source.options.axes or "").upper()
    if not given or Path(source.path).is_dir():
        return ()
    with suppress(VoxlumeError), collecting_notes():
        own = describe_pixels(source.path, replace(source.options, axes=None), "volume")
        if own.axes != given and not own.assumption:
            return (JobWarning(f"{source.name} is read with the given axes {given}, but by itself as {own.axes}."),)
    return ()


def _as_row(summary: Summary) -> Summary:
    """Without its arrays, and with a column for each entry of a dict."""
    row: Summary = {}
    for key, value in summary.items():
        if isinstance(value, dict):
            row |= {f"{key}_{name}": member for name, member in value.items()}
        elif not isinstance(value, np.ndarray):
            row[key] = value
    return row


def _resume_or_run(job: Job, request: JobRequest, rerun: bool, updates: bool, executor: Executor) -> Summary:
    source = Path(request.state.sources[0].first_file.path)
    with reading(source):
        source.stat()  # a missing input is named, and not the output that it has left
    output = Path(request.outputs[MAIN_OUTPUT])
    record = BatchRecord(job.name, request.state, output)
    lacks_recipe = request.with_recipe and not Path(recipe_path(str(output))).exists()
    earlier = None if rerun or lacks_recipe else _summary_if_done(job, request.state, record, executor)
    if earlier is not None:
        return {"status": "skipped", "warnings": "", **earlier}

    has_lost_output = record.is_of_this_work and not output.exists()  # its recipe may still be there
    may_replace = record.owns_output() or has_lost_output or (updates and record.output_is_untouched())
    request = request._replace(overwrite=request.overwrite or may_replace)
    if output.is_file() and not request.overwrite:
        raise FileError(
            f"{output} already exists, and was not made from {source.name} as it is now with these settings.",
            flag_hint="To replace it, give --overwrite, or in the window tick Replace results.",
        )
    if record.was_interrupted:
        remove_partial_files_of(output)
    record.claim()
    try:
        report = run_request(job, request, executor)
    except BaseException:
        record.release()
        raise
    summary = _as_row(report.summary)
    summary["warnings"] = _in_one_cell(report.notes.warnings + _overruled_axes(request.state.sources[0].first_file))
    record.finish(summary, report.notes.files)
    return {"status": "done", **summary}


def row_for(
    job: str, request: JobRequest, subfolder: str | None, rerun: bool, updates: bool, runner: EngineRunner
) -> Summary:
    """The job goes by its name, since this may be sent to another machine.

    With `updates`, an output that was made with other settings is replaced, unless it has been changed by hand.
    """
    row = {"input": request.state.sources[0].first_file.path, "output": request.outputs[MAIN_OUTPUT]}
    if subfolder is not None:
        row |= {"condition": subfolder.partition("/")[0], "subfolder": subfolder}
    with collecting_all_warnings() as collector, sole_writer_of(Path(row["output"])):
        start = time.monotonic()
        try:
            outcome = _resume_or_run(JOBS[job], request, rerun, updates, Executor(runner=runner))
        except INTERRUPTIONS:
            raise
        except BaseException as error:  # whatever one file provokes, also a panic in Rust, the rest go on
            is_expected = isinstance(error, VoxlumeError)
            cause = str(error) if is_expected else f"{row['input']} has failed ({type(error).__name__}: {error})."
            return {
                **row,
                "output": "",
                "status": "failed",
                "error": cause,
                "warnings": _in_one_cell(collector.warnings),
            }
    return {**row, **outcome, "seconds": round(time.monotonic() - start, 3)}
