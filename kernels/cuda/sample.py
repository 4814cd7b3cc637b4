"""Launches `sample.cu`."""

import cupy
import numpy as np

from voxlume.kernels.cuda.curve import curve_order
from voxlume.kernels.cuda.runtime import blocks_for, dense, device, function
from voxlume.kernels.interface import Array

IN_REGISTERS = 2048  # the most points that `sample_in_registers` holds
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
    gpu, points, total = device(), dense(points), int(counts.sum())
    device_ends, pick_ends = cupy.asarray(np.array([ends, counts.cumsum()], np.int64))
    picks, gaps = cupy.empty(total, cupy.int64), cupy.empty(total, cupy.float32)
    if (largest := int(np.diff(ends, prepend=0).max())) <= IN_REGISTERS:
        arguments = (points, device_ends, pick_ends, first, picks, gaps)
        function(gpu, "sample", "sample_in_registers")((len(ends),), (32 * -(-largest // 256),), arguments)
    else:
        keys = _pick_keys(points, ends, device_ends, counts, first, floor)
        gather = (keys, keys.argsort(), device_ends, pick_ends, len(ends), picks, gaps)  # CuPy's sort is stable
        function(gpu, "sample", "take_picks")(blocks_for(total, 256), (256,), gather)
    return picks, gaps
