"""A batch on the command line: from its words to its review."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from voxlume.compute.figure.chart_files import CHART_SUFFIXES, write_chart
from voxlume.compute.io.atomic import require_writable
from voxlume.compute.io.formats import checked_suffix
from voxlume.compute.model.errors import FileWarning, SettingError
from voxlume.compute.model.notes import warn
from voxlume.compute.model.settings import Settings, edits_in, from_values, reset, specs, with_files
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.runtime.job import Job, Summary
from voxlume.compute.workflow.batch import Batch, kept_correction, run_batch
from voxlume.compute.workflow.batch_folder import BatchFolder, Values
from voxlume.compute.workflow.batch_inputs import inputs_in, subfolders_of
from voxlume.compute.workflow.batch_review import condition_chart, plotted_rows, review_columns
from voxlume.compute.workflow.batch_summary import STATUSES, SUMMARY_FILE, warnings_in_words
from voxlume.compute.workflow.output_paths import file_identity, refuse_shared_outputs, refuse_to_replace_inputs
from voxlume.compute.workflow.terminal import Terminal

PLOT_OUTPUT = "plot"  # the one that a batch can write beside its main outputs


def files_in(paths: Sequence[str], job: Job, in_other_use: Sequence[str], recursive: bool) -> dict[str, str]:
    """With each folder replaced by its files. Each file has its subfolder; of several folders, each is one."""
    files: dict[str, str] = {}
    for path in paths:
        folder = Path(path)
        if not folder.is_dir():
            files[path] = ""
            continue
        subfolders = subfolders_of(inputs_in(folder, job, in_other_use, recursive), folder)
        own_name = folder.resolve().name if len(paths) > 1 else ""
        files |= {file: "/".join(filter(None, (own_name, subfolder))) for file, subfolder in subfolders.items()}
    return files


def with_correction(job: Job, batch: Batch, path: str) -> Batch:
    """With the edits among its settings added to those of that one input. Without any, the input loses its own."""
    corrected = [source.path for source in batch.inputs if file_identity(source.path) == file_identity(path)]
    if not corrected or not file_identity(path):
        raise SettingError(f"--correct must name one of the batch's inputs, and {path} is none.")
    settings = with_files(batch.settings, lambda file: str(Path(file).absolute()))
    edits = {name: value for name, value in edits_in(settings).items() if name not in job.batch.shared_edits}
    batch = batch._replace(settings=reset(batch.settings, edits))
    if edits:
        earlier = from_values(job.settings_type, kept_correction(job, batch, corrected[0]))
        edits = _joined_edits(earlier, edits)
    return batch._replace(corrections={corrected[0]: edits})


def _joined_edits(earlier: Settings, edits: Values) -> dict[str, Any]:
    """Lists, such as the added centres, are extended by what they lack. Other edits are replaced."""
    joined = edits_in(earlier)
    for name, value in edits.items():
        is_list = specs(type(earlier))[name].many
        joined[name] = tuple(dict.fromkeys(getattr(earlier, name) + value)) if is_list else value
    return joined


def _plot_key(path: str) -> str:
    return f"plot {Path(path).absolute()}"


def _may_replace_plot(path: str, batch: Batch) -> bool:
    """Also one that a batch in this folder has written, and that nobody has changed."""
    return batch.overwrite or BatchFolder(Path(batch.folder)).is_as_stamped(_plot_key(path), path)


def _check_plot(path: str, batch: Batch) -> None:
    """Before the work. The batch's own folder need not be there yet."""
    checked_suffix(path, CHART_SUFFIXES)
    refuse_to_replace_inputs([path], [*(source.path for source in batch.inputs), *batch.settings_files])
    if Path(path).absolute().parent != Path(batch.folder).absolute() or Path(batch.folder).is_dir():
        require_writable(Path(path), _may_replace_plot(path, batch))


def _write_plot(path: str, job: Job, batch: Batch, rows: Sequence[Summary], tables: Mapping[str, str]) -> None:
    assert job.batch.plotted is not None
    results = {row["input"]: row["output"] for row in rows if row["output"]}
    refuse_shared_outputs({**results, **tables, "--plot": path})
    name = job.batch.plotted.chosen(batch.settings)
    write_chart(path, condition_chart(job, rows, name), _may_replace_plot(path, batch))
    BatchFolder(Path(batch.folder)).keep_stamp(_plot_key(path), path)
    unplotted = len(rows) - len(plotted_rows(job, rows, name))
    if unplotted:
        warn(f"The plot lacks {unplotted} of the {len(rows)} files, which have no {name}.", FileWarning)


def run_and_review(job: Job, batch: Batch, plot: str | None, executor: Executor, terminal: Terminal) -> Summary:
    """The summary of the whole, with the rows in `files`."""

    def report(row: Summary) -> None:
        if "error" in row:
            terminal.say(row["error"])
        if row["warnings"]:
            terminal.warn([warnings_in_words(row)])

    if plot:
        _check_plot(plot, batch)
    with terminal.printing_warnings():
        rows = run_batch(job, batch, executor, report)
    terminal.show_table(review_columns(job, rows))

    tables = {"summary": str(Path(batch.folder, SUMMARY_FILE))}
    pooled = BatchFolder(Path(batch.folder)).pooled_table()
    if job.batch.pooled_table and pooled is not None:
        tables["pooled"] = str(pooled)
    if plot:
        with terminal.printing_warnings():
            _write_plot(plot, job, batch, rows, tables)
    counts = {status: sum(row["status"] == status for row in rows) for status in STATUSES}
    return {**counts, **tables, "files": rows}
