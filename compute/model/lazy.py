"""Arrays that are read, or computed, only where they are indexed."""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from voxlume.kernels.interface import Array


class LazyArray:
    """Takes whole numbers and slices with positive steps as indices. `numpy.asarray` gives all of it.

    `read` takes a slice for each axis and keeps every axis.
    """

    def __init__(self, shape: tuple[int, ...], dtype: Any, read: Callable[[tuple[slice, ...]], Array]) -> None:
        self.shape = shape
        self.dtype = np.dtype(dtype)
        self.read = read
        self.ndim = len(shape)
        self.size = math.prod(shape)
        self.nbytes = self.size * self.dtype.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def _index_for_each_axis(self, index: Any) -> list[Any]:
        parts = list(index) if isinstance(index, tuple) else [index]
        if not any(part is Ellipsis for part in parts):
            parts.append(Ellipsis)
        gap = next(position for position, part in enumerate(parts) if part is Ellipsis)
        parts[gap : gap + 1] = [slice(None)] * (self.ndim - len(parts) + 1)
        return parts

    def __getitem__(self, index: Any) -> Array:
        box = []
        shape = []
        for side, part in zip(self.shape, self._index_for_each_axis(index), strict=True):
            span = range(side)[part]
            if isinstance(span, int):
                box.append(slice(span, span + 1, 1))
                continue
            if span.step < 0:
                raise IndexError("A lazy array cannot be read backwards.")
            box.append(slice(span.start, span.stop, span.step))
            shape.append(len(span))
        if not all(shape):
            return np.empty(shape, self.dtype)
        return self.read(tuple(box)).reshape(shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[...], dtype)


class Crop:
    """The `read` of a box within another array, which may itself be lazy. Unlike a closure, it can be pickled."""

    def __init__(self, whole: Any, corner: tuple[int, ...]) -> None:
        self.whole = whole
        self.corner = corner

    def __call__(self, box: tuple[slice, ...]) -> Array:
        shifted = (
            slice(part.start + offset, part.stop + offset, part.step)
            for part, offset in zip(box, self.corner, strict=True)
        )
        return np.asarray(self.whole[tuple(shifted)])


def reshaped(array: Any, shape: tuple[int, ...]) -> Array:
    """An array that is lazy stays so. It can then only gain a last axis of length 1."""
    if not isinstance(array, LazyArray):
        return cast(Array, array.reshape(shape))
    return cast(Array, LazyArray(shape, array.dtype, lambda box: array[box[: array.ndim]]))
