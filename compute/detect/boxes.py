"""Boxes of voxels, as a slice for each of z, y and x."""

import itertools
import math
from collections.abc import Iterable, Sequence

import numpy as np

from voxlume.kernels.interface import Array

Slices = tuple[slice, ...]  # each has its start, stop and step


def whole_box(shape: Sequence[int]) -> Slices:
    return tuple(slice(0, side, 1) for side in shape)


def voxel_box(place: Array) -> Slices:
    """Of the one voxel at that place."""
    return tuple(slice(index, index + 1, 1) for index in np.rint(place).astype(int).tolist())


def box_between(low: Array, high: Array, shape: Sequence[int]) -> Slices:
    """Between these corners, as far as an array of that shape goes."""
    starts, stops = np.clip((low, high), 0, shape).astype(int).tolist()
    return tuple(slice(start, stop, 1) for start, stop in zip(starts, stops, strict=True))


def box_shape(box: Slices) -> tuple[int, ...]:
    return tuple(len(range(part.start, part.stop, part.step)) for part in box)


def box_corner(box: Slices) -> Array:
    return np.array([part.start for part in box])


def lie_in(voxels: Array, box: Slices) -> Array:
    """For each of (N, 3) voxels, whether it lies between the box's ends."""
    z, y, x = ((along >= part.start) & (along < part.stop) for along, part in zip(voxels.T, box, strict=True))
    return np.asarray(z & y & x)


def shifted_box(box: Slices, offsets: Iterable[int]) -> Slices:
    return tuple(
        slice(part.start + int(offset), part.stop + int(offset), part.step)
        for part, offset in zip(box, offsets, strict=True)
    )


def padded_box(box: Slices, margins: Iterable[int], shape: Sequence[int]) -> Slices:
    """With the margins on both sides, as far as an array of that shape goes."""
    return tuple(
        slice(max(part.start - margin, 0), min(part.stop + margin, side), 1)
        for part, margin, side in zip(box, margins, shape, strict=True)
    )


def tiles(shape: Sequence[int], sides: Sequence[int]) -> list[Slices]:
    """Disjoint boxes of these sides that cover the shape. The last along each axis may be shorter."""
    along_axes = [
        [slice(start, min(start + side, length), 1) for start in range(0, length, side)]
        for length, side in zip(shape, sides, strict=True)
    ]
    return list(itertools.product(*along_axes))


def split_box(box: Slices, spans: Iterable[int]) -> list[tuple[Slices, Slices]]:
    """Parts of a box with strides, each spanning at most so many voxels: its place among the box's, and itself."""
    counts = [max(span // along.step, 1) for span, along in zip(spans, box, strict=True)]
    parts = []
    for place in tiles(box_shape(box), counts):
        runs = [range(along.start, along.stop, along.step)[own] for along, own in zip(box, place, strict=True)]
        parts.append((place, tuple(slice(run[0], run[-1] + 1, run.step) for run in runs)))
    return parts


def slabs(shape: Sequence[int], most_voxels: int) -> list[Slices]:
    """Tiles of whole slices, or where one slice has too many voxels, of whole rows."""
    _, height, width = shape
    return tiles(shape, (max(most_voxels // (height * width), 1), min(math.ceil(most_voxels / width), height), width))
