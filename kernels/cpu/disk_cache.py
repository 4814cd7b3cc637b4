"""Numba's disk cache, adapted to kernels that share code and to processes that compile at the same time.

Numba notices edits in a kernel's own file only. Compiled code that several files call lies in SHARED_FILES.
"""

import hashlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import locket  # type: ignore[import-untyped]
from numba.core import caching
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from voxlume.kernels import precompile

SHARED_FILES = ("lanes.py", "vectors.py", "normal_equations.py", "tree.py", "search.py")

LONGEST_WAIT_SECONDS = 20  # for another process's kernel; that process may have been suspended
LOCK_POLL_SECONDS = 0.01


@cache
def _shared_digest() -> str:
    return hashlib.sha256(b"".join(Path(__file__).with_name(name).read_bytes() for name in SHARED_FILES)).hexdigest()


class _KernelDiskCache(caching.FunctionCache):  # type: ignore[misc]
    """One kernel's compiled code. Unlike Numba's own cache, it is out of date when a shared file has changed."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return *super()._index_key(signature, codegen), _shared_digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own method first imports all that it can compile, SciPy's BLAS too. That takes half a second.
        rtsys.initialize(context)
        compiled = None
        with self._guard_against_spurious_io_errors():
            compiled = self._load_overload(signature, context)
        # Without file locks, two processes that save different signatures of a kernel can mix up their files.
        if compiled is not None and compiled.signature.args == tuple(signature):
            return compiled
        precompile.start_helpers()
        return None


@cache
def _start_helpers_if_empty(cache_folder: Path) -> None:
    """That is a second sooner than the first kernel is missed."""
    if not any(cache_folder.glob("*.nbi")):
        precompile.start_helpers()


def _one_process_at_a_time(load_or_compile: Callable[[Any], Any], lock_path: Path) -> Callable[[Any], Any]:
    """A process that needs a kernel which another is compiling waits for that, and then loads it."""
    lock = locket.lock_file(str(lock_path), timeout=LONGEST_WAIT_SECONDS, retry_period=LOCK_POLL_SECONDS)

    def locked(signature: Any) -> Any:
        # Numba's own lock comes first, so that all threads take the two in the same order.
        with global_compiler_lock, ExitStack() as held:
            with suppress(locket.LockError, OSError):  # some cluster file systems have no locks
                held.enter_context(lock)
            return load_or_compile(signature)

    return locked


def keep_on_disk(dispatcher: Any) -> None:
    """Has Numba keep what it compiles for the dispatcher, if there is a folder that it can write to."""
    function = dispatcher.py_func
    try:
        dispatcher._cache = _KernelDiskCache(function)
    except RuntimeError:
        return
    folder = Path(dispatcher._cache.cache_path)
    lock_path = folder / f"{function.__module__}.{function.__name__}.lock"
    dispatcher.compile = _one_process_at_a_time(dispatcher.compile, lock_path)
    _start_helpers_if_empty(folder)
