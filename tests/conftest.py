import gc
import os
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from known_sizes import remember_sizes
from small_gpu import small_gpu
from small_samples import use_samples_in, write_small_samples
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
    precompile.collect_garbage_seldom()


def pytest_collection_modifyitems(items):
    if os.environ.get("VOXLUME_TEST_SLOW") != "1":
        for item in items:
            if item.get_closest_marker("slow"):
                item.add_marker(pytest.mark.skip(reason="slow; VOXLUME_TEST_SLOW=1 runs it"))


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


@pytest.fixture(scope="session")
def small_samples(tmp_path_factory):
    return write_small_samples(tmp_path_factory.mktemp("samples"))


@pytest.fixture
def samples(request, monkeypatch):
    """The panels start on small samples, unless the test is marked `bundled_samples`."""
    if not request.node.get_closest_marker("bundled_samples"):
        use_samples_in(request.getfixturevalue("small_samples"), monkeypatch)


@pytest.fixture
def known_sizes(monkeypatch):
    remember_sizes(monkeypatch)


@pytest.fixture(scope="module")
def module_garbage():
    """Collects what pytest still held when each test ended."""
    yield
    gc.collect()


@pytest.fixture
def manual_collection(module_garbage):
    """Qt's objects must end on this thread, so only `gc.collect` collects.

    That skips the objects from before the test: Numba's and the modules' would take most of its time.
    """
    gc.disable()
    gc.freeze()
    yield
    gc.unfreeze()
    gc.enable()


@pytest.fixture(scope="session")
def classic():
    """The inputs and outputs of the classic kernels."""
    import numpy as np

    return lambda name: dict(np.load(Path(__file__).parent / "data" / f"{name}.npz"))
