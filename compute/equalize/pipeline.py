"""Equalization from its input to its result. The public function, the command line, batches and the panel call this."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from voxlume.compute.equalize.equalizer import Equalizer, Transfer, equalize_in_one_call
from voxlume.compute.equalize.picture import Picture, as_picture
from voxlume.compute.equalize.settings import EqualizeSettings
from voxlume.compute.io.fill_values import undeclared_fill_value
from voxlume.compute.io.inputs import load_pixels
from voxlume.compute.io.reading import read_image
from voxlume.compute.io.time_points import slices_of_all_times
from voxlume.compute.model.data import Image, Volume
from voxlume.compute.model.errors import FileWarning
from voxlume.compute.model.notes import NO_NOTES, Notes, warn
from voxlume.compute.model.sources import FileSource, Input
from voxlume.compute.runtime.backends import located_like
from voxlume.compute.runtime.engine import CacheBudget, Engine
from voxlume.compute.runtime.executor import Executor
from voxlume.kernels import progress
from voxlume.kernels.interface import Array

TABLE_BYTES = 16 << 20  # of cache for histograms and tables, beside the pixels


class EqualizeInput(NamedTuple):
    picture: Picture
    original: Image | Volume | None = None  # as it was read, with its metadata; None for a caller's own array
    reference: Picture | None = None  # whose histogram is matched
    notes: Notes = NO_NOTES
    source: Input | None = None
    time_lapse: Picture | None = None  # a lazy stack of the slices of all time points, if the file has several


class EqualizeResult(NamedTuple):
    data: EqualizeInput
    settings: EqualizeSettings
    pixels: Array  # in the input's shape and type
    notes: Notes

    def with_metadata(self) -> Image | Volume:
        """The pixels, with all else that the input had."""
        return replace(without_value_scale(self.data.original), data=self.pixels)


def without_value_scale(original: Image | Volume | None) -> Image | Volume:
    """Equalized values are in no real unit any more."""
    assert original is not None
    stale = ("value_scale", "display_range")
    return replace(original, metadata={key: value for key, value in original.metadata.items() if key not in stale})


def load(inputs: Sequence[Input]) -> EqualizeInput:
    source = inputs[0]
    original = load_pixels(source)
    picture = as_picture(original, source.name)._replace(first_channel=source.options.channel or 0)
    _warn_of_undeclared_fill(original, source.name)
    time_lapse = None
    if isinstance(source, FileSource) and isinstance(original, Volume) and original.times > 1:
        time_lapse = picture._replace(data=slices_of_all_times(source, original))
    return EqualizeInput(picture, original, source=source, time_lapse=time_lapse)


def _warn_of_undeclared_fill(original: Image | Volume, name: str) -> None:
    if "nodata" in original.metadata or original.data.ndim > 3:
        return
    fill_value = undeclared_fill_value(original.data)
    if fill_value is not None:
        warn(
            f"{name} holds {fill_value:g}, far from all its other values, but does not declare it as no data. "
            "In the result it cannot be told from a measurement.",
            FileWarning,
        )


def load_named_files(data: EqualizeInput, settings: EqualizeSettings) -> EqualizeInput:
    if settings.method != "match" or not settings.reference:
        return data
    return data._replace(reference=as_picture(read_image(settings.reference), settings.reference))


def run(data: EqualizeInput, settings: EqualizeSettings, executor: Executor) -> EqualizeResult:
    """The result lies where the input does: on the GPU or on the host."""
    return EqualizeResult(data, settings, executor.compute(partial(_equalize, data, settings)), data.notes)


def _equalize(data: EqualizeInput, settings: EqualizeSettings, engine: Engine) -> Array:
    picture = data.picture
    result = equalize_in_one_call(engine.kernels, picture, settings)
    if result is not None:
        return located_like(picture.data, result)

    stages = EqualizeStages(data, engine)
    equalizer = stages.equalizer
    transfer = stages.transfer(settings, 0)
    if not picture.stack:
        return located_like(picture.data, equalizer.render(transfer, equalizer.pixels(0)))

    stack = np.empty_like(picture.data, order="C")  # a CuPy array gives a CuPy array
    for index in range(len(stack)):
        progress.report("Equalizing", index / len(stack))
        if settings.per_slice and index:
            transfer = stages.transfer(settings, index)
        stack[index] = located_like(stack, equalizer.render(transfer, equalizer.pixels(index)))
    return stack


class EqualizeStages:
    """The cached stages of an input and its reference, from which the whole result or a preview of it is rendered."""

    def __init__(self, data: EqualizeInput, engine: Engine) -> None:
        self.equalizer = _equalizer("equalize", data.picture, engine)
        self._reference = None if data.reference is None else _equalizer("reference", data.reference, engine)

    def transfer(self, settings: EqualizeSettings, index: int) -> Transfer:
        """The tables for one slice."""
        return self.equalizer.transfer(settings, index, self._reference)


def _equalizer(slot: str, picture: Picture, engine: Engine) -> Equalizer:
    size = picture.data.nbytes
    budget = CacheBudget(
        one_run=2 * size // len(picture.slices) + TABLE_BYTES,  # one slice's pixels and levels
        kept=3 * size,  # every slice's pixels, levels and mask
    )
    return engine.stages(slot, lambda kernels, cache: Equalizer(kernels, picture, cache), budget, id(picture.data))
