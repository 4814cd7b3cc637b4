"""Launches `rings.cu`."""

import math

import cupy

from voxlume.kernels.cuda.runtime import blocks_for, dense, device, function, packed
from voxlume.kernels.interface import RING_LIMIT, Array, Floats3, ring_steps

THREADS = 256


def ring_labels(labels: Array, widths: Floats3) -> Array:
    shape = labels.shape
    z, y, x = (
        packed("2I2i", math.prod(shape[axis + 1 :]), shape[axis], *steps)
        for axis, steps in enumerate(ring_steps(widths))
    )

    def launch(name: str, *arguments: object) -> None:
        function(device(), "rings", name)(blocks_for(labels.size, THREADS), (THREADS,), arguments)

    along_z = cupy.empty(shape, cupy.int64)
    launch("keys_from_labels", dense(labels), labels.size, z, along_z)
    along_y = cupy.empty(shape, cupy.int64)
    launch("keys_from_keys", along_z, labels.size, y, along_y)
    rings: Array = cupy.empty(shape, cupy.int32)
    launch("rings_from_keys", along_y, labels.size, x, RING_LIMIT, rings)
    return rings
