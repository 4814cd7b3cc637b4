"""Edits belong to their input, not to the panel.

A setting's `scope` says whether it belongs to the job, to a file, or to one channel and time point of a file. When a
panel turns to another input, the values of the last two kinds are put aside, and they return with their input.
"""

import os
import zlib
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from voxlume.compute.model.settings import Scope, changed_fields, named_files, names_in_scope, reset, with_files
from voxlume.compute.model.sources import FileSource, JobState, Source
from voxlume.kernels.interface import Array

INPUT_SCOPES: tuple[Scope, ...] = ("file", "part")

# Of each array: a few milliseconds, and some slices of a lazy volume. Workspaces store checksums, so this cannot change.
MOST_CHECKSUM_BYTES = 8 << 20


@dataclass(frozen=True)
class InputEdits:
    """The values of one scope that were set for an input which is not open now."""

    sources: tuple[Source, ...]
    scope: Scope
    settings: Any  # of the job's class, with all else at its default
    edited_on: str | None = None  # as in `PanelState`

    def with_files(self, change: Callable[[str], str]) -> "InputEdits":
        state = JobState(self.sources, self.settings).with_files(change)
        return replace(self, sources=state.sources, settings=state.settings)


@dataclass(frozen=True)
class PanelState:
    """All of a panel that is undone and saved."""

    sources: tuple[Source, ...]
    settings: Any
    edited_on: str | None = None  # the checksum of the data on which the edits of this part were made, if known
    other_inputs: tuple[InputEdits, ...] = ()

    @property
    def job_state(self) -> JobState:
        return JobState(self.sources, self.settings)

    @property
    def has_edits(self) -> bool:
        """Whether the open part has any."""
        return bool(_values_in_scope(self.settings, "part"))

    @property
    def has_edits_anywhere(self) -> bool:
        return self.has_edits or any(entry.scope == "part" for entry in self.other_inputs)

    def edited(self, settings: Any, checksum: str | None) -> "PanelState":
        """With other settings, which were made on the data of that checksum. The first edit's checksum stays."""
        state = replace(self, settings=settings)
        edits = _made_on_the_data(settings)
        if not edits:
            return replace(state, edited_on=None)
        if edits == _made_on_the_data(self.settings):
            return state
        return replace(state, edited_on=self.edited_on or checksum)

    def without_edits(self) -> "PanelState":
        """Without those that were made on the open part's data."""
        return self.edited(reset(self.settings, _made_on_the_data(self.settings)), None)

    def with_sources(
        self, sources: tuple[Source, ...], settings: Any, default_channel: int | None = None
    ) -> "PanelState":
        """With other sources, and with the edits that were made on those.

        `settings` are for all that was never set for them. `default_channel` is the channel that is used where none is
        chosen, so that choosing it does not make another input.
        """

        def identities(some_sources: tuple[Source, ...], scope: Scope) -> list[Hashable]:
            return [_identity(source, scope, default_channel) for source in some_sources]

        edited_on = None
        others = []
        for entry in (*self.other_inputs, *self._edits_to_put_aside()):
            if identities(entry.sources, entry.scope) != identities(sources, entry.scope):
                others.append(entry)
                continue
            settings = replace(settings, **_values_in_scope(entry.settings, entry.scope))
            if entry.scope == "part":
                edited_on = entry.edited_on
        return PanelState(sources, settings, edited_on, tuple(others))

    def edits_of_other_times(self, default_channel: int | None) -> list[InputEdits]:
        """Those that were made on the other time points of the open file and channel."""

        def but_for_time(source: Source) -> Hashable:
            return _identity(replace(source, options=replace(source.options, time=0)), "part", default_channel)

        own = list(map(but_for_time, self.sources))
        parts = [entry for entry in self.other_inputs if entry.scope == "part"]
        return [entry for entry in parts if list(map(but_for_time, entry.sources)) == own]

    def without_other_times(self, default_channel: int | None) -> "PanelState":
        dropped = self.edits_of_other_times(default_channel)
        return replace(self, other_inputs=tuple(entry for entry in self.other_inputs if entry not in dropped))

    def _edits_to_put_aside(self) -> list[InputEdits]:
        entries = []
        for scope in INPUT_SCOPES:
            values = _values_in_scope(self.settings, scope)
            if values:
                edited_on = self.edited_on if scope == "part" else None
                entries.append(InputEdits(self.sources, scope, type(self.settings)(**values), edited_on))
        return entries

    def with_files(self, change: Callable[[str], str]) -> "PanelState":
        return replace(
            self,
            sources=tuple(source.with_files(change) for source in self.sources),
            settings=with_files(self.settings, change),
            other_inputs=tuple(entry.with_files(change) for entry in self.other_inputs),
        )


def checksum_of(arrays: Iterable[Array]) -> str:
    """Tells one input's data from another's. Unlike a file's time, it survives copying and saving again."""
    checksum = 0
    for array in arrays:
        step = array.nbytes // MOST_CHECKSUM_BYTES + 1
        checksum = zlib.crc32(str(array.shape).encode(), checksum)
        checksum = zlib.crc32(np.ascontiguousarray(array[min(step, len(array)) // 2 :: step]).data, checksum)
    return f"{checksum:08x}"


def _values_in_scope(settings: Any, scope: Scope) -> Mapping[str, Any]:
    """Those that are not at their defaults."""
    names = names_in_scope(settings, scope)
    return {name: value for name, value in changed_fields(settings).items() if name in names}


def _made_on_the_data(settings: Any) -> Mapping[str, Any]:
    """The edits of the open part, less the files that were only chosen for it."""
    files = named_files(settings)
    return {name: value for name, value in _values_in_scope(settings, "part").items() if name not in files}


def without_input_settings(settings: Any) -> Any:
    return reset(settings, [name for scope in INPUT_SCOPES for name in names_in_scope(settings, scope)])


def _identity(source: Source, scope: Scope, default_channel: int | None) -> Hashable:
    """Equal for all ways of naming one input. A sent result stays the same input when it is sent with other settings."""
    options = replace(source.options, series=source.options.series or 0)
    if scope == "file":
        options = replace(options, channel=None, time=0)
    elif options.channel is None:
        options = replace(options, channel=default_channel)
    if isinstance(source, FileSource):
        return os.path.realpath(source.path), options
    origins = tuple(_identity(origin, scope, None) for origin in source.state.sources)
    return source.job, source.output, origins, options
