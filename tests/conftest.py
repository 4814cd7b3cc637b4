import os
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from small_gpu import small_gpu
from voxlume.compute.runtime.backends import kernels_for, why_not_cuda
from voxlume.kernels import precompile

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("VOXLUME_TEST_EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure():
    # For the worker processes, which already use every core: waiting BLAS threads would spin and slow them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    precompile.MOST_HELPERS = 0  # nor is there a core for these


@pytest.fixture(scope="session", autouse=True)
def gpu_size():
    """With VOXLUME_TEST_SMALL_GPU, all tests see an ordinary card."""
    with small_gpu() if os.environ.get("VOXLUME_TEST_SMALL_GPU") else nullcontext():
        yield


def require_cuda():
    if reason := why_not_cuda():
        (pytest.fail if os.environ.get("VOXLUME_TEST_CUDA") else pytest.skip)(reason)


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def backend(request):
    if request.param == "cuda":
        require_cuda()
    return request.param


@pytest.fixture(scope="session")
def kernels(backend):
    return kernels_for(backend)


@pytest.fixture(scope="session")
def cupy():
    require_cuda()
    return pytest.importorskip("cupy")


@pytest.fixture(scope="session")
def real_data():
    if "VOXLUME_TEST_DATA" not in os.environ:
        pytest.skip("VOXLUME_TEST_DATA does not name a folder of real data")
    return Path(os.environ["VOXLUME_TEST_DATA"])


@pytest.fixture
def small_vote_sample(monkeypatch, tmp_path_factory):
    """For tests that open the Vote panel but do not look at its sample, whose cells take seconds to find."""
    from scenes import cells
    from voxlume.compute import write_volume
    from voxlume.compute.model.sources import FileSource, JobState
    from voxlume.gui.panels.detect.controller import DetectController

    path = tmp_path_factory.mktemp("sample") / "nuclei.tif"
    write_volume(path, cells((9, 40, 40), (3, 6, 6))[0])
    example = JobState((FileSource(str(path)),), DetectController.example.settings)
    monkeypatch.setattr(DetectController, "example", example)


@pytest.fixture(scope="session")
def classic():
    """The inputs and outputs of the classic kernels."""
    import numpy as np

    return lambda name: dict(np.load(Path(__file__).parent / "data" / f"{name}.npz"))
