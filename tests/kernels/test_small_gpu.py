"""What only an ordinary card does: it keeps large tables out of shared memory, and works in many short launches."""

import numpy as np
import pytest

from scenes import cells, cloud
from small_gpu import small_gpu
from voxlume.compute import DetectSettings, detect_centres, equalize
from voxlume.compute.model.errors import BackendWarning
from voxlume.compute.runtime.backends import kernels_for
from voxlume.compute.runtime.engine import Engine
from voxlume.kernels import progress


@pytest.fixture
def gpu(cupy):
    with small_gpu():
        yield kernels_for("cuda")


def shorten_launches(monkeypatch):
    monkeypatch.setattr("voxlume.kernels.cuda.runtime.LAUNCH_SECONDS", 1e-5)
    monkeypatch.setattr("voxlume.kernels.cuda.sample.MOST_POINTS_AT_ONCE", 0)


class Checkpoints:
    def __init__(self, cancels=False):
        self.count, self.cancels = 0, cancels

    def cancelled(self):
        self.count += 1
        return self.cancels

    def compiling(self, active):
        pass


@pytest.mark.parametrize("shape", [(301, 517), (301, 517, 3)])
def test_16_bit_tables_stay_in_global_memory(gpu, shape):
    image = np.random.default_rng(0).integers(0, 50_000, shape, np.uint16)
    assert np.array_equal(equalize(image, backend="cuda"), equalize(image, backend="cpu"))


def long_calls(gpu):
    rng = np.random.default_rng(0)
    points = gpu.to_device(cloud("surface", 30_000))
    tree = gpu.point_tree(points)
    normals = gpu.surface_normals(tree, points)
    mesh = gpu.triangle_tree(points[:900].reshape(-1, 3, 3))
    voters = gpu.to_device(rng.standard_normal((60, 70, 130, 3), np.float32))
    votes = gpu.to_device(rng.random(voters.shape[:3], np.float32))
    ends, counts = np.array([25_000, 25_700, 30_000]), np.array([5000, 300, 4300])
    return {
        "vote in boxes": lambda: gpu.vote(voters, (4, 4, 4), 0.8, (1, 1, 1)),
        "vote in tiles": lambda: gpu.vote(voters, (4, 4, 4), -0.3, (1, 1, 1)),
        "turn_voters": lambda: gpu.turn_voters(voters[:4], votes[:4], (2, 3, 3), 0.8, (1, 1, 1)),
        "nearest": lambda: gpu.nearest(tree, points + 0.01)[0],
        "surface_normals": lambda: gpu.surface_normals(tree, points[:5000]),
        "ball_normals": lambda: gpu.ball_normals(tree, points[:500], 0.1),
        "neighbour_distances": lambda: gpu.neighbour_distances(tree),
        "cylinder_moments": lambda: gpu.cylinder_moments(tree, points[:500], normals[:500], 0.1, 0.1),
        "mesh_distances": lambda: gpu.mesh_distances(mesh, points[:500]),
        "farthest_points": lambda: gpu.farthest_points(points, ends, counts, 0, -1.0)[0],
    }


def test_short_launches_give_the_same_results_and_can_be_cancelled(gpu, monkeypatch):
    calls = long_calls(gpu)
    expected = {name: call() for name, call in calls.items()}
    shorten_launches(monkeypatch)
    for name, call in calls.items():
        checkpoints = Checkpoints()
        with progress.observed_by(checkpoints):
            assert (call() == expected[name]).all() and checkpoints.count, name
        with progress.observed_by(Checkpoints(cancels=True)), pytest.raises(progress.Cancelled):
            call()


def test_a_volume_beyond_the_free_memory_goes_in_chunks(gpu, cupy):
    volume = cells((160, 256, 256), (6, 6, 6))[0]
    whole = detect_centres(volume, DetectSettings(radius=6), backend="cuda").centres
    pool = cupy.get_default_memory_pool()
    pool.free_all_blocks()
    pool.set_limit(pool.total_bytes() + 3 * volume.nbytes)
    assert np.allclose(
        np.sort(detect_centres(volume, DetectSettings(radius=6), backend="cuda").centres, axis=0),
        np.sort(whole, axis=0),
        atol=0.01,
    )


def test_work_beyond_the_free_memory_moves_to_the_cpu(gpu):
    with pytest.warns(BackendWarning, match="ran out of memory"):
        assert Engine("cuda").run(lambda engine: engine.kernels.xp.zeros(4 << 30, np.uint8).nbytes) == 4 << 30
