"""What a job declares, so that the command line, batches, workspaces and its panel can run it.

    sources -> load -> load_named_files -> run -> result -> outputs, summary or views

A job's data and its result are named tuples of its own, each with a field `notes`.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from voxlume.compute.model.data import Cloud, Image, Volume
from voxlume.compute.model.python_text import ScriptInput
from voxlume.compute.model.settings import Settings
from voxlume.compute.model.sources import Input
from voxlume.kernels.interface import Array

Summary: TypeAlias = dict[str, Any]  # its NumPy arrays are long, and only --json shows them

# What a path can hold. A `depth` is an image that could be a depth frame, and a `folder` holds slices or frames.
InputKind = Literal["image", "depth", "volume", "folder", "cloud"]

MAIN_OUTPUT = "output"  # its flag is -o


class Sendable(NamedTuple):
    """How an output is handed to another job."""

    title: str  # says what the receiver has got, as in "Samples of scan.ply"
    data: Callable[[Any], Image | Volume | Cloud]  # from the result
    suffix: str  # of a file that holds it without loss, for copied commands
    python: Callable[[Sequence[ScriptInput]], str]  # an expression for it, after the lines of the job's script


@dataclass(frozen=True, kw_only=True)
class Output:
    """A file that can be written from a result."""

    help: str
    write: Callable[[str, Any, bool], None]  # takes the path, the result, and whether to overwrite
    suffixes: Collection[str] | None = None  # None allows any name
    run_options: Mapping[str, Any] = field(default_factory=dict)  # what `run` must be told for the result to hold it
    sendable: Sendable | None = None


class FileFlag(NamedTuple):
    """A flag that names a file from which settings are read."""

    help: str
    read: Callable[[str], Mapping[str, Any]]


class Condition(NamedTuple):
    """What the input must be for some settings to have an effect. Among settings alone, `Spec.only` says that."""

    names: tuple[str, ...]  # of settings or reading options
    where: str  # it follows "it applies only"
    holds: Callable[[Any, Any], bool]  # takes the loaded data and the settings


def _no_named_files(data: Any, settings: Any) -> Any:
    return data


def _any_outputs(data: Any, settings: Any, outputs: Mapping[str, str]) -> None:
    """Every output suits every input."""


@dataclass(frozen=True, kw_only=True)
class Job:
    name: str  # of its command, its folders, its icon, and in stored files
    title: str  # of its panel
    help: str
    settings_type: type[Settings]

    # Its inputs
    takes: tuple[InputKind, ...]
    first_choice_for: tuple[InputKind, ...] = ()  # the kinds that open in its panel unless the user chooses
    has_target: bool = False  # its last input is a target, which all the others of a batch share
    file_flags: Mapping[str, FileFlag] = field(default_factory=dict)
    conditions: Sequence[Condition] = ()
    tip: Callable[[Any, Collection[str]], str | None] = lambda *_: None  # for the settings and those given as flags

    # What tells one input from another, so that edits stay with theirs. Both take the loaded data.
    edited_arrays: Callable[[Any], Sequence[Array]] = lambda _: ()  # those on which edits by hand are made
    default_channel: Callable[[Any], int | None] = lambda _: None  # the one that is used unless one is chosen

    # Its pipeline
    load: Callable[[Sequence[Input]], Any]
    load_named_files: Callable[[Any, Any], Any] = _no_named_files  # the data, with the files that the settings name
    run: Callable[..., Any]  # takes the data, the settings, an `Executor`, and the outputs' `run_options`

    # What becomes of its result
    outputs: Mapping[str, Output]  # by their flags
    check_outputs: Callable[[Any, Any, Mapping[str, str]], None] = _any_outputs  # raises if the data cannot give them
    summarize: Callable[[Any], Summary]
    output_suffix: Callable[[Path], str]  # of the main output, for an input of that name
    python: Callable[[Sequence[ScriptInput], Any], list[str]]  # lines that leave the public function's `result`
