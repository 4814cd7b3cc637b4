"""The figures of a result: how many of all the source's points lie on the target, and how closely."""

import math
from typing import NamedTuple

from voxlume.compute.align.scan_pair import ScanPair
from voxlume.kernels.interface import Array

INLIER_VOXELS = 1.5  # the inlier distance...
INLIER_SPACINGS = 2  # ...unless this many of the target's point spacings are more


class InlierStats(NamedTuple):
    """Lengths are in the files' units."""

    distance: float  # within which a point is one
    pairs: int
    overlap: float  # their share of the source's points
    rmse: float  # to the target
    plane_rmse: float  # along its normals; NaN without any inliers


def measure_inliers(pair: ScanPair, transform: Array, voxel: float) -> InlierStats:
    distance = max(INLIER_VOXELS * voxel, INLIER_SPACINGS * pair.target.spacing()) * pair.unit
    surfaces = pair.source.tree(), pair.target.full_resolution(voxel)
    sums = pair.kernels.inlier_sums(*surfaces, pair.to_local(transform), distance / pair.unit, pair.target_disc())
    count, squared_distance, squared_height = sums.tolist()
    rmse, plane_rmse = (math.sqrt(total / max(count, 1)) * pair.unit for total in (squared_distance, squared_height))
    return InlierStats(distance, int(count), count / len(pair.source.points()), rmse, plane_rmse if count else math.nan)
