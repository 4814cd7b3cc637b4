"""Sets of small motions, to which ICP can be confined."""

from typing import NamedTuple

import numpy as np

from voxlume.compute.geometry.pose import move_points, translation
from voxlume.kernels.interface import Array
from voxlume.kernels.pose_fits import cross_matrix

EXPONENTIAL_STEPS = 1 << 20  # a motion is made of this many equal steps, which are short enough to be straight


class Motions(NamedTuple):
    """All mixtures of its (6, count) columns. A column is a rotation vector about the centre, and a translation."""

    columns: Array
    centre: Array | None = None  # None where the mixtures are the same about any centre

    @classmethod
    def of_axes(cls, turns: Array, shifts: Array) -> "Motions":
        """Turns about some axes and shifts along others. Both are orthonormal rows, and may be none."""
        columns = np.zeros((6, len(turns) + len(shifts)))
        columns[:3, : len(turns)] = turns.T
        columns[3:, len(turns) :] = shifts.T
        return cls(columns)

    def moved(self, pose: Array) -> "Motions":
        """The same motions, in the frame that the pose leads to."""
        rotation = pose[:3, :3]
        columns = np.vstack((rotation @ self.columns[:3], rotation @ self.columns[3:]))
        return Motions(columns, None if self.centre is None else move_points(self.centre, pose))

    def about(self, anchor: Array) -> Array:
        """The columns, with their rotations about the anchor."""
        columns = self.columns.copy()
        if self.centre is not None:
            columns[3:] += cross_matrix(self.centre - anchor) @ columns[:3]
        return columns

    def for_kernel(self, anchor: Array) -> Array | None:
        """6x6, with the rotations about the anchor. None where no motion is left out."""
        count = self.columns.shape[1]
        if count == 6:
            return None
        matrix = np.zeros((6, 6))
        matrix[:, :count] = self.about(anchor)
        return matrix

    def poses(self, amount: float) -> Array:
        """(count, 4, 4): where that much of each motion leads. A turn and a shift along its axis make a screw."""
        steps = np.tile(np.eye(4), (self.columns.shape[1], 1, 1))
        for step, column in zip(steps, self.columns.T * amount / EXPONENTIAL_STEPS, strict=True):
            step[:3, :3] += cross_matrix(column[:3])
            step[:3, 3] = column[3:]
        about_origin = np.linalg.matrix_power(steps, EXPONENTIAL_STEPS)
        centre = np.zeros(3) if self.centre is None else self.centre
        return np.asarray(translation(centre) @ about_origin @ translation(-centre))


ALL_MOTIONS = Motions(np.eye(6))
