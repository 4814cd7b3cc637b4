"""What a job prints: its progress, warnings and errors on stderr, and its summary on stdout."""

import json
import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from voxlume.compute.model.python_warnings import collecting_all_warnings
from voxlume.compute.runtime.job import Summary

METER_DELAY = 0.2  # seconds: shorter work shows no meter


class Terminal:
    """Observes the work's progress. The meter shows only where stderr is a terminal."""

    def __init__(self) -> None:
        self.warnings: list[str] = []  # those that it has printed
        self._meter: Any = None

    def cancelled(self) -> bool:
        return False  # Ctrl+C interrupts the work by itself

    def progress(self, text: str, fraction: float | None) -> None:
        if not sys.stderr.isatty():
            return
        if self._meter is None:
            from tqdm import tqdm

            self._meter = tqdm(total=1.0, leave=False, delay=METER_DELAY, miniters=0, dynamic_ncols=True)
        self._meter.bar_format = "{desc}" if fraction is None else "{desc} {percentage:3.0f}%|{bar}|"
        self._meter.set_description_str(text, refresh=False)
        self._meter.n = fraction or 0
        self._meter.update(0)  # redraws, but not too often

    def compiling(self, active: bool) -> None:
        if active:
            self.progress("Compiling kernels, which happens once", None)

    def end_progress(self) -> None:
        if self._meter is not None:
            self._meter.close()
            self._meter = None

    def say(self, text: object) -> None:
        self.end_progress()
        print(text, file=sys.stderr)

    def suggest(self, tip: str | None) -> None:
        """Only to a person: logs and pipes stay as they are."""
        if tip and sys.stderr.isatty():
            self.say(f"voxlume: tip: {tip}")

    def show_table(self, columns: Mapping[str, Sequence[object]]) -> None:
        """Only to a person, likewise. Its last column may be long."""
        if sys.stderr.isatty():
            cells = [
                [name, *("–" if value is None else _in_cell(value) for value in own)] for name, own in columns.items()
            ]
            widths = [max(map(len, column)) for column in cells]
            for line in zip(*cells, strict=True):
                self.say("  ".join(map(str.ljust, line, widths)).rstrip())

    def warn(self, warnings: Iterable[object]) -> None:
        for warning in warnings:
            self.warnings.append(str(warning))
            self.say(f"voxlume: warning: {warning}")

    @contextmanager
    def printing_warnings(self) -> Iterator[None]:
        """At its end, also if the work fails, it prints the warnings that no result carries."""
        with collecting_all_warnings() as collector:
            try:
                yield
            finally:
                self.warn(collector.warnings)
                collector.warnings.clear()

    def show(self, summary: Summary, as_json: bool) -> None:
        self.end_progress()
        if as_json:
            print(json.dumps(_for_json(summary)))
            return
        for name, value in summary.items():
            if not isinstance(value, np.ndarray | dict):
                print(f"{name}:{_value_in_words(value)}")


def _for_json(value: Any) -> Any:
    """Arrays become lists, and NaN, which JSON lacks, null."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _for_json(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_for_json(member) for member in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def _in_cell(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _member_in_words(value: Any) -> str:
    if value is None:
        return "unknown"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _value_in_words(value: Any) -> str:
    """What follows the name: a matrix on lines of its own, and anything else on the same line."""
    members = value if isinstance(value, list) else [value]
    if members and isinstance(members[0], list):
        return "".join("\n" + "".join(f"{number:20.10f}" for number in row) for row in members)
    return " " + (", ".join(map(_member_in_words, members)) or "none")
