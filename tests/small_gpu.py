"""Makes the GPU pass for an ordinary one: a GTX 1650, which is about the least that CUDA 13 runs on."""

from contextlib import contextmanager
from unittest.mock import patch

PROCESSORS = 14
SHARED_BYTES = 64 << 10
FREE_BYTES = 3 << 30


@contextmanager
def small_gpu():
    import cupy

    from voxlume.kernels.cuda import runtime
    from voxlume.kernels.cuda.histogram import _counting

    def for_old_cards(*arguments, **defines):
        return cuda_source(*arguments, **defines).replace("__CUDA_ARCH__", "750")

    cuda_source = runtime.cuda_source
    pool = cupy.get_default_memory_pool()
    limit = pool.get_limit()
    pool.free_all_blocks()
    pool.set_limit(FREE_BYTES)
    _counting.cache_clear()
    try:
        with (
            patch.object(runtime, "_device", lambda number: runtime.Device(number, PROCESSORS, SHARED_BYTES)),
            patch.object(runtime, "cuda_source", for_old_cards),
        ):
            yield
    finally:
        pool.set_limit(limit)
        _counting.cache_clear()
