"""Launches `running_sums.cu`. CuPy's `cumsum` keeps the host busy for several times as long."""

from typing import Any

from voxlume.kernels.cuda.runtime import device, function

THREADS = 1024


def add_up(counts: Any) -> int:
    """Replace the dense int64 counts by their running sums, and give the total."""
    function(device(), "running_sums", "add_up")((1,), (THREADS,), (counts, len(counts)))
    return int(counts[-1:].get()[0])
