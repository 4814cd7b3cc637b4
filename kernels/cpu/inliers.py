"""How closely all points of a cloud lie on another. They are taken in their tree's order, which keeps searches in the cache."""

import math

import numpy as np

from voxlume.kernels.cpu.moving import move_points
from voxlume.kernels.cpu.neighbours import NEAREST_TASK_POINTS, nearest_in_order
from voxlume.kernels.cpu.runtime import in_parallel, kernel
from voxlume.kernels.cpu.search import packet_size_for
from voxlume.kernels.cpu.vectors import dot, minus, row_of
from voxlume.kernels.interface import Array, Surface, Tree


@kernel
def _sums(
    points: Array, partners: Array, target_points: Array, target_normals: Array, disc: float
) -> tuple[int, float, float]:
    count = 0
    squared_distances = squared_heights = 0.0
    for i in range(len(points)):
        if partners[i] >= 0:
            offset = minus(row_of(points, i), row_of(target_points, partners[i]))
            height = dot(offset, row_of(target_normals, partners[i]))
            aside = max(math.sqrt(max(dot(offset, offset) - height * height, 0.0)) - disc, 0.0)
            count += 1
            squared_distances += height * height + aside * aside
            squared_heights += height * height
    return count, squared_distances, squared_heights


def inlier_sums(source: Tree, target: Surface, pose: Array, limit: float, disc: float) -> Array:
    points, order = source[:2]

    def sums_of(start: int, stop: int) -> tuple[int, float, float]:
        moved = move_points(points[:, start:stop].T, pose)
        partners, _ = nearest_in_order(target.tree, moved, packet_size_for(target.tree, order.size), limit)
        return _sums(moved, partners, target.points, target.normals, float(disc))

    sums: Array = np.sum(in_parallel(sums_of, order.size, NEAREST_TASK_POINTS), axis=0)
    return sums
