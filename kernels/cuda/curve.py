"""Launches `curve.cu`."""

from typing import cast

import cupy

from voxlume.kernels.cuda.runtime import blocks_for, device, function
from voxlume.kernels.interface import Array


def curve_order(points: Array, ends: Array) -> Array:
    """The indices that sort each cloud along its curve. Both arrays are dense and on the device."""
    gpu, clouds = device(), len(ends)
    extents, keys = cupy.empty((clouds, 10), cupy.float32), cupy.empty(len(points), cupy.uint64)
    bits = (64 - (clouds - 1).bit_length()) // 3
    function(gpu, "curve", "find_centres")((clouds,), (256,), (points, ends, extents))
    sharing = min(-(-len(points) // clouds // 2048), 2 * gpu.processors)
    function(gpu, "curve", "find_extents")((clouds, max(sharing, 1)), (256,), (points, ends, extents))
    function(gpu, "curve", "curve_keys")(
        blocks_for(len(points), 256), (256,), (points, ends, clouds, extents, bits, keys)
    )
    return cast(Array, keys.argsort())
