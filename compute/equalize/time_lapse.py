"""Equalizing every time point of a file. Only one of them is in memory at a time."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from voxlume.compute.equalize import pipeline
from voxlume.compute.equalize.equalizer import Transfer
from voxlume.compute.equalize.pipeline import EqualizeInput, EqualizeResult, EqualizeStages
from voxlume.compute.equalize.settings import EqualizeJobSettings
from voxlume.compute.io.time_lapse_writer import TimeLapse
from voxlume.compute.model.data import Volume
from voxlume.compute.model.notes import Notes
from voxlume.compute.runtime.backends import host, put
from voxlume.compute.runtime.engine import Engine
from voxlume.compute.runtime.executor import Executor
from voxlume.kernels import progress
from voxlume.kernels.interface import Array


class EqualizedTimeLapse(NamedTuple):
    """Its time points are computed as they are written."""

    data: EqualizeInput
    settings: EqualizeJobSettings
    executor: Executor
    notes: Notes

    def time_lapse(self) -> TimeLapse:
        first = pipeline.without_value_scale(self.data.original)
        assert isinstance(first, Volume)
        return TimeLapse(first, first.times, self._time_points())

    def own_time_point(self) -> EqualizeResult:
        pixels = self._equalized(self.data, self._shared_transfer())
        return EqualizeResult(self.data, self.settings, pixels, self.notes)

    def _time_points(self) -> Iterator[Array]:
        whole = self.data.time_lapse
        assert whole is not None
        depth = len(self.data.picture.slices)
        times = len(whole.slices) // depth
        shared = self._shared_transfer()
        for time in range(times):
            with progress.within(f"Time point {time + 1} of {times}", time, times):
                picture = whole._replace(data=whole.data[time * depth : (time + 1) * depth])
                pixels = self._equalized(self.data._replace(picture=picture), shared)
            yield pixels

    def _shared_transfer(self) -> Transfer | None:
        if not shares_a_table(self.data, self.settings):
            return None
        with progress.within("Counting all time points", 0, 1):
            return self.executor.compute(partial(_transfer_on_host, self.data, self.settings))

    def _equalized(self, time_point: EqualizeInput, shared: Transfer | None) -> Array:
        if shared is None:
            return pipeline.run(time_point, self.settings, self.executor).pixels
        return self.executor.compute(partial(_rendered, time_point, shared))


def runs_all_times(data: EqualizeInput, settings: EqualizeJobSettings) -> bool:
    return settings.all_times and data.time_lapse is not None


def shares_a_table(data: EqualizeInput, settings: EqualizeJobSettings) -> bool:
    return runs_all_times(data, settings) and not settings.per_frame and not settings.per_slice


def counted_input(data: EqualizeInput, settings: EqualizeJobSettings, index: int) -> tuple[EqualizeInput, int]:
    """The input whose histograms give the tables of that slice, and the slice's index in it."""
    if not shares_a_table(data, settings):
        return data, index
    assert data.time_lapse is not None and data.source is not None
    return data._replace(picture=data.time_lapse), data.source.options.time * len(data.picture.slices) + index


def _transfer_on_host(data: EqualizeInput, settings: EqualizeJobSettings, engine: Engine) -> Transfer:
    """The next step may run on another back end."""
    transfer = EqualizeStages(counted_input(data, settings, 0)[0], engine).transfer(settings, 0)
    return transfer._replace(tables={plane: host(table) for plane, table in transfer.tables.items()})


def _rendered(data: EqualizeInput, transfer: Transfer, engine: Engine) -> Array:
    equalizer = EqualizeStages(data, engine).equalizer
    transfer = transfer._replace(tables={plane: put(engine.kernels, table) for plane, table in transfer.tables.items()})
    slices = range(len(data.picture.slices))
    return np.stack([host(equalizer.render(transfer, equalizer.pixels(index))) for index in slices])
