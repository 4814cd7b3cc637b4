"""A batch on the command line: from its words to its review."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from voxlume.compute.figure.chart_files import CHART_SUFFIXES, write_chart
from voxlume.compute.io.atomic import require_writable
from voxlume.compute.io.formats import checked_suffix
from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.settings import changed_fields, names_of_edits, with_files, without_edits
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.runtime.job import Job, Summary
from voxlume.compute.workflow.batch import Batch, run_batch
from voxlume.compute.workflow.batch_folder import BatchFolder
from voxlume.compute.workflow.batch_inputs import inputs_in, subfolders_of
from voxlume.compute.workflow.batch_review import condition_chart, review_columns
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


def with_correction(batch: Batch, path: str) -> Batch:
    """With the edits by hand among its settings as the correction of that one input."""
    corrected = [source.path for source in batch.inputs if file_identity(source.path) == file_identity(path)]
    if not corrected or not file_identity(path):
        raise SettingError(f"--correct must name one of the batch's inputs, and {path} is none.")
    settings = with_files(batch.settings, lambda file: str(Path(file).absolute()))
    edits = {name: value for name, value in changed_fields(settings).items() if name in names_of_edits(settings)}
    return batch._replace(settings=without_edits(settings), corrections={corrected[0]: edits})


def _check_plot(path: str, batch: Batch) -> None:
    """Before the work. The batch's own folder need not be there yet."""
    checked_suffix(path, CHART_SUFFIXES)
    refuse_to_replace_inputs([path], [*(source.path for source in batch.inputs), *batch.settings_files])
    if Path(path).absolute().parent != Path(batch.folder).absolute() or Path(batch.folder).is_dir():
        require_writable(Path(path), batch.overwrite or bool(batch.corrections))


def _write_plot(path: str, job: Job, batch: Batch, rows: Sequence[Summary], tables: Mapping[str, str]) -> None:
    assert job.batch.plotted is not None
    results = {row["input"]: row["output"] for row in rows if row["output"]}
    refuse_shared_outputs({**results, **tables, "--plot": path})
    chart = condition_chart(job, rows, job.batch.plotted.chosen(batch.settings))
    write_chart(path, chart, batch.overwrite or bool(batch.corrections))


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
        _write_plot(plot, job, batch, rows, tables)
    counts = {status: sum(row["status"] == status for row in rows) for status in STATUSES}
    return {**counts, **tables, "files": rows}
