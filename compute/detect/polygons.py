"""Polygons that cells are counted in, written as their corners `y,x y,x y,x`. They reach through all slices."""

import numpy as np

from voxlume.compute.model.errors import SettingError
from voxlume.kernels.interface import Array

LEAST_CORNERS = 3
CORNER_DECIMALS = 1  # of a pixel


def parse_polygon(text: str) -> Array:
    """(N, 2) as y and x, in pixels."""
    refusal = SettingError(f"{text[:60]!r} is no polygon. Give three or more corners as y,x, such as '0,0 0,50 40,25'.")
    try:
        corners = np.array([corner.split(",") for corner in text.split()], float)
    except ValueError:
        raise refusal from None
    if corners.shape[1:] != (2,) or len(corners) < LEAST_CORNERS or not np.isfinite(corners).all():
        raise refusal
    return corners


def polygon_text(corners: Array) -> str:
    return " ".join(f"{y:.12g},{x:.12g}" for y, x in np.round(corners, CORNER_DECIMALS).tolist())
