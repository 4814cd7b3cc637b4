"""Judging a pose without changing it, by how far ICP would take the source from there."""

from dataclasses import replace

import numpy as np

from voxlume.compute.align.few_points import describe_few_points, has_few_points
from voxlume.compute.align.inliers import measure_inliers
from voxlume.compute.align.registration import Registration
from voxlume.compute.align.result import Alignment, Step
from voxlume.compute.align.scan_pair import ScanPair
from voxlume.compute.align.settings import AlignSettings
from voxlume.compute.align.verdict import describe_fit, describe_offset, is_clearly_off
from voxlume.kernels.interface import Array


def judge_pose(pair: ScanPair, settings: AlignSettings, transform: Array) -> Alignment:
    """Its figures are the given pose's, but for the uncertainty, which says how well the shapes could hold one."""
    refined = Registration(pair, settings).align(transform)
    voxel = pair.voxel_of_target() if has_few_points(pair) else pair.voxel(settings)
    poses = np.array([pair.to_local(each) for each in (transform, refined.transform)])
    offset = float(pair.separations(poses, voxel)[0, 1]) * pair.unit
    inliers = measure_inliers(pair, transform, voxel)

    verdict = refined.verdict
    message = refined.message
    is_off = is_clearly_off(offset, refined.plane_rmse, voxel * pair.unit)
    if is_off and verdict in ("converged", "sliding"):
        verdict = "not_converged"
        message = describe_offset(offset)
    elif is_off and refined.needed_scale is None:
        message = describe_fit("The pose does not fit", inliers)
    elif verdict == "converged":
        message = describe_fit("The pose fits", inliers)
    elif has_few_points(pair):
        message = describe_fit(describe_few_points(pair), inliers)
    return replace(
        refined,
        transform=transform,
        overlap=inliers.overlap,
        rmse=inliers.rmse,
        plane_rmse=inliers.plane_rmse,
        history=(Step(transform, inliers.plane_rmse, inliers.pairs, 0),),
        verdict=verdict,
        message=message,
    )
