"""Cone voting by row intervals; `cuda/vote.cu` derives them.

Each task owns a slab of the output. It takes LANES voters of a line at a time through the rows of their ellipsoid.
"""

import math
from typing import NamedTuple

import numpy as np

from voxlume.kernels.cone import INFINITY_BITS, WEIGHT_BINS, WEIGHT_SHIFT, fixed_point_scale, make_cone
from voxlume.kernels.cpu.lanes import (
    LANES,
    Lanes,
    convert,
    in_all_lanes,
    lane_numbers,
    list_lanes,
    load,
    mask_bits,
    store,
    where,
)
from voxlume.kernels.cpu.runtime import THREADS, in_parallel, inline, kernel
from voxlume.kernels.cpu.vectors import gather_rows
from voxlume.kernels.interface import Array, Floats3, Ints3

f32 = np.float32
LEAST_DIVISOR = 1e-30
NO_ROW = f32(-np.inf)  # as a half width, it leaves every interval empty
TASK_VOXELS = 1 << 18  # when weights are counted: enough to pay for handing a task out

# Thick slabs look at fewer voters twice; every core still needs a few.
SLAB_PLANES = 48
SLAB_ROWS = 64
SLABS_PER_THREAD = 2

# Intervals are queued, and then added in one loop, since a branch on a voter's interval is often mispredicted.
# A queue has these parts. The voters' weights fill one set of lanes, and each of the others QUEUE_ROWS sets.
QUEUE_ROWS = 32
PART = (QUEUE_ROWS + 1) * LANES  # with room for what `list_lanes` overwrites
WANTED, FIRSTS, ENDS, WEIGHTS = 0, PART, 2 * PART, 3 * PART
Fill = tuple[int, int]  # of a queue: how many intervals it holds, and how many of them are wanted
EMPTY = (0, 0)

Slab = tuple[int, int, int, int]  # the start and end in z, and in y


