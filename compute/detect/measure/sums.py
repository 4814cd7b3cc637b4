"""The sums over each cell's voxels and over its ring, taken part by part so that a volume need not fit the memory."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from voxlume.compute.detect.boxes import Slices, box_corner, box_shape, padded_box, shifted_box, slabs
from voxlume.compute.runtime.backends import host, located_like, put
from voxlume.compute.runtime.engine import Engine
from voxlume.compute.runtime.executor import Executor
from voxlume.kernels import progress
from voxlume.kernels.interface import MOMENTS, NO_INTENSITIES, Array, Floats3, Kernels, ring_steps

PART_VOXELS = 1 << 25  # on the GPU, the rings of a part take 20 bytes for each


class LabelledCells(NamedTuple):
    """Labels from 1 to `highest`, which are read or computed for one box at a time."""

    labels_in: Callable[[Slices], Array]  # int32
    highest: int
    shape: tuple[int, ...]  # of the whole volume
    box: Slices  # holds all cells
    field: Slices  # in which cells were sought, so that those on its faces may be cut


class CellSums(NamedTuple):
    """With a row for each label."""

    moments: Array  # see MOMENTS
    intensities: Array  # for each channel; see NO_INTENSITIES
    ring_intensities: Array

    @classmethod
    def of_nothing(cls, kernels: Kernels, count: int, channels: int) -> "CellSums":
        xp = kernels.xp
        intensities = xp.empty((count, channels, len(NO_INTENSITIES)))
        intensities[...] = kernels.to_device(np.array(NO_INTENSITIES))
        return cls(xp.zeros((count, len(MOMENTS)), np.int64), intensities, intensities.copy())


def cell_sums(cells: LabelledCells, channels: Array, ring_widths: Floats3, executor: Executor) -> CellSums:
    """On the host. `channels` is (Z, Y, X, C) and may be lazy. The widths are in voxels."""
    reach = [voxels for voxels, _ in ring_steps(ring_widths)]
    with_rings = padded_box(cells.box, reach, cells.shape)
    parts = [shifted_box(slab, box_corner(with_rings)) for slab in slabs(box_shape(with_rings), PART_VOXELS)]

    sums = executor.compute(lambda engine: CellSums.of_nothing(engine.kernels, cells.highest, channels.shape[3]))
    for done, part in enumerate(parts if cells.highest else ()):
        progress.report("Measuring", done / len(parts))
        with_margin = padded_box(part, reach, cells.shape)
        inner = shifted_box(part, -box_corner(with_margin))
        step = partial(_with_part, sums, cells.labels_in(with_margin), inner, channels[part], part, ring_widths)
        sums = executor.compute(step)
    return executor.compute(lambda _: CellSums(*map(host, sums)))


def _with_part(
    sums: CellSums, labels: Array, inner: Slices, values: Array, part: Slices, ring_widths: Floats3, engine: Engine
) -> CellSums:
    """`labels` has a margin around `inner`. The sums are copied, since an engine repeats a step that runs out of memory."""
    kernels = engine.kernels
    sums = CellSums(*(put(kernels, table).copy() for table in sums))
    count = len(sums.moments)
    labels = put(kernels, labels)
    values = put(kernels, values)

    rings = kernels.ring_labels(labels, ring_widths)[inner]
    kernels.add_label_intensities(sums.ring_intensities, rings, kernels.label_boxes(rings, count), values)

    labels = labels[inner]
    boxes = kernels.label_boxes(labels, count)
    z, y, x = box_corner(part).tolist()
    kernels.add_label_moments(sums.moments, labels, boxes, (z, y, x))
    kernels.add_label_intensities(sums.intensities, labels, boxes, values)
    return sums


def _faces(cells: LabelledCells) -> Iterator[Slices]:
    """A single slice has none along z."""
    for axis in (1, 2) if cells.shape[0] == 1 else (0, 1, 2):
        for position in (cells.field[axis].start, cells.field[axis].stop - 1):
            yield (*cells.field[:axis], slice(position, position + 1, 1), *cells.field[axis + 1 :])


def touch_the_border(cells: LabelledCells) -> Array:
    """For each label, on the host."""
    touches = None
    for face in _faces(cells):
        labels = cells.labels_in(face)
        if touches is None:
            touches = located_like(labels, np.zeros(cells.highest + 1, bool))
        touches[labels] = True
    return host(touches)[1:]
