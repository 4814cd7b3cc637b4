"""Recipes: one job's settings as TOML."""

import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from voxlume import __version__
from voxlume.compute.io.atomic import write_text
from voxlume.compute.io.guards import Unreadable, reading
from voxlume.compute.model.errors import FileError, SettingError
from voxlume.compute.model.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from voxlume.compute.model.settings import (
    Settings,
    changed_fields,
    from_values,
    names_in_scope,
    names_of_edits,
    updated,
    values_of,
    with_files,
)
from voxlume.compute.model.sources import Source
from voxlume.compute.workflow.jobs import JOBS
from voxlume.compute.workflow.stored import Limits, checked_format, parsed_within, relative_path

FORMAT = 2
RECIPE_SUFFIX = ".toml"
TOP_KEYS = ("format", "job", "settings", "reading", "voxlume", "automatic", "export")
UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")  # Windows PowerShell writes text so
LIMITS = Limits(size=1_000_000, nesting=16)

# A key such as a.b.c nests too. The time and memory that tomllib takes grow with the square of its parts.
KEY_PART = r"""[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
TOO_DEEP_KEY = re.compile(rf"(?m)(?:^|[{{,])[ \t\[]*+(?:(?:{KEY_PART})[ \t]*+\.[ \t]*+){{{LIMITS.nesting}}}")


class Recipe(NamedTuple):
    job: str
    settings: Settings
    reading: ReadOptions = DEFAULT_READ_OPTIONS

    def overriding(self, sources: Sequence[Source]) -> tuple[Source, ...]:
        """The sources with the recipe's reading options in place of their own."""
        return tuple(
            replace(source, options=updated(source.options, changed_fields(self.reading))) for source in sources
        )

    def completing(self, sources: Sequence[Source]) -> tuple[Source, ...]:
        """The sources with the recipe's reading options where they have none of their own."""
        return tuple(
            replace(source, options=updated(self.reading, changed_fields(source.options))) for source in sources
        )

    def with_edits_of(self, settings: Settings) -> Settings:
        """The recipe's settings, with the edits by hand from these."""
        return replace(self.settings, **values_of(settings, names_of_edits(settings)))

    def with_its_file_settings(self, settings: Settings) -> Settings:
        """These settings, with those of the recipe that a panel otherwise drops for another file, such as a crop."""
        names = names_in_scope(settings, "file")
        values = {name: value for name, value in changed_fields(self.settings).items() if name in names}
        return replace(settings, **values)


def _from_toml(data: bytes) -> dict[str, Any]:
    try:
        text = data.decode("utf-16" if data.startswith(UTF16_MARKS) else "utf-8-sig")
        if TOO_DEEP_KEY.search(text):
            raise LIMITS.too_deep()
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise Unreadable(f"it is not valid TOML in UTF-8: {error}") from None


def _parsed(path: Path, job: str | None) -> dict[str, Any]:
    stored: dict[str, Any] = parsed_within(LIMITS, path, _from_toml)
    checked_format(stored, FORMAT)
    for key in stored:
        if key not in TOP_KEYS:
            raise Unreadable(
                f"it has the key {key!r} at its top. Only format, job, [settings] and [reading] belong there"
            )
    if str(stored.get("job")) not in JOBS:
        raise Unreadable(f"its job must be one of {', '.join(JOBS)}, not {stored.get('job')!r}")
    if job not in (None, stored["job"]):
        raise Unreadable(f"it is a recipe for {stored['job']}, not for {job}")
    return stored


def read_recipe(name: str | os.PathLike[str], job: str | None = None) -> Recipe:
    """With a `job`, a recipe for any other is refused."""
    path = Path(name)
    with reading(path, "TOML"):
        stored = _parsed(path, job)
    try:
        settings = from_values(JOBS[stored["job"]].settings_type, stored.get("settings", {}))
        options = from_values(ReadOptions, stored.get("reading", {}))
    except SettingError as error:
        raise FileError(f"In the recipe {path}: {error}") from None
    folder = path.absolute().parent
    return Recipe(stored["job"], with_files(settings, lambda file: os.path.normpath(folder / file)), options)


class ExportProvenance(NamedTuple):
    """What a recipe says of the export that it accompanies. It is for people, and is not read back."""

    automatic: Mapping[str, Any]  # the values that were found for the settings that were left open
    details: Mapping[str, Any]  # such as its files, and the edits by hand


def _for_toml(value: Any) -> Any:
    """TOML has no None, and knows nothing of NumPy."""
    if isinstance(value, Mapping):
        return {key: _for_toml(member) for key, member in value.items() if member is not None}
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()  # a file's name need not be valid text
    if isinstance(value, list | tuple):
        return [_for_toml(member) for member in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def write_recipe(
    name: str | os.PathLike[str], recipe: Recipe, overwrite: bool, record: ExportProvenance | None = None
) -> None:
    """Defaults are written too, so that the recipe does not change if they do."""
    import tomli_w

    folder = Path(name).absolute().parent
    settings = with_files(recipe.settings, lambda file: relative_path(file, folder))
    edits = names_of_edits(settings)
    values = {key: value for key, value in vars(settings).items() if value is not None and key not in edits}
    stored: dict[str, Any] = {"format": FORMAT, "job": recipe.job, "settings": values}
    options = changed_fields(recipe.reading)
    if options:
        stored["reading"] = options
    if record is not None:
        stored["voxlume"] = __version__
        stored |= _for_toml({"automatic": record.automatic, "export": record.details})
    write_text(name, tomli_w.dumps(stored), overwrite)
