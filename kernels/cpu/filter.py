"""A banded matrix along one axis of a volume: blurs, binning and interpolation are all of this form."""

import math

import numpy as np

from voxlume.kernels.cpu.runtime import in_parallel, kernel
from voxlume.kernels.interface import Array, Filter


@kernel
def _across_rows(source: Array, starts: Array, weights: Array, out: Array, first: int, last: int) -> None:
    for index in range(first, last):
        outer, i = divmod(index, out.shape[1])
        row = out[outer, i]
        row[:] = 0
        for k in range(weights.shape[1]):
            weight, other = weights[i, k], source[outer, starts[i] + k]
            if weight != 0:
                for x in range(row.size):
                    row[x] += weight * np.float32(other[x])


@kernel
def _along_rows(source: Array, starts: Array, weights: Array, out: Array) -> None:
    for y in range(len(out)):
        row = source[y]
        for i in range(out.shape[1]):
            total = np.float32(0)
            for k in range(weights.shape[1]):
                total += weights[i, k] * np.float32(row[np.uint64(starts[i] + k)])
            out[y, i] = total


def filter_axis(volume: Array, axis: int, band: Filter) -> Array:
    shape = volume.shape
    outer, length, inner = math.prod(shape[:axis]), len(band.starts), math.prod(shape[axis + 1 :])
    source = np.ascontiguousarray(volume).reshape(outer, shape[axis], inner)
    out = np.empty((outer, length, inner), np.float32)
    if inner == 1:
        rows, results = source.reshape(outer, -1), out.reshape(outer, -1)
        in_parallel(lambda a, b: _along_rows(rows[a:b], *band, results[a:b]), outer, (1 << 17) // length)
    else:
        in_parallel(lambda a, b: _across_rows(source, *band, out, a, b), outer * length, (1 << 17) // inner)
    return out.reshape(*shape[:axis], length, *shape[axis + 1 :])
