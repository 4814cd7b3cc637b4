"""The Vote panel's outlines for the gradient, which come after its centres."""

import threading

import pytest

from scenes import cells
from voxlume.compute import Volume, write_volume
from voxlume.compute.detect import pipeline


class HeldOutlining:
    """Outlining waits until `go` is set."""

    def __init__(self, monkeypatch):
        self.go = threading.Event()
        self.calls = 0
        self._find_regions = pipeline.find_regions
        monkeypatch.setattr(pipeline, "find_regions", self._held)

    def _held(self, *arguments):
        self.calls += 1
        assert self.go.wait(60)
        return self._find_regions(*arguments)


def until_counted(app, controller):
    while not controller.is_current:
        app.model.worker.deliver_next()


@pytest.fixture
def held(app, tmp_path, monkeypatch):
    write_volume(tmp_path / "cells.tif", Volume(cells((1, 90, 90), (7, 7, 7))[0]))
    controller = app.open("detect", tmp_path / "cells.tif")
    outlining = HeldOutlining(monkeypatch)
    controller.edit(voters="gradient", radius=7, polarity="bright")
    until_counted(app, controller)
    yield controller, outlining
    outlining.go.set()


def test_the_cones_settings_do_not_restart_outlining(app, held):
    controller, outlining = held
    for values in ({"blur": 0.2}, {"cone_angle": 20}, {"threshold": 0.1}):
        controller.edit(**values)
        until_counted(app, controller)
    outlining.go.set()
    app.settle()
    assert outlining.calls == 1 and controller.result.outlines is not None


def test_cancelled_outlining_can_be_taken_up_again(app, held):
    controller, outlining = held
    app.model.worker.cancel()
    outlining.go.set()
    app.settle()
    assert controller.result.outlines is None and "not outlined" in controller.notices.text()
    app.accept("Outline them")
    assert controller.result.outlines is not None and not controller.notices.text()
