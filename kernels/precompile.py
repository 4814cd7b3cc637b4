"""Compiling kernels before they are needed. A program plans that, and the back end that it comes to use carries it out.

Numba compiles one function at a time in a process, and holds the interpreter's lock for much of that. So the CPU has
*helpers*: processes that do small pieces of work, whose kernels are then in the disk cache. They start only when this
process finds that cache empty, or misses a kernel in it. NVRTC needs no more than threads.
"""

import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

MOST_HELPERS = 4  # each takes some 300 MB

_planned: list[list[str]] = []  # a command for each helper
cuda_files: list[str] = []  # that the CUDA back end compiles at once, when it first needs any
_helpers: list[subprocess.Popen[bytes]] = []


def plan(module: str, pieces: Sequence[str], cores: int) -> None:
    """`module` is run with some of the `pieces` as its arguments. It is to end when its standard input closes."""
    helpers = min(cores - 1, len(pieces), MOST_HELPERS)
    _planned[:] = [[sys.executable, "-P", "-m", module, *pieces[first::helpers]] for first in range(helpers)]


def start_helpers() -> None:
    """What they fail to compile, this process compiles when it needs it, and reports any error then."""
    while _planned:
        with suppress(OSError):
            quiet = subprocess.DEVNULL
            _helpers.append(subprocess.Popen(_planned.pop(0), stdin=subprocess.PIPE, stdout=quiet, stderr=quiet))
