"""Settings as command-line flags, in both directions: declared to a parser, and written as the words of a command."""

import argparse
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from voxlume.compute.model.settings import Settings, Spec, changed_fields, specs
from voxlume.compute.runtime.job import MAIN_OUTPUT


def flag_for(name: str) -> str:
    return "--" + name.replace("_", "-")


def output_flags(name: str) -> tuple[str, ...]:
    """The shortest first."""
    return ("-o", "--output") if name == MAIN_OUTPUT else (flag_for(name),)


def _argument_details(spec: Spec, default: Any) -> dict[str, Any]:
    help_text = spec.help
    if default is not None and not spec.many and spec.kind is not bool:
        help_text += f" Default: {default}."
    details: dict[str, Any] = {"help": help_text.replace("%", "%%")}
    if spec.kind is bool:
        return details | {"action": argparse.BooleanOptionalAction}
    if spec.choices:
        return details | {"choices": spec.choices}
    details |= {"type": spec.kind, "action": "append" if spec.many else "store"}
    if spec.parts:
        names = tuple(part.upper() for part in spec.parts)
        return details | {"nargs": len(names), "metavar": names}
    if spec.many and spec.kind is not str:
        details |= {"nargs": "+", "action": "extend"}
    return details | {"metavar": "FILE" if spec.file else spec.form}


def add_flags(parser: argparse.ArgumentParser, title: str, settings_type: type[Settings]) -> None:
    """A flag that is not given leaves no value, so that a recipe's can stand."""
    group = parser.add_argument_group(title)
    for name, spec in specs(settings_type).items():
        details = _argument_details(spec, getattr(settings_type, name))
        group.add_argument(flag_for(name), default=argparse.SUPPRESS, **details)


def given_values(arguments: argparse.Namespace, settings_type: type[Settings]) -> dict[str, Any]:
    return {name: value for name, value in vars(arguments).items() if name in specs(settings_type)}


def typed_flags(values: Mapping[str, Any]) -> dict[str, str]:
    """Each of the `given_values` with its flag, as that is spelled for its value."""
    return {name: flag_for(f"no_{name}" if value is False else name) for name, value in values.items()}


def _word(value: Any) -> str:
    return np.format_float_positional(value, trim="-") if isinstance(value, float) else str(value)


def words_for(settings: Settings, left_out: Collection[str] = ()) -> Iterator[str]:
    """The flags that give these settings."""
    for name, value in changed_fields(settings).items():
        if name in left_out:
            continue
        spec = specs(type(settings))[name]
        if spec.kind is bool:
            yield flag_for(name if value else f"no_{name}")
        elif spec.parts:
            for members in value if spec.many else (value,):
                yield flag_for(name)
                yield from map(_word, members)
        elif spec.kind is str and not spec.choices:
            for text in value if spec.many else (value,):
                yield f"{flag_for(name)}={text}"  # in one word, since the text may begin with a dash
        else:
            yield flag_for(name)
            yield from map(_word, value if spec.many else (value,))
