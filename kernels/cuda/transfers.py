"""Copies between NumPy's arrays and the GPU.

The GPU reads and writes only *pinned* memory at full speed, and one core cannot copy to that as fast as the bus carries
it. So a large array goes in bands, and each of a few threads takes its share through a pinned buffer of its own.
Work that keeps to one core leaves its copies to the driver, since those threads would each wait for a core.
"""

import math
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple, cast

import cupy
import numpy as np

from voxlume.kernels.cores import keeps_to_one_core
from voxlume.kernels.cuda.runtime import upload
from voxlume.kernels.interface import Array

THREADS = 8  # tuned, with BAND_BYTES
BAND_BYTES = 2 << 20
LEAST_BYTES = 8 << 20  # a smaller array is copied faster by the driver alone
MOST_SMALL_BYTES = 1 << 18  # up to this, `upload` is faster than CuPy
MOST_SPARE_BYTES = 256 << 20  # of host memory that is kept for later results


class _StagingBuffer(NamedTuple):
    """What one thread copies with. One half of the buffer travels while it works on the other."""

    halves: Array  # (2, BAND_BYTES), pinned
    streams: tuple[Any, Any]


_this_thread = threading.local()


def _staging_for(gpu: int) -> _StagingBuffer:
    by_gpu = vars(_this_thread).setdefault("by_gpu", {})
    if gpu not in by_gpu:
        pinned = np.frombuffer(cupy.cuda.alloc_pinned_memory(2 * BAND_BYTES), np.uint8, 2 * BAND_BYTES)
        by_gpu[gpu] = _StagingBuffer(
            pinned.reshape(2, -1), (cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(non_blocking=True))
        )
    return cast(_StagingBuffer, by_gpu[gpu])


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, thread_name_prefix="voxlume-copy")


def _staged(staging: _StagingBuffer, number: int, band: Array) -> Array:
    """Room for the band with this number."""
    return staging.halves[number % 2, : band.nbytes].view(band.dtype).reshape(band.shape)


def _upload(staging: _StagingBuffer, bands: list[Array], addresses: list[Any]) -> None:
    for number, (band, address) in enumerate(zip(bands, addresses, strict=True)):
        staged, stream = _staged(staging, number, band), staging.streams[number % 2]
        stream.synchronize()
        staged[...] = band
        address.copy_from_host_async(staged.ctypes.data, band.nbytes, stream)
    for stream in staging.streams:
        stream.synchronize()


def _download(staging: _StagingBuffer, bands: list[Array], addresses: list[Any]) -> None:
    def request(number: int) -> None:
        if number < len(bands):
            staged = _staged(staging, number, bands[number])
            addresses[number].copy_to_host_async(staged.ctypes.data, staged.nbytes, staging.streams[number % 2])

    request(0)
    for number, band in enumerate(bands):
        request(number + 1)
        staging.streams[number % 2].synchronize()
        band[...] = _staged(staging, number, band)


def _bands_of(array: Array, count_multiple: int = 1) -> list[Array]:
    """Views that hold the array's elements in order, and are of about one size.

    They are cut along the first axis, into a multiple of `count_multiple` if it has that many slices.
    A slice that is too large for a band is cut along its own first axis.
    """
    slices = array.reshape(-1) if array.flags.c_contiguous else array
    most_slices = BAND_BYTES // slices[0].nbytes
    if most_slices == 0:
        return [band for one in slices for band in _bands_of(one)]
    count = count_multiple * math.ceil(len(slices) / (most_slices * count_multiple))
    return np.array_split(slices, min(count, len(slices)))


def _in_bands(copy: Callable[[_StagingBuffer, list[Array], list[Any]], None], on_host: Array, on_device: Any) -> None:
    """The device's array is contiguous. The copy is complete when this returns."""
    bands = _bands_of(on_host, count_multiple=THREADS)
    offsets = accumulate((band.nbytes for band in bands[:-1]), initial=0)
    addresses = [on_device.data + offset for offset in offsets]
    gpu = on_device.device.id
    cupy.cuda.get_current_stream().synchronize()  # the threads' streams do not wait for it

    def copy_share(thread: int) -> None:
        with cupy.cuda.Device(gpu):
            copy(_staging_for(gpu), bands[thread::THREADS], addresses[thread::THREADS])

    shares = [_pool().submit(copy_share, thread) for thread in range(THREADS)]
    wait(shares)  # all of them end before one may raise
    for share in shares:
        share.result()


class _HostMemoryPool:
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


_results = _HostMemoryPool()


def _can_upload_in_bands(array: Array) -> bool:
    """Contiguous arrays can, and crops of them."""
    if array.nbytes < LEAST_BYTES or not array.dtype.isnative:
        return False
    return array.flags.c_contiguous or array.strides[-1] == array.itemsize


def to_device(array: Any) -> Array:
    if type(array) is np.ndarray and array.dtype.isnative and (array.nbytes <= MOST_SMALL_BYTES or keeps_to_one_core()):
        return cast(Array, upload(array))
    if isinstance(array, np.ndarray) and _can_upload_in_bands(array):
        on_device: Array = cupy.empty(array.shape, array.dtype)
        _in_bands(_upload, np.asarray(array), on_device)
        return on_device
    if type(array) is not cupy.ndarray:
        array = cupy.asarray(array.detach() if hasattr(array, "detach") else array)  # a tensor may track gradients
    if array.data.device_id != cupy.cuda.runtime.getDevice() and array.size:  # it lies on another GPU
        array = array.copy()
    return cast(Array, array)


def to_host(array: Array) -> Array:
    if type(array) is not cupy.ndarray or array.nbytes < LEAST_BYTES or not array.flags.c_contiguous:
        return cast(Array, cupy.asnumpy(array))
    on_host = _results.empty(array.shape, array.dtype, array.nbytes)
    if keeps_to_one_core():
        cupy.asnumpy(array, out=on_host)
    else:
        _in_bands(_download, on_host, array)
    return on_host
