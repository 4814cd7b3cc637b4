"""Launches `icp.cu`."""

from collections.abc import Callable, Sequence
from typing import cast

import cupy
import numpy as np

from voxlume.kernels.cuda.runtime import dense, device, function, packed, upload
from voxlume.kernels.interface import ICP_ROW_VALUES, Array, Frame

THREADS = 512  # ICP_THREADS in solve.cuh

# The structs of icp.cu and solve.cuh, in the notation of `packed`, and the sizes of the plan's arrays.
LEVEL = "4Q3i5f"
LEVEL_BYTES = 64
POSE = "12d"
ITERATIONS = "dQ2i"
MAX_LEVELS = 8
MAX_STEPS = 512

# The variants of icp.cu
FREE = (("CONFINED", 0),)
CONFINED = (("CONFINED", 1),)


def iterate(
    launch: Callable[..., None], arguments: tuple[object, ...], items: int, steps: int, poses: int = 1
) -> Array:
    """Launch a kernel that is built on `iterate` in `solve.cuh`, and give the poses' histories one after the other.

    One pose has the whole device. Of several, each has one block, so that no block waits for another.
    """
    blocks = min(max(-(-items // THREADS), 1), device().processors) if poses == 1 else 1
    # One allocation, for the host's sake: the histories, two rows of partial sums for each block, and the barrier.
    history_rows = poses * steps
    partial_rows = poses * 2 * blocks
    memory = cupy.zeros((history_rows + partial_rows + 1, ICP_ROW_VALUES), cupy.float64)
    row_bytes = memory.strides[0]
    history = memory.data.ptr
    partials = history + history_rows * row_bytes
    arrivals = partials + partial_rows * row_bytes
    is_cooperative = blocks > 1
    launch((blocks, poses), (THREADS,), (*arguments, arrivals, partials, history), 0, None, is_cooperative)
    return cast(Array, memory[:history_rows])


def uploaded(matrices: Array | None) -> tuple[Array | None, int]:
    """The host's matrices on the device, which the caller keeps until the launch, and their address. None has 0."""
    if matrices is None:
        return None, 0
    on_device = upload(matrices, np.float64)
    return on_device, on_device.data.ptr


def icp_track(
    source: Sequence[Frame],
    target: Sequence[Frame],
    schedule: Sequence[int],
    pose: Array,
    max_distance: float,
    min_cos: float,
    inlier_share: float = 0,
    motions: Array | None = None,
) -> Array:
    # For each level: the source's points and normals, then the target's. The list keeps copies alive until the launch.
    maps = [
        [dense(image, cupy.float32) for image in (*source_frame[:2], *target_frame[:2])]
        for source_frame, target_frame in zip(source, target, strict=True)
    ]
    level_fields: list[object] = []
    for images, target_frame in zip(maps, target, strict=True):
        addresses = [image.data.ptr for image in images]
        source_pixels = images[0].size // 3
        target_shape = images[2].shape[:2]
        level_fields += (*addresses, source_pixels, *target_shape, *target_frame.intrinsics, 0)

    evaluation_levels = (0, 0, len(maps) - 1) if inlier_share > 0 else ()
    step_levels = bytes((*schedule, *evaluation_levels))
    _motions, motions_address = uploaded(motions)
    start = pose[:3].ravel().tolist()
    iterations = (0, motions_address, len(step_levels), len(schedule))  # a tolerance of 0: every step runs
    max_squared_distance = np.float32(max_distance) ** 2
    unused_level_bytes = LEVEL_BYTES * (MAX_LEVELS - len(maps))
    layout = f"{LEVEL * len(maps)}{unused_level_bytes}x{POSE}{ITERATIONS}4f{MAX_STEPS}s"
    thresholds = (max_squared_distance, min_cos, inlier_share, 0)
    plan = packed(layout, *level_fields, *start, *iterations, *thresholds, step_levels)
    finest_pixels = maps[0][0].size // 3
    launch = function(device(), "icp", "icp_track", FREE if motions is None else CONFINED)
    return iterate(launch, (plan,), finest_pixels, len(step_levels))
