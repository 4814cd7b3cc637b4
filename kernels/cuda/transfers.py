"""Copies between NumPy's arrays and the GPU.

The GPU reads and writes only *pinned* memory at full speed, and one core cannot copy to that as fast as the bus carries
it. So a large array goes in bands, and each of a few threads takes its share through a pinned buffer of its own.
"""

import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple, cast

import cupy
import numpy as np

from voxlume.kernels.interface import Array

THREADS = int(os.environ.get("TT", 4))
BAND_BYTES = int(os.environ.get("TB", 2)) << 20
LEAST_BYTES = 8 << 20  # a smaller array is copied faster by the driver alone
MOST_SPARE_BYTES = 256 << 20  # of host memory that is kept for later results


class _Lane(NamedTuple):
    """What one thread copies with. One half of the buffer travels while it works on the other."""

    halves: Array  # (2, BAND_BYTES), pinned
    streams: tuple[Any, Any]


_this_thread = threading.local()


def _lane(gpu: int) -> _Lane:
    lanes = vars(_this_thread).setdefault("lanes", {})
    if gpu not in lanes:
        pinned = np.frombuffer(cupy.cuda.alloc_pinned_memory(2 * BAND_BYTES), np.uint8, 2 * BAND_BYTES)
        lanes[gpu] = _Lane(
            pinned.reshape(2, -1), (cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(non_blocking=True))
        )
    return cast(_Lane, lanes[gpu])


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, thread_name_prefix="voxlume-copy")


def _upload(lane: _Lane, bands: list[Array], addresses: list[Any]) -> None:
    for number, (band, address) in enumerate(zip(bands, addresses, strict=True)):
        half, stream = lane.halves[number % 2], lane.streams[number % 2]
        stream.synchronize()
        half[: band.size] = band
        address.copy_from_host_async(half.ctypes.data, band.size, stream)
    for stream in lane.streams:
        stream.synchronize()


def _download(lane: _Lane, bands: list[Array], addresses: list[Any]) -> None:
    def request(number: int) -> None:
        if number < len(bands):
            half, stream = lane.halves[number % 2], lane.streams[number % 2]
            addresses[number].copy_to_host_async(half.ctypes.data, bands[number].size, stream)

    request(0)
    for number, band in enumerate(bands):
        request(number + 1)
        lane.streams[number % 2].synchronize()
        band[:] = lane.halves[number % 2, : band.size]


def _in_bands(copy: Callable[[_Lane, list[Array], list[Any]], None], on_host: Array, on_device: Any) -> None:
    """Both arrays are contiguous. The copy is complete when this returns."""
    host_bytes = on_host.reshape(-1).view(np.uint8)
    gpu = on_device.device
    cupy.cuda.get_current_stream().synchronize()  # the threads' streams do not wait for it

    def copy_share(starts: Array) -> None:
        with cupy.cuda.Device(gpu.id):
            bands = [host_bytes[start : start + BAND_BYTES] for start in starts]
            copy(_lane(gpu.id), bands, [on_device.data + int(start) for start in starts])

    shares = [
        _pool().submit(copy_share, starts) for starts in np.array_split(range(0, host_bytes.size, BAND_BYTES), THREADS)
    ]
    for share in shares:
        share.exception()  # all of them end before one may raise
    for share in shares:
        share.result()


class _ResultMemory:
    """The memory of results that their users have dropped. The system takes longer to give new memory than to fill it."""

    def __init__(self) -> None:
        self._spare: list[Array] = []  # the newest last
        self._lock = threading.RLock()

    def empty(self, shape: tuple[int, ...], dtype: Any, size: int) -> Array:
        with self._lock:
            index = next((index for index, memory in enumerate(self._spare) if memory.size == size), None)
            memory = np.empty(size, np.uint8) if index is None else self._spare.pop(index)
        # NumPy's views refer to this array, and not through it to `memory`, because a memoryview stands between them.
        lent = np.frombuffer(memory.data, dtype)
        weakref.finalize(lent, self._take_back, memory)
        return lent.reshape(shape)

    def _take_back(self, memory: Array) -> None:
        with self._lock:
            self._spare.append(memory)
            while sum(spare.size for spare in self._spare) > MOST_SPARE_BYTES:
                del self._spare[0]


_results = _ResultMemory()


def _goes_in_bands(array: Any) -> bool:
    return bool(array.nbytes >= LEAST_BYTES and array.flags.c_contiguous and array.dtype.isnative)


def to_device(array: Any) -> Array:
    if isinstance(array, np.ndarray) and _goes_in_bands(array):
        on_device: Array = cupy.empty(array.shape, array.dtype)
        _in_bands(_upload, np.asarray(array), on_device)
        return on_device
    if type(array) is not cupy.ndarray:
        array = cupy.asarray(array.detach() if hasattr(array, "detach") else array)  # a tensor may track gradients
    if array.data.device_id != cupy.cuda.runtime.getDevice() and array.size:  # it lies on another GPU
        array = array.copy()
    return cast(Array, array)


def to_host(array: Array) -> Array:
    if type(array) is not cupy.ndarray or not _goes_in_bands(array):
        return cast(Array, cupy.asnumpy(array))
    on_host = _results.empty(array.shape, array.dtype, array.nbytes)
    _in_bands(_download, on_host, array)
    return on_host
