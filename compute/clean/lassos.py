"""Lassos: outlines that were drawn over a view of a cloud, with all that is needed to apply them again.

As text, a lasso is `keep` or `remove`, the 16 numbers of its matrix by rows, and then x and y of each corner.
"""

from typing import NamedTuple

import numpy as np

from voxlume.compute.geometry.polygons import lie_in_polygon
from voxlume.compute.model.errors import SettingError
from voxlume.kernels import progress
from voxlume.kernels.interface import Array

ACTIONS = ("remove", "keep")
MATRIX_VALUES = 16
LEAST_CORNERS = 3
BLOCK_POINTS = 1 << 18  # are tested at a time


class Lasso(NamedTuple):
    """Its matrix takes (x, y, z, 1) to (u w, v w, s, w). A point is inside if (u, v) is, with w > 0 and |s| <= 1."""

    action: str
    matrix: Array
    corners: Array  # (N, 2) as u and v

    @classmethod
    def parse(cls, text: str) -> "Lasso":
        refusal = SettingError(f"{text[:40]!r} is no lasso. Draw one in the window, and copy it as a command.")
        try:
            action, *words = text.split()
            numbers = np.array(words, float)
            lasso = cls(action, numbers[:MATRIX_VALUES].reshape(4, 4), numbers[MATRIX_VALUES:].reshape(-1, 2))
        except ValueError:
            raise refusal from None
        if action not in ACTIONS or len(lasso.corners) < LEAST_CORNERS or not np.isfinite(numbers).all():
            raise refusal
        return lasso

    def __str__(self) -> str:
        return " ".join([self.action, *map(repr, (*self.matrix.ravel().tolist(), *self.corners.ravel().tolist()))])

    def stays(self, points: Array) -> Array:
        """For each of the points, which are on the host."""
        is_inside = np.zeros(len(points), bool)
        low, high = self.corners.min(axis=0), self.corners.max(axis=0)
        for start in range(0, len(points), BLOCK_POINTS):
            progress.checkpoint()
            uw, vw, across, w = self.matrix[:, :3] @ points[start : start + BLOCK_POINTS].T + self.matrix[:, 3:]
            is_in_box = (uw >= low[0] * w) & (uw <= high[0] * w) & (vw >= low[1] * w) & (vw <= high[1] * w)
            near = np.flatnonzero(is_in_box & (w > 0) & (abs(across) <= 1))
            is_inside[start + near] = lie_in_polygon(uw[near] / w[near], vw[near] / w[near], self.corners)
        return is_inside if self.action == "keep" else ~is_inside
