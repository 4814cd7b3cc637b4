"""Histograms, the tables that equalize them, and table look-up.

8-bit levels are looked up in pairs, as 16-bit words, which halves the loads and stores.
"""

import threading

import numpy as np

from voxlume.kernels.cpu.pixels import BAND_PIXELS, levels_of, map_levels
from voxlume.kernels.cpu.runtime import THREADS, in_parallel, kernel
from voxlume.kernels.interface import UNIT_GAIN, Array, TableRule

COPIES = 8  # of the 8-bit bins, so that a run of equal pixels does not wait on one counter
COPY_STRIDE = 256 + 16  # padded, or the copies alias each other in the cache

# Counting pairs pays for its 65536 counters only in a long band where neighbours are alike, but seldom equal.
MIN_PAIRED_PIXELS = 1 << 19
PROBES = 256  # pairs of neighbours that are looked at to decide
ALIKE_LEVELS = 24  # neighbours nearer than this are alike
MIN_ALIKE = 200  # of the probes
MIN_DIFFERING = 128  # of the probes: a run of equal pairs would wait on one counter


@kernel
def _count_bytes(levels: Array, copies: Array, counts: Array) -> None:
    """`copies` are zeros to count in, (COPIES, COPY_STRIDE)."""
    for i in range(levels.size // COPIES):
        for copy in range(COPIES):
            copies.flat[np.uint64(COPY_STRIDE * copy + levels[np.uint64(COPIES * i + copy)])] += 1
    for i in range(levels.size - levels.size % COPIES, levels.size):
        counts[levels[i]] += 1
    for copy in range(COPIES):
        for level in range(256):
            counts[level] += copies[copy, level]


@kernel
def _count_smooth_bytes(levels: Array, counts: Array) -> bool:
    """Count pairs, if the neighbours in one are alike: few counters are then in use, and they stay in the cache.

    Gives False, having counted nothing, where they are not.
    """
    differing = 0
    alike = 0
    for i in range(0, levels.size - 1, levels.size // PROBES + 1):
        step = abs(np.int64(levels[i]) - np.int64(levels[i + 1]))
        differing += int(step > 0)
        alike += int(step < ALIKE_LEVELS)
    if levels.size % 2 or differing < MIN_DIFFERING or alike < MIN_ALIKE:
        return False
    pairs = np.zeros(65536, np.uint32)
    words = levels.view(np.uint16)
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
    """Add the histogram of `levels` to `counts`, on this thread."""
    if levels.itemsize > 1:
        _count_words(levels.ravel(), counts)
    elif levels.size < MIN_PAIRED_PIXELS or not _count_smooth_bytes(levels.ravel(), counts):
        _count_bytes(levels.ravel(), np.zeros((COPIES, COPY_STRIDE), np.uint32), counts)


def histogram(image: Array, channel: int | None = None, mask: Array | None = None) -> Array:
    by_thread: dict[int, Array] = {}

    def count_band(start: int, stop: int) -> None:
        thread = threading.get_ident()
        if thread not in by_thread:
            by_thread[thread] = np.zeros(256**image.itemsize, np.int64)
        levels = levels_of(image[start:stop], channel)
        if mask is not None:
            levels = levels[mask[start:stop]]
        count_into(by_thread[thread], levels)

    band_pixels = 4 * BAND_PIXELS
    if image.ndim == 2 and mask is None:  # no levels need to stay in the cache: four long bands for each thread
        band_pixels = max(band_pixels, image.size // (4 * THREADS))
    in_parallel(count_band, len(image), band_pixels // image.shape[1])
    return sum(by_thread.values(), np.zeros(256**image.itemsize, np.int64))


def equalizing_table(counts: Array, rule: TableRule) -> Array:
    top = counts.size - 1
    dtype = np.min_scalar_type(top)
    cumulative = np.cumsum(counts)
    total = cumulative[-1]
    present = np.flatnonzero(counts)
    levels_needed = 1 if rule is TableRule.CDF else 2
    if len(present) < levels_needed:  # an empty or constant image stays as it is
        return np.arange(counts.size).astype(dtype)
    if rule is TableRule.CDF:
        table = np.rint(top * cumulative / total)
    elif rule is TableRule.SHARED:
        table = top * (cumulative - counts[0]) // (total - counts[0])
    else:
        real = np.float32 if top == 255 else np.float64  # OpenCV's equalizeHist works in float32
        darkest_count = counts[present[0]]
        ranks = np.maximum(cumulative - darkest_count, 0).astype(real)
        table = np.rint(ranks * (real(top) / real(total - darkest_count)))
    return np.asarray(np.minimum(table, top), dtype)


def remap(image: Array, table: Array, gain: int = UNIT_GAIN) -> Array:
    paired = table.size == 256 and image.size > BAND_PIXELS
    pairs = (table[:, None].astype(np.uint16) << 8 | table).ravel() if paired else table

    def transfer(levels: Array, _: int, out: Array) -> None:
        levels = levels.ravel()
        out = out.ravel()
        even = levels.size & ~1 if paired else 0
        if even:
            _look_up(levels[:even].view(np.uint16), pairs, out[:even].view(np.uint16))
        _look_up(levels[even:], table, out[even:])

    band_pixels = BAND_PIXELS
    if image.ndim == 2:  # gray needs no levels kept in the cache, and long bands cost less to hand out
        band_pixels = max(band_pixels, image.size // (8 * THREADS))
    return map_levels(image, gain, transfer, band_pixels)
