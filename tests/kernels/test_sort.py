"""The GPU's own sort and running sums."""

import numpy as np
import pytest


@pytest.mark.parametrize("size", [1, 2, 2047, 2048, 2049, 30_001, 150_000, 400_000])
@pytest.mark.parametrize("kinds", [1, 50, 2**64])
def test_keys_are_sorted_stably(cupy, size, kinds):
    from voxlume.kernels.cuda.sort import argsort

    keys = ~np.random.default_rng(size).integers(0, kinds, size, np.uint64)  # few kinds include the largest key
    assert np.array_equal(argsort(cupy.asarray(keys)).get(), keys.argsort(kind="stable"))


@pytest.mark.parametrize("size", [1, 1024, 5003])
def test_counts_are_added_up_in_place(cupy, size):
    from voxlume.kernels.cuda.running_sums import add_up

    counts = np.random.default_rng(size).integers(0, 2**40, size)
    on_device = cupy.asarray(counts)
    assert add_up(on_device) == counts.sum()
    assert np.array_equal(on_device.get(), counts.cumsum())
