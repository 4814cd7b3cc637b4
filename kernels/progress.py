"""How running work tells its caller where it is, and learns that it should stop.

The observer travels in a context variable, so no function between the caller and a kernel needs a parameter for it.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import NamedTuple, Protocol


class Cancelled(Exception):
    """Raised out of a checkpoint when the observer wants the work to stop."""


class Observer(Protocol):
    """Whoever waits for the work. Its methods are called on the threads that do the work."""

    def cancelled(self) -> bool: ...
    def progress(self, text: str, fraction: float | None) -> None: ...
    def compiling(self, active: bool) -> None: ...


_observer: ContextVar[Observer | None] = ContextVar("observer", default=None)


@contextmanager
def observed_by(observer: Observer) -> Iterator[None]:
    token = _observer.set(observer)
    try:
        yield
    finally:
        _observer.reset(token)


def observer() -> Observer | None:
    return _observer.get()


def checkpoint() -> None:
    """Raise `Cancelled` if the observer wants the work to stop."""
    observer = _observer.get()
    if observer is not None and observer.cancelled():
        raise Cancelled


def report(text: str, fraction: float | None = None) -> None:
    """Name the current step. This is a checkpoint too."""
    observer = _observer.get()
    if observer is not None:
        observer.progress(text, fraction)
        checkpoint()


class _StepProgressObserver(NamedTuple):
    """Turns the progress within one step into that of the whole."""

    outer: Observer
    text: str
    done: int
    steps: int

    def cancelled(self) -> bool:
        return self.outer.cancelled()

    def progress(self, text: str, fraction: float | None) -> None:
        self.outer.progress(self.text, self.done / self.steps)

    def compiling(self, active: bool) -> None:
        self.outer.compiling(active)


@contextmanager
def within(text: str, done: int, steps: int) -> Iterator[None]:
    """One of several steps, whose text stays whatever is reported inside it."""
    outer = _observer.get()
    with nullcontext() if outer is None else observed_by(_StepProgressObserver(outer, text, done, steps)):
        report(text)
        yield


def report_compiling(active: bool) -> None:
    observer = _observer.get()
    if observer is not None:
        observer.compiling(active)
