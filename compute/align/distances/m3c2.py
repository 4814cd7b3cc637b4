"""M3C2 (Lague, Brodu and Leroux, 2013): the distance between two clouds along the reference's normals.

At each *core* point, each cloud's points within a cylinder along the normal are averaged. The distance is the difference of
the two means, and its uncertainty follows from their spreads.
"""

import numpy as np

from voxlume.compute.align.distances.places import blocks_of, centred
from voxlume.compute.align.distances.radii import IndexedCloud, deepened, with_radii
from voxlume.compute.align.distances.result import SurfaceComparison
from voxlume.compute.align.distances.settings import CompareSettings
from voxlume.compute.align.distances.sides import PositiveSide
from voxlume.compute.align.scan import extent_of
from voxlume.compute.model.data import Cloud
from voxlume.compute.model.errors import FileWarning
from voxlume.compute.model.notes import warn
from voxlume.compute.runtime.backends import put
from voxlume.kernels import progress
from voxlume.kernels.interface import Array, Kernels

CONFIDENCE = 1.96  # standard errors, for 95%
LEAST_POINTS = 5  # of each cloud, for a significant change; as in CloudCompare
FAR_CORE = 0.5  # normal radii: a ball about a core that lies further from the reference would hardly reach it
WALL_COS = 0.2  # with the vertical, below which "up" is no side of a surface; tuned
MOST_WALLS = 0.1  # as a share of the cores, before that is worth a warning; tuned

NO_SIDE_UP = (
    "{share:.0%} of the surface is about upright, and there the positive side, up, is left to chance. "
    "Choose another one, such as inwards for a room or outwards for an object."
)


def _dot(first: Array, second: Array) -> Array:
    products = first * second
    total: Array = products[:, 0] + products[:, 1] + products[:, 2]
    return total


def _normals_at(kernels: Kernels, reference: IndexedCloud, cores: Array, radius: float, side: PositiveSide) -> Array:
    """Far from the reference, as in a deep pit, the ball lies about the reference's nearest point instead."""
    xp = kernels.xp
    partners, squared = kernels.nearest(reference.tree, cores)
    is_far = squared > (FAR_CORE * radius) ** 2
    centres = xp.where(is_far[:, None], reference.points.take(partners, axis=0), cores)
    normals = kernels.ball_normals(reference.tree, centres, radius)
    normals *= xp.where(_dot(normals, side.directions(centres, partners)) < 0, np.float32(-1), np.float32(1))[:, None]
    return normals


def _of_length_one(kernels: Kernels, normals: Array) -> Array:
    """One that is 0 or not finite becomes 0."""
    xp = kernels.xp
    normals = normals.astype(np.float32)
    with np.errstate(invalid="ignore", divide="ignore"):
        normals /= xp.sqrt(_dot(normals, normals))[:, None]
    unit: Array = xp.where(xp.isfinite(normals).all(axis=1)[:, None], normals, np.float32(0))
    return unit


def _compare_cylinders(kernels: Kernels, of_reference: Array, of_compared: Array) -> tuple[Array, Array, Array]:
    """The distances, their uncertainty and their significance, from each cloud's count, mean and variance."""
    xp = kernels.xp
    count_before, mean_before, variance_before = of_reference.T
    count_after, mean_after, variance_after = of_compared.T
    least_count = xp.minimum(count_before, count_after)
    distances = xp.where(least_count > 0, mean_after - mean_before, np.float32(np.nan))
    with np.errstate(invalid="ignore"):  # without points it is NaN too
        uncertainty = np.float32(CONFIDENCE) * xp.sqrt(variance_before / count_before + variance_after / count_after)
    return distances, uncertainty, (abs(distances) > uncertainty) & (least_count >= LEAST_POINTS)


def m3c2(
    kernels: Kernels,
    reference: Cloud,
    compared: Cloud,
    settings: CompareSettings,
    at: Array | None,
    normals: Array | None,
) -> SurfaceComparison:
    """On the device. The cores are the compared points unless they are given `at`, perhaps with their `normals`."""
    xp = kernels.xp
    progress.report("Measuring distances")
    centre = extent_of(reference.points).centre
    before_points = centred(kernels, reference.points, centre, "the reference")
    before = IndexedCloud(before_points, kernels.point_tree(before_points))
    after_points = centred(kernels, compared.points, centre, "the compared cloud")
    after = IndexedCloud(after_points, kernels.point_tree(after_points))
    all_cores = after_points if at is None else centred(kernels, at, centre, "at")
    given_normals = None if normals is None else put(kernels, normals)

    side = PositiveSide(kernels, settings.orientation, reference, compared, centre)
    distances = xp.empty(len(all_cores), np.float32)
    uncertainty = xp.empty(len(all_cores), np.float32)
    significant = xp.empty(len(all_cores), bool)

    def measure(used: CompareSettings) -> int:
        """Fills those three, and gives the count of cores on walls."""
        assert used.normal_radius and used.cylinder_radius and used.max_depth
        walls = 0
        for block in blocks_of(kernels, all_cores):
            cores = all_cores.take(block, axis=0)
            if given_normals is None:
                axes = _normals_at(kernels, before, cores, used.normal_radius, side)
                walls += ((abs(axes[:, 2]) < WALL_COS) & (_dot(axes, axes) > 0)).sum()
            else:
                axes = _of_length_one(kernels, given_normals.take(block, axis=0))
            moments = [
                kernels.cylinder_moments(cloud.tree, cores, axes, used.cylinder_radius, used.max_depth)
                for cloud in (before, after)
            ]
            distances[block], uncertainty[block], significant[block] = _compare_cylinders(kernels, *moments)
        return int(walls)

    used = with_radii(kernels, settings, before, after)
    walls = measure(used)
    if settings.max_depth is None and at is None:
        deeper = deepened(kernels, used, before, after, missed=after_points[xp.isnan(distances)])
        if deeper != used:
            used = deeper
            measure(used)

    if settings.orientation == "auto" and side.rule == "up" and walls > MOST_WALLS * len(all_cores):
        warn(NO_SIDE_UP.format(share=walls / len(all_cores)), FileWarning, flag_hint="That is --orientation.")
    return SurfaceComparison(
        distances, uncertainty, significant, used.normal_radius, used.cylinder_radius, used.max_depth
    )
