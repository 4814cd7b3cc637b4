"""How many cores this process may use. Numba counts them alike, but takes half a second to import."""

import os


def usable_cores() -> int:
    if threads := os.environ.get("NUMBA_NUM_THREADS"):
        return int(threads)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
