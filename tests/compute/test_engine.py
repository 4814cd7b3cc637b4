import os
import subprocess
import sys

import numpy as np
import pytest

from scenes import cells
from voxlume.compute import Cloud, DetectSettings, VoxlumeError, detect_centres
from voxlume.compute.runtime.engine import Engine
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.sample import pipeline
from voxlume.compute.sample.settings import SampleSettings


class PretendGpu:
    NAME, broken = "cuda", False

    def release_memory(self):
        pass

    def self_test(self):
        if self.broken:
            raise RuntimeError("illegal address")


@pytest.fixture
def engine():
    engine = Engine("cpu")
    engine.kernels = engine._preferred = PretendGpu()
    return engine


def test_caches_are_dropped_before_a_second_try(engine):
    def work(engine):
        if engine.cache.used:
            raise MemoryError
        return engine.kernels.NAME

    engine.cache.store("old", np.zeros(10))
    assert engine.run(work) == "cuda"


def test_what_is_too_large_goes_to_the_cpu_and_the_rest_stays(engine):
    def work(engine):
        if engine.kernels.NAME == "cuda":
            raise MemoryError
        return "done"

    with pytest.warns(RuntimeWarning, match="ran out of memory"):
        assert engine.run(work, "large") == "done"
    assert [engine.run(lambda e: e.kernels.NAME, subject) for subject in ("large", "small")] == ["cpu", "cuda"]


def test_after_a_fault_the_cpu_carries_on_but_a_bug_is_raised(engine):
    def work(engine):
        return engine.kernels.NAME == "cpu" or 1 / 0

    with pytest.raises(ZeroDivisionError):
        engine.run(work)
    engine.kernels.broken = True
    with pytest.warns(RuntimeWarning, match="GPU failed"):
        assert engine.run(work)
    assert engine.run(work) and "GPU failed" in engine.reason


def test_no_memory_anywhere_is_a_clear_error():
    with pytest.raises(VoxlumeError, match="not enough memory"):
        Engine("cpu").run(lambda _: np.empty(1 << 60, np.uint8))


@pytest.fixture
def capped(cupy):
    cupy.get_default_memory_pool().free_all_blocks()
    cupy.get_default_memory_pool().set_limit(cupy.get_default_memory_pool().total_bytes() + (48 << 20))
    yield
    cupy.get_default_memory_pool().set_limit(0)


def test_a_capped_gpu_hands_over_to_the_cpu(capped):
    points = np.random.default_rng(0).random((6_000_000, 3), np.float32)
    executor = Executor(runner=Engine("cuda").run)
    with pytest.warns(RuntimeWarning, match="ran out of memory"):
        picks = pipeline.run(pipeline.SampleInput([Cloud(points)]), SampleSettings(count=2), executor).indices()
    assert picks[1] == ((points - points[0]) ** 2).sum(axis=1).argmax()


def test_a_volume_beyond_a_capped_gpu_is_chunked_unasked(capped):
    volume, centres = cells((200, 200, 200), (6, 6, 6))
    assert len(detect_centres(volume, DetectSettings(radius=6), backend="cuda").centres) == len(centres)


FAULT = """
import cupy, numpy
from voxlume.compute import EqualizeSettings
from voxlume.compute.runtime.engine import Engine
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.equalize import pipeline
from voxlume.compute.equalize.picture import as_picture

engine = Engine("cuda")
cupy.RawKernel('extern "C" __global__ void stray(int* p) { *p = 1; }', "stray")((1,), (1,), (8,))
data = pipeline.EqualizeInput(as_picture(numpy.uint8([[3, 4]]), "image"))
for _ in range(2):
    print(pipeline.run(data, EqualizeSettings(), Executor(runner=engine.run)).pixels, engine.kernels.NAME)
"""


@pytest.mark.skipif(
    os.environ.get("VOXLUME_TEST_GPU_FAULT") != "1",
    reason="a real fault can leave the GPU stalling for other programs; VOXLUME_TEST_GPU_FAULT=1 runs it",
)
def test_a_real_cuda_fault_is_survived(cupy):
    done = subprocess.run([sys.executable, "-c", FAULT], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["[[  0 255]] cpu"] * 2 and "The GPU failed" in done.stderr
