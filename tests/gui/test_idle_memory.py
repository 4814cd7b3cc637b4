"""The memory that a thread has freed can be returned to the system."""

import platform
import subprocess
import sys

import pytest

ARRAY_MB = 24  # glibc takes up to 32 MB from a heap, once it has seen a block of that size freed
KEPT_AFTER_A_THREADS_WORK = f"""
import ctypes, threading
import numpy, psutil
from voxlume.gui.shell.idle_memory import share_one_heap

def work():
    for _ in range(3):
        numpy.ones({ARRAY_MB} << 20, "u1")

share_one_heap()
before = psutil.Process().memory_info().rss
thread = threading.Thread(target=work)
thread.start()
thread.join()
ctypes.CDLL(None).malloc_trim(0)
print((psutil.Process().memory_info().rss - before) >> 20)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is for glibc's allocator")
def test_a_threads_temporary_arrays_are_returned(application):
    kept_mb = int(subprocess.check_output([sys.executable, "-c", KEPT_AFTER_A_THREADS_WORK]))
    assert kept_mb < ARRAY_MB / 2
