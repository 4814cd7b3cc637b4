"""What the back end "auto" chooses. A stand-in for the search for CUDA says whether it was asked for."""

import numpy as np
import pytest

from scenes import cells, cloud, photo
from voxlume.compute import equalize, farthest_point_sample, histogram, write_cloud, write_image, write_volume
from voxlume.compute.runtime import executor
from voxlume.kernels import selection
from voxlume.main import main


@pytest.fixture
def cuda_starts(monkeypatch):
    starts = []
    monkeypatch.setattr(selection, "cuda", lambda: starts.append(True) or "There is no GPU in this test")
    for cached in (executor.process_runner, executor.direct_executor):
        cached.cache_clear()
    yield starts
    for cached in (executor.process_runner, executor.direct_executor):
        cached.cache_clear()


@pytest.mark.parametrize(
    ("call", "small", "large"),
    [
        (histogram, photo((100, 100)), photo((600, 600))),
        (equalize, photo((100, 100)), photo((600, 600))),
        (lambda points: farthest_point_sample(points, 5), cloud("surface", 500), cloud("surface", 20_000)),
    ],
)
def test_only_large_arrays_go_to_the_gpu(cuda_starts, call, small, large):
    call(small)
    assert not cuda_starts
    call(large)
    assert cuda_starts


@pytest.mark.parametrize(
    "words",
    [
        "equalize in.png -o out.png",
        "equalize in.png --each -o out",
        "detect in.tif --radius 5 -o out.csv",
        "sample in.ply --count 9 -o out.ply",
    ],
)
def test_a_small_command_does_not_start_cuda(cuda_starts, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    write_image("in.png", photo((60, 60)))
    write_volume("in.tif", cells((9, 40, 40), (3, 5, 5))[0])
    write_cloud("in.ply", cloud("surface", 500))
    assert main(words.split()) == 0
    assert not cuda_starts


def test_a_batch_counts_all_its_files(cuda_starts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(executor, "CORE_EFFICIENCY", 0)
    monkeypatch.setattr(executor, "CUDA_START_SECONDS", 0.001)
    names = [f"{index}.ply" for index in range(4)]
    for name in names:
        write_cloud(name, cloud("surface", 1000).astype(np.float32))
    assert main(["sample", names[0], "--count", "9", "-o", "one.ply"]) == 0
    assert not cuda_starts
    assert main(["sample", *names, "--count", "9", "-o", "all"]) == 0
    assert cuda_starts
