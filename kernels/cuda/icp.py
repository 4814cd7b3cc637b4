"""Launches `icp.cu`."""

from collections.abc import Callable, Sequence

import cupy
import numpy as np

from voxlume.kernels.cuda.runtime import dense, device, function, packed
from voxlume.kernels.interface import ICP_SUMS, Array, Frame

MAX_LEVELS, MAX_STEPS, THREADS = 8, 512, 512
LEVEL, LEVEL_BYTES = "4Q3i5f", 64


def iterate(launch: Callable[..., None], arguments: tuple[object, ...], items: int, steps: int) -> Array:
    """Launch a kernel that is built on `iterate` in `solve.cuh`, and give its history."""
    blocks = min(max(-(-items // THREADS), 1), device().processors)
    arrivals, partials = cupy.zeros(1, cupy.uint32), cupy.empty(2 * blocks * ICP_SUMS, cupy.float64)
    history: Array = cupy.empty((steps, 12 + ICP_SUMS), cupy.float64)
    launch((blocks,), (THREADS,), (*arguments, arrivals, partials, history), 0, None, True)
    return history


def icp_track(
    source: Sequence[Frame],
    target: Sequence[Frame],
    schedule: Sequence[int],
    pose: Array,
    max_distance: float,
    min_cos: float,
) -> Array:
    maps = [[dense(image, cupy.float32) for image in (*a[:2], *b[:2])] for a, b in zip(source, target, strict=True)]
    values: list[object] = []
    for images, frame in zip(maps, target, strict=True):
        values += (
            *(image.data.ptr for image in images),
            images[0].size // 3,
            *images[2].shape[:2],
            *frame.intrinsics,
            0,
        )
    layout = f"{LEVEL * len(maps)}{LEVEL_BYTES * (MAX_LEVELS - len(maps))}x12d2f2i{MAX_STEPS}s"
    gate = np.float32(max_distance) ** 2
    plan = packed(layout, *values, *pose[:3].ravel().tolist(), gate, min_cos, len(schedule), 0, bytes(schedule))
    return iterate(function(device(), "icp", "icp_track"), (plan,), maps[0][0].size // 3, len(schedule))
