"""Writes the bundled synthetic-quarry-before.laz and -after.laz: two aerial surveys of a quarry, on one site grid.

Between them a bench is dug back, a face slumps, one stockpile grows and another shrinks.

python docs/samples/quarry.py
"""

from collections.abc import Callable

import numpy as np

from voxlume.compute import Cloud, write_cloud
from voxlume.compute.geometry.cloud_metadata import CoordinateGrid
from voxlume.compute.io.clouds.reference_systems import declared_system
from voxlume.kernels.interface import Array
from voxlume.resources import SAMPLES

# All lengths are in metres, and x and y count from the middle of the site.
SITE_SIZE = (170, 130)
SITE_ORIGIN = (1000, 2000, 100)  # on the site grid
SITE_GRID = 'LOCAL_CS["Synthetic site grid",LOCAL_DATUM["Site",0],UNIT["metre",1]]'
CENTIMETRE_GRID = CoordinateGrid(np.full(3, 0.01), np.zeros(3))
POINT_SPACING = 0.35
NOISE = 0.03  # one standard deviation, along each axis

FLOOR_CENTRE = (0, -25)
FLOOR_RADII = (46, 38)
BENCH_HEIGHT = 7
BENCH_PITCH = 13  # from the toe of one face to that of the next
FACE_WIDTH = 4.5
ROAD_WIDTH = 9
ROAD_X = -8  # of its middle
DIG_DISTANCE = 4  # by which the lowest face is moved back
DIG_TAPER = 9  # the larger, the shorter the stretch over which that ends
REPOSE_SLOPE = 0.65  # rise over run of a stockpile: 33 degrees
RELIEF_WAVES = 24
SEED = 1

HeightField = Callable[[Array, Array], Array]


def relief(x: Array, y: Array, wavelength: float) -> Array:
    """Smooth noise with a standard deviation of 1. It is the same in both surveys."""
    random = np.random.default_rng([SEED, round(wavelength)])
    waves = random.normal(0, 2 * np.pi / wavelength, (2, RELIEF_WAVES))
    phases = random.uniform(0, 2 * np.pi, RELIEF_WAVES)
    return np.sin(np.column_stack([x, y]) @ waves + phases).sum(axis=1) * np.sqrt(2 / RELIEF_WAVES)


def patch(x: Array, y: Array, centre: tuple[float, float], radii: tuple[float, float]) -> Array:
    """1 in the middle of an ellipse, falling smoothly to 0 at its edge."""
    reach = np.hypot((x - centre[0]) / radii[0], (y - centre[1]) / radii[1])
    return np.clip(1 - reach**2, 0, 1) ** 2


def stockpile(x: Array, y: Array, centre: tuple[float, float], height: float) -> Array:
    return height - REPOSE_SLOPE * np.hypot(x - centre[0], y - centre[1])


def ground(x: Array, y: Array, dug_back: Array | float = 0) -> Array:
    """A hillside with benches cut into it. `dug_back` is how far the lowest face has been moved."""
    hillside = 15 + 0.19 * y + 0.8 * relief(x, y, 90)
    across = (x - FLOOR_CENTRE[0]) / FLOOR_RADII[0]
    along = (y - FLOOR_CENTRE[1]) / FLOOR_RADII[1]
    from_floor = (np.hypot(across, along) - 1) * min(FLOOR_RADII) + 0.9 * relief(x, y, 45) + 0.2 * relief(x, y, 6)
    toes = [dug_back, *(BENCH_PITCH * bench for bench in range(1, 5))]
    pit = sum(BENCH_HEIGHT * np.clip((from_floor - toe) / FACE_WIDTH, 0, 1) for toe in toes)
    # The road leaves the pit along y at the floor's height, in a cutting whose sides rise at 45 degrees.
    cutting = np.maximum(abs(x - ROAD_X) - ROAD_WIDTH / 2, 0) + np.maximum(y - FLOOR_CENTRE[1], 0)
    return np.minimum.reduce([hillside, pit, cutting]) + 0.04 * relief(x, y, 5)


def before(x: Array, y: Array) -> Array:
    return np.maximum.reduce([ground(x, y), stockpile(x, y, (-24, -30), 5), stockpile(x, y, (17, -38), 7)])


def after(x: Array, y: Array) -> Array:
    dug = ground(x, y, dug_back=(DIG_TAPER * patch(x, y, (24, 10), (24, 20))).clip(max=DIG_DISTANCE))
    scar = 3 * patch(x, y, (-30, 23), (11, 7))
    debris = 2.5 * patch(x, y, (-26, 15), (12, 6))
    return np.maximum.reduce([dug - scar + debris, stockpile(x, y, (-22, -30), 8), stockpile(x, y, (17, -38), 5)])


def survey(surface: HeightField, random: np.random.Generator) -> Cloud:
    """Row by row, with one point anywhere in each square."""
    columns, rows = (np.arange(-side / 2, side / 2, POINT_SPACING) for side in SITE_SIZE)
    x, y = (each.ravel() + random.uniform(0, POINT_SPACING, each.size) for each in np.meshgrid(columns, rows))
    points = np.column_stack([x, y, surface(x, y)]) + SITE_ORIGIN
    points += random.normal(0, NOISE, points.shape)
    return Cloud(points, metadata={"grid": CENTIMETRE_GRID, "reference_system": declared_system(SITE_GRID, {})})


def main() -> None:
    random = np.random.default_rng(SEED)
    for name, surface in {"before": before, "after": after}.items():
        write_cloud(SAMPLES / f"synthetic-quarry-{name}.laz", survey(surface, random), overwrite=True)


if __name__ == "__main__":
    main()
