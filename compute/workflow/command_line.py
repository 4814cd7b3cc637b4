"""The words of a command: which there are, and reading them."""

import argparse
import re
from collections.abc import Sequence
from typing import Any

from voxlume import __version__
from voxlume.compute.figure.file_figure import FileFigureSettings
from voxlume.compute.figure.pictures import FIGURE_FORMATS
from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.notes import warn
from voxlume.compute.model.read_options import ReadOptions
from voxlume.compute.runtime.backends import BACKENDS
from voxlume.compute.runtime.job import MAIN_OUTPUT, Job
from voxlume.compute.workflow.flags import add_flags, flag_for, output_flags
from voxlume.compute.workflow.jobs import JOBS

COMMANDS = (*JOBS, "figure", "info", "doctor")
FLAGS_THAT_PRINT = ("-h", "--help", "--version")
NEGATIVE_NUMBER = r"-\.?\d"  # how one begins


def _add_job_command(commands: Any, job: Job) -> None:
    command = commands.add_parser(job.name, help=job.help, description=job.help, allow_abbrev=False)
    inputs = "SOURCE... TARGET, or one folder of depth frames" if job.has_target else "with several, -o is a folder"
    command.add_argument("inputs", nargs="+", metavar="IN", help=inputs)
    for name, output in job.outputs.items():
        required = name == MAIN_OUTPUT and not job.has_target
        what = "FILE" if output.files_in_folder is None else "FOLDER"
        command.add_argument(*output_flags(name), metavar=what, help=output.help, required=required)
    for name, file_flag in job.file_flags.items():
        command.add_argument(flag_for(name), metavar="FILE", help=file_flag.help)
    command.add_argument("--recipe", metavar="FILE", help="settings from a TOML file; flags override them")
    if job.together is not None:
        command.add_argument("--together", action="store_true", help="align all inputs, or a folder's, as one set")
    command.add_argument("--each", action="store_true", help="take every file in a folder as an input of its own")
    command.add_argument("--recursive", action="store_true", help="with --each: also subfolders, each as a condition")
    command.add_argument(
        "--correct", metavar="FILE", help="in a batch: the edits by hand are for this one of its inputs"
    )
    command.add_argument("--with-recipe", action="store_true", help="write the recipe that made it beside each output")
    command.add_argument("--overwrite", action="store_true", help="replace outputs that exist")
    command.add_argument("--rerun", action="store_true", help="force a batch to do again what it would skip as done")
    command.add_argument("--backend", choices=BACKENDS, default="auto")
    command.add_argument("--scheduler", metavar="ADDRESS", help="spread files or chunks over a Dask cluster")
    command.add_argument("--json", action="store_true", help="print the summary alone, as JSON")
    add_flags(command, "settings", job.settings_type)
    add_flags(command, "reading", ReadOptions)


def _add_figure_command(commands: Any) -> None:
    help_text = "draw an image's channels in colour, with a scale bar"
    command = commands.add_parser("figure", help=help_text, description=help_text, allow_abbrev=False)
    command.add_argument("file", metavar="IN")
    command.add_argument(
        "-o", "--output", metavar="FILE", required=True, help="the figure: " + ", ".join(FIGURE_FORMATS)
    )
    command.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
    add_flags(command, "settings", FileFigureSettings)
    add_flags(command, "reading", ReadOptions)


def _parser(description: str) -> argparse.ArgumentParser:
    usage = "voxlume [FILE...] [--backend B]\n       voxlume COMMAND ..."
    parser = argparse.ArgumentParser(
        "voxlume", usage, description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--version", action="version", version=f"Voxlume {__version__}")
    commands = parser.add_subparsers(dest="command", title="commands", prog="voxlume")
    for job in JOBS.values():
        _add_job_command(commands, job)
    _add_figure_command(commands)
    info = commands.add_parser("info", help="say what a file holds")
    info.add_argument("file", metavar="FILE")
    info.add_argument("--json", action="store_true", help="print it as JSON")
    add_flags(info, "reading", ReadOptions)
    commands.add_parser("doctor", help="check the GPU, the display and OpenGL, and say how to fix what is missing")
    return parser


def _parse(argv: Sequence[str], description: str) -> argparse.Namespace:
    """argparse takes a word such as -1e-5 for a flag, but never one with a space. So these get a space while it parses."""

    def unmarked(value: Any) -> Any:
        if isinstance(value, list):
            return [unmarked(member) for member in value]
        is_marked = isinstance(value, str) and value in marked and value not in argv
        return value[1:] if is_marked else value

    marked = [f" {word}" if re.match(NEGATIVE_NUMBER, word) else word for word in argv]
    arguments = _parser(description).parse_args(marked)
    return argparse.Namespace(**{name: unmarked(value) for name, value in vars(arguments).items()})


def parse_command(argv: Sequence[str], description: str) -> argparse.Namespace | None:
    """None if the words are for the window. As there, --backend may come first."""
    backend = []
    if argv and argv[0] == "--backend":
        backend = list(argv[:2])
    elif argv and argv[0].startswith("--backend="):
        backend = [argv[0]]
    words = argv[len(backend) :]
    if not words:
        return None

    first, *others = words
    if first in JOBS:
        return _parse([first, *backend, *others], description)
    if first in (*COMMANDS, *FLAGS_THAT_PRINT):
        if backend:
            warn("--backend is ignored: it applies only to the jobs and the window.", UserWarning)
        return _parse(words, description)
    command = next((word for word in others if word in COMMANDS), None)
    if first.startswith("-") and first != "--" and command is not None:
        raise SettingError(f"Flags go after the command, as in: voxlume {command} ... {first}")
    return None