@kernel
def _count_weights(gradient: Array) -> Array:
    """The histogram of the voters' weights that `fixed_point_scale` needs, from a flat gradient."""
    weights = np.empty(gradient.size // 3, f32)
    for i in range(weights.size):
        z, y, x = np.float64(gradient[3 * i]), np.float64(gradient[3 * i + 1]), np.float64(gradient[3 * i + 2])
        weights[i] = math.sqrt(z * z + y * y + x * x)
    counts = np.zeros(WEIGHT_BINS, np.int64)
    for bits in weights.view(np.uint32):
        if 0 < bits < INFINITY_BITS:
            counts[bits >> WEIGHT_SHIFT] += 1
    return counts


class VoterLanes(NamedTuple):
    """Neighbours in a line. Their weights are in the queue.

    Each counts its steps along x in the direction that it points. One that points backward thus meets the end of an
    interval before its start, so its weight is negated.
    """

    is_voting: Lanes
    origin: Lanes  # int32: the place in a row of `changes` from which it counts
    direction: Lanes  # 1 or -1
    z_part: Lanes  # of the unit direction
    y_part: Lanes
    x_part: Lanes


@inline
def _load_voters(
    gradient: Array, z: int, y: int, x: int, margin: int, scale: float, wide: bool, queue: Array
) -> VoterLanes:
    """Those from `x` on. For a wide cone they point the other way."""
    _, height, width, _ = gradient.shape
    places = lane_numbers() + x
    voter = gather_rows(gradient, (z * height + y) * width, min(places, width - 1))
    gz, gy, gx = (
        convert(voter[0], np.float64) * scale,
        convert(voter[1], np.float64) * scale,
        convert(voter[2], np.float64) * scale,
    )
    squared = gz * gz + gy * gy + gx * gx
    is_voting = (squared > 0.25) & (squared < np.inf) & (places < width)  # a smaller weight would round to 0
    length = math.sqrt(where(is_voting, squared, 1))
    weights = convert(convert(length + 0.5, np.int64), np.int32)
    to_unit = (-1 if wide else 1) / length
    x_part = convert(gx * to_unit, f32)
    is_backward = x_part < 0
    store(queue, WEIGHTS, where(is_backward, -weights, weights))
    return VoterLanes(
        is_voting,
        where(is_backward, places + 1, places) + margin,
        where(is_backward, f32(-1), 1),
        convert(gz * to_unit, f32),
        convert(gy * to_unit, f32),
        x_part,
    )


@inline
def _add_queued(changes: Array, queue: Array, fill: Fill) -> None:
    """Each wanted interval adds its weight where it starts in `changes`, and takes it away after its end."""
    for i in range(np.uint64(fill[1])):
        interval = np.uint32(queue[i])
        weight = queue[np.uint64(WEIGHTS + (interval & LANES - 1))]
        changes.flat[np.uint32(queue[np.uint64(FIRSTS + interval)])] += weight
        changes.flat[np.uint32(queue[np.uint64(ENDS + interval)])] -= weight


@inline
def _enqueue(
    changes: Array, queue: Array, fill: Fill, voters: VoterLanes, rows: Lanes, near: Lanes, far: Lanes
) -> Fill:
    """Each voter's interval, from `near` to `far` steps along x. It is not wanted where it is empty, or an end is NaN.

    `rows` are where the intervals' rows start in `changes`.
    """
    if fill[0] == QUEUE_ROWS * LANES:
        _add_queued(changes, queue, fill)
        fill = EMPTY
    intervals, wanted_intervals = fill
    origins = rows + voters.origin
    store(queue, FIRSTS + intervals, origins + convert(voters.direction * near, np.int32))
    store(queue, ENDS + intervals, origins + convert(voters.direction * (far + 1), np.int32))
    return intervals + LANES, list_lanes(queue, wanted_intervals, near <= far, intervals)


@inline
def _add_ellipsoids(changes: Array, queue: Array, voters: VoterLanes, z: int, y: int, half_widths: Array) -> None:
    """Vote all around. Then the weights are negated, so that the cones are taken away again."""
    planes, rows, row_stride = changes.shape
    rz, ry = half_widths.shape[0] // 2, half_widths.shape[1] // 2
    zero = where(voters.is_voting, f32(0), np.nan)  # NaN keeps the other voxels from voting
    fill = EMPTY
    for dz in range(max(-rz, -z), min(rz + 1, planes - z)):
        for dy in range(max(-ry, -y), min(ry + 1, rows - y)):
            half = zero + half_widths[rz + dz, ry + dy]
            row = in_all_lanes(np.int32(((z + dz) * rows + y + dy) * row_stride))
            fill = _enqueue(changes, queue, fill, voters, row, -half, half)
    _add_queued(changes, queue, fill)
    store(queue, WEIGHTS, -load(queue, WEIGHTS))
    if 0 <= z < planes and 0 <= y < rows:  # a voter does not vote for itself
        row = in_all_lanes(np.int32((z * rows + y) * row_stride))
        _add_queued(changes, queue, _enqueue(changes, queue, EMPTY, voters, row, zero, zero))


@inline
def _may_reach_behind(p: f32, half_width: f32, c: f32) -> bool:
    """Whether any cone can reach a row that its voter does not face. One along the x axis comes nearest to that.

    A whole step beyond the row's end is tried, which leaves room for rounding.
    """
    along = half_width + 1
    return bool(along * along >= c * c * (along * along + p))


@inline
def _add_cones(
    changes: Array, queue: Array, voters: VoterLanes, z: int, y: int, half_widths: Array, steps: tuple[f32, f32], c: f32
) -> None:
    """The voters lie at `z` and `y` in the slab. The letters a, c, k and p are those of `cuda/vote.cu`.

    Opposite rows have the same discriminant, and are worked out together. A voter *faces* the one with k >= 0. It
    reaches the other only if its cone is *open*, which means that it holds the x axis.
    Where a voxel does not vote, or its cone misses the rows, the ends of its interval are NaN.
    """
    planes, rows, row_stride = changes.shape
    rz, ry = half_widths.shape[0] // 2, half_widths.shape[1] // 2
    own_row = (z * rows + y) * row_stride
    a = where(voters.is_voting, c * c - voters.x_part * voters.x_part, np.nan)
    over_a = 1 / a
    over_a_if_closed = where(a > 0, over_a, np.inf)
    over_a_if_open = where(a < 0, over_a, np.nan)
    fill = EMPTY
    if 0 <= z < planes and 0 <= y < rows:
        first, last = where(a < 0, f32(1), np.nan), in_all_lanes(f32(half_widths[rz, ry]))
        fill = _enqueue(changes, queue, fill, voters, in_all_lanes(np.int32(own_row)), first, last)

    for dz in range(max(0, -z, z - planes + 1), rz + 1):
        for dy in range(-ry if dz else 1, ry + 1):
            half = f32(half_widths[np.uint64(rz + dz), np.uint64(ry + dy)])
            is_ahead_in_slab = (0 <= z + dz < planes) & (0 <= y + dy < rows)
            is_behind_in_slab = (0 <= z - dz < planes) & (0 <= y - dy < rows)
            if half < 0 or not (is_ahead_in_slab | is_behind_in_slab):
                continue
            half_ahead = half if is_ahead_in_slab else NO_ROW
            half_behind = half if is_behind_in_slab else NO_ROW
            oz, oy = f32(dz) * steps[0], f32(dy) * steps[1]
            k = voters.z_part * oz + voters.y_part * oy
            p = oz * oz + oy * oy
            # The roots, in the form that also holds near a = 0
            q = max(abs(k * voters.x_part) + c * math.sqrt(k * k - a * p), LEAST_DIVISOR)
            near = math.ceil(max((c * c * p - k * k) / q, -half))

            faces_ahead = k >= 0
            to_faced_row = where(faces_ahead, np.int32((dz * rows + dy) * row_stride), -(dz * rows + dy) * row_stride)
            far = math.floor(min(q * over_a_if_closed, where(faces_ahead, half_ahead, half_behind)))
            fill = _enqueue(changes, queue, fill, voters, own_row + to_faced_row, near, far)
            if _may_reach_behind(p, half, c):
                near, far = math.ceil(-q * over_a_if_open), where(faces_ahead, half_behind, half_ahead)
                fill = _enqueue(changes, queue, fill, voters, own_row - to_faced_row, near, far)
    _add_queued(changes, queue, fill)


@kernel
def _vote_slab(
    gradient: Array,
    slab: Slab,
    half_widths: Array,
    steps: tuple[f32, f32],
    cos: f32,
    wide: bool,
    scale: float,
    votes: Array,
) -> None:
    """Fill one slab of `votes` from all voters in reach."""
    depth, height, width = votes.shape
    z0, z1, y0, y1 = slab
    rz, ry = half_widths.shape[0] // 2, half_widths.shape[1] // 2
    margin = half_widths[rz, ry]  # on either side of a row, so that no interval needs to be cut
    # The differences along x; they wrap around.
    changes = np.zeros((z1 - z0, y1 - y0, width + 1 + 2 * margin), np.int32)
    queue = np.empty(WEIGHTS + LANES, np.int32)
    for z in range(max(z0 - rz, 0), min(z1 + rz, depth)):
        for y in range(max(y0 - ry, 0), min(y1 + ry, height)):
            for x in range(0, width, LANES):
                voters = _load_voters(gradient, z, y, x, margin, scale, wide, queue)
                if not mask_bits(voters.is_voting):
                    continue
                if wide:
                    _add_ellipsoids(changes, queue, voters, z - z0, y - y0, half_widths)
                _add_cones(changes, queue, voters, z - z0, y - y0, half_widths, steps, cos)
    # A running sum along each row gives the votes.
    for z in range(z0, z1):
        for y in range(y0, y1):
            total = np.uint32(0)
            for x in range(-margin, width):
                total = np.uint32(total + changes[z - z0, y - y0, margin + x])
                if x >= 0:
                    votes[z, y, x] = f32(total) * f32(1 / scale)


def _slabs(depth: int, height: int) -> list[Slab]:
    along_z = math.ceil(depth / SLAB_PLANES)
    along_y = math.ceil(SLABS_PER_THREAD * THREADS / along_z)
    planes = math.ceil(depth / along_z)
    rows = min(SLAB_ROWS, math.ceil(height / along_y))
    return [
        (z, min(z + planes, depth), y, min(y + rows, height))
        for z in range(0, depth, planes)
        for y in range(0, height, rows)
    ]


def vote(gradient: Array, radius: Ints3, cos_phi: float, scale: Floats3) -> Array:
    gradient = np.ascontiguousarray(gradient, f32)
    depth, height, width = gradient.shape[:3]
    cone = make_cone((depth, height, width), radius, cos_phi, scale)
    voters = gradient.reshape(-1, 3)
    counts = in_parallel(lambda a, b: _count_weights(voters[a:b].ravel()), len(voters), TASK_VOXELS)
    factor = fixed_point_scale(np.sum(counts, axis=0), cone)
    votes = np.empty((depth, height, width), f32)
    slabs = _slabs(depth, height)
    steps = f32(cone.steps[0]), f32(cone.steps[1])
    geometry = (cone.half_widths, steps, f32(cone.float32_cos), cone.wide)
    in_parallel(lambda i, _: _vote_slab(gradient, slabs[i], *geometry, factor, votes), len(slabs), 1)
    return votes
