"""Compiling and launching the CUDA kernels. CuPy keeps the compiled code in its disk cache.

A Python int reaches a kernel as `long long` and a Python float as `double`.

Many kernels run for microseconds, so the launchers make few calls: `-(-a // b)` is their division that rounds up.
"""

import struct
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeVar, cast

import cupy
import numpy as np

from voxlume.kernels import precompile, progress
from voxlume.kernels.interface import Array
from voxlume.kernels.sources import cuda_source

T = TypeVar("T")

MIN_CAPABILITY = 75  # 7.5, where NVRTC 13 starts
WARP = 32  # threads
C_TYPES = {  # by NumPy's type code
    "b": "signed char",
    "B": "unsigned char",
    "h": "short",
    "H": "unsigned short",
    "f": "float",
    "d": "double",
}
KEPT_TABLES = 512
MOST_KEPT_BYTES = 1 << 16  # of a table

# A card that also draws the screen is reset by Windows after 2 s in one launch, and freezes the screen long before.
LAUNCH_SECONDS = 0.1
STEPS_PER_SECOND = 2e9  # of one processor of a small card. A *step* is some 30 instructions of one thread.
MOST_GROWTH = 4  # from one launch to the next, since items differ in their work
Defines = tuple[tuple[str, object], ...]  # the macros that choose a variant of a file


class Device(NamedTuple):
    id: int
    processors: int
    shared_bytes: int  # the most that one block can have


@cache
def _device(number: int) -> Device:
    attributes = cupy.cuda.Device(number).attributes
    return Device(number, attributes["MultiProcessorCount"], attributes["MaxSharedMemoryPerBlockOptin"])


def device() -> Device:
    return _device(cupy.cuda.runtime.getDevice())


@cache
def _compilers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_name_prefix="voxlume-nvrtc")


@cache
def _compiling(gpu: Device, file: str, defines: Defines) -> Future[Any]:
    def compile_module() -> Any:
        with cupy.cuda.Device(gpu.id):
            module = cupy.RawModule(code=cuda_source(file, **dict(defines)), options=("--std=c++17",))
            module.compile()
            return module

    return _compilers().submit(compile_module)


def _module(gpu: Device, file: str, defines: Defines) -> Any:
    wanted = _compiling(gpu, file, defines)
    for planned in precompile.planned_cuda_files():
        _compiling(gpu, planned, ())
    progress.report_compiling(True)
    try:
        return wanted.result()
    except Exception:  # such as a lack of memory, so that another try may succeed
        _compiling.cache_clear()
        raise
    finally:
        progress.report_compiling(False)


@cache
def function(gpu: Device, file: str, name: str, defines: Defines = ()) -> Callable[..., None]:
    """A kernel, to be called as `(grid, block, arguments, shared bytes, stream, cooperative)`."""
    kernel = _module(gpu, file, defines).get_function(name)
    kernel.max_dynamic_shared_size_bytes = gpu.shared_bytes - kernel.shared_size_bytes
    return cast(Callable[..., None], kernel.kernel)


def blocks_for(items: int, threads: int) -> tuple[int]:
    """The grid that has a thread for each item. It is never empty, which CUDA would refuse."""
    return (max(-(-items // threads), 1),)


def in_short_launches(items: int, steps_each: float) -> Iterator[slice]:
    """The items of each launch, so that none takes much over LAUNCH_SECONDS. Between launches, work can be cancelled.

    The first is sized by the guess at the steps, and each other by the time of the one before.
    """
    processors = device().processors
    each_processor = LAUNCH_SECONDS * STEPS_PER_SECOND / max(steps_each, 1)
    first = 0
    while first < items:
        end = min(first + processors * max(int(each_processor), 1), items)
        start_time = time.perf_counter()
        yield slice(first, end)
        first = end
        if first < items:
            synchronize()
            progress.checkpoint()
            each_processor = max(
                each_processor * min(LAUNCH_SECONDS / (time.perf_counter() - start_time), MOST_GROWTH), 1
            )


def launch_for_rows(
    kernel: Callable[..., None], threads: int, steps_each: float, rows: Sequence[Array], *others: object
) -> None:
    """A thread for each row of the dense arrays. The kernel takes those arrays, their length, and then the `others`."""
    for part in in_short_launches(len(rows[0]), steps_each):
        size = part.stop - part.start
        kernel(blocks_for(size, threads), (threads,), (*(array[part] for array in rows), size, *others))


def packed(layout: str, *values: object) -> Array:
    """A C struct, passed by value; `layout` is in the notation of the `struct` module."""
    data = struct.pack(layout, *values)
    return np.frombuffer(data, f"V{len(data)}")


def dense(array: Any, dtype: type | None = None) -> Any:
    """The array, contiguous and aligned for 16-byte loads; a copy only where it is not."""
    if array.flags.c_contiguous and array.data.ptr % 16 == 0 and (dtype is None or array.dtype == dtype):
        return array
    return array.astype(dtype or array.dtype, order="C")


def upload(array: Array, dtype: Any = None) -> Any:
    """An array in ordinary host memory, without the pinned buffer and the event that `cupy.asarray` spends time on."""
    array = np.asarray(array, dtype, order="C")
    on_device = cupy.ndarray(array.shape, array.dtype)
    on_device.data.copy_from_host_async(array.ctypes.data, array.nbytes)  # the driver has its copy when this returns
    return on_device


def constant_table(table: Array) -> Array:
    """The host's array as bytes on the device. Small ones are kept: they come again, and a copy takes longer than their use."""
    return (_kept_copy if table.nbytes <= MOST_KEPT_BYTES else _copy)(device(), table.tobytes())


def _copy(gpu: Device, table: bytes) -> Array:
    """`gpu` is the current one, and only keys the cache. Any stream may use the copy at once."""
    copy: Array = cupy.asarray(np.frombuffer(table, np.uint8), blocking=True)
    return copy


_kept_copy = lru_cache(maxsize=KEPT_TABLES)(_copy)


def self_test() -> None:
    """Compile and run a kernel, which an import alone does not prove possible."""
    capability = int(cupy.cuda.Device().compute_capability)
    if capability < MIN_CAPABILITY:
        raise RuntimeError(f"the GPU has compute capability {capability / 10}, and {MIN_CAPABILITY / 10} is the least")
    out = cupy.zeros(1, cupy.int32)
    mark = cupy.RawKernel('extern "C" __global__ void mark(int* out) { *out = 1; }', "mark")
    mark((1,), (1,), (out,))
    if int(out[0]) != 1:
        raise RuntimeError("a test kernel gave the wrong result")


def describe() -> str:
    return str(cupy.cuda.runtime.getDeviceProperties(device().id)["name"].decode())


def side_by_side(first: Callable[[], T], second: Callable[[], T]) -> tuple[T, T]:
    """In turn, since launches from two threads would only wait for the interpreter's lock."""
    return first(), second()


def synchronize() -> None:
    cupy.cuda.get_current_stream().synchronize()


def release_memory() -> None:
    cupy.get_default_memory_pool().free_all_blocks()


def memory_bytes() -> int:
    """What other programs leave."""
    pool = cupy.get_default_memory_pool()
    return int(pool.get_limit() or cupy.cuda.Device().mem_info[0] + pool.total_bytes())
