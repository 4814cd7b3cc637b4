import gc
import os
import sys

import pytest

from headless import Headless


@pytest.fixture
def start(samples, known_sizes, manual_collection, monkeypatch):
    """Starts sets of controllers. A test fails if one of their callbacks raises."""
    started = []
    errors = []
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, trace: errors.append(error))

    def start():
        started.append(Headless(os.environ.get("VOXLUME_TEST_WINDOW_BACKEND", "cpu")))
        return started[-1]

    yield start
    for app in started:
        app.close()
    started.clear()
    gc.collect()
    if errors:
        raise errors[0]


@pytest.fixture
def app(start):
    return start()
