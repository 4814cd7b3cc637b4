"""Running any job from its sources to its outputs, through the pipeline that it declares."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from voxlume.compute.io.atomic import require_writable, written_together
from voxlume.compute.io.formats import checked_suffix
from voxlume.compute.model.notes import Notes, collecting_notes
from voxlume.compute.model.settings import named_files
from voxlume.compute.model.sources import FileSource, Input, JobState, ResultSource, SentData, Source
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.runtime.job import Job, Sendable, Summary
from voxlume.compute.workflow.export_recipes import recipe_path, write_export_recipe
from voxlume.compute.workflow.flags import output_flags
from voxlume.compute.workflow.ignored_flags import ignored_by_formats, ignored_for_data, warnings_for
from voxlume.compute.workflow.jobs import JOBS
from voxlume.compute.workflow.output_paths import refuse_shared_outputs, refuse_to_replace_inputs


class JobRequest(NamedTuple):
    state: JobState
    outputs: Mapping[str, str]  # each output's name with its path
    overwrite: bool = False
    settings_files: Sequence[str] = ()  # that the settings were read from, such as a recipe
    typed: Mapping[str, str] = {}  # the settings and reading options that the user gave as flags, each with its flag
    with_recipe: bool = False  # a recipe is written beside each output
    together: bool = False  # the sources are loaded by the job's `TogetherRule`
    batch_size: int = 1  # how many runs like it there are

    @property
    def paths(self) -> list[str]:
        """Of all files that are written."""
        outputs = list(self.outputs.values())
        return outputs + (list(map(recipe_path, outputs)) if self.with_recipe else [])


class Report(NamedTuple):
    summary: Summary
    notes: Notes


def sendable_of(source: ResultSource) -> Sendable:
    sendable = JOBS[source.job].outputs[source.output].sendable
    assert sendable is not None
    return sendable


def _compute_sent(source: ResultSource, executor: Executor) -> tuple[SentData, Notes]:
    sender = JOBS[source.job]
    settings = source.state.settings
    data = load_named_files(sender, load_sources(sender, source.state.sources, executor), settings)
    result = sender.run(data, settings, executor)
    with collecting_notes() as collector:  # such as what a merge cannot keep
        sent = SentData(source.name, sendable_of(source).data(result), source.options, source.first_file)
    return sent, result.notes._replace(automatic={}).joined(collector.notes())


def load_sources(job: Job, sources: Sequence[Source], executor: Executor, together: bool = False) -> Any:
    """The job's data. Files are read, and other jobs' results are computed; its notes cover both."""
    inputs: list[Input] = []
    notes = Notes()
    for source in sources:
        if isinstance(source, FileSource):
            inputs.append(source)
        else:
            sent, sender_notes = _compute_sent(source, executor)
            inputs.append(sent)
            notes = notes.joined(sender_notes)
    with collecting_notes() as collector:
        data = job.together.load(inputs) if together and job.together else job.load(inputs)
    return data._replace(notes=notes.joined(collector.notes()))


def load_named_files(job: Job, data: Any, settings: Any) -> Any:
    """The data, with the files that the settings name, such as a reference image."""
    with collecting_notes() as collector:
        data = job.load_named_files(data, settings)
    return data._replace(notes=data.notes.joined(collector.notes()))


def run_for_outputs(job: Job, data: Any, settings: Any, outputs: Mapping[str, str], executor: Executor) -> Any:
    """A result that holds all that these outputs need."""
    job.check_outputs(data, settings, outputs)
    options: dict[str, Any] = {}
    for name, path in outputs.items():
        options |= job.outputs[name].run_options(path)
    return job.run(data, settings, executor, **options)


def files_in_folders(job: Job, data: Any, outputs: Mapping[str, str]) -> list[str]:
    """Those that may be written for the outputs which are folders."""
    listers = ((job.outputs[name].files_in_folder, path) for name, path in outputs.items())
    return [file for lister, path in listers if lister is not None for file in lister(path, data)]


def write_outputs(job: Job, result: Any, outputs: Mapping[str, str], overwrite: bool) -> Notes:
    """All of them or none. The notes say what a format could not hold."""
    if any(job.outputs[name].files_in_folder for name in outputs):
        refuse_to_replace_inputs(files_in_folders(job, result.data, outputs), result.notes.files_read, "folder")
    with collecting_notes() as collector, written_together():
        for name, path in outputs.items():
            job.outputs[name].write(path, result, overwrite)
    return collector.notes()


def _check_paths(job: Job, request: JobRequest) -> None:
    """Before the work, not after it."""
    refuse_to_replace_inputs(request.paths, [*request.state.files, *request.settings_files])
    refuse_shared_outputs({output_flags(name)[0]: path for name, path in request.outputs.items()})
    for name, path in request.outputs.items():
        suffixes = job.outputs[name].suffixes
        if suffixes is not None:
            checked_suffix(path, suffixes)
    folders = [path for name, path in request.outputs.items() if job.outputs[name].files_in_folder]
    for path in request.paths:
        if not (path in folders and Path(path).is_dir()):
            require_writable(Path(path), request.overwrite and path not in folders)


def _check_folders(job: Job, request: JobRequest, data: Any) -> None:
    """Likewise, but their files are known only from the data."""
    job.check_outputs(data, request.state.settings, request.outputs)
    files = files_in_folders(job, data, request.outputs)
    flags = {output_flags(name)[0]: path for name, path in request.outputs.items()}
    refuse_shared_outputs(flags | {f"the folder's {Path(file).name}": file for file in files})
    for file in map(Path, files):
        if file.exists():
            require_writable(file, request.overwrite)


def _notes_on_flags(job: Job, request: JobRequest, data: Any) -> Notes:
    """Of the flags that this input ignores."""
    files = [source for source in request.state.sources if isinstance(source, FileSource)]
    settings = request.state.settings
    ignored = ignored_by_formats(files, job.takes, request.typed, named_files(settings).values())
    ignored |= ignored_for_data(job, data, settings)
    return Notes(warnings_for(ignored, request.typed))


def run_request(job: Job, request: JobRequest, executor: Executor) -> Report:
    _check_paths(job, request)
    settings = request.state.settings
    paths = request.paths
    with collecting_notes() as collector:  # for what the engine and the libraries have to say
        data = load_named_files(job, load_sources(job, request.state.sources, executor, request.together), settings)
        collector.add(data.notes)  # at once, so that a failure does not lose the warnings
        core_seconds = job.core_seconds(data, settings)
        executor.expect(request.batch_size * core_seconds)
        if request.batch_size > 1:
            executor = executor.for_one_of_many(core_seconds)
        collector.add(Notes(tuple(job.unused_parts(data, settings, executor))))
        collector.add(_notes_on_flags(job, request, data))
        refuse_to_replace_inputs(paths, data.notes.files_read)  # with slices and companions
        _check_folders(job, request, data)
        result = run_for_outputs(job, data, settings, request.outputs, executor)
        collector.add(result.notes)
        refuse_to_replace_inputs(paths, collector.notes().files_read)  # with what the run has read, such as a camera
        summary = job.summarize(result)
        with written_together():
            collector.add(write_outputs(job, result, request.outputs, request.overwrite))
            for path in request.outputs.values() if request.with_recipe else ():
                write_export_recipe(path, job.name, request.state, result.notes.automatic, request.overwrite)
    return Report(summary, collector.notes()._replace(automatic=result.notes.automatic))
