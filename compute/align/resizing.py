"""Aligning clouds whose sizes may differ: fitting the scale where that is allowed, and noticing another unit.

Every distance of an alignment follows from the clouds' sizes. So at each new scale the pair is prepared again, and
aligned rigidly.

The numbers here are tuned.
"""

import math
from dataclasses import replace

import numpy as np

from voxlume.compute.align.correspondences import overlapping_sample
from voxlume.compute.align.few_points import has_few_points
from voxlume.compute.align.judging import judge_pose
from voxlume.compute.align.registration import Registration
from voxlume.compute.align.result import Alignment
from voxlume.compute.align.scale import fit_scale
from voxlume.compute.align.scan_pair import ScanPair
from voxlume.compute.align.settings import SCALING_MOTIONS, AlignSettings
from voxlume.compute.align.verdict import FREE_SCALE, describe_wrong_scale
from voxlume.compute.geometry.pose import scale_of
from voxlume.kernels.interface import Array

MOST_RESIZINGS = 4
SETTLED_SCALE = 1e-4  # a smaller change of the size is not made...
SETTLED_ERROR_LEFT = 0.97  # ...nor one that leaves more of the error than this, and so may only follow the noise

# Between mm, cm, dm, m, inches and feet
UNIT_RATIOS = (2.54, 1 / 0.3048, 10, 12, 25.4, 30.48, 1 / 0.0254, 100, 304.8, 1000)
RADIUS_TOLERANCE = 1.4  # the factor by which the scans' radii may differ in the right unit...
SPACING_TOLERANCE = 2.0  # ...and their spacings, since a part of a scan is smaller too, but no finer...
CLEAR_RATIO = 15  # ...unless the radii differ by more than this
MOST_UNITS_TRIED = 2


def align_at_any_size(pair: ScanPair, settings: AlignSettings, initial: Array | None) -> tuple[Alignment, ScanPair]:
    """Also gives the pair at the size that it ended with."""
    if initial is not None and settings.motion in SCALING_MOTIONS:
        pair = pair.resized(scale_of(initial))
    if settings.motion == "none":
        return judge_pose(pair, settings, np.eye(4) if initial is None else initial), pair
    alignment = Registration(pair, settings).align(initial)

    is_searched = initial is None and settings.search
    if is_searched and not alignment.trusted:
        for factor in _likely_unit_factors(pair):
            resized = pair.resized(factor)
            in_other_unit = Registration(resized, settings).align(None)
            if in_other_unit.verdict not in ("converged", "ambiguous") and in_other_unit.needed_scale is None:
                continue
            if settings.motion != "similarity":
                needed = factor * (in_other_unit.needed_scale or 1)
                message = describe_wrong_scale(needed)
                return replace(
                    alignment, verdict="not_converged", message=message, rivals=(), needed_scale=needed
                ), pair
            pair = resized
            alignment = in_other_unit
            break

    if settings.motion == "similarity" and not has_few_points(pair):
        return _with_fitted_scale(pair, settings, alignment, is_searched)
    return alignment, pair


def _likely_unit_factors(pair: ScanPair) -> list[float]:
    """Those that would make the source about as large and as fine as the target, the nearest first."""
    source = pair.source
    target = pair.target
    if not (source.radius and target.radius and source.spacing() and target.spacing()):
        return []

    def mismatch(ratio: float, factor: float) -> float:
        return abs(math.log(ratio / factor))

    radii = target.radius / source.radius
    spacings = target.spacing() / source.spacing()
    has_mesh = any(scan.cloud.facet_normals is not None for scan in (source, target))  # which has no spacing of its own
    is_clear = has_mesh or mismatch(radii, 1) > math.log(CLEAR_RATIO)
    factors = [
        factor
        for factor in (*UNIT_RATIOS, *(1 / ratio for ratio in UNIT_RATIOS))
        if mismatch(radii, factor) < math.log(RADIUS_TOLERANCE)
        and (is_clear or mismatch(spacings, factor) < math.log(SPACING_TOLERANCE))
    ]
    return sorted(factors, key=lambda factor: mismatch(radii, factor))[:MOST_UNITS_TRIED]


def _with_fitted_scale(
    pair: ScanPair, settings: AlignSettings, alignment: Alignment, is_searched: bool
) -> tuple[Alignment, ScanPair]:
    """Fit the scale and align at it, in turn. A search is repeated, since rival poses show only at the right size."""
    for _ in range(MOST_RESIZINGS):
        registration = Registration(pair, settings)
        pose = pair.to_local(alignment.transform)
        sample = overlapping_sample(pair, pose, registration.voxel)
        fit = fit_scale(pair, sample, pose, registration.voxel, registration.constraint.motions)
        if fit is None:
            if alignment.trusted:
                alignment = replace(alignment, verdict="sliding", message=FREE_SCALE, scale_uncertainty=math.inf)
            break
        if abs(fit.factor - 1) < SETTLED_SCALE or fit.error_left > SETTLED_ERROR_LEFT:
            break
        start = pair.from_local(fit.pose)
        pair = pair.resized(scale_of(start))
        resized = Registration(pair, settings).align(start, also_search=is_searched)
        alignment = replace(resized, history=(*alignment.history, *resized.history))
    if alignment.trusted:
        scale = f" It is scaled by {alignment.scale:.6g} ± {alignment.scale_uncertainty:.2g}."
        alignment = replace(alignment, message=alignment.message + scale)
    return alignment, pair
