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
STRAIGHT_COS = (
    0.7  # a point lies over the reference, and not beside its edge, if the way there is about along the normal
)
DEPTH_MARGIN = 1.5  # times the largest gap
LEAST_DEPTH = 2.0  # normal radii


class IndexedCloud(NamedTuple):
    points: Array
    tree: Tree


def _usual_reach(kernels: Kernels, cloud: IndexedCloud) -> float:
    reaches = host(kernels.surface_normals(cloud.tree, probe_points(cloud.points))[1])
    return float(np.median(reaches[reaches > 0])) if reaches.any() else 1.0


def _normal_radius(kernels: Kernels, reference: IndexedCloud, reach: float) -> float:
    probes = probe_points(reference.points)
    least, most = (factor * reach for factor in NORMAL_REACHES)
    radius = least
    for _ in range(ROUGHNESS_ROUNDS):
        normals = kernels.ball_normals(reference.tree, probes, radius)
        variances = host(kernels.cylinder_moments(reference.tree, probes, normals, CYLINDER_REACHES * reach, radius))[
            :, 2
        ]
        radius = float(np.clip(NORMAL_ROUGHNESSES * np.sqrt(np.median(variances)), least, most))
    return radius


def _largest_gap(kernels: Kernels, reference: IndexedCloud, compared: IndexedCloud, normal_radius: float) -> float:
    probes = compared.points[:: len(compared.points) // GAP_PROBES + 1]
    partners = reference.points.take(kernels.nearest(reference.tree, probes)[0], axis=0)
    normals = host(kernels.ball_normals(reference.tree, partners, normal_radius))
    reaches = host(kernels.surface_normals(compared.tree, probes)[1])
    ways = host(probes - partners)
    heights = abs((ways * normals).sum(axis=1))
    is_change = (heights >= STRAIGHT_COS * np.linalg.norm(ways, axis=1)) & (
        reaches <= STRAY_REACHES * np.median(reaches)
    )
    return float(np.quantile(heights * is_change, GAP_QUANTILE))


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
        gap = _largest_gap(kernels, reference, compared, settings.normal_radius)
        settings = replace(
            settings, max_depth=tidy_number(max(DEPTH_MARGIN * gap, LEAST_DEPTH * settings.normal_radius))
        )
    return settings
