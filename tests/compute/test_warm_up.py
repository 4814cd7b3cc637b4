"""Helper processes compile kernels before they are needed."""

import subprocess
import sys

import numpy as np
import pytest

from voxlume.compute.workflow import warm_up, warm_up_plan
from voxlume.kernels import precompile
from voxlume.kernels.cpu.runtime import kernel


@pytest.mark.parametrize("name", warm_up.PIECES)
def test_each_piece_runs_and_is_planned(name):
    warm_up.PIECES[name]()
    assert name in warm_up_plan.FOR_WINDOW or any(name in pieces for pieces in warm_up_plan.FOR_COMMANDS.values())


@pytest.fixture
def started(monkeypatch):
    commands = []
    monkeypatch.setattr(precompile, "MOST_HELPERS", 3)
    monkeypatch.setattr(precompile, "_planned", [])
    monkeypatch.setattr(precompile, "_helpers", [])
    monkeypatch.setattr(subprocess, "Popen", lambda command, **_: commands.append(command[5:]))
    return commands


@pytest.mark.parametrize(("cores", "shares"), [(1, []), (2, [["a", "b", "c"]]), (3, [["a", "c"], ["b"]])])
def test_helpers_start_once_when_a_kernel_is_not_in_the_cache(started, monkeypatch, cores, shares):
    @kernel
    def new(values):
        return values[0]

    new._cache.disable()
    monkeypatch.setattr(precompile, "usable_cores", lambda: cores)
    precompile.plan("module", "abc")
    assert not started
    new(np.ones(1, np.int64))
    new(np.ones(1, np.int32))
    assert started == shares


def test_a_helper_ends_with_its_parent():
    pieces = [*warm_up.PIECES, "one that would fail"]
    with subprocess.Popen([sys.executable, "-c", ""]) as parent:
        pass
    assert subprocess.run([sys.executable, "-m", warm_up_plan.HELPER_MODULE, str(parent.pid), *pieces]).returncode == 0
