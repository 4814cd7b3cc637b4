"""A job's state as the command, or the Python, that gives its result. What another job has sent is computed first."""

import itertools
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from voxlume.compute.io.formats import writable_suffixes
from voxlume.compute.model.data import Cloud
from voxlume.compute.model.errors import SettingError, VoxlumeError
from voxlume.compute.model.notes import collecting_notes
from voxlume.compute.model.python_text import ScriptInput, Variable
from voxlume.compute.model.settings import changed_fields, named_files
from voxlume.compute.model.sources import FileSource, Input, JobState, SentData, Source
from voxlume.compute.runtime.job import MAIN_OUTPUT, Job
from voxlume.compute.workflow.flags import output_flags, words_for
from voxlume.compute.workflow.ignored_flags import ignored_beside_others, ignored_by_formats, ignored_for_data
from voxlume.compute.workflow.jobs import JOBS
from voxlume.compute.workflow.running import sendable_of

SCRIPT_MODULES = ("numpy",)  # that a job's lines may use


def _is_batch(job: Job, state: JobState) -> bool:
    return len(state.sources) > 1 and not job.has_target


def _is_together(job: Job, state: JobState) -> bool:
    return job.together is not None and len(state.sources) > 2


def _stem(state: JobState) -> str:
    return Path(state.sources[0].name).stem


def _input_like(source: Source) -> Input:
    """An input of the same kind, for which no sender has to compute."""
    if isinstance(source, FileSource):
        return source
    if sendable_of(source).suffix in writable_suffixes("cloud"):
        return SentData(source.name, Cloud(np.eye(3)), source.options)
    return source.first_file  # its equalized copy has its shape and type


def _ignored(job: Job, state: JobState) -> set[str]:
    """The settings and reading options that the command would warn of. The input is read only if that depends on it."""
    options = state.sources[0].options
    ignored = {*ignored_beside_others(state.settings), *ignored_beside_others(options)}
    given = {*changed_fields(state.settings), *changed_fields(options)} - ignored
    inputs = list(map(_input_like, state.sources))
    with collecting_notes(), suppress(VoxlumeError):  # the command itself will say what is wrong with a file
        files = [source for source in inputs if isinstance(source, FileSource)]
        ignored.update(ignored_by_formats(files, job.takes, given, named_files(state.settings).values()))
        if any(given.intersection(condition.names) for condition in job.conditions):
            ignored.update(ignored_for_data(job, job.load(inputs), state.settings))
    return ignored


def _commands(job: Job, state: JobState, output: str, path: str, numbers: Iterator[int]) -> list[list[str]]:
    """The words of the command that writes one output, after those of the commands that make its inputs."""
    if len({source.options for source in state.sources}) > 1:
        raise SettingError("These files are read with different options, which one command cannot say. Copy as Python.")
    commands = []
    inputs = []
    for source in state.sources:
        if isinstance(source, FileSource):
            inputs.append(str(Path(source.path).absolute()))
            continue
        sender = JOBS[source.job]
        if _is_batch(sender, source.state):
            raise SettingError(f"No command merges several results of {sender.title}. Copy as Python.")
        if getattr(source.state.settings, "all_times", False):
            raise SettingError(f"No command writes one time point of a whole time-lapse from {sender.title}.")
        sent = f"./{_stem(source.state)}-{sender.name}-{next(numbers)}{sendable_of(source).suffix}"
        commands += _commands(sender, source.state, source.output, sent, numbers)
        inputs.append(sent)
    ignored = _ignored(job, state)
    settings = job.command_settings(state.sources, state.settings)
    flags = [*words_for(settings, ignored), *words_for(state.sources[0].options, ignored)]
    if _is_together(job, state):
        flags.insert(0, "--together")
    return [*commands, ["voxlume", job.name, *inputs, output_flags(output)[0], path, *flags]]


def _quoted_for_powershell(word: str) -> str:
    if re.fullmatch(r"[\w-]+|-?[0-9.]+", word):
        return word
    return "'" + re.sub(r"['‘’‚‛]", r"\g<0>\g<0>", word) + "'"  # it takes all of these for quotes


def as_command(job: Job, state: JobState, powershell: bool = os.name == "nt", output: str = MAIN_OUTPUT) -> str:
    """For a POSIX shell, or on Windows for PowerShell. It writes into the folder that it is run in."""
    if _is_batch(job, state):
        path = f"./{job.name}-results"
    else:
        path = f"./{_stem(state)}-{job.name}{job.output_suffix(Path(state.sources[0].name), state.settings)}"
    commands = _commands(job, state, output, path, itertools.count(1))
    if powershell:
        return "\n".join(" ".join(map(_quoted_for_powershell, words)) for words in commands)
    return "\n".join(map(shlex.join, commands))


def _script(job: Job, state: JobState, numbers: Iterator[int]) -> tuple[list[str], list[ScriptInput]]:
    """The lines, and the job's inputs as the lines know them."""
    lines = []
    inputs: list[ScriptInput] = []
    for source in state.sources:
        if isinstance(source, FileSource):
            inputs.append(source)
            continue
        sender_lines, sender_inputs = _script(JOBS[source.job], source.state, numbers)
        variable = Variable(f"sent_{next(numbers)}", source.options)
        lines += [*sender_lines, f"{variable.name} = {sendable_of(source).python(sender_inputs)}", ""]
        inputs.append(variable)
    return lines + job.python(inputs, state.settings), inputs


def as_python(job: Job, state: JobState) -> str:
    """It leaves what the public function gives in `result`."""
    lines, _ = _script(job, state, itertools.count(1))
    body = "\n".join(lines)
    imports = [f"import {module}" for module in SCRIPT_MODULES if f"{module}." in body]
    return "\n".join([*imports, "from voxlume import compute", "", body, ""])
