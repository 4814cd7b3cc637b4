"""Caching a job's stages by their inputs, so that a slider reruns only what lies after it."""

import dataclasses
import functools
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar, cast

from voxlume.kernels import progress
from voxlume.kernels.interface import Kernels

T = TypeVar("T")
Method = TypeVar("Method", bound=Callable[..., Any])

ENTRY_BYTES = 1024  # charged for every entry, so that small ones cannot pile up without bound
UNLIMITED = 1 << 62  # bytes, as a budget


def bytes_in(value: Any) -> int:
    """Those of the arrays in a value."""
    if hasattr(value, "nbytes"):
        return int(value.nbytes)
    if dataclasses.is_dataclass(value):
        value = list(vars(value).values())
    if isinstance(value, list | tuple):
        return sum(map(bytes_in, value))
    return 0


class _Entry(NamedTuple):
    value: Any
    size: int


class StageCache:
    """Keeps the most recently used results within a budget of bytes. Threads that miss the same key each compute it."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.used = 0
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._lock = threading.Lock()

    def _entry(self, key: Hashable) -> _Entry | None:
        with self._lock:
            entry = self._entries.get(key)
            if entry:
                self._entries.move_to_end(key)
            return entry

    def peek(self, key: Hashable) -> Any:
        """None if nothing is kept under that key."""
        entry = self._entry(key)
        return entry.value if entry else None

    def store(self, key: Hashable, value: T) -> T:
        size = bytes_in(value) + ENTRY_BYTES
        with self._lock:
            if key in self._entries:
                self.used -= self._entries.pop(key).size
            if size <= self.budget:
                self._entries[key] = _Entry(value, size)
                self.used += size
                while self.used > self.budget:
                    _, oldest = self._entries.popitem(last=False)
                    self.used -= oldest.size
        return value

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        if entry := self._entry(key):
            return cast(T, entry.value)
        progress.checkpoint()
        return self.store(key, compute())

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self.used = 0


class Staged:
    """One input on one back end. Its methods marked `@stage` are cached by their arguments, if it has a cache."""

    def __init__(self, kernels: Kernels, cache: StageCache | None) -> None:
        self.kernels = kernels
        self.xp = kernels.xp
        self.cache = cache
        self.token = object()  # stands for the input in keys, without keeping it alive


def stage(method: Method) -> Method:
    @functools.wraps(method)
    def cached(self: Staged, *arguments: Hashable) -> Any:
        if self.cache is None:
            return method(self, *arguments)
        return self.cache.get((self.token, method.__name__, arguments), lambda: method(self, *arguments))

    return cast(Method, cached)
