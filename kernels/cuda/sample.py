"""Launches `sample.cu`: small clouds are sampled in registers, and large ones in rounds by teams of blocks."""

from itertools import accumulate
from operator import sub

import cupy
import numpy as np

from voxlume.kernels import progress
from voxlume.kernels.cuda.curve import curve_order
from voxlume.kernels.cuda.runtime import WARP, blocks_for, dense, device, function, packed, upload
from voxlume.kernels.cuda.sort import argsort
from voxlume.kernels.interface import Array

# What `sample_in_registers` holds.
MOST_POINTS = 2048
MOST_CLOUDS = 128
WARP_POINTS = 8 * WARP

THREADS = 1024  # in a block of `sample_in_rounds`
TAKING_THREADS = 256  # in a block of `take_picks`
BUCKET = WARP  # points
LEAST_BLOCK_POINTS = 512  # each block of a team adds to the wait at its barrier
TEAM_COLUMN = 5  # of a `Job`
MOST_POINTS_AT_ONCE = 200_000  # for each processor: with more, one launch could take a second on a small card
ROUNDS_AT_ONCE = 4  # in each launch for such clouds; the kernel needs an even number
ALL_ROUNDS = 1 << 30

# The sizes of the kernel's types.
POINT_BYTES = 16
TIE_BYTES = 4
NODE_BYTES = 48
PROPOSAL_BYTES = 32
COUNTER_BYTES = 128
PROGRESS_WORDS = 3  # of 8 bytes; the last says whether the block has finished


def _run_rounds(arguments: tuple[object, ...], blocks: int, cooperative: bool, is_long: bool) -> None:
    """Long work takes many launches, between which it can be cancelled."""
    launch = function(device(), "sample", "sample_in_rounds")
    states = cupy.zeros((blocks, PROGRESS_WORDS), cupy.int64)
    while True:
        launch(
            (blocks,), (THREADS,), (*arguments, ROUNDS_AT_ONCE if is_long else ALL_ROUNDS, states), 0, None, cooperative
        )
        if not is_long or states.get()[:, -1].all():
            return
        progress.checkpoint()


def _pick_keys(points: Array, ends: Array, device_ends: Array, counts: Array, first: int, floor: float) -> Array:
    """Run `sample_in_rounds`. Gives a key for each point, which sorts it by cloud and then by when it was picked."""
    gpu = device()
    sizes = np.diff(ends, prepend=0)
    buckets = -(-sizes // BUCKET)
    # Teams of several blocks wait for each other, so all of them together must fit the GPU at once.
    block_points = max(-(-len(points) // gpu.processors), LEAST_BLOCK_POINTS)
    teams = np.maximum(sizes // block_points, sizes > 0)  # only an empty cloud gets no block
    if len(ends) == 1:
        teams[0] = min(max(len(points) // LEAST_BLOCK_POINTS, 1), gpu.processors)

    # A `Job` for each block: its cloud's row, and its number in the team.
    begins = ends - sizes
    first_buckets = buckets.cumsum() - buckets
    clouds = np.column_stack((np.arange(len(ends)), begins, sizes, counts, first_buckets, teams))
    first_blocks = teams.cumsum() - teams
    members = np.arange(teams.sum()) - np.repeat(first_blocks, teams)
    jobs = np.column_stack((np.repeat(clouds, teams, axis=0), members))

    order = curve_order(points, device_ends)
    bucket_count = int(buckets.sum())
    sorted_points = cupy.empty(bucket_count * BUCKET * POINT_BYTES, cupy.uint8)
    ties = cupy.empty(bucket_count * BUCKET * TIE_BYTES, cupy.uint8)
    bucket_nodes = cupy.empty(bucket_count * NODE_BYTES, cupy.uint8)
    group_nodes = cupy.empty(bucket_count * NODE_BYTES, cupy.uint8)
    lists = cupy.empty(2 * bucket_count * PROPOSAL_BYTES, cupy.uint8)
    counters = cupy.zeros(len(ends) * COUNTER_BYTES, cupy.uint8)
    keys: Array = cupy.empty(len(points), cupy.uint64)
    scratch = (sorted_points, ties, bucket_nodes, group_nodes, lists, bucket_count, counters)
    for cooperative in (True, False):  # first the teams of several blocks, then the blocks that work alone
        chosen = jobs[(jobs[:, TEAM_COLUMN] > 1) == cooperative]
        if len(chosen):
            arguments = (points, order, upload(chosen), first, float(floor), *scratch, keys)
            _run_rounds(arguments, len(chosen), cooperative, len(points) / gpu.processors > MOST_POINTS_AT_ONCE)
    return keys


def farthest_points(points: Array, ends: Array, counts: Array, first: int, floor: float) -> tuple[Array, Array]:
    gpu = device()
    points = dense(points)
    bounds = [0, *ends.tolist()]
    pick_bounds = [0, *accumulate(counts.tolist())]
    picks = cupy.ndarray(pick_bounds[-1], cupy.int64)
    gaps = cupy.ndarray(pick_bounds[-1], cupy.float32)
    largest_size = max(map(sub, bounds[1:], bounds))
    if largest_size <= MOST_POINTS:
        threads = WARP * -(-largest_size // WARP_POINTS)
        for start in range(0, len(ends), MOST_CLOUDS):
            batch_bounds = bounds[start : start + MOST_CLOUDS + 1]
            batch_pick_bounds = pick_bounds[start : start + MOST_CLOUDS + 1]
            clouds = len(batch_bounds) - 1
            padded_array = f"{clouds + 1}q{8 * (MOST_CLOUDS - clouds)}x"
            batch = packed(2 * padded_array, *batch_bounds, *batch_pick_bounds)
            launch = function(gpu, "sample", "sample_in_registers")
            launch((clouds,), (threads,), (points, batch, first, picks, gaps))
    else:
        device_ends, pick_ends = upload(np.array([bounds[1:], pick_bounds[1:]], np.int64))
        keys = _pick_keys(points, ends, device_ends, counts, first, floor)
        order = argsort(keys)  # which is stable, so ties go to the lowest index
        arguments = (keys, order, device_ends, pick_ends, len(ends), picks, gaps)
        function(gpu, "sample", "take_picks")(blocks_for(len(picks), TAKING_THREADS), (TAKING_THREADS,), arguments)
    return picks, gaps
