"""Random actions with every tool of the window give no error and no growth in memory."""

import gc
import os

import psutil

from random_user import RandomUser
from voxlume.compute.runtime import engine

ACTIONS = int(os.environ.get("VOXLUME_TEST_ACTIONS", 250))
SEED = int(os.environ.get("VOXLUME_TEST_SEED", 0))
MEMORY_READINGS = 10
LEAST_ACTIONS_FOR_MEMORY = 2000  # with fewer, the second half still loads kernels and modules
MOST_GROWTH_MB = 100  # from the first half's peak to the second's


def test_random_actions_leave_no_error_and_memory_levels_off(ui, tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "SPARE_BYTES", 8 << 20)  # a cache that is still filling would pass for a leak
    user = RandomUser(ui, tmp_path, monkeypatch, SEED)
    steps = user.steps()
    memory = []
    for _ in range(MEMORY_READINGS):
        for _ in range(ACTIONS // MEMORY_READINGS):
            next(steps)
        if ACTIONS >= LEAST_ACTIONS_FOR_MEMORY:
            ui.settle()
            gc.collect()
            memory.append(psutil.Process().memory_info().rss >> 20)
    ui.settle()
    print("Actions:", dict(user.counts.most_common()))
    print("MB:", memory)

    if memory:
        half = MEMORY_READINGS // 2
        assert max(memory[half:]) < max(memory[:half]) + MOST_GROWTH_MB
        assert not user.actions.keys() - user.counts.keys()
