"""The vector operations of the CPU kernels, and that the cache of those kernels sees edits to them."""

import math
import sys

import numba
import numpy as np
from numba.core.dispatcher import Dispatcher

from voxlume.kernels import cpu
from voxlume.kernels.cpu.disk_cache import SHARED_FILES
from voxlume.kernels.cpu.lanes import LANES, gather, lane_max, lane_min, lane_numbers, list_lanes, load, store, where


@numba.njit(error_model="numpy")
def work_out(a, b, out, numbers):
    x, y = load(a, 1), gather(b, 0, LANES - 1 - lane_numbers())
    store(out, 0, where((x < y) | ~(x > 0), math.sqrt(abs(x)) * y + 0.1, min(math.floor(x / y), 2) - max(-x, y)))
    return lane_min(x), lane_max(x), list_lanes(numbers, 1, x >= y, 100)


def test_lanes_give_the_bits_of_numpy():
    a, b = np.random.default_rng(0).normal(size=(2, LANES + 1)).astype(np.float32)
    out, numbers = np.empty(LANES, np.float32), np.full(3 * LANES, -1, np.int32)

    least, most, size = work_out(a, b, out, numbers)

    x, y = a[1:], b[:LANES][::-1]
    chosen, otherwise = np.sqrt(abs(x)) * y + np.float32(0.1), np.minimum(np.floor(x / y), 2) - np.maximum(-x, y)
    assert np.array_equal(out, np.where((x < y) | ~(x > 0), chosen, otherwise))
    assert (least, most) == (x.min(), x.max())
    assert numbers[:size].tolist() == [-1, *(100 + np.flatnonzero(x >= y))]


def test_lanes_become_vector_instructions():
    test_lanes_give_the_bits_of_numpy()
    assert f"fdiv <{LANES} x float>" in work_out.inspect_llvm(work_out.signatures[0])


def test_compiled_code_is_shared_only_from_the_shared_files():
    modules = [module for name, module in sys.modules.items() if name.startswith(f"{cpu.__name__}.")]
    imported_from = {
        value.py_func.__module__.rpartition(".")[2] + ".py"
        for module in modules
        for value in vars(module).values()
        if isinstance(value, Dispatcher) and value.py_func.__module__ != module.__name__
    }
    assert imported_from == set(SHARED_FILES)
