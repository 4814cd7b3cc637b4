"""Launches `curve.cu`."""

from typing import cast

import cupy

from voxlume.kernels.cuda.runtime import blocks_for, device, function
from voxlume.kernels.interface import Array


def curve_order(points: Array, ends: Array) -> Array:
    """The indices that sort each cloud along its curve. Both arrays are dense and on the device."""
    gpu, clouds = device(), len(ends)
    cubes, keys = cupy.empty((clouds, 4), cupy.float32), cupy.empty(len(points), cupy.uint64)
    bits = (64 - (clouds - 1).bit_length()) // 3
    function(gpu, "curve", "find_cubes")((clouds,), (256,), (points, ends, cubes))
    function(gpu, "curve", "curve_keys")(
        blocks_for(len(points), 256), (256,), (points, ends, clouds, cubes, bits, keys)
    )
    return cast(Array, keys.argsort())
