"""Moving and centring a cloud, and taking some of its points."""

import numpy as np

from voxlume.kernels.cpu.runtime import in_parallel, kernel
from voxlume.kernels.cpu.vectors import plus, rotated, row_of, translation
from voxlume.kernels.interface import Array

f32 = np.float32
NO_ANCHOR = np.zeros(3, f32)
TASK_POINTS = 1 << 14  # few enough to stay in the cache


@kernel
def _move(points: Array, pose: Array, anchor: Array, out: Array) -> None:
    for i in range(len(points)):
        lever = plus(rotated(pose, row_of(points, i)), translation(pose))
        out[i, 0], out[i, 1], out[i, 2] = plus(lever, (anchor[0], anchor[1], anchor[2]))


def move_points(points: Array, pose: Array, anchor: Array = NO_ANCHOR) -> Array:
    """The pose's translation is relative to the float32 `anchor`."""
    moved = np.empty(points.shape, f32)
    _move(np.ascontiguousarray(points, f32), np.ascontiguousarray(pose, f32), anchor, moved)
    return moved


def centre_points(points: Array, centre: Array, unit: float) -> tuple[Array, bool]:
    centred = np.empty(points.shape, f32)
    # NumPy is slow to repeat a row of three by itself.
    centres = np.tile(np.asarray(centre, np.float64), (min(TASK_POINTS, len(points)), 1))

    def centre_run(start: int, stop: int) -> bool:
        with np.errstate(over="ignore", invalid="ignore"):
            np.divide(points[start:stop] - centres[: stop - start], unit, out=centred[start:stop], casting="same_kind")
        return bool(np.isfinite(centred[start:stop]).all())

    return centred, all(in_parallel(centre_run, len(points), TASK_POINTS))


@kernel
def _take(vectors: Array, indices: Array, out: Array) -> None:
    for i in range(len(indices)):
        out[i, 0], out[i, 1], out[i, 2] = row_of(vectors, max(indices[i], 0))


def take_vectors(vectors: Array, indices: Array) -> Array:
    """NumPy's `take` calls a function for each row, and is several times as slow."""
    taken = np.empty((len(indices), 3), f32)
    _take(np.ascontiguousarray(vectors, f32), np.ascontiguousarray(indices, np.intp), taken)
    return taken
