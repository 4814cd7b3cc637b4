"""Numba's disk cache, adapted to kernels that share code and to processes that compile at the same time.

Numba notices edits in a kernel's own file only. Compiled code that several files call lies in SHARED_FILES.
"""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching
from numba.core.runtime import rtsys

from voxlume.kernels import precompile

SHARED_FILES = ("lanes.py", "vectors.py", "normal_equations.py", "tree.py", "search.py")


@cache
def _shared_digest() -> str:
    return hashlib.sha256(b"".join(Path(__file__).with_name(name).read_bytes() for name in SHARED_FILES)).hexdigest()


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """It also compiles a kernel again when a shared file has changed."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return *super()._index_key(signature, codegen), _shared_digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own method first imports all that it can compile, SciPy's BLAS too. That takes half a second.
        rtsys.initialize(context)
        compiled = None
        with self._guard_against_spurious_io_errors():
            compiled = self._load_overload(signature, context)
        # Two processes that save different signatures of a kernel at the same moment can mix up their files.
        if compiled is not None and compiled.signature.args == tuple(signature):
            return compiled
        precompile.start_helpers()
        return None


@cache
def _start_helpers_if_empty(cache_folder: str) -> None:
    """That is a second sooner than the first kernel is missed."""
    if not any(Path(cache_folder).glob("*.nbi")):
        precompile.start_helpers()


def keep_on_disk(dispatcher: Any) -> None:
    """Has Numba keep what it compiles for the dispatcher, if there is a folder that it can write to."""
    try:
        dispatcher._cache = _KernelCache(dispatcher.py_func)
    except RuntimeError:
        return
    _start_helpers_if_empty(dispatcher._cache.cache_path)
