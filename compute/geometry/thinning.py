"""Thinning a cloud on a grid, to measured points that keep their fields. It runs on the host."""

import numpy as np

from voxlume.kernels.interface import Array


def one_in_each_cube(points: Array, side: float) -> Array:
    """The indices, in rising order, of the point nearest to the middle of each cube. The grid has a corner at 0 0 0."""
    places = points / np.float64(side)
    cubes = np.floor(places)
    off_middle = ((places - cubes - 0.5) ** 2).sum(axis=1)
    order = np.lexsort((off_middle, *cubes.T))
    is_first = np.ones(len(points), bool)
    is_first[1:] = np.diff(cubes[order], axis=0).any(axis=1)
    return np.sort(order[is_first])
