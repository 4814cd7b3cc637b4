"""How many cores this process may use. Numba counts them alike, but takes half a second to import."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_keeps_to_one_core: ContextVar[bool] = ContextVar("keeps to one core", default=False)


def usable_cores() -> int:
    if threads := os.environ.get("NUMBA_NUM_THREADS"):
        return int(threads)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def on_one_core() -> Iterator[None]:
    """The CPU's kernels and the GPU's copies stay on the calling thread. That is faster where others keep all cores busy."""
    token = _keeps_to_one_core.set(True)
    try:
        yield
    finally:
        _keeps_to_one_core.reset(token)


def keeps_to_one_core() -> bool:
    return _keeps_to_one_core.get()
