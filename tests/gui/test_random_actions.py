"""Random actions with every tool of the window give no error and no growth in memory."""

import gc
import os
import time

import psutil

from driver import wait_until
from random_user import RandomUser
from voxlume.compute.runtime import engine

ACTIONS = int(os.environ.get("VOXLUME_TEST_ACTIONS", 250))
SEED = int(os.environ.get("VOXLUME_TEST_SEED", 0))
MEMORY_READINGS = 10
LEAST_ACTIONS_FOR_MEMORY = 2000  # with fewer, the second half still loads kernels and modules
LONGEST_REST_SECONDS = 10  # without glibc, the window returns nothing
MOST_GROWTH_MB = 100  # from the first half's peak to the second's


def resident_mb():
    return psutil.Process().memory_info().rss >> 20


def rest(ui, libc):
    """Until the window has returned its freed memory. Work that starts meanwhile puts that off."""
    ui.settle()
    gc.collect()
    libc.reset_mock()
    ui.model.worker.compute("rest", lambda _: None, lambda _: None, print, "Resting")
    end = time.monotonic() + LONGEST_REST_SECONDS
    wait_until(lambda: libc.malloc_trim.called or time.monotonic() > end)


def cached_mb(ui):
    """The cache of stages has a budget, which follows the size of the last jobs."""
    return ui.model.worker._engine.cache.used >> 20


def test_random_actions_leave_no_error_and_memory_levels_off(ui, tmp_path, monkeypatch, libc):
    monkeypatch.setattr(engine, "SPARE_BYTES", 8 << 20)  # a cache that is still filling would pass for a leak
    user = RandomUser(ui, tmp_path, monkeypatch, SEED)
    steps = user.steps()
    memory = []
    for _ in range(MEMORY_READINGS):
        for _ in range(ACTIONS // MEMORY_READINGS):
            next(steps)
        if ACTIONS >= LEAST_ACTIONS_FOR_MEMORY:
            rest(ui, libc)
            memory.append(resident_mb() - cached_mb(ui))
            print(f"{user.counts.total()} actions: {resident_mb()} MB, of which {cached_mb(ui)} are cached stages")
    # By chance, a tool may never have been on offer when its turn came.
    while memory and user.actions.keys() - user.counts.keys() and user.counts.total() < 2 * ACTIONS:
        next(steps)
    ui.settle()
    print("Actions:", dict(user.counts.most_common()))

    if memory:
        half = MEMORY_READINGS // 2
        assert max(memory[half:]) < max(memory[:half]) + MOST_GROWTH_MB
        assert not user.actions.keys() - user.counts.keys()
