"""Which places lie inside a polygon. It runs on the host."""

import numpy as np

from voxlume.kernels.interface import Array


def lie_in_polygon(y: Array, x: Array, corners: Array) -> Array:
    """By the even-odd rule. A point on an edge that two polygons share lies in one of them."""
    is_inside = np.zeros(len(y), bool)
    for (y0, x0), (y1, x1) in zip(corners.tolist(), np.roll(corners, 1, axis=0).tolist(), strict=True):
        if y0 != y1:
            is_inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * ((x1 - x0) / (y1 - y0)))
    return is_inside
