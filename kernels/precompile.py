"""Compiling kernels before they are needed. A program plans that, and the back end that it comes to use carries it out.

Numba compiles one function at a time in a process, and holds the interpreter's lock for much of that. So the CPU has
*helpers*: processes that do small pieces of work, whose kernels are then in the disk cache. They start only when this
process finds that cache empty, or misses a kernel in it. NVRTC needs no more than threads.
"""

import atexit
import gc
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

from voxlume.kernels.cores import usable_cores

MOST_HELPERS = 9  # each takes some 300 MB
OBJECTS_PER_COLLECTION = 50_000

_planned: list[list[str]] = []  # a command for each helper
_helpers: list[subprocess.Popen[bytes]] = []
_cuda_files: list[str] = []


def collect_garbage_seldom() -> None:
    """Compiling makes millions of objects. At Python's own rate, collecting them takes an eighth of its time."""
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # spares the last collection, in a process that is ending anyway


def plan(module: str, pieces: Sequence[str], cuda_files: Sequence[str] = ()) -> None:
    """A helper runs `module` with the id of this process, with which it is to end, and some of the `pieces`."""
    helpers = min(usable_cores() - 1, len(pieces), MOST_HELPERS)
    command = [sys.executable, "-P", "-m", module, str(os.getpid())]
    _planned[:] = [[*command, *pieces[first::helpers]] for first in range(helpers)]
    _cuda_files[:] = cuda_files


def planned_cuda_files() -> Sequence[str]:
    return _cuda_files


def start_helpers() -> None:
    """What they fail to compile, this process compiles when it needs it, and reports any error then."""
    quiet = subprocess.DEVNULL
    with suppress(IndexError, OSError):  # the first comes when none is left, also if another thread has taken it
        while True:
            _helpers.append(subprocess.Popen(_planned.pop(0), stdin=quiet, stdout=quiet, stderr=quiet))
