"""Launches `vote_boxes.cu`, with the box that a model of its cost finds quickest."""

import math
from functools import lru_cache
from typing import NamedTuple

import cupy
import numpy as np

from voxlume.kernels.cone import KEPT_CONES, Cone
from voxlume.kernels.cuda.runtime import WARP, Device, blocks_for, device, function, in_short_launches, packed
from voxlume.kernels.interface import Array, Ints3

THREADS = 1024  # the kernel's launch bounds
LINE_THREADS = 256  # in a block of `sum_lines`
STATIC_SHARED_BYTES = 16  # room for the kernel's counters

# As in vote_boxes.cu
BOX_WIDTH = 32
MOST_ROW_PAIRS = 224
ROW_PAIR = np.dtype([("oz", "f4"), ("oy", "f4"), ("half", "f4"), ("bytes", "i4")])

# The candidates. A box has at least a line for each warp, where the volume has that many.
PLANES = (1, 2, 4, 6, 8, 11, 14, 16, 18, 22)
ROWS = (*PLANES, 32, 48, 64, 128)
LEAST_LINES = THREADS // WARP

# In units of the time that a warp takes for a pair of rows
VOTER_COST = 8  # to list its voters and load them
TILE_ROW_COST = 2  # to clear a row of shared memory and add it to the volume


class VoterBox(NamedTuple):
    """The voters of one block, and how far they reach."""

    planes: int
    rows: int
    reach: Ints3

    @property
    def row_stride(self) -> int:
        """In words. Strides are odd, so that neighbouring rows start in different banks."""
        return BOX_WIDTH + 2 * self.reach[2] + 1

    @property
    def plane_stride(self) -> int:
        return (self.rows + 2 * self.reach[1]) * self.row_stride | 1

    @property
    def shared_bytes(self) -> int:
        return 4 * (self.planes + 2 * self.reach[0]) * self.plane_stride + 2 * self.planes * self.rows * BOX_WIDTH

    def count_in(self, shape: Ints3) -> int:
        return math.prod(
            -(-side // size) for side, size in zip(shape, (self.planes, self.rows, BOX_WIDTH), strict=True)
        )

    def cost(self, row_pairs: int) -> int:
        tile_rows = (self.planes + 2 * self.reach[0]) * (self.rows + 2 * self.reach[1])
        return max(self.planes * self.rows, LEAST_LINES) * (row_pairs + VOTER_COST) + TILE_ROW_COST * tile_rows


@lru_cache(maxsize=KEPT_CONES)
def _choose_box(gpu: Device, shape: Ints3, reach: Ints3, row_pairs: int) -> VoterBox | None:
    """Large ones add less to the volume, and small ones fill the GPU. None where none fits shared memory."""
    boxes = {VoterBox(min(planes, shape[0]), min(rows, shape[1]), reach) for planes in PLANES for rows in ROWS}
    fitting = [
        box
        for box in sorted(boxes)
        if box.planes * box.rows >= min(LEAST_LINES, shape[0] * shape[1])
        and box.shared_bytes <= gpu.shared_bytes - STATIC_SHARED_BYTES
    ]
    return min(fitting, key=lambda box: -(-box.count_in(shape) // gpu.processors) * box.cost(row_pairs), default=None)


def box_for(shape: Ints3, cone: Cone) -> VoterBox | None:
    """None where this kernel cannot cast the cone."""
    row_pairs = len(cone.row_pairs)
    return None if cone.wide or row_pairs > MOST_ROW_PAIRS else _choose_box(device(), shape, cone.reach, row_pairs)


@lru_cache(maxsize=KEPT_CONES)
def _plan(shape: Ints3, cone: Cone, box: VoterBox) -> Array:
    """The kernel's `Plan`."""
    dz, dy, half_widths = cone.row_pairs.T
    row_pairs = np.zeros(MOST_ROW_PAIRS, ROW_PAIR)
    used = row_pairs[: len(dz)]
    used["oz"], used["oy"], used["half"] = dz * cone.steps[0], dy * cone.steps[1], half_widths
    used["bytes"] = 4 * (dz * box.plane_stride + dy * box.row_stride)
    layout = (*shape, *cone.reach, box.planes, box.rows, box.row_stride, box.plane_stride)
    return packed(f"10ifi{row_pairs.nbytes}s", *layout, cone.float32_cos, len(used), row_pairs.tobytes())


def vote_in_boxes(gradient: Array, cone: Cone, box: VoterBox, scale: Array) -> Array:
    gpu = device()
    shape: Ints3 = gradient.shape[:3]
    plan = _plan(shape, cone, box)
    votes: Array = cupy.zeros(shape, cupy.float32)
    launch = function(gpu, "vote_boxes", "vote_boxes")
    for part in in_short_launches(box.count_in(shape), BOX_WIDTH * box.cost(len(cone.row_pairs))):
        launch((part.stop - part.start,), (THREADS,), (gradient, plan, scale, part.start, votes), box.shared_bytes)
    lines = shape[0] * shape[1]
    sum_lines = function(gpu, "vote_boxes", "sum_lines")
    sum_lines(blocks_for(WARP * lines, LINE_THREADS), (LINE_THREADS,), (votes, lines, shape[2], scale))
    return votes
