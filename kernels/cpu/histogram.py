"""Histograms, the tables that equalize them, and table look-up.

8-bit levels are looked up in pairs, as 16-bit words, which halves the loads and stores.
"""

import threading

import numpy as np

from voxlume.kernels.cpu.pixels import BAND_PIXELS, levels_of, map_levels
from voxlume.kernels.cpu.runtime import THREADS, in_parallel, kernel
from voxlume.kernels.interface import UNIT_GAIN, Array, TableRule

COPIES = 8  # of the 8-bit bins, so that a run of equal pixels does not wait on one counter


@kernel
def _count_bytes(levels: Array, counts: Array) -> None:
    copies = np.zeros((COPIES, 256 + 16), np.uint32)  # padded, or the copies alias each other in the cache
    for i in range(levels.size // COPIES):
        for copy in range(COPIES):
            copies[copy, levels[np.uint64(COPIES * i + copy)]] += 1
    for i in range(levels.size - levels.size % COPIES, levels.size):
        counts[levels[i]] += 1
    for copy in range(COPIES):
        for level in range(256):
            counts[level] += copies[copy, level]


@kernel
def _count_smooth_bytes(levels: Array, counts: Array) -> bool:
    """Counts pairs, if the neighbours in one are alike: few counters are then in use, and they stay in the cache."""
    differing = alike = 0
    for i in range(0, levels.size - 1, levels.size // 256 + 1):
        step = abs(np.int64(levels[i]) - np.int64(levels[i + 1]))
        differing, alike = differing + int(step > 0), alike + int(step < 24)
    if levels.size < 1 << 19 or levels.size % 2 or differing < 128 or alike < 200:
        return False
    pairs, words = np.zeros(65536, np.uint32), levels.view(np.uint16)
    for i in range(words.size):
        pairs[words[i]] += 1
    for first in range(256):
        row = pairs[256 * first : 256 * first + 256]
        counts[first] += row.sum()
        for second in range(256):
            counts[second] += row[second]
    return True


@kernel
def _count_words(levels: Array, counts: Array) -> None:
    for i in range(levels.size):
        counts[levels[i]] += 1


@kernel
def _look_up(levels: Array, table: Array, out: Array) -> None:
    for i in range(levels.size):
        out[i] = table[levels[i]]


def count_into(counts: Array, levels: Array) -> None:
    if levels.itemsize > 1:
        _count_words(levels.ravel(), counts)
    elif not _count_smooth_bytes(levels.ravel(), counts):
        _count_bytes(levels.ravel(), counts)


def histogram(image: Array, channel: int | None = None, mask: Array | None = None) -> Array:
    by_thread: dict[int, Array] = {}

    def band(start: int, stop: int) -> None:
        if (thread := threading.get_ident()) not in by_thread:
            by_thread[thread] = np.zeros(256**image.itemsize, np.int64)
        levels = levels_of(image[start:stop], channel)
        count_into(by_thread[thread], levels if mask is None else levels[mask[start:stop]])

    in_parallel(
        band,
        len(image),
        max(4 * BAND_PIXELS, image.size // (4 * THREADS) * (image.ndim == 2 and mask is None)) // image.shape[1],
    )
    return sum(by_thread.values(), np.zeros(256**image.itemsize, np.int64))


def equalizing_table(counts: Array, rule: TableRule) -> Array:
    top = counts.size - 1
    dtype = np.min_scalar_type(top)
    below, present = np.cumsum(counts), np.flatnonzero(counts)
    total = below[-1]
    if len(present) < (1 if rule is TableRule.CDF else 2):
        return np.arange(counts.size).astype(dtype)
    if rule is TableRule.CDF:
        table = np.rint(top * below / total)
    elif rule is TableRule.SHARED:
        table = top * (below - counts[0]) // (total - counts[0])
    else:
        real = np.float32 if top == 255 else np.float64
        darkest = counts[present[0]]
        table = np.rint(np.maximum(below - darkest, 0).astype(real) * (real(top) / real(total - darkest)))
    return np.asarray(np.minimum(table, top), dtype)


def remap(image: Array, table: Array, gain: int = UNIT_GAIN) -> Array:
    paired = table.size == 256 and image.size > BAND_PIXELS
    pairs = (table[:, None].astype(np.uint16) << 8 | table).ravel() if paired else table

    def transfer(levels: Array, _: int, out: Array) -> None:
        levels, out = levels.ravel(), out.ravel()
        even = levels.size & ~1 if paired else 0
        if even:
            _look_up(levels[:even].view(np.uint16), pairs, out[:even].view(np.uint16))
        _look_up(levels[even:], table, out[even:])

    # Gray needs no levels kept in the cache, and long bands cost less to hand out.
    return map_levels(image, gain, transfer, max(BAND_PIXELS, image.size // (8 * THREADS) * (image.ndim == 2)))
