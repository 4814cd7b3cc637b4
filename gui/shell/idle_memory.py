"""Returns freed memory to the system once the window rests.

glibc keeps freed memory for later use, by default in a heap for each thread. With the worker's many threads, the process
would come to hold a large job's temporary arrays several times over.
"""

import ctypes
import platform

from PySide6.QtCore import QObject, QTimer

from voxlume.gui.worker.worker import Worker

IDLE_MS = 1000  # after the last job; between a slider's jobs, that memory is about to be used again
M_ARENA_MAX = -8  # from malloc.h


def _has_glibc() -> bool:
    return platform.libc_ver()[0] == "glibc"


def share_one_heap() -> None:
    """Call it before threads start. `malloc_trim` leaves up to 64 MB at the top of each heap but the main one."""
    if _has_glibc():
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def release_memory_when_idle(owner: QObject, worker: Worker) -> None:
    if not _has_glibc():
        return

    def postpone() -> None:
        if any(request.text for request in worker.requests.values()):  # not the periodic look at the files
            timer.start()

    def release() -> None:
        if worker.requests:
            timer.start()
        else:
            ctypes.CDLL(None).malloc_trim(0)

    timer = QTimer(owner, singleShot=True, interval=IDLE_MS)
    timer.timeout.connect(release)
    worker.changed.connect(postpone)
