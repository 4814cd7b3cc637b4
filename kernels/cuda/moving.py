"""Launches `moving.cu`."""

import cupy
import numpy as np

from voxlume.kernels.cuda.runtime import blocks_for, dense, device, function, packed
from voxlume.kernels.interface import Array

THREADS = 256


def move_points(points: Array, pose: Array) -> Array:
    moved: Array = cupy.empty(points.shape, cupy.float32)
    arguments = (dense(points, cupy.float32), len(points), packed("12f", *pose[:3].flat), moved)
    function(device(), "moving", "move_points")(blocks_for(len(points), THREADS), (THREADS,), arguments)
    return moved


def centre_points(points: Array, centre: Array, unit: float) -> tuple[Array, bool]:
    inputs = (dense(points), 0) if points.dtype == np.float32 else (0, dense(points, np.float64))
    centred: Array = cupy.empty(points.shape, cupy.float32)
    faults = cupy.zeros((), cupy.int32)
    arguments = (*inputs, points.size, packed("3d", *centre), float(unit), centred, faults)
    function(device(), "moving", "centre_points")(blocks_for(points.size, THREADS), (THREADS,), arguments)
    return centred, not faults.get()


def take_vectors(vectors: Array, indices: Array) -> Array:
    taken: Array = cupy.empty((len(indices), 3), cupy.float32)
    lists = (dense(indices), 0) if indices.dtype == np.int32 else (0, dense(indices, np.int64))
    arguments = (dense(vectors, cupy.float32), *lists, len(indices), taken)
    function(device(), "moving", "take_vectors")(blocks_for(len(indices), THREADS), (THREADS,), arguments)
    return taken
