"""Launches `icp.cu`."""

from collections.abc import Callable, Sequence
from typing import cast

import cupy
import numpy as np

from voxlume.kernels.cuda.runtime import dense, device, function, packed
from voxlume.kernels.interface import AUDIT_ROWS, ICP_SUMS, Array, Frame

MAX_LEVELS, MAX_STEPS, THREADS = 8, 512, 512
LEVEL, LEVEL_BYTES, COURSE = "4Q3i5f", 64, "13d2i"


def iterate(launch: Callable[..., None], arguments: tuple[object, ...], items: int, steps: int) -> Array:
    """Launch a kernel that is built on `iterate` in `solve.cuh`, and give its history."""
    blocks = min(max(-(-items // THREADS), 1), device().processors)
    memory = cupy.zeros((steps + 2 * blocks + 1, 12 + ICP_SUMS), cupy.float64)  # one allocation, for the host's sake
    history, row = memory.data.ptr, memory.strides[0]
    launch(
        (blocks,),
        (THREADS,),
        (*arguments, history + (steps + 2 * blocks) * row, history + steps * row, history),
        0,
        None,
        True,
    )
    return cast(Array, memory[:steps])


def icp_track(
    source: Sequence[Frame],
    target: Sequence[Frame],
    schedule: Sequence[int],
    pose: Array,
    max_distance: float,
    min_cos: float,
    inlier_share: float = 0,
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
    layout = f"{LEVEL * len(maps)}{LEVEL_BYTES * (MAX_LEVELS - len(maps))}x{COURSE}4f{MAX_STEPS}s"
    gate = np.float32(max_distance) ** 2
    levels = bytes((*schedule, *(0, 0, len(maps) - 1)[: AUDIT_ROWS * (inlier_share > 0)]))
    course = (*pose[:3].ravel().tolist(), 0, len(levels), len(schedule))
    plan = packed(layout, *values, *course, gate, min_cos, inlier_share, 0, levels)
    return iterate(function(device(), "icp", "icp_track"), (plan,), maps[0][0].size // 3, len(levels))
