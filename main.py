"""Voxlume: equalize images, find cell centres, sample point clouds and align scans.

With files or nothing, it opens the window. With a command, it needs no display.
Exit status: 0 done, 1 failed, 2 wrong usage, 3 aligned but not trusted.
"""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from typing import get_args

from voxlume import __version__
from voxlume.compute.figure.file_figure import FileFigureSettings, figure_of_file
from voxlume.compute.figure.pictures import FIGURE_FORMATS
from voxlume.compute.io.formats import checked_suffix
from voxlume.compute.io.writing import write_image
from voxlume.compute.model.errors import SettingError, VoxlumeError
from voxlume.compute.model.notes import collecting_notes
from voxlume.compute.model.read_options import ReadOptions
from voxlume.compute.model.settings import updated
from voxlume.compute.model.sources import FileSource, JobState
from voxlume.compute.runtime.backends import BACKENDS, kernels_for, why_not_cuda
from voxlume.compute.runtime.executor import Executor, LazyCudaRunner
from voxlume.compute.runtime.job import MAIN_OUTPUT, InputKind, Job
from voxlume.compute.workflow.batch import Batch
from voxlume.compute.workflow.batch_command import PLOT_OUTPUT, files_in, run_and_review, with_correction
from voxlume.compute.workflow.command_line import parse_command
from voxlume.compute.workflow.flags import flag_for, given_values, typed_flags
from voxlume.compute.workflow.ignored_flags import ignored_beside_others, ignored_by_formats, warnings_for
from voxlume.compute.workflow.info import describe
from voxlume.compute.workflow.jobs import JOBS
from voxlume.compute.workflow.output_paths import refuse_to_replace_inputs
from voxlume.compute.workflow.recipes import Recipe, read_recipe
from voxlume.compute.workflow.running import JobRequest, run_request
from voxlume.compute.workflow.terminal import Terminal
from voxlume.compute.workflow.warm_up_plan import plan_warm_up
from voxlume.kernels import progress

DONE = 0
FAILED = 1
WRONG_USAGE = 2
NOT_TRUSTED = 3
INTERRUPTED = 130


def _recipe_from(job: Job, arguments: argparse.Namespace) -> tuple[Recipe, dict[str, str]]:
    """The flags, over the recipe file, over the defaults. Also each name that a flag has set, with that flag."""
    recipe = read_recipe(arguments.recipe, job.name) if arguments.recipe else Recipe(job.name, job.settings_type())
    values = given_values(arguments, job.settings_type)
    options = given_values(arguments, ReadOptions)
    typed = typed_flags(values | options)
    for name, file_flag in job.file_flags.items():
        if getattr(arguments, name):
            from_file = file_flag.read(getattr(arguments, name))
            values |= from_file
            typed |= dict.fromkeys(from_file, flag_for(name))
    return Recipe(job.name, updated(recipe.settings, values), updated(recipe.reading, options)), typed


def _run_once(job: Job, request: JobRequest, executor: Executor, terminal: Terminal, as_json: bool) -> int:
    report = run_request(job, request, executor)
    terminal.warn(report.notes.warnings)
    if executor.scheduler and not executor.has_used_scheduler:
        terminal.warn(["--scheduler is ignored: it applies only to several inputs, and to detect."])
    summary = report.summary | {"backend": executor.compute(lambda engine: engine.last_used)}
    if as_json:
        summary["warnings"] = terminal.warnings
        summary["automatic"] = dict(report.notes.automatic)
        summary["files_read"] = report.notes.files_read
    terminal.show(summary, as_json)
    return DONE if summary.get("trusted", True) else NOT_TRUSTED


def _run_batch(job: Job, batch: Batch, arguments: argparse.Namespace, executor: Executor, terminal: Terminal) -> int:
    if arguments.correct:
        batch = with_correction(job, batch, arguments.correct)
    summary = run_and_review(job, batch, getattr(arguments, PLOT_OUTPUT, None), executor, terminal)
    rows = summary.pop("files")
    if arguments.json:
        summary["files"] = rows
        summary["warnings"] = terminal.warnings
    terminal.show(summary, arguments.json)
    if summary["failed"]:
        return FAILED
    return DONE if all(row.get("trusted", True) for row in rows) else NOT_TRUSTED


