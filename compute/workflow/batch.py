"""One job's settings over many files, each with an output of its own, and a table of how each went."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from voxlume.compute.io.reading import describe_pixels
from voxlume.compute.model.errors import FileError, FileWarning, SettingError, VoxlumeError
from voxlume.compute.model.notes import collecting_notes, warn
from voxlume.compute.model.settings import edits_in, from_values, reset
from voxlume.compute.model.sources import FileSource, JobState, Source
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.runtime.job import MAIN_OUTPUT, Job, Summary
from voxlume.compute.workflow.batch_common_values import common_values
from voxlume.compute.workflow.batch_folder import BatchFolder, Values
from voxlume.compute.workflow.batch_records import record_path
from voxlume.compute.workflow.batch_summary import SUMMARY_FILE
from voxlume.compute.workflow.batch_task import row_for
from voxlume.compute.workflow.output_paths import file_identity, refuse_shared_outputs, refuse_to_replace_inputs
from voxlume.compute.workflow.running import JobRequest
from voxlume.kernels.cores import usable_cores

MOST_THREADS = 24
THREADS_PER_CORE = 1.5  # some wait for the disk, or for their turn at the GPU
MEMORY_PER_FILE_BYTE = 40  # a generous guess at a compressed file once it is decoded, with its result


class Batch(NamedTuple):
    inputs: Sequence[FileSource]
    settings: Any
    folder: str  # for the outputs
    shared: tuple[Source, ...] = ()  # follow the input in every run, as Align's target does
    overwrite: bool = False  # replace outputs that other work has made
    rerun: bool = False  # skip nothing as done
    settings_files: Sequence[str] = ()  # as in `JobRequest`
    typed: Mapping[str, str] = {}  # likewise
    with_recipe: bool = False  # likewise

    # Both go by the inputs' paths.
    subfolders: Mapping[str, str] = {}  # where the output goes. The first folder of each is the input's condition
    corrections: Mapping[str, Values] = {}  # edits by hand, in place of any that the folder has kept for the input

    updates: bool = False  # replace outputs that a batch has made with other settings, unless they were changed by hand

    def for_one_input(self, path: str) -> "Batch":
        """It keeps what the whole batch has found and written."""
        inputs = [source for source in self.inputs if source.path == path]
        return self._replace(inputs=inputs, overwrite=False, rerun=False, corrections={})


def _thread_count(inputs: Sequence[FileSource]) -> int:
    """Enough to keep the cores busy, as far as the decoded files will fit the memory."""
    paths = [Path(source.path) for source in inputs]
    largest = max((path.stat().st_size for path in paths if path.is_file()), default=0)
    by_cores = math.ceil(THREADS_PER_CORE * usable_cores())
    by_memory = psutil.virtual_memory().available // (MEMORY_PER_FILE_BYTE * largest + 1)
    return max(min(by_cores, by_memory, MOST_THREADS), 1)


def _slices_and_companions_in(folder: Path, inputs: Sequence[FileSource]) -> Iterator[str]:
    """The files that are read for those inputs which are that folder, or lie in it."""
    for source in inputs:
        path = Path(source.path).absolute()
        if file_identity(folder) in (file_identity(path), file_identity(path.parent)):
            with collecting_notes() as collector, suppress(VoxlumeError):  # its row will have the error
                describe_pixels(path, source.options, "volume")
            yield from collector.notes().files_read


def _check_outputs(batch: Batch, folder: Path, outputs: Sequence[Path]) -> None:
    """Each run guards its own inputs. This also keeps it from replacing those of the others."""
    inputs = [*JobState((*batch.inputs, *batch.shared), batch.settings).files, *batch.settings_files]
    replaces_other_files = batch.overwrite and any(
        file_identity(output) and not file_identity(record_path(output)) for output in outputs
    )
    if replaces_other_files:
        inputs += _slices_and_companions_in(folder, batch.inputs)
    refuse_to_replace_inputs([*outputs, folder / SUMMARY_FILE], inputs, choose="folder")
    refuse_shared_outputs({source.path: str(output) for source, output in zip(batch.inputs, outputs, strict=True)})


def _absolute(path: str) -> str:
    return str(Path(path).absolute())


def _plain_states(job: Job, batch: Batch) -> list[JobState]:
    settings = reset(batch.settings, job.batch.own_settings)
    return [JobState((source, *batch.shared), settings).with_files(_absolute) for source in batch.inputs]


def _subfolders(batch: Batch) -> list[str]:
    return [batch.subfolders.get(source.path, "") for source in batch.inputs]


def _with_values(job: Job, state: JobState, values: Values, output: Path) -> JobState:
    """The values come from the folder's records."""
    try:
        return replace(state, settings=from_values(job.settings_type, {**vars(state.settings), **values}))
    except SettingError as error:
        text = f"The records of {output} do not suit {job.name}. {error.text} Choose another folder."
        raise FileError(text) from None


