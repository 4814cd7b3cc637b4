"""The kernels work where no disk cache can be written. A file in a folder's place blocks it even for root."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from voxlume.kernels import cpu, cupy_cache

COUNT = """
import sys
import numpy as np
from voxlume.kernels import selection
kernels = getattr(selection, sys.argv[1])()
assert not isinstance(kernels, str), kernels
assert kernels.__file__.startswith(sys.argv[2])
assert kernels.to_host(kernels.histogram(kernels.to_device(np.ones((2, 3), np.uint16))))[1] == 6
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


def test_cupy_caches_in_memory_without_a_writable_folder(home):
    home.touch()
    cupy_cache.bypass_if_unwritable()
    assert os.environ["CUPY_CACHE_IN_MEMORY"] == "1"
    assert Path(os.environ["CUPY_CACHE_DIR"]).is_dir()


def test_cupy_keeps_a_writable_disk_cache(home):
    cupy_cache.bypass_if_unwritable()
    assert "CUPY_CACHE_IN_MEMORY" not in os.environ
    assert "CUPY_CACHE_DIR" not in os.environ
