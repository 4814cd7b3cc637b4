"""Launches `cylinders.cu`."""

import cupy

from voxlume.kernels.cuda.runtime import blocks_for, dense, device, function
from voxlume.kernels.cuda.tree import tree_argument
from voxlume.kernels.interface import BOX_MARGIN, Array, Tree

THREADS = 64


def cylinder_moments(tree: Tree, cores: Array, axes: Array, radius: float, depth: float) -> Array:
    size = len(cores)
    moments: Array = cupy.empty((size, 3), cupy.float32)
    cylinders = (dense(cores, cupy.float32), dense(axes, cupy.float32), size, float(radius), float(depth), BOX_MARGIN)
    launch = function(device(), "cylinders", "cylinder_moments")
    launch(blocks_for(size, THREADS), (THREADS,), (tree_argument(tree), *cylinders, moments))
    return moments
