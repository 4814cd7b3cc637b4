"""Declaring a setting once: its control, flag, recipe key, validation and documentation all come from its `Spec`."""

import dataclasses
import difflib
import inspect
import math
import numbers
import os
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, SupportsFloat, TypeVar

import numpy as np

from voxlume.compute.model.errors import SettingError

S = TypeVar("S", bound="Settings")

# What a value belongs to: the job, so that it stays when another file is opened; one file, with all its channels and
# time points; or one part of a file, which is one channel at one time point.
Scope = Literal["job", "file", "part"]


@dataclass(frozen=True, kw_only=True)
class Spec:
    """The declaration of one setting."""

    kind: type  # of one value: float, int, bool or str
    label: str
    help: str
    unit: str = ""

    # The values that it can take
    low: float = -math.inf
    high: float = math.inf
    positive: bool = False
    choices: Mapping[str, str] | None = None  # each value with its label
    form: str | None = None  # what a text stands for, as the command line's help writes it
    parts: tuple[str, ...] = ()  # the value is a tuple, whose members have these names
    many: bool = False  # the value is any number of such tuples, or without `parts` of single values
    file: bool = False  # the value names a file
    unset: str | None = None  # what None means, where it is allowed

    # Its control
    slider: tuple[float, float] | None = None  # the useful part of the range, where that is not all of it
    log: bool = False  # the slider is logarithmic
    buttons: bool = False  # its few choices lie side by side, and not in a list

    # Its relation to the other settings and to the input
    only: Mapping[str, tuple[object, ...]] | None = None  # the values of other settings at which this one matters
    replaces: tuple[str, ...] = ()  # the settings that go back to their defaults when this one is set
    scope: Scope = "job"
    edit: bool = False  # it is made by hand for one input, so recipes and batches leave it out

    def checked(self, name: str, value: Any) -> Any:
        """The value in its plain Python type. Raises a `SettingError` if it is not allowed."""
        if value is None and self.unset is not None:
            return None
        if self.many and self.kind is not str and not self.parts:
            if not isinstance(value, list | tuple | set | np.ndarray) or not len(value):
                raise SettingError(f"{name} must be a list of one or more numbers, not {value!r}.")
            return tuple(sorted({self._checked_number(name, member) for member in value}))
        if self.many and not self.parts:
            if not isinstance(value, list | tuple) or not all(isinstance(member, str) for member in value):
                raise SettingError(f"{name} must be a list of texts, not {value!r}.")
            return tuple(value)
        if self.many:
            if not isinstance(value, list | tuple | np.ndarray):
                raise SettingError(f"{name} must be a list of ({', '.join(self.parts)}), not {value!r}.")
            return tuple(self._checked_parts(name, member) for member in value)
        if self.parts:
            return self._checked_parts(name, value)
        return self._checked_member(name, value)

    def _checked_parts(self, name: str, value: Any) -> tuple[Any, ...]:
        is_row = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)
        if not is_row or len(value) != len(self.parts):
            raise SettingError(f"{name} must be {len(self.parts)} numbers ({', '.join(self.parts)}), not {value!r}.")
        return tuple(self._checked_member(name, member) for member in value)

    def _checked_member(self, name: str, value: Any) -> Any:
        if self.choices is not None:
            if not isinstance(value, str) or value not in self.choices:
                raise SettingError(f"{name} must be one of {', '.join(self.choices)}, not {value!r}.")
            return value
        if self.kind is str:
            if not isinstance(value, str | os.PathLike):
                wanted = "a file name" if self.file else "text"
                raise SettingError(f"{name} must be {wanted}, not a value of type {type(value).__name__}.")
            return os.fspath(value)
        if self.kind is bool:
            if not isinstance(value, bool | np.bool_):
                raise SettingError(f"{name} must be true or false, not {value!r}.")
            return bool(value)
        return self._checked_number(name, value)

    def _checked_number(self, name: str, value: Any) -> Any:
        is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
        if not is_number or not _is_finite(value):
            raise SettingError(f"{name} must be a finite number, not {value!r}.")
        if self.kind is int and value != int(value):
            raise SettingError(f"{name} must be a whole number, not {value}.")
        if not self.low <= value <= self.high or (self.positive and value <= 0):
            raise SettingError(f"{name} must be {self.range_in_words()}, not {value}.")
        return self.kind(value)

    def range_in_words(self) -> str:
        """Empty where any number will do."""
        limits = []
        if self.positive:
            limits.append("above 0")
        elif self.low > -math.inf:
            limits.append(f"at least {self.low:g}")
        if self.high < math.inf:
            limits.append(f"at most {self.high:g}")
        return " and ".join(limits)


def _is_finite(number: float) -> bool:
    try:
        return math.isfinite(number)
    except OverflowError:  # a whole number beyond every float
        return False


def setting(default: Any, kind: type, label: str, help: str, **details: Any) -> Any:
    """A field of a `Settings` class. The details are those of `Spec`."""
    return setting_from(Spec(kind=kind, label=label, help=help, **details), default)


def setting_from(spec: Spec, default: Any) -> Any:
    """For a declaration that also checks an argument of a public function."""
    return dataclasses.field(default=default, metadata={"spec": spec})


