"""Writes the bundled synthetic-church-N.laz: a village church, as a levelled laser scanner sees it from eight stations.

Each scan is in its scanner's own frame, in metres.

python docs/samples/church.py
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from voxlume.compute import Cloud, write_cloud
from voxlume.compute.geometry.cloud_metadata import CoordinateGrid
from voxlume.kernels.interface import Array
from voxlume.resources import SAMPLES

# x and y in metres, and the scanner's heading in degrees
STATIONS = (
    (-7, -16, 0), (9, -16, 140), (21, -6, 255), (22, 6, 25),
    (10, 16, 70), (-6, 16, 200), (-21, 8, 115), (-21, -8, 310),
)  # fmt: skip
SCANNER_HEIGHT = 1.7  # metres
ANGULAR_STEP = 0.16  # degrees between rays
ELEVATIONS = (-50, 70)  # degrees; the tripod hides what lies below
RANGE_NOISE = 0.003  # metres, one standard deviation
POINT_SPACING = 0.12  # metres: a scan keeps one point in each cube of this side, so that the files stay small
SITE_RADII = (30, 24)  # metres along x and y; the scans are clipped to this ellipse
MILLIMETRE_GRID = CoordinateGrid(np.full(3, 0.001), np.zeros(3))
SEED = 1


class ConvexSolid(NamedTuple):
    """The convex hull of its corners."""

    corners: Array

    def placed(self, x: float, y: float, heading: float = 0) -> "ConvexSolid":
        turned = Rotation.from_euler("z", heading, degrees=True).apply(self.corners)
        return ConvexSolid(turned + np.array([x, y, 0]))

    def ranges(self, origin: Array, rays: Array) -> Array:
        """How far each ray goes before it enters the solid, or inf."""
        planes = ConvexHull(self.corners).equations
        heights = planes[:, :3] @ origin + planes[:, 3]
        slopes = rays @ planes[:, :3].T
        with np.errstate(divide="ignore"):
            crossings = -heights / slopes
        entry = np.where(slopes < 0, crossings, -np.inf).max(axis=1)
        leaving = np.where(slopes >= 0, crossings, np.inf).min(axis=1)
        return np.where((entry > 0) & (entry < leaving), entry, np.inf)

    def may_be_hit(self, origin: Array, rays: Array) -> Array:
        """The indices of the rays that meet its bounding sphere."""
        centre = self.corners.mean(axis=0)
        radius = np.linalg.norm(self.corners - centre, axis=1).max()
        squared_tangent = np.sum((centre - origin) ** 2) - radius**2
        if squared_tangent <= 0:
            return np.arange(len(rays))
        return np.flatnonzero(rays @ (centre - origin) > np.sqrt(squared_tangent))


def gabled(length: float, width: float, eaves: float, ridge: float) -> ConvexSolid:
    """Its ridge runs along x."""
    half = width / 2
    section = [(-half, 0), (half, 0), (-half, eaves), (half, eaves), (0, ridge)]
    return ConvexSolid(np.array([(x, y, z) for x in (-length / 2, length / 2) for y, z in section]))


def revolved(sides: int, profile: Sequence[tuple[float, float]]) -> ConvexSolid:
    """`profile` has a radius and a height for each ring of corners."""
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    return ConvexSolid(np.array([(radius * np.cos(a), radius * np.sin(a), z) for radius, z in profile for a in angles]))


def church() -> Iterator[ConvexSolid]:
    yield gabled(20, 9, 6.5, 12.5)  # the nave
    yield gabled(15, 6, 5.5, 10).placed(5, 0.5, 90)  # the transept
    yield revolved(8, [(4, 0), (4, 5.5), (0, 10)]).placed(11, 0)  # the apse
    yield gabled(4, 3.2, 2.6, 4.6).placed(-5, -6, 90)  # the porch
    yield revolved(4, [(4, 0), (4, 16)]).placed(-12, 0)  # the tower
    yield revolved(4, [(4.4, 15.5), (4.4, 16.2)]).placed(-12, 0)  # its cornice
    yield revolved(8, [(2.9, 16), (0, 25)]).placed(-12, 0)  # its spire
    for x in (-8.5, -4.8, -1):
        yield gabled(0.8, 11.4, 3.5, 11).placed(x, 0)  # a buttress on each side


def churchyard(random: np.random.Generator) -> Iterator[ConvexSolid]:
    yield gabled(8, 5, 3, 6).placed(19, 12, -35)  # the lodge
    yield gabled(5, 3.5, 2.2, 3.8).placed(-18, 13, 30)  # a shed
    yield revolved(4, [(1.1, 0), (0.5, 1), (0, 4.5)]).placed(16, -11)  # a memorial
    for x, y, heading in ((1, -21, 2), (-19, -14, -40), (2, 21, -4)):
        yield gabled(14, 0.5, 1.2, 1.4).placed(x, y, heading)  # a wall
    for x, y in ((-14, -9), (-1, -14), (1, 12), (-14, 8)):
        for column, row in np.ndindex(3, 2):
            height = random.uniform(0.7, 1.3)
            stone = gabled(0.2, 0.8, height, height + 0.2)
            yield stone.placed(x + 2.2 * column, y + 1.8 * row, random.normal(0, 8))


def ray_directions() -> Array:
    azimuths = np.radians(np.arange(0, 360, ANGULAR_STEP))
    elevations = np.radians(np.arange(*ELEVATIONS, ANGULAR_STEP))
    azimuth, elevation = (each.ravel() for each in np.meshgrid(azimuths, elevations, indexing="ij"))
    level = np.cos(elevation)
    return np.column_stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)])


def scan(solids: Sequence[ConvexSolid], station: tuple[float, float, float], random: np.random.Generator) -> Array:
    x, y, heading = station
    origin = np.array([x, y, SCANNER_HEIGHT])
    turn = Rotation.from_euler("z", heading, degrees=True)
    own_rays = ray_directions()
    rays = turn.apply(own_rays)

    ranges = np.where(rays[:, 2] < 0, -SCANNER_HEIGHT / rays[:, 2], np.inf)  # to the ground
    for solid in solids:
        near = solid.may_be_hit(origin, rays)
        ranges[near] = np.minimum(ranges[near], solid.ranges(origin, rays[near]))

    hits = np.flatnonzero(np.isfinite(ranges))
    places = origin + rays[hits] * ranges[hits, None]
    hits = hits[np.linalg.norm(places[:, :2] / SITE_RADII, axis=1) < 1]
    measured = ranges[hits] + random.normal(0, RANGE_NOISE, len(hits))
    return thinned(own_rays[hits] * measured[:, None], random)


def thinned(points: Array, random: np.random.Generator) -> Array:
    """Any one point of each cube, in the order in which they were scanned."""
    order = random.permutation(len(points))
    cubes = np.floor(points[order] / POINT_SPACING).astype(np.int16)
    first = np.unique(cubes, axis=0, return_index=True)[1]
    return points[np.sort(order[first])]


def main() -> None:
    random = np.random.default_rng(SEED)
    solids = [*church(), *churchyard(random)]
    for index, station in enumerate(STATIONS):
        cloud = Cloud(scan(solids, station, random), metadata={"grid": MILLIMETRE_GRID})
        write_cloud(SAMPLES / f"synthetic-church-{index}.laz", cloud, overwrite=True)


if __name__ == "__main__":
    main()
