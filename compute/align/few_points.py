"""Refining the start of a source with too few points to have normals, such as probe points against a model.

Each point is paired with the target's surface, whatever way that faces. Such a pose is never trusted, since the points
cannot show whether another would fit as well.

The numbers here are tuned.
"""

from voxlume.compute.align.cloud_icp import CloudIcp, PoseCandidate
from voxlume.compute.align.constraints import constraint_for
from voxlume.compute.align.inliers import measure_inliers
from voxlume.compute.align.result import Alignment
from voxlume.compute.align.scan_pair import ScanPair
from voxlume.compute.align.settings import AlignSettings
from voxlume.compute.align.verdict import describe_fit
from voxlume.kernels.interface import Array

FEW_POINTS = 70  # a source with fewer...
DENSER_TARGET = 10  # ...and a target with this many times as many


def has_few_points(pair: ScanPair) -> bool:
    count = len(pair.source.cloud.points)
    return count < FEW_POINTS and len(pair.target.cloud.points) >= DENSER_TARGET * count


def describe_few_points(pair: ScanPair) -> str:
    return f"The source's {len(pair.source.cloud.points)} points are too few to be sure of the pose"


def align_few_points(pair: ScanPair, settings: AlignSettings, start: Array) -> Alignment:
    """From a local pose."""
    voxel = pair.voxel_of_target()
    icp = CloudIcp(pair, voxel, settings, constraint_for(pair, settings.motion).motions)
    candidate = icp.without_source_normals(PoseCandidate(start))
    transform = pair.from_local(candidate.pose)
    inliers = measure_inliers(pair, transform, voxel)
    return Alignment(
        transform=transform,
        overlap=inliers.overlap,
        inlier_distance=inliers.distance,
        rmse=inliers.rmse,
        history=candidate.history(pair),
        verdict="low_overlap",
        message=describe_fit(describe_few_points(pair), inliers),
        plane_rmse=inliers.plane_rmse,
        centre=pair.source.centre,
    )
