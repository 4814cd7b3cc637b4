"""Large arrays travel to the GPU and back in bands, or whole where work keeps to one core."""

from contextlib import nullcontext

import numpy as np
import pytest

from voxlume.kernels.cores import on_one_core


@pytest.fixture(autouse=True, params=[nullcontext, on_one_core])
def cores(request):
    with request.param():
        yield


def noise(shape, dtype):
    return np.random.default_rng(0).integers(0, 250, shape).astype(dtype)


@pytest.mark.parametrize(("shape", "dtype"), [((3001, 3001), "u1"), ((70, 301, 257), "f4"), ((5_000_011,), "u2")])
def test_arrays_arrive_whole(cupy, shape, dtype):
    from voxlume.kernels import cuda

    array = noise(shape, dtype)
    on_device = cuda.to_device(array)
    assert np.array_equal(cupy.asnumpy(on_device), array)
    result = cuda.to_host(on_device + 1)
    assert result.flags.writeable and result.dtype == array.dtype and np.array_equal(result, array + 1)


@pytest.mark.parametrize(
    ("shape", "crop"),
    [
        pytest.param((200, 200, 200), np.s_[190:20:-1, 7:150, 3:170], id="many slices to a band"),
        pytest.param((5, 1100, 1000), np.s_[1:, 7:1050, 3:901], id="several bands to a slice"),
        pytest.param((2, 3, 700_000), np.s_[:, 1:, 11:], id="several bands to a row"),
    ],
)
def test_a_box_of_a_larger_array_arrives_whole(cupy, shape, crop):
    from voxlume.kernels import cuda

    box = noise(shape, "f4")[crop]
    assert np.array_equal(cupy.asnumpy(cuda.to_device(box)), box)


def test_a_view_keeps_a_result_from_being_overwritten(cupy):
    from voxlume.kernels import cuda

    view = cuda.to_host(cupy.full((4000, 4000), 1, "u1"))[10:, ::2].T
    for value in (2, 3):
        assert cuda.to_host(cupy.full((4000, 4000), value, "u1")).min() == value
    assert view.max() == 1


@pytest.mark.parametrize(
    ("shape", "crop"),
    [
        pytest.param((16, 1100, 1000), np.s_[:, :1060, :995], id="slices just over a band"),
        pytest.param((4_500_001,), np.s_[:], id="less than a band for each thread"),
        pytest.param((8_500_000,), np.s_[:], id="just over a band for each thread"),
    ],
)
def test_the_threads_get_equal_shares(cupy, shape, crop):
    from voxlume.kernels.cuda.transfers import BAND_BYTES, THREADS, _bands_of

    array = np.zeros(shape, "u2")[crop]
    sizes = [band.nbytes for band in _bands_of(array, THREADS)]
    shares = [sum(sizes[thread::THREADS]) for thread in range(THREADS)]
    assert max(sizes) <= BAND_BYTES and shares == pytest.approx([array.nbytes / THREADS] * THREADS, rel=0.01)
