"""The result of an alignment, and how to read the rows that the ICP kernels give.

Each row is one step: the top three rows of the pose before it, then the sums over its pairs (`ICP_SUMS`).
"""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from voxlume.compute.geometry.pose import move_points, rotation_vector, scale_of
from voxlume.kernels.interface import ROW_POSE, Array

Verdict = Literal["converged", "low_overlap", "sliding", "ambiguous", "not_converged"]

IDENTITY_6X6 = np.eye(6)


def _upper_triangle_index(row: int, column: int) -> int:
    """Where an entry of the symmetric 6x6 AtA lies among the sums, which hold its upper triangle by rows."""
    row, column = sorted((row, column))
    left_out = row * (row + 1) // 2  # below the diagonal, up to and including this row
    return 6 * row + column - left_out


ATA_INDICES = np.array([[_upper_triangle_index(row, column) for column in range(6)] for row in range(6)])


class Step(NamedTuple):
    """A pose that ICP passed through, and how well it fitted.

    Attributes
    ----------
    transform : (4, 4) float64 array
        The pose, from the source's coordinates to the target's.
    rmse : float
        The root mean square error of the pairs at this pose, as ICP measures it: for point-to-plane ICP, along the
        normals. In the clouds' units, or in metres for depth frames.
    pairs : int
        The number of source points that were paired with the target at this pose.
    level : int
        The resolution at which they were paired. 0 is the full one, and higher levels are coarser.
    """

    transform: Array
    rmse: float
    pairs: int
    level: int


class Rival(NamedTuple):
    """Another pose that fits about as well as the one that was chosen. To refine it, give it as the start.

    Attributes
    ----------
    transform : (4, 4) float64 array
        From the source's coordinates to the target's.
    degrees : float
        How far it is turned from the chosen pose.
    distance : float
        How far from their chosen place it puts the points, on average.
    """

    transform: Array
    degrees: float
    distance: float


@dataclass(frozen=True, eq=False)
class Alignment:
    """The motion that lays a source on a target, and whether to trust it.

    Distances are in the clouds' units, or in metres for depth frames.

    Attributes
    ----------
    transform : (4, 4) float64 array
        Takes the source's coordinates to the target's.
    overlap : float
        The share of the source's points, from 0 to 1, that end within `inlier_distance` of the target. With a
        region or classes, this and the errors are of the points that were fitted.
    inlier_distance : float
        How near the target a point must end to be an inlier. It follows from the voxel size and the point spacing for
        clouds, and from the distance to the camera for depth frames.
    rmse : float
        The inliers' root mean square distance to the target: to its nearest point for clouds, and along its normals
        for depth frames. For clouds it mostly measures the spacing of the points.
    history : tuple of Step
        The poses from the first to the last.
    verdict : {"converged", "low_overlap", "sliding", "ambiguous", "not_converged"}
        In that order: the surfaces coincide and hold each other in place; too little of them coincides to tell; they
        fit, but some motion is free; another pose fits about as well; they cross, their
        sizes differ, or the source still moved.
    message : str
        The verdict in words, with its figures or with what to try next.
    rivals : tuple of Rival
        After a search that is not trusted, the other poses that fit about as well, the likeliest first.
    plane_rmse : float
        The inliers' root mean square distance along the target's normals: the noise and the misfit. NaN without any.
    centre : (3,) array
        Where `shift` is measured, in the source's coordinates: the centre of the source, of its chosen classes, or for
        depth frames of its points that lie on the target.
    shift_uncertainty, turn_uncertainty : (3,) array
        One standard deviation of `shift` and of `turn`, provided that the pose is the right one. It is infinite
        along a free motion, and NaN where the overlap is too small to tell.
    scale_uncertainty : float
        Likewise of `scale`. It is 0 unless the motion allows one.
    needed_scale : float or None
        Where the message names a wrong scale, the factor with which the source fits.
    """

    transform: Array
    overlap: float
    inlier_distance: float
    rmse: float
    history: tuple[Step, ...]
    verdict: Verdict
    message: str
    rivals: tuple[Rival, ...] = ()
    plane_rmse: float = math.nan
    centre: Array = field(default_factory=lambda: np.zeros(3))
    shift_uncertainty: Array = field(default_factory=lambda: np.full(3, math.nan))
    turn_uncertainty: Array = field(default_factory=lambda: np.full(3, math.nan))
    scale_uncertainty: float = 0.0
    needed_scale: float | None = None

    @property
    def trusted(self) -> bool:
        """Whether the verdict is `converged`."""
        return self.verdict == "converged"

    @property
    def shift(self) -> Array:
        """How far the source's centre moves. Unlike the matrix's last column, it does not depend on where 0 0 0 lies."""
        return np.asarray(move_points(self.centre, self.transform) - self.centre)

    @property
    def turn(self) -> Array:
        """The rotation as a vector along its axis, in degrees."""
        return rotation_vector(self.transform)

    @property
    def scale(self) -> float:
        """By how much the source is enlarged: 1 unless the motion allows a scale."""
        return scale_of(self.transform)


class NormalEquations:
    """The sums over one step's pairs. Its few numbers are Python's own, which is quicker than NumPy here."""

    def __init__(self, sums: Array) -> None:
        *_, squared_error, x, y, z, squared_position, pairs = sums.tolist()
        per_pair = 1 / max(pairs, 1)
        self.sums = sums
        self.pairs = int(pairs)
        self.rmse = math.sqrt(squared_error * per_pair)
        self.centre = x * per_pair, y * per_pair, z * per_pair
        variance = squared_position * per_pair - math.hypot(*self.centre) ** 2
        self.radius = math.sqrt(max(variance, 0))  # the pairs' root mean square distance from their centre

    @property
    def matrix(self) -> Array:
        """AtA, 6x6."""
        return self.sums.take(ATA_INDICES)

    def stiffness(self) -> Array:
        """AtA for (rotation, translation) about the pairs' centre, a rotation being measured at their radius."""
        scale = 1 / (self.radius or 1)
        x, y, z = (coordinate * scale for coordinate in self.centre)
        about_centre = IDENTITY_6X6.copy()
        about_centre[:3] = [
            [scale, 0, 0, 0, z, -y],
            [0, scale, 0, -z, 0, x],
            [0, 0, scale, y, -x, 0],
        ]
        matrix: Array = about_centre.dot(self.matrix).dot(about_centre.T)
        return matrix

    def displacement(self, before: Array, after: Array) -> float:
        """About how far the pairs move between two poses: the shift of their centre, and the turn at their radius."""
        change = after[:3] - before[:3]
        centre_in_source = (self.centre - before[:3, 3]).dot(before[:3, :3])
        # For a small turn, the Frobenius norm of the rotation's change is the angle times the root of 2.
        angle = math.hypot(*change[:, :3].ravel().tolist()) / math.sqrt(2)
        shift = change.dot([*centre_in_source.tolist(), 1])
        return math.hypot(*shift.tolist()) + angle * self.radius


def poses_in(rows: Array) -> Array:
    """The 4x4 poses in the rows that the ICP kernels give."""
    poses = np.zeros((len(rows), 4, 4))
    poses[:, :3] = rows[:, ROW_POSE].reshape(-1, 3, 4)
    poses[:, 3, 3] = 1
    return poses
