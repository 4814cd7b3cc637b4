"""M3C2's radii and depth, from the clouds' spacing, roughness and gaps. The numbers here are tuned."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from voxlume.compute.align.distances.settings import CompareSettings
from voxlume.compute.geometry.points import probe_points
from voxlume.compute.model.settings import tidy_number
from voxlume.compute.runtime.backends import host
from voxlume.kernels.interface import Array, Kernels, Tree

# In *reaches*, each the distance that holds 20 points
CYLINDER_REACHES = 1.15  # for about 25 points
NORMAL_REACHES = (2.0, 6.0)  # at least, for about 80 points, and at most
STRAY_REACHES = 3.0  # a point whose own reach is longer is a stray, and no change

NORMAL_ROUGHNESSES = 6.0  # in a smaller ball, the noise would tilt the normal
ROUGHNESS_ROUNDS = 2  # a ball that is too small also hides some of the roughness

GAP_PROBES = 20_000
GAP_QUANTILE = 0.999
STRAIGHT_COS = 0.7  # a point lies over the reference, not beside its edge, if its offset is about along the normal
DEPTH_MARGIN = 1.5  # times the gap that the depth is for
LEAST_DEEP_POINTS = 5  # fewer beyond the depth could not be a significant change
LEAST_DEPTH = 2.0  # normal radii


class IndexedCloud(NamedTuple):
    points: Array
    tree: Tree


def _usual_reach(kernels: Kernels, cloud: IndexedCloud) -> float:
    reaches = host(kernels.normal_reaches(cloud.tree, probe_points(cloud.points)))
    return float(np.median(reaches[reaches > 0])) if reaches.any() else 1.0


def _normal_radius(kernels: Kernels, reference: IndexedCloud, reach: float) -> float:
    probes = probe_points(reference.points)
    least, most = (factor * reach for factor in NORMAL_REACHES)
    radius = least
    for _ in range(ROUGHNESS_ROUNDS):
        normals = kernels.ball_normals(reference.tree, probes, radius)
        moments = kernels.cylinder_moments(reference.tree, probes, normals, CYLINDER_REACHES * reach, radius)
        variances = host(moments[:, 2])
        radius = float(np.clip(NORMAL_ROUGHNESSES * np.sqrt(np.median(variances)), least, most))
    return radius


def _gaps(
    kernels: Kernels, reference: IndexedCloud, compared: IndexedCloud, points: Array, normal_radius: float
) -> Array:
    """How far some of those compared points lie over or under the reference. It is 0 for strays and beside its edge."""
    probes = points[:: len(points) // GAP_PROBES + 1]
    partners = reference.points.take(kernels.nearest(reference.tree, probes)[0], axis=0)
    normals = host(kernels.ball_normals(reference.tree, partners, normal_radius))
    offsets = host(probes - partners)
    heights = abs((offsets * normals).sum(axis=1))
    is_straight = heights >= STRAIGHT_COS * np.linalg.norm(offsets, axis=1)
    reaches = host(kernels.normal_reaches(compared.tree, probes))
    is_stray = reaches > STRAY_REACHES * _usual_reach(kernels, compared)
    return np.where(is_straight & ~is_stray, heights, 0)


def deepened(
    kernels: Kernels, used: CompareSettings, reference: IndexedCloud, compared: IndexedCloud, missed: Array
) -> CompareSettings:
    """For a change too small for the first look at the gaps to notice, from the compared points that got no distance."""
    assert used.normal_radius and used.max_depth
    if len(missed) < LEAST_DEEP_POINTS:
        return used
    gap = np.sort(_gaps(kernels, reference, compared, missed, used.normal_radius))[-LEAST_DEEP_POINTS]
    return replace(used, max_depth=tidy_number(DEPTH_MARGIN * gap)) if gap > used.max_depth else used


def with_radii(
    kernels: Kernels, settings: CompareSettings, reference: IndexedCloud, compared: IndexedCloud
) -> CompareSettings:
    """With a value for each that is not set."""
    if settings.normal_radius is None or settings.cylinder_radius is None:
        reach = _usual_reach(kernels, reference)
        if settings.normal_radius is None:
            settings = replace(settings, normal_radius=tidy_number(_normal_radius(kernels, reference, reach)))
        if settings.cylinder_radius is None:
            sparser_reach = max(reach, _usual_reach(kernels, compared))
            settings = replace(settings, cylinder_radius=tidy_number(CYLINDER_REACHES * sparser_reach))
    assert settings.normal_radius is not None
    if settings.max_depth is None:
        gap = np.quantile(_gaps(kernels, reference, compared, compared.points, settings.normal_radius), GAP_QUANTILE)
        settings = replace(
            settings, max_depth=tidy_number(max(DEPTH_MARGIN * gap, LEAST_DEPTH * settings.normal_radius))
        )
    return settings
