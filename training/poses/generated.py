"""Generated pairs of scans, of the kinds that rooms do not show: streets, land, objects, parts and floor plans.

Each function gives two scans in one frame, so that their true pose is the identity. Their overlap varies from none to all.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from voxlume.kernels.interface import Array
from voxlume.training.poses.solids import Ball, Box, Solid, UprightCylinder, measure, parallel_rays, spinning_rays

GROUND = Box(np.array([0, 0, -0.5]), np.array([5000, 5000, 1]))
ROAD_HALF_WIDTH = 4.0  # metres; it runs along x
SENSOR_HEIGHT = 1.8  # metres


def town(rng: Generator, buildings: int, half_side: float) -> list[Solid]:
    """Buildings on level ground, and in some towns trees and poles too. In metres."""
    solids: list[Solid] = [GROUND]
    is_square = rng.random() < 0.5  # the buildings are in line with the road
    while len(solids) <= buildings:
        x, y = rng.uniform(-half_side, half_side, 2)
        size = rng.uniform((2, 2, 2), (14, 14, 10))
        if abs(y) > ROAD_HALF_WIDTH + np.hypot(*size[:2]) / 2:
            solids.append(Box(np.array([x, y, size[2] / 2]), size, 0 if is_square else rng.uniform(0, 90)))
    for _ in range(rng.choice((0, buildings))):
        x, y = rng.uniform(-half_side, half_side, 2)
        y += np.sign(y) * ROAD_HALF_WIDTH
        height = rng.uniform(3, 7)
        solids.append(UprightCylinder(np.array([x, y, height / 2]), rng.uniform(0.1, 0.3), height))
        solids.append(Ball(np.array([x, y, height]), rng.uniform(0.3, 2.5)))
    return solids


def sweep(solids: list[Solid], x: float, beams: int, rng: Generator) -> Array:
    """One turn of a lidar that stands at this place on the road."""
    rays = spinning_rays(np.linspace(-25, 10, beams), 800, rng)
    return measure(solids, np.array([x, rng.uniform(-1, 1), SENSOR_HEIGHT]), rays, 0.015, rng, reach=80)


def street_sweeps(rng: Generator) -> tuple[Array, Array]:
    solids = town(rng, int(rng.choice((5, 8, 14, 30))), 45)
    beams = int(rng.choice((16, 32, 32, 48)))
    return sweep(solids, rng.choice((2, 5, 10, 20)) * rng.uniform(0.5, 1.5), beams, rng), sweep(solids, 0, beams, rng)


def sweep_and_map(rng: Generator) -> tuple[Array, Array]:
    solids = town(rng, int(rng.choice((30, 50))), 80)
    sweeps = [sweep(solids, x, 32, rng) for x in np.linspace(-70, 70, 9)]
    return sweep(solids, rng.uniform(-60, 60), 32, rng), np.concatenate(sweeps)


def land_tiles(rng: Generator) -> tuple[Array, Array]:
    """Seen from the air: hills from gentle to steep, some with buildings."""
    side = 100
    hills = rng.uniform((0, 0, -1, 4), (2 * side, side, 1, 14), (90, 4))
    relief = 10 ** rng.uniform(-0.5, 1)
    houses = rng.uniform((0, 0, 3, 2, 2), (2 * side, side, 9, 7, 7), (rng.choice((0, 0, 8, 40)), 5))
    noise = 10 ** rng.uniform(-2.3, -1.2)

    def tile(west: float) -> Array:
        x, y = rng.uniform(0, side, (2, rng.integers(8_000, 25_000)))
        x += west
        z = rng.normal(0, noise, len(x))
        for east, north, height, width in hills:
            z += relief * height * np.exp(-((x - east) ** 2 + (y - north) ** 2) / (2 * width**2))
        for east, north, height, half_length, half_width in houses:
            z += height * ((abs(x - east) < half_length) & (abs(y - north) < half_width))
        return np.column_stack((x, y, z))

    return tile(rng.uniform(0, side)), tile(0)


def _two_views(solids: list[Solid], rng: Generator) -> tuple[Array, Array]:
    """Of solids within about 1 of 0 0 0, by a precise scanner, from directions up to 130 degrees apart."""
    first = Rotation.random(rng=rng)
    second = first * Rotation.from_euler("zx", rng.uniform((0, 10), (360, 130)), degrees=True)
    noise = 10 ** rng.uniform(-3.5, -2.3)
    source, target = (measure(solids, *parallel_rays(view, 2.6, 240), noise, rng) for view in (first, second))
    return source, target


def object_views(rng: Generator) -> tuple[Array, Array]:
    """A lump of balls, pressed out of shape."""
    balls: list[Solid] = [Ball(rng.normal(0, 0.28, 3), rng.uniform(0.08, 0.42)) for _ in range(rng.integers(8, 40))]
    waves = rng.normal(0, 3, (3, 3))
    source, target = (points + 0.06 * np.sin(points @ waves) for points in _two_views(balls, rng))
    return source, target


def _part(rng: Generator) -> list[Solid]:
    """A plate with blocks and pins."""
    solids: list[Solid] = [Box(np.zeros(3), rng.uniform((1.2, 0.7, 0.1), (1.8, 1.4, 0.5)))]
    for _ in range(rng.integers(2, 8)):
        centre = rng.uniform(-1, 1, 3) * (0.6, 0.4, 0.3)
        size = rng.uniform(0.12, 0.8, 3)
        solids.append(Box(centre, size) if rng.random() < 0.7 else UprightCylinder(centre, size[0] / 3, size[2]))
    return solids


def part_views(rng: Generator) -> tuple[Array, Array]:
    return _two_views(_part(rng), rng)


def view_and_whole_part(rng: Generator) -> tuple[Array, Array]:
    """As a scan is compared with its model."""
    solids = _part(rng)
    view, _ = _two_views(solids, rng)
    all_sides = Rotation.create_group("T") * Rotation.random(rng=rng)
    return view, np.concatenate([measure(solids, *parallel_rays(side, 2.6, 150), 0, rng) for side in all_sides])


def floor_plans(rng: Generator) -> tuple[Array, Array]:
    """Two flat scans of a room with furniture and pillars, from places on a free path along x. In metres."""
    size = rng.uniform((7, 5, 3), (20, 12, 3))
    solids: list[Solid] = [Box(np.array([*rng.uniform(-0.1, 0.1, 2) * size[:2], 0]), size)]
    for _ in range(rng.integers(3, 12)):
        extent = rng.uniform((0.3, 0.3, 2), (2, 2, 2))
        centre = np.array([rng.uniform(-0.5, 0.5) * size[0], rng.choice((-1, 1)) * rng.uniform(1.6, size[1] / 2), 0])
        is_box = rng.random() < 0.8
        solids.append(Box(centre, extent, rng.choice((0, 0, 30))) if is_box else UprightCylinder(centre, 0.3, 2))
    steps = int(rng.choice((360, 720, 1440)))
    noise = rng.uniform(0.003, 0.02)
    places = rng.uniform(-0.3, 0.3, (2, 1)) * (size[0], 0, 0)
    source, target = (measure(solids, place, spinning_rays(np.zeros(1), steps, rng), noise, rng) for place in places)
    return source, target


KINDS: dict[str, Callable[[Generator], tuple[Array, Array]]] = {
    "street": street_sweeps,
    "map": sweep_and_map,
    "land": land_tiles,
    "object": object_views,
    "part": part_views,
    "whole part": view_and_whole_part,
    "floor plan": floor_plans,
}
