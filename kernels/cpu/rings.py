"""The nearest label within a distance, by the keys that `rings.cu` describes. A task does a band of rows of one slice."""

from functools import partial

import numpy as np

from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.interface import RING_LIMIT, Array, Floats3, ring_steps

NO_LABEL = 1 << 61
BAND_ROWS = 64  # their keys stay in the cache
BANDS_PER_TASK = 8


@inline
def _lower_to(least: Array, keys: Array, squared_distance: int) -> None:
    cost = squared_distance << 32
    for x in range(len(least)):
        least[x] = min(least[x], keys[x] + cost)


@inline
def _keys_along_z(labels: Array, z: int, y: int, reach: int, step_cost: int, least: Array) -> None:
    least[:] = NO_LABEL
    for other in range(max(z - reach, 0), min(z + reach + 1, len(labels))):
        cost = ((other - z) ** 2 * step_cost) << 32
        row = labels[other, y]
        for x in range(len(row)):
            least[x] = min(least[x], row[x] + cost if row[x] else NO_LABEL)


@kernel
def _ring_bands(labels: Array, steps: Array, rings: Array, start: int, stop: int) -> None:
    _, height, width = labels.shape
    reach_z, reach_y, reach_x = steps[:, 0]
    cost_z, cost_y, cost_x = steps[:, 1]
    along_z = np.empty((BAND_ROWS + 2 * reach_y, width), np.int64)
    along_y = np.empty(width + 2 * reach_x, np.int64)  # with a margin that has no labels
    along_x = np.empty(width, np.int64)

    for band in range(start, stop):
        z, band_in_slice = divmod(band, -(-height // BAND_ROWS))
        top = band_in_slice * BAND_ROWS
        bottom = min(top + BAND_ROWS, height)
        first = max(top - reach_y, 0)
        for y in range(first, min(bottom + reach_y, height)):
            _keys_along_z(labels, z, y, reach_z, cost_z, along_z[y - first])

        for y in range(top, bottom):
            along_y[:] = NO_LABEL
            for other in range(max(y - reach_y, 0), min(y + reach_y + 1, height)):
                _lower_to(along_y[reach_x : reach_x + width], along_z[other - first], (other - y) ** 2 * cost_y)
            along_x[:] = NO_LABEL
            for offset in range(-reach_x, reach_x + 1):
                _lower_to(along_x, along_y[reach_x + offset :], offset**2 * cost_x)
            row = rings[z, y]
            for x in range(width):
                row[x] = along_x[x] & 0xFFFFFFFF if 0 < along_x[x] >> 32 <= RING_LIMIT else 0


def ring_labels(labels: Array, widths: Floats3) -> Array:
    rings = np.empty(labels.shape, np.int32)
    work = partial(_ring_bands, np.ascontiguousarray(labels), np.array(ring_steps(widths), np.int64), rings)
    in_parallel(work, len(labels) * -(-labels.shape[1] // BAND_ROWS), BANDS_PER_TASK)
    return rings
