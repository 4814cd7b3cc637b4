"""The verdict on a pose of two clouds, and its message.

The numbers here are tuned.
"""

from typing import NamedTuple

from voxlume.compute.align.degeneracy import describe_free_motions
from voxlume.compute.align.inliers import InlierStats
from voxlume.compute.align.overlap import OverlapStats
from voxlume.compute.align.result import Rival, Verdict
from voxlume.compute.align.settings import AlignSettings
from voxlume.kernels.interface import Array

LEAST_INLIERS = 12
LEAST_OVERLAP = 0.06  # of the probes
AMPLE_OVERLAP = 0.25

# Where shapes fit
MOST_CONFLICTS = 0.1  # as a share of the near probes
LEAST_INLIER_RATIO = 0.55
MOST_HEIGHT = 2.0  # of the inliers, as a multiple of the scans' roughness...
NEGLIGIBLE_HEIGHT = 0.03  # ...plus this many voxels

# Where they also have these, the fit is plain to see, and needs no fitted rule.
OBVIOUS_OVERLAP = 0.5
OBVIOUS_INLIER_RATIO = 0.8
OBVIOUS_CONFLICTS = 0.03

# A pose that is only judged may lie this far from the refined one.
MOST_OFFSET = 1.0  # voxels...
MOST_OFFSET_IN_ERRORS = 2.0  # ...and this many times the refined pose's error along the normals...
NEGLIGIBLE_OFFSET = 0.05  # ...plus this many voxels

FREE_SCALE = "The shapes fit, but the source is free to change its size."


def shapes_fit(stats: OverlapStats, roughness: float) -> bool:
    """Whether the surfaces coincide wherever they meet, about as closely as their noise allows."""
    return (
        stats.inliers >= LEAST_INLIERS
        and stats.conflict_share <= MOST_CONFLICTS
        and stats.inlier_ratio >= LEAST_INLIER_RATIO
        and stats.mean_height <= MOST_HEIGHT * roughness + NEGLIGIBLE_HEIGHT
    )


def _is_obvious(stats: OverlapStats) -> bool:
    return (
        stats.overlap >= OBVIOUS_OVERLAP
        and stats.inlier_ratio >= OBVIOUS_INLIER_RATIO
        and stats.conflict_share <= OBVIOUS_CONFLICTS
    )


class VerdictInputs(NamedTuple):
    """What the verdict rests on."""

    stats: OverlapStats
    roughness: float  # of the scans, in voxels
    is_likely: bool  # by the fitted rule, whatever other poses there are
    free_motions: Array  # (6, count)
    rivals: tuple[Rival, ...]
    is_settled: bool  # ICP came to rest
    needed_scale: float | None  # the factor with which the source would fit clearly better
    inliers: InlierStats  # for the message


def judge(fit: VerdictInputs, settings: AlignSettings) -> tuple[Verdict, str]:
    stats = fit.stats
    inliers = fit.inliers
    if fit.needed_scale is not None:
        return "not_converged", describe_wrong_scale(fit.needed_scale)
    is_ample = stats.overlap >= AMPLE_OVERLAP
    is_free = fit.free_motions.size > 0
    do_shapes_fit = shapes_fit(stats, fit.roughness)
    if is_free and is_ample and do_shapes_fit:
        return "sliding", describe_free_motions(fit.free_motions)

    is_enough = min(stats.inliers, inliers.pairs) >= LEAST_INLIERS and stats.overlap >= LEAST_OVERLAP
    is_likely = fit.is_likely or (do_shapes_fit and _is_obvious(stats))
    if is_free or not is_enough or not is_likely:
        if is_ample and not do_shapes_fit:
            return "not_converged", f"Not converged: the surfaces come close, but cross and part. {_advice(settings)}"
        lacking = "shape in common" if is_ample else "overlap"
        return "low_overlap", (
            f"Too little {lacking} to be sure: {inliers.overlap:.0%} of the source lies on the target. "
            + _advice(settings)
        )
    if fit.rivals:
        return "ambiguous", _describe_rivals(fit.rivals)
    if not fit.is_settled:
        return "not_converged", "Not converged: the last step still moved the source. Try more steps."
    return "converged", describe_fit("Converged", inliers)


def is_clearly_off(offset: float, refined_error: float, voxel: float) -> bool:
    return offset > min(MOST_OFFSET * voxel, MOST_OFFSET_IN_ERRORS * refined_error + NEGLIGIBLE_OFFSET * voxel)


def describe_offset(offset: float) -> str:
    return f"The pose is off: aligning from it would move the source by {offset:.3g}."


def _advice(settings: AlignSettings) -> str:
    if settings.motion == "level":
        return "Only a turn about z is allowed: if the source is tilted, choose another motion."
    if settings.motion == "shift":
        return "Only a shift is allowed: if the source is turned, choose another motion."
    if settings.region is not None:
        return "Check that both scans cover the stable region, or pick point pairs."
    return "Check the result by eye, or pick point pairs."


def describe_fit(opening: str, inliers: InlierStats) -> str:
    error = f", with an error of {inliers.plane_rmse:.3g} along the normals" if inliers.pairs else ""
    return f"{opening}: {inliers.overlap:.0%} of the source lies on the target{error}."


def describe_wrong_scale(factor: float) -> str:
    if factor < 1:
        size = f"{1 / factor - 1:.1%} too large" if factor > 0.5 else f"{1 / factor:.4g} times too large"
    else:
        size = f"{1 - 1 / factor:.1%} too small" if factor < 2 else f"{factor:.4g} times too small"
    return (
        f"Wrong scale? The source seems {size}: it fits better when it is scaled by {factor:.4g}. "
        "Check its unit, or allow a scale as the motion."
    )


def _describe_rivals(rivals: tuple[Rival, ...]) -> str:
    first = rivals[0]
    where = f"is turned by {first.degrees:.0f}° and lies {first.distance:.3g} away"
    if len(rivals) == 1:
        return f"Ambiguous: another pose fits about as well. It {where}. Take one of the two, or pick point pairs."
    return f"Ambiguous: {len(rivals)} other poses fit about as well. The first {where}. Take one, or pick point pairs."
