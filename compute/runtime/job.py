"""What a job declares, so that the command line, batches, workspaces and its panel can run it.

    sources -> load -> load_named_files -> run -> result -> outputs, summary or views

A job's data and its result are named tuples of its own, each with a field `notes`.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from voxlume.compute.model.data import Cloud, Image, Volume
from voxlume.compute.model.notes import JobWarning
from voxlume.compute.model.python_text import ScriptInput
from voxlume.compute.model.settings import Settings
from voxlume.compute.model.sources import FileSource, Input, Source
from voxlume.kernels.interface import Array

Summary: TypeAlias = dict[str, Any]  # its NumPy arrays and its dicts are long, and only --json shows them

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
    # For a path: what `run` must be told, so that the result holds all that is written there
    run_options: Callable[[str], Mapping[str, Any]] = lambda _: {}
    sendable: Sendable | None = None
    # Where its path is a folder: the files that may be written there, from that path and the data
    files_in_folder: Callable[[str, Any], Sequence[str]] | None = None


class FileFlag(NamedTuple):
    """A flag that names a file from which settings are read."""

    help: str
    read: Callable[[str], Mapping[str, Any]]


class Condition(NamedTuple):
    """What the input must be for some settings to have an effect. Among settings alone, `Spec.only` says that."""

    names: tuple[str, ...]  # of settings or reading options
    where: str  # it follows "it applies only"
    holds: Callable[[Any, Any], bool]  # takes the loaded data and the settings


class TogetherRule(NamedTuple):
    """How several inputs make one result, and not a batch."""

    files_in: Callable[[Path], Sequence[Path]]  # those of a folder that are taken; with none, the folder itself is
    load: Callable[[Sequence[Input]], Any]

    def files_for(self, paths: Sequence[str]) -> list[str]:
        """With each folder replaced by its files."""
        found = [self.files_in(Path(path)) if Path(path).is_dir() else [] for path in paths]
        return [str(file) for path, files in zip(paths, found, strict=True) for file in files or [Path(path)]]


class CommonValuesRule(NamedTuple):
    """How a batch gives all its files one value of a setting that each would otherwise find for itself."""

    are_wanted: Callable[[Any, bool], bool]  # takes the settings, and whether subfolders are conditions
    group_of: Callable[[FileSource, Any], str]  # only files of one group can share them; it completes "those with ..."
    own: Callable[[Any, Any, Any], dict[str, Any] | None]  # one file's, from its data, the settings and an `Executor`
    combined: Callable[[Sequence[dict[str, Any]]], dict[str, Any]]  # from several of those, as values of the settings


class ConditionPlotRule(NamedTuple):
    """What of a row of a batch's summary can be plotted by condition."""

    titles: Callable[[Summary], Mapping[str, str]]  # each name with its title
    value: Callable[[Summary, str], float]
    chosen: Callable[[Any], str]  # the name, from the settings


class BatchRules(NamedTuple):
    shown: tuple[str, ...] = ()  # the keys of the summary that a review lists for each file
    pooled_table: str = ""  # the name of the table that joins the main outputs, where those are tables
    common_values: CommonValuesRule | None = None
    plotted: ConditionPlotRule | None = None
    doubts_about: Callable[[Sequence[Summary]], Sequence[str]] = lambda _: ()  # why the rows may not be comparable
    own_settings: tuple[str, ...] = ()  # those of the batch as a whole, on which no file's result depends
    tuning_edits: tuple[str, ...] = ()  # those that only make a panel quick, and so are no corrections
    shared_edits: tuple[str, ...] = ()  # those that a command gives to all inputs, even where it corrects one of them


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
    source_for: Callable[[FileSource, Any], FileSource] = lambda source, _: source  # as a command's settings imply it
    load: Callable[[Sequence[Input]], Any]
    together: TogetherRule | None = None
    load_named_files: Callable[[Any, Any], Any] = _no_named_files  # the data, with the files that the settings name
    run: Callable[..., Any]  # takes the data, the settings, an `Executor`, and the outputs' `run_options`
    core_seconds: Callable[[Any, Any], float] = lambda *_: 0  # a guess at its time on one core, for a GPU to save

    # What a command and a batch say of the parts of an input that they do not use; the window shows that anyway.
    # It takes the data, the settings and an `Executor`.
    unused_parts: Callable[[Any, Any, Any], Sequence[JobWarning]] = lambda *_: ()

    # In a batch
    batch: BatchRules = BatchRules()  # noqa: RUF009, since it is immutable

    # What becomes of its result
    outputs: Mapping[str, Output]  # by their flags
    check_outputs: Callable[[Any, Any, Mapping[str, str]], None] = _any_outputs  # raises if the data cannot give them
    summarize: Callable[[Any], Summary]
    output_suffix: Callable[[Path, Any], str]  # of the main output, for an input of that name and the settings
    command_settings: Callable[[Sequence[Source], Any], Any] = lambda _, settings: settings  # if sent data is a file
    python: Callable[[Sequence[ScriptInput], Any], list[str]]  # lines that leave the public function's `result`