_specs: dict[type, dict[str, Spec]] = {}


def specs(settings_type: type) -> dict[str, Spec]:
    """Each setting's name with its declaration."""
    if settings_type not in _specs:
        _specs[settings_type] = {field.name: field.metadata["spec"] for field in dataclasses.fields(settings_type)}
    return _specs[settings_type]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The base of every job's settings: checks each field against its declaration."""

    def __post_init__(self) -> None:
        for name, spec in specs(type(self)).items():
            object.__setattr__(self, name, spec.checked(name, getattr(self, name)))


def _parameter_entry(name: str, spec: Spec, default: Any) -> str:
    kind = spec.kind.__name__
    if spec.choices:
        kind = "{" + ", ".join(map(repr, spec.choices)) + "}"
    if spec.parts:
        kind = f"{'sequence of ' if spec.many else ''}({', '.join(spec.parts)}) of {kind}"
    elif spec.many:
        kind = f"sequence of {kind}"
    if spec.unset:
        kind += " or None"

    sentences = [spec.help]
    if spec.unit == "units":
        sentences.append("In the data's own units.")
    elif spec.unit:
        sentences.append(f"Unit: {spec.unit}.")
    if spec.range_in_words():
        sentences.append(f"It is {spec.range_in_words()}.")
    if spec.unset:
        sentences.append(f'None means "{spec.unset}".')
    for other, values in (spec.only or {}).items():
        sentences.append(f"Used where `{other}` is {' or '.join(map(repr, values))}.")
    description = textwrap.fill(" ".join(sentences), 100, initial_indent="    ", subsequent_indent="    ")
    return f"{name} : {kind}, default {default!r}\n{description}"


def documented(settings_type: type[S]) -> type[S]:
    """A class decorator that adds the declared settings to the docstring, as its `Parameters` section."""
    entries = [
        _parameter_entry(name, spec, getattr(settings_type, name)) for name, spec in specs(settings_type).items()
    ]
    summary = inspect.cleandoc(settings_type.__doc__ or "")
    settings_type.__doc__ = "\n".join([summary, "", "Parameters", "----------", *entries])
    return settings_type


def matters(settings: Settings, name: str) -> bool:
    """Whether a setting has any effect, given the others."""
    only = specs(type(settings))[name].only or {}
    return all(getattr(settings, other) in values for other, values in only.items())


def from_values(settings_type: type[S], values: Any) -> S:
    """Settings from a mapping that a person may have typed."""
    if not isinstance(values, Mapping):
        raise SettingError(f"Settings must be a table of names and values, not {values!r}.")
    known = specs(settings_type)
    for name in values:
        if name not in known:
            similar = difflib.get_close_matches(name.lower().replace("-", "_"), known, 1)
            hint = f"Did you mean {similar[0]}?" if similar else f"The settings are {', '.join(known)}."
            raise SettingError(f"There is no setting {name!r}. {hint}")
    return settings_type(**values)


def values_of(settings: Settings, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(settings, name) for name in names}


def changed_fields(settings: Settings) -> dict[str, Any]:
    """The settings that are not at their defaults."""
    values = values_of(settings, specs(type(settings)))
    return {name: value for name, value in values.items() if value != getattr(type(settings), name)}


def narrowed(settings: Settings, base: type[S]) -> S:
    """Those of the settings that one of their base classes declares."""
    return base(**values_of(settings, specs(base)))


def updated(settings: S, values: Mapping[str, Any]) -> S:
    """With these values, and without those that a changed one replaces."""
    declared = specs(type(settings))
    replacing = {name: value for name, value in values.items() if value is not None and declared[name].replaces}
    changed = [name for name, value in replacing.items() if value != getattr(settings, name)]
    replaced = [other for name in changed for other in declared[name].replaces]
    defaults = {name: getattr(type(settings), name) for name in replaced}
    return dataclasses.replace(settings, **{**defaults, **values})


def reset(settings: S, names: Iterable[str]) -> S:
    return dataclasses.replace(settings, **{name: getattr(type(settings), name) for name in names})


def names_in_scope(settings: Settings, scope: Scope) -> list[str]:
    return [name for name, spec in specs(type(settings)).items() if spec.scope == scope]


def names_of_edits(settings: Settings) -> list[str]:
    return [name for name, spec in specs(type(settings)).items() if spec.edit]


def edits_in(settings: Settings) -> dict[str, Any]:
    """Those that have been made, with their values."""
    return {name: value for name, value in changed_fields(settings).items() if name in names_of_edits(settings)}


def without_edits(settings: S) -> S:
    return reset(settings, names_of_edits(settings))


def named_files(settings: Settings) -> dict[str, str]:
    """The settings that name a file, each with its path."""
    paths = values_of(settings, (name for name, spec in specs(type(settings)).items() if spec.file))
    return {name: path for name, path in paths.items() if path}


def with_files(settings: S, change: Callable[[str], str]) -> S:
    """With `change` applied to every file that the settings name."""
    return dataclasses.replace(settings, **{name: change(path) for name, path in named_files(settings).items()})


def tidy_number(value: SupportsFloat) -> float:
    """To three significant digits, for a setting that is dragged or worked out, and then shown in a box."""
    return float(f"{float(value):.3g}")
