"""Launches `sample.cu`."""

from itertools import accumulate
from operator import sub

import cupy
import numpy as np

from voxlume.kernels.cuda.curve import curve_order
from voxlume.kernels.cuda.runtime import blocks_for, dense, device, function, packed
from voxlume.kernels.interface import Array

IN_REGISTERS, BATCH = 2048, 128  # the most points and clouds that `sample_in_registers` holds
LEAST_BLOCK_POINTS = 512
NODE_BYTES, PROPOSAL_BYTES, COUNTER_BYTES = 48, 32, 128


def _pick_keys(points: Array, ends: Array, device_ends: Array, counts: Array, first: int, floor: float) -> Array:
    gpu, sizes = device(), np.diff(ends, prepend=0)
    buckets = -(-sizes // 32)
    # Teams of several blocks wait for each other, so all of them together must fit the GPU at once.
    teams = np.maximum(sizes // max(-(-len(points) // gpu.processors), LEAST_BLOCK_POINTS), 1) * (sizes > 0)
    if len(ends) == 1:
        teams[0] = min(max(len(points) // LEAST_BLOCK_POINTS, 1), gpu.processors)
    clouds = np.column_stack((np.arange(len(ends)), ends - sizes, sizes, counts, buckets.cumsum() - buckets, teams))
    members = np.arange(teams.sum()) - np.repeat(teams.cumsum() - teams, teams)
    jobs = np.column_stack((np.repeat(clouds, teams, axis=0), members))

    order, total = curve_order(points, device_ends), int(buckets.sum())
    sorted_points, ties, bucket_nodes, group_nodes, lists = (
        cupy.empty(total * size, cupy.uint8) for size in (32 * 16, 32 * 4, NODE_BYTES, NODE_BYTES, 2 * PROPOSAL_BYTES)
    )
    counters = cupy.zeros(len(ends) * COUNTER_BYTES, cupy.uint8)
    keys: Array = cupy.empty(len(points), cupy.uint64)
    work = (first, float(floor), sorted_points, ties, bucket_nodes, group_nodes, lists, total, counters, keys)
    for cooperative in (True, False):
        if len(chosen := jobs[(jobs[:, 5] > 1) == cooperative]):
            arguments = (points, order, cupy.asarray(chosen), *work)
            function(gpu, "sample", "sample_in_rounds")((len(chosen),), (1024,), arguments, 0, None, cooperative)
    return keys


def farthest_points(points: Array, ends: Array, counts: Array, first: int, floor: float) -> tuple[Array, Array]:
    gpu, points = device(), dense(points)
    bounds, pick_bounds = [0, *ends.tolist()], [0, *accumulate(counts.tolist())]
    picks, gaps = cupy.ndarray(pick_bounds[-1], cupy.int64), cupy.ndarray(pick_bounds[-1], cupy.float32)
    if (largest := max(map(sub, bounds[1:], bounds))) <= IN_REGISTERS:
        for start in range(0, len(ends), BATCH):
            own, own_picks = bounds[start : start + BATCH + 1], pick_bounds[start : start + BATCH + 1]
            batch = packed(f"{len(own)}q{8 * (BATCH + 1 - len(own))}x" * 2, *own, *own_picks)
            launch = function(gpu, "sample", "sample_in_registers")
            launch((len(own) - 1,), (32 * -(-largest // 256),), (points, batch, first, picks, gaps))
    else:
        device_ends, pick_ends = cupy.asarray(np.array([bounds[1:], pick_bounds[1:]], np.int64))
        keys = _pick_keys(points, ends, device_ends, counts, first, floor)
        gather = (keys, keys.argsort(), device_ends, pick_ends, len(ends), picks, gaps)  # CuPy's sort is stable
        function(gpu, "sample", "take_picks")(blocks_for(len(picks), 256), (256,), gather)
    return picks, gaps