def _final_states(
    job: Job, batch: Batch, folder: BatchFolder, states: Sequence[JobState], outputs: Sequence[Path], executor: Executor
) -> list[JobState]:
    """The plain ones, with the values that all share and each input's corrections. The first are estimated if need be."""
    inputs = [state.sources[0].first_file for state in states]
    rule = job.batch.common_values
    common: Mapping[FileSource, Values] = {}
    if states and rule is not None and rule.are_wanted(batch.settings, bool(batch.subfolders)):
        common = common_values(job, inputs, states[0].settings, folder, batch.overwrite, executor)
    corrections = folder.corrections()
    return [
        _with_values(job, state, {**common.get(source, {}), **corrections.get(output, {})}, output)
        for state, source, output in zip(states, inputs, outputs, strict=True)
    ]


def _keep_corrections(batch: Batch, folder: BatchFolder, outputs: Sequence[Path]) -> None:
    """Stores the new ones, and warns of earlier ones whose input has changed since."""
    earlier = folder.corrections()
    for source, output in zip(batch.inputs, outputs, strict=True):
        key = f"input of {output.relative_to(folder.path).as_posix()}"
        if source.path in batch.corrections:
            folder.keep_corrections({output: batch.corrections[source.path]})
            folder.keep_stamp(key, source.path)
        elif output in earlier and not folder.is_as_stamped(key, source.path):
            text = f"{source.path} has changed since it was corrected by hand. Check whether those edits still fit."
            warn(text, FileWarning, "To remove them, name it with --correct and give no edits.")


def corrections_in(job: Job, settings: Any) -> Values:
    """Those of a panel's edits by hand that a batch takes over for that file."""
    return edits_in(reset(settings, job.batch.tuning_edits))


def kept_correction(job: Job, batch: Batch, path: str) -> Values:
    """The edits by hand that the batch's folder holds for one of its inputs."""
    folder = BatchFolder(Path(batch.folder).absolute())
    batch = batch.for_one_input(path)
    (output,) = folder.outputs_for(job, _plain_states(job, batch), _subfolders(batch))
    return folder.corrections().get(output, {})


def state_in_batch(job: Job, batch: Batch, path: str, executor: Executor) -> JobState:
    """That with which a batch that has run made the output of one of its inputs."""
    folder = BatchFolder(Path(batch.folder).absolute())
    batch = batch.for_one_input(path)
    plain = _plain_states(job, batch)
    (state,) = _final_states(job, batch, folder, plain, folder.outputs_for(job, plain, _subfolders(batch)), executor)
    return state


def run_batch(
    job: Job, batch: Batch, executor: Executor, done: Callable[[Summary], None] | None = None
) -> list[Summary]:
    """A row of `summary.csv` for each input. `done` sees each as it comes."""
    folder = BatchFolder(Path(batch.folder).absolute())
    plain = _plain_states(job, batch)
    subfolders = _subfolders(batch)
    _check_outputs(batch, folder.path, folder.outputs_for(job, plain, subfolders))
    folder.prepare(subfolders, batch.overwrite)
    outputs = folder.reserve_outputs(job, plain, subfolders)
    _keep_corrections(batch, folder, outputs)
    states = _final_states(job, batch, folder, plain, outputs, executor)

    tasks = []
    for source, state, output in zip(batch.inputs, states, outputs, strict=True):
        request = JobRequest(
            state,
            {MAIN_OUTPUT: str(output)},
            batch.overwrite,
            typed=batch.typed,
            with_recipe=batch.with_recipe,
            batch_size=len(states),
        )
        updates = batch.updates or source.path in batch.corrections
        tasks.append(partial(row_for, job.name, request, batch.subfolders.get(source.path), batch.rerun, updates))

    rows: list[Summary] = []  # as they come, until all are there in the inputs' order

    def add_row(row: Summary) -> None:
        rows.append(row)
        if done is not None:
            done(row)

    try:
        rows = executor.each(tasks, "File", _thread_count(batch.inputs), add_row)
    finally:  # a batch that is cancelled has written outputs too
        if rows:
            folder.add_rows(job, rows)
    folder.remove_abandoned_files()
    for doubt in job.batch.doubts_about(rows):
        warn(doubt, FileWarning)
    return rows