def _run_job(job: Job, arguments: argparse.Namespace, terminal: Terminal) -> int:
    plan_warm_up(job.name)
    recipe, typed = _recipe_from(job, arguments)
    terminal.suggest(job.tip(recipe.settings, typed))
    ignored = ignored_beside_others(recipe.settings) | ignored_beside_others(recipe.reading)
    terminal.warn(warnings_for(ignored, typed))
    typed = {name: flag for name, flag in typed.items() if name not in ignored}  # for each input to judge
    outputs = {name: getattr(arguments, name) for name in job.outputs if getattr(arguments, name)}
    paths = list(arguments.inputs)
    together = job.together if getattr(arguments, "together", False) else None
    has_target = job.has_target and len(paths) > 1 and not together
    target = (FileSource(paths.pop(), recipe.reading),) if has_target else ()
    settings_files = [getattr(arguments, name) for name in ("recipe", *job.file_flags) if getattr(arguments, name)]
    takes_folders = arguments.each or arguments.recursive
    if together and takes_folders:
        raise SettingError("--together makes one result of all inputs, and --each one of each. Give one of the two.")
    is_batch = (len(paths) > 1 or takes_folders) and not together
    executor = Executor(
        arguments.backend, arguments.scheduler, LazyCudaRunner() if arguments.backend == "auto" else None
    )
    if arguments.backend == "cuda" and not (is_batch and executor.scheduler):
        kernels_for(executor.backend)  # fails before anything is read, if this machine lacks it

    if not is_batch:
        for flag in filter(vars(arguments).get, ("rerun", "correct")):
            terminal.warn([f"--{flag} is ignored: it applies only to several inputs, or with --each."])
        if together:
            with terminal.printing_warnings():
                paths = together.files_for(paths)
        sources = [job.source_for(FileSource(path, recipe.reading), recipe.settings) for path in paths]
        state = JobState((*sources, *target), recipe.settings)
        request = JobRequest(
            state, outputs, arguments.overwrite, settings_files, typed, arguments.with_recipe, bool(together)
        )
        return _run_once(job, request, executor, terminal, arguments.json)

    subfolders = {}
    if takes_folders:
        in_other_use = [*paths, *outputs.values(), *settings_files, *JobState(target, recipe.settings).files]
        with terminal.printing_warnings():
            subfolders = files_in(paths, job, in_other_use, arguments.recursive)
        paths = list(subfolders)
    if outputs.keys() - {PLOT_OUTPUT} != {MAIN_OUTPUT} or (job.has_target and not target):
        raise SettingError(
            "With several inputs, give -o FOLDER and no other output; align also needs a TARGET, or --together."
        )
    batch = Batch(
        [job.source_for(FileSource(path, recipe.reading), recipe.settings) for path in paths],
        recipe.settings,
        outputs[MAIN_OUTPUT],
        target,
        arguments.overwrite,
        arguments.rerun,
        settings_files,
        typed,
        arguments.with_recipe,
        subfolders if arguments.recursive else {},
    )
    return _run_batch(job, batch, arguments, executor, terminal)


def _figure(arguments: argparse.Namespace, terminal: Terminal) -> int:
    source = FileSource(arguments.file, ReadOptions(**given_values(arguments, ReadOptions)))
    settings = FileFigureSettings(**given_values(arguments, FileFigureSettings))
    checked_suffix(arguments.output, [suffix for suffixes in FIGURE_FORMATS.values() for suffix in suffixes])
    with collecting_notes() as collector:
        pixels = figure_of_file(source, settings)
    terminal.warn(collector.warnings)
    refuse_to_replace_inputs([arguments.output], collector.notes().files_read)
    write_image(arguments.output, pixels, overwrite=arguments.overwrite)
    return DONE


def _doctor() -> int:
    from voxlume.gui import system

    kernels = kernels_for("auto")
    no_cuda = why_not_cuda()
    no_window = system.why_no_window()
    print(f"Voxlume {__version__}, Python {sys.version.split()[0]}, {sys.platform}")
    print(f"Back end: {kernels.NAME} ({kernels.describe()})")
    print(f"CUDA: not used. {no_cuda}." if no_cuda else "CUDA: works.")
    print(f"NVIDIA driver: {system.nvidia_driver()}")
    print(f"Window: {no_window or 'ready.'}")
    print(f"OpenGL: {'not tried without a window.' if no_window else system.probe_opengl().text}")
    return DONE


def _info(arguments: argparse.Namespace, terminal: Terminal) -> int:
    values = given_values(arguments, ReadOptions)
    source = FileSource(arguments.file, ReadOptions(**values))
    with terminal.printing_warnings():
        description = describe(source)
    ignored = ignored_beside_others(source.options) | ignored_by_formats([source], get_args(InputKind), values)
    terminal.warn(warnings_for(ignored, typed_flags(values)))
    terminal.show(description, arguments.json)
    return DONE


def _run_command(arguments: argparse.Namespace, terminal: Terminal) -> int:
    if arguments.command == "doctor":
        return _doctor()
    with terminal.printing_warnings(), progress.observed_by(terminal):
        if arguments.command == "info":
            return _info(arguments, terminal)
        if arguments.command == "figure":
            return _figure(arguments, terminal)
        return _run_job(JOBS[arguments.command], arguments, terminal)


def _open_window(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("voxlume")
    parser.add_argument("files", nargs="*", metavar="FILE")
    parser.add_argument("--backend", choices=BACKENDS, default="auto")
    arguments = parser.parse_args(argv)
    if arguments.backend == "cuda":
        kernels_for("cuda")
    from voxlume.gui.system import why_no_window

    problem = why_no_window()
    if problem:
        raise VoxlumeError(problem)
    gc.disable()  # the window collects for itself, and loads faster without
    from voxlume.gui.shell.app import launch

    plan_warm_up(None)
    return launch(arguments.files, arguments.backend)


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        argv = sys.argv[1:]
    terminal = Terminal()
    try:
        with collecting_notes() as collector:
            arguments = parse_command(argv, __doc__)
        terminal.warn(collector.warnings)
        if arguments is None:
            return _open_window(argv)
        status = _run_command(arguments, terminal)
        sys.stdout.flush()
        return status
    except VoxlumeError as error:
        terminal.say(f"voxlume: {error}")
        return WRONG_USAGE if isinstance(error, SettingError) else FAILED
    except BrokenPipeError:  # the reader of stdout has gone, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush would fail again
        return FAILED
    except KeyboardInterrupt:
        terminal.say("voxlume: cancelled.")
        return INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())
