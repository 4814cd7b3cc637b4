"""The window returns the memory that its threads have freed to the system."""

import platform
import subprocess
import sys

import pytest

from driver import wait_until

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is for glibc's allocator")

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


def test_freed_memory_is_returned_once_the_window_rests(ui, libc):
    ui.type(ui.panel("equalize").form["strength"], "0.5")
    wait_until(lambda: libc.malloc_trim.called, seconds=30)


def test_a_threads_temporary_arrays_are_returned(application):
    kept_mb = int(subprocess.check_output([sys.executable, "-c", KEPT_AFTER_A_THREADS_WORK]))
    assert kept_mb < ARRAY_MB / 2
