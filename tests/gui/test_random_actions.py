"""Random actions with every tool of the window give no error and no growth in memory."""

import gc
import os
import time
from statistics import median

import psutil

from driver import wait_until
from random_user import RandomUser

ACTIONS = int(os.environ.get("VOXLUME_TEST_ACTIONS", 250))
SEED = int(os.environ.get("VOXLUME_TEST_SEED", 0))
MEMORY_READINGS = 10
LEAST_ACTIONS_FOR_MEMORY = 1000  # with fewer, the second half still loads kernels and modules
MOST_EXTRA_ACTIONS = 3000  # until every tool has been used
LONGEST_REST_SECONDS = 10  # without glibc, the window returns nothing
MOST_ALLOCATED_GROWTH_MB = 60
MOST_RESIDENT_GROWTH_MB = 250  # threads of earlier tests may have left heaps of their own, which keep free memory


def resident_mb():
    return psutil.Process().memory_info().rss >> 20


def allocated_mb():
    """By `malloc`: arrays and Qt's objects, but not Python's small ones."""
    heap = psutil.heap_info()
    return (heap.heap_used + heap.mmap_used) >> 20


def growth(readings):
    """From the first half to the second."""
    half = len(readings) // 2
    return median(readings[half:]) - median(readings[:half])


def rest(ui, libc):
    """Until the window has returned its freed memory. Work that starts meanwhile puts that off."""
    ui.settle()
    ui.model.worker._engine.cache.clear()  # it has a budget, but would pass for a leak while it fills
    gc.collect()
    libc.reset_mock()
    ui.model.worker.compute("rest", lambda _: None, lambda _: None, print, "Resting")
    end = time.monotonic() + LONGEST_REST_SECONDS
    wait_until(lambda: libc.malloc_trim.called or time.monotonic() > end)


def test_random_actions_leave_no_error_and_memory_levels_off(ui, tmp_path, monkeypatch, libc):
    user = RandomUser(ui, tmp_path, monkeypatch, SEED)
    steps = user.steps()
    allocated, resident = [], []
    for _ in range(MEMORY_READINGS):
        for _ in range(ACTIONS // MEMORY_READINGS):
            next(steps)
        if ACTIONS >= LEAST_ACTIONS_FOR_MEMORY:
            user.open_the_first_subjects()
            rest(ui, libc)
            allocated.append(allocated_mb())
            resident.append(resident_mb())
            print(f"{user.counts.total()} actions: {allocated[-1]} MB allocated, {resident[-1]} MB resident")
    # By chance, a tool may never have been on offer when its turn came.
    last_action = ACTIONS + MOST_EXTRA_ACTIONS
    while resident and user.actions.keys() - user.counts.keys() and user.counts.total() < last_action:
        next(steps)
    ui.settle()
    print("Actions:", dict(user.counts.most_common()))

    if resident:
        assert growth(allocated) < MOST_ALLOCATED_GROWTH_MB
        assert growth(resident) < MOST_RESIDENT_GROWTH_MB
        assert not user.actions.keys() - user.counts.keys()
