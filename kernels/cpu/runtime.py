"""Compiling and threading for the CPU kernels.

Kernels are serial functions that release the GIL, and a plain thread pool spreads them over the cores. Numba's own
parallel loops are not used: where OpenMP is missing they abort when two threads enter them at once.
"""

import os
import platform
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
import psutil
from numba.core import event

from voxlume.kernels import progress
from voxlume.kernels.cores import keeps_to_one_core
from voxlume.kernels.cpu.disk_cache import keep_on_disk
from voxlume.kernels.interface import Array

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

THREADS: int = numba.config.NUMBA_NUM_THREADS


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL, and a division by zero does not raise."""
    compiled = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    keep_on_disk(compiled)
    return cast(F, compiled)


def inline(function: F) -> F:
    """Compile a function into the kernels that call it. Python cannot call it.

    It counts no references, which in an inner loop can take longer than the work. So it may not make or return an array.
    """
    no_wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}  # they take longer to compile than it does
    compiled = numba.njit(function, forceinline=True, error_model="numpy", _nrt=False, **no_wrappers)
    # Numba would compile it again for each constant that it is called with. Once it is inlined, LLVM sees those anyway.
    template_for = compiled.get_call_template
    compiled.get_call_template = lambda arguments, named: template_for([*map(numba.types.unliteral, arguments)], named)
    return cast(F, compiled)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        progress.report_compiling(True)

    def on_end(self, _: object) -> None:
        progress.report_compiling(False)


event.register("numba:compile", _CompileNotice())


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(THREADS, thread_name_prefix="voxlume-cpu")


def _threads() -> int:
    return 1 if keeps_to_one_core() else THREADS


def in_parallel(work: Callable[[int, int], T], count: int, grain: int) -> list[T]:
    """`work(start, stop)` for each run of `grain` items, in order. The split does not depend on the number of cores."""
    grain = max(grain, 1)
    starts = range(0, count, grain)
    results: dict[int, T] = {}
    waiting = iter(starts)

    def drain() -> None:
        for start in waiting:
            progress.checkpoint()
            results[start] = work(start, min(start + grain, count))

    pool_threads = min(_threads(), len(starts)) - 1  # the calling thread works too
    futures = [_pool(os.getpid()).submit(copy_context().run, drain) for _ in range(pool_threads)]
    try:
        drain()
    finally:
        for future in futures:
            if not future.cancel():
                future.result()
    return [results[start] for start in starts]


def side_by_side(first: Callable[[], T], second: Callable[[], T]) -> tuple[T, T]:
    """Each then has work for the cores that the other's serial steps leave idle."""
    if _threads() == 1:
        return first(), second()
    future = _pool(os.getpid()).submit(copy_context().run, second)
    try:
        result = first()
    finally:
        if not future.cancel():
            wait([future])
    return result, second() if future.cancelled() else future.result()


def describe() -> str:
    cores = "core" if THREADS == 1 else "cores"
    return f"{THREADS} {platform.machine()} {cores}"


def to_device(array: Any) -> Array:
    return np.asarray(array)


def to_host(array: Array) -> Array:
    return array


def synchronize() -> None:
    """CPU kernels have finished when they return."""


def release_memory() -> None:
    """NumPy keeps no pool."""


def self_test() -> None:
    """The CPU has no state that a fault could spoil."""


def memory_bytes() -> int:
    return int(psutil.virtual_memory().total)
