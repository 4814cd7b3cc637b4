"""Launches `histogram.cu`. These kernels run for microseconds, so the launchers do as little as they can."""

import threading
from functools import cache

import cupy

from voxlume.kernels.cuda.runtime import C_TYPES, Defines, Device, dense, device, function
from voxlume.kernels.interface import UNIT_GAIN, Array, TableRule

LANE_BINS_BYTES = 256 * 32 * 4
_zeroed = threading.local()


@cache
def _defines(type_code: str, channels: tuple[int, ...]) -> Defines:
    return ("PIXEL", C_TYPES[type_code]), ("CHANNELS", channels[0] if channels else 1)


def pixel_defines(image: Array) -> Defines:
    return _defines(image.dtype.char, image.shape[2:])


def _zeroed_bins(gpu: Device) -> Array:
    """256 counts of 0. They are cleared 64 histograms at a time: a clear takes a fifth as long as counting 64 MB."""
    owner = (gpu.id, cupy.cuda.get_current_stream())
    if getattr(_zeroed, "owner", None) != owner or not _zeroed.rows:
        _zeroed.owner, _zeroed.rows = owner, list(cupy.zeros((64, 256), cupy.int64))
    row: Array = _zeroed.rows.pop()
    return row


def histogram(image: Array, channel: int | None = None, mask: Array | None = None) -> Array:
    gpu, pixels = device(), image.shape[0] * image.shape[1]
    if image.itemsize == 1:
        counts, slices, bins, shared = _zeroed_bins(gpu), 1, 256, LANE_BINS_BYTES
    else:
        slices = -(-65536 * 4 // gpu.shared_bytes)
        bins = -(-65536 // slices)
        counts, shared = cupy.zeros(65536, cupy.int64), 4 * bins
    grid = (max(min(gpu.processors // slices, pixels >> 15), 1), slices)
    arguments = (
        dense(image),
        pixels,
        -1 if channel is None else channel,
        0 if mask is None else dense(mask),
        bins,
        counts,
    )
    function(gpu, "histogram", "histogram", pixel_defines(image))(grid, (1024,), arguments, shared)
    return counts


def equalizing_table(counts: Array, rule: TableRule) -> Array:
    table: Array = cupy.empty(counts.size, "B" if counts.size == 256 else "H")
    threads = min(counts.size, 1024)
    launch = function(device(), "histogram", "equalizing_table", pixel_defines(table))
    launch((counts.size // threads,), (threads,), (dense(counts), int(rule), table))
    return table


def remap(image: Array, table: Array, gain: int = UNIT_GAIN) -> Array:
    gpu, pixels = device(), image.shape[0] * image.shape[1]
    out: Array = cupy.empty(image.shape, image.dtype)
    staged = table.nbytes <= gpu.shared_bytes
    grid = (max(min(gpu.processors, pixels >> 15), 1),)
    arguments = (dense(image), pixels, dense(table), int(staged), gain, out)
    function(gpu, "histogram", "remap", pixel_defines(image))(grid, (1024,), arguments, staged * table.nbytes)
    return out
