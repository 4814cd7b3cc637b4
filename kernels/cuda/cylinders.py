"""Launches `cylinders.cu`."""

import cupy

from voxlume.kernels.cuda.runtime import dense, device, function, launch_for_rows
from voxlume.kernels.cuda.tree import tree_argument
from voxlume.kernels.interface import BOX_MARGIN, Array, Tree

THREADS = 64
CYLINDER_STEPS = 100_000  # a guess; one may hold very many points


def cylinder_moments(tree: Tree, cores: Array, axes: Array, radius: float, depth: float) -> Array:
    moments: Array = cupy.empty((len(cores), 3), cupy.float32)
    rows = (dense(cores, cupy.float32), dense(axes, cupy.float32), moments)
    kernel = function(device(), "cylinders", "cylinder_moments")
    launch_for_rows(kernel, THREADS, CYLINDER_STEPS, rows, tree_argument(tree), float(radius), float(depth), BOX_MARGIN)
    return moments
