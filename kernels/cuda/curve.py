"""Launches `curve.cu`, which orders points along a Hilbert curve."""

import cupy

from voxlume.kernels.cuda.runtime import blocks_for, device, function
from voxlume.kernels.cuda.sort import argsort
from voxlume.kernels.interface import Array

THREADS = 256  # PROBES in curve.cu
EXTENT_FLOATS = 10  # the size of its `Extent`
BLOCK_POINTS = 2048  # eight for each thread, when extents are sought


def curve_order(points: Array, ends: Array) -> Array:
    """The indices that sort each cloud along its curve. Both arrays are dense and on the device."""
    gpu = device()
    clouds = len(ends)
    extents = cupy.empty((clouds, EXTENT_FLOATS), cupy.float32)
    keys = cupy.empty(len(points), cupy.uint64)
    axis_bits = (64 - (clouds - 1).bit_length()) // 3  # what the cloud's number leaves of a key
    function(gpu, "curve", "find_centres")((clouds,), (THREADS,), (points, ends, extents))
    cloud_blocks = min(-(-len(points) // clouds // BLOCK_POINTS), 2 * gpu.processors)
    function(gpu, "curve", "find_extents")((clouds, max(cloud_blocks, 1)), (THREADS,), (points, ends, extents))
    arguments = (points, ends, clouds, extents, axis_bits, keys)
    function(gpu, "curve", "curve_keys")(blocks_for(len(points), THREADS), (THREADS,), arguments)
    return argsort(keys)
