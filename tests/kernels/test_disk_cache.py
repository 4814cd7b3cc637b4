"""Processes share the disk cache, and the kernels work where none can be written.

A file in a folder's place blocks it even for root.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import MagicMock

import locket
import numpy as np
import pytest

from voxlume.kernels import cpu, cupy_cache
from voxlume.kernels.cpu.runtime import kernel

COUNT = """
import sys
import numpy as np
from voxlume.kernels import selection
kernels = getattr(selection, sys.argv[1])()
assert not isinstance(kernels, str), kernels
assert kernels.__file__.startswith(sys.argv[2])
assert kernels.to_host(kernels.histogram(kernels.to_device(np.ones((2, 3), np.uint16))))[1] == 6
"""

DOUBLING = """
from voxlume.kernels.cpu.runtime import kernel

@kernel
def doubled(number):
    return 2 * number
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The user's home folder, not yet made, with no setting that names another place for a cache."""
    home = tmp_path / "home"
    for name in ("HOME", "USERPROFILE", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(home))
    for name in ("NUMBA_CACHE_DIR", "CUPY_CACHE_DIR", "CUPY_CACHE_IN_MEMORY"):
        monkeypatch.setenv(name, "")  # so that what a test sets is undone too
        monkeypatch.delenv(name)
    return home


def test_kernels_run_without_a_writable_folder(backend, home, tmp_path):
    installed = tmp_path / "voxlume" / "kernels"
    shutil.copytree(Path(cupy_cache.__file__).parent, installed, ignore=shutil.ignore_patterns("__pycache__"))
    (installed.parent / "__init__.py").touch()
    (installed / "cpu" / "__pycache__").touch()
    home.touch()
    command = [sys.executable, "-c", COUNT, backend, str(tmp_path)]
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_a_cached_kernel_loads_without_numbas_compiler():
    cpu.histogram(np.ones((2, 3), np.uint16))
    code = COUNT + "assert 'numba.np.linalg' not in sys.modules"
    result = subprocess.run([sys.executable, "-P", "-c", code, "cpu", ""], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_processes_that_need_a_kernel_at_once_compile_it_once(tmp_path):
    (tmp_path / "doubling.py").write_text(DOUBLING)
    code = (
        "from doubling import doubled; print(flush=True); input(); print(doubled(4), len(doubled.stats.cache_misses))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, **pipes) for _ in range(2)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    assert sorted(process.communicate()[0].split() for process in processes) == [["8", "0"], ["8", "1"]]


@pytest.mark.parametrize("failure", [locket.LockError("held too long"), OSError("no locks available")])
def test_a_kernel_is_compiled_without_its_lock(monkeypatch, failure):
    lock = MagicMock(**{"__enter__.side_effect": failure})
    monkeypatch.setattr(locket, "lock_file", lambda *_, **__: lock)

    @kernel
    def doubled(number):
        return 2 * number

    assert doubled(4) == 8
    lock.__enter__.assert_called_once()


def test_cupy_caches_in_memory_without_a_writable_folder(home):
    home.touch()
    cupy_cache.bypass_if_unwritable()
    assert os.environ["CUPY_CACHE_IN_MEMORY"] == "1"
    assert Path(os.environ["CUPY_CACHE_DIR"]).is_dir()


def test_cupy_keeps_a_writable_disk_cache(home):
    cupy_cache.bypass_if_unwritable()
    assert "CUPY_CACHE_IN_MEMORY" not in os.environ
    assert "CUPY_CACHE_DIR" not in os.environ
