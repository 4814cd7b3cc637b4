"""Generated specimens: how much stain each voxel holds. A typical cell holds about 1.

The ranges are wider than any one laboratory's, so that the networks cannot rely on the look of the labelled images.
"""

import numpy as np

from voxlume.kernels.interface import Array
from voxlume.training import shapes
from voxlume.training.canvas import RandomCanvas, blurred, step
from voxlume.training.shapes import CellDistanceMaps, Ellipsoids

HALF_HEIGHT = 0.85  # a spot's outline lies where it has fallen by the factor exp(-this)
PACKED_SHARE = 0.18  # of the specimens with cells
LEAST_PACKED_RADIUS = 3  # voxels: between smaller cells no seam would show


def _nuclei(canvas: RandomCanvas, cells: CellDistanceMaps) -> Array:
    inside = step(cells.depth, canvas.log_uniform(0.01, 0.1))
    stain = np.exp(cells.varying(canvas, canvas.uniform(0.03, 0.6)))
    if canvas.chance(0.1):  # even discs, as in phantoms and masks
        return np.asarray(inside * stain)

    towards_middle = canvas.uniform(-0.8, 0.9) + cells.varying(canvas, canvas.uniform(0, 0.4))
    stain *= np.exp(2 * towards_middle * (cells.depth.clip(0, 0.7) - 0.3))
    graininess = canvas.uniform(0, 0.4) * np.exp(cells.varying(canvas, 0.4))
    stain *= np.exp(graininess * canvas.texture(0.07, 0.5) + canvas.uniform(0, 0.2) * canvas.field(1))
    if canvas.chance(0.25):  # open nuclei, whose stain lies at the membrane
        openness = (canvas.uniform(0.1, 0.7) + cells.varying(canvas, 0.25)).clip(0, 0.8)
        stain *= 1 - openness * step(cells.depth - canvas.uniform(0.1, 0.3), 0.05)
    if canvas.chance(0.45):  # nucleoli that take no stain
        holes = step(canvas.spots(canvas.uniform(0.5, 3), canvas.uniform(0.1, 0.22)) - 0.5, 0.1)
        stain *= 1 - canvas.uniform(0.2, 0.8) * holes * (cells.depth > 0.15)
    if canvas.chance(0.4):  # chromocentres, or nucleoli that take it
        stain *= 1 + canvas.log_uniform(0.3, 2) * canvas.spots(canvas.log_uniform(0.7, 10), canvas.uniform(0.04, 0.14))
    seams = np.exp(-((cells.lead / canvas.uniform(0.1, 0.3)) ** 2))
    return np.asarray(inside * stain * (1 + canvas.uniform(-0.6, 0.25) * seams))


def _spots(canvas: RandomCanvas, cells: CellDistanceMaps) -> Array:
    """Vesicles, beads or molecules, which have the shape of the microscope's blur."""
    second = cells.distance + cells.lead
    profile = np.exp(-HALF_HEIGHT * cells.distance**2) + np.exp(-HALF_HEIGHT * second**2)
    at_reach = np.exp(-HALF_HEIGHT * shapes.DRAWN_REACH**2, dtype=np.float32)
    heights = blurred(np.exp(cells.varying(canvas, canvas.uniform(0.05, 0.5))), 0.2 * canvas.radius)
    return np.asarray(1.3 * (profile - at_reach).clip(0) * heights)


def _cytoplasm(canvas: RandomCanvas, ellipsoids: Ellipsoids) -> Array:
    """A body around each nucleus, up to the size of a squamous cell. Two layers of them overlap."""
    size = canvas.log_uniform(1.4, 6 if canvas.ndim == 2 else 2.5)
    stain = canvas.zeros()
    for layer in (slice(0, None, 2), slice(1, None, 2)) if size > 3 else (slice(None),):
        off_centre = canvas.rng.normal(0, 0.2 * (size - 1) * canvas.radius, ellipsoids.centres[layer].shape)
        bodies = shapes.draw(canvas, Ellipsoids(ellipsoids.centres[layer] + off_centre, ellipsoids.frames[layer]), size)
        stain += step(bodies.depth, canvas.log_uniform(0.01, 0.15)) * np.exp(bodies.varying(canvas, 0.3))
    return np.asarray(canvas.uniform(0.08, 0.55) * stain * np.exp(canvas.uniform(0.03, 0.3) * canvas.texture(0.15, 2)))


def _tissue(canvas: RandomCanvas) -> Array:
    """Stroma with fibres, clefts and empty lumina."""
    fibres = canvas.field(canvas.uniform(0.2, 0.8), elongation=canvas.log_uniform(1, 8))
    stain = np.exp(canvas.uniform(0, 0.3) * fibres + canvas.uniform(0.05, 0.3) * canvas.texture(0.15, 4))
    if canvas.chance(0.6):
        lumina = canvas.field(canvas.log_uniform(1, 6), elongation=canvas.log_uniform(1, 3))
        stain *= step(canvas.uniform(0.3, 1.8) - lumina, canvas.log_uniform(0.03, 0.3))
    if canvas.chance(0.4):
        stain *= step(abs(canvas.field(canvas.uniform(1, 4))) - canvas.uniform(0.03, 0.2), 0.04)
    return np.asarray(canvas.uniform(0.15, 0.6) * stain)


def _strands(canvas: RandomCanvas) -> Array:
    """Fibres or vessels, thinner than a cell."""
    width = canvas.uniform(3, 8)
    from_axis = np.sqrt(sum(canvas.field(width) ** 2 for _ in range(canvas.ndim - 1)))
    return step(canvas.uniform(0.1, 0.55) / width - from_axis, 0.1 / width)


def _surroundings(canvas: RandomCanvas, ellipsoids: Ellipsoids) -> Array:
    """All that is no cell, and that cells displace."""
    stain = canvas.uniform(0, 0.08) * canvas.field(canvas.uniform(2, 6))
    if canvas.chance(0.3):
        stain += _cytoplasm(canvas, ellipsoids)
    if canvas.chance(0.25):
        stain += _tissue(canvas)
    if canvas.chance(0.25):
        stain += canvas.uniform(0.02, 0.2) * canvas.texture(0.2, 1.2)
    if canvas.chance(0.3):
        stain += canvas.uniform(-1, 1.3) * _strands(canvas)
    if canvas.chance(0.08):  # things of a cell's size that are darker than the ground
        stain -= canvas.uniform(0.2, 1.2) * step(canvas.spots(canvas.log_uniform(0.01, 0.1), 0.7) - 0.5, 0.07)
    return stain


def _shared_body(canvas: RandomCanvas, cells: CellDistanceMaps) -> Array:
    """An organoid around the cells, or a large bright cell on which they lie as spots."""
    if canvas.chance(0.5):
        nearness = blurred((cells.depth > 0).astype(np.float32), canvas.uniform(1, 2) * canvas.radius)
        body = step(nearness - canvas.uniform(0.02, 0.1), 0.01) * canvas.uniform(0.1, 0.6)
    else:
        body = step(canvas.field(canvas.uniform(7, 20)), canvas.log_uniform(0.02, 0.3)) * canvas.log_uniform(0.3, 2.5)
    return np.asarray(body * np.exp(canvas.uniform(0, 0.08) * canvas.texture(0.5, 4)))


def specimen(canvas: RandomCanvas, is_empty: bool) -> tuple[Array, Array]:
    """The stain, and the labels of its cells."""
    if is_empty:
        ellipsoids = shapes.no_ellipsoids(canvas)
    elif canvas.radius > LEAST_PACKED_RADIUS and canvas.chance(PACKED_SHARE):
        ellipsoids = shapes.pack(canvas)
    else:
        ellipsoids = shapes.scatter(canvas, canvas.log_uniform(0.03, 5))
    cells = shapes.draw(canvas, ellipsoids)
    are_spots = canvas.chance(0.5 if canvas.radius < 3 else 0.12 if canvas.radius < 11 else 0)
    stain = _spots(canvas, cells) if are_spots else _nuclei(canvas, cells)

    if canvas.chance(0.25):  # some cells are out of focus
        defocus = blurred(step(cells.varying(canvas, 1), 0.3), 0.2 * canvas.radius)
        stain += defocus * (blurred(stain, canvas.uniform(0.1, 0.3) * canvas.radius) - stain)
    if canvas.chance(0.6):  # haze from other planes, or else the halo of phase contrast
        stain += canvas.uniform(-0.4, 1.2) * blurred(stain, canvas.uniform(0.6, 2.5) * canvas.radius)
    # Without optical sectioning, each cell shows far above and below itself.
    if canvas.ndim == 3 and canvas.chance(0.3):
        sigmas = np.multiply((canvas.uniform(1, 3), *[canvas.uniform(0.3, 1)] * 2), canvas.radius)
        stain += canvas.uniform(0.3, 2) * blurred(stain, sigmas.tolist())
    if canvas.chance(0.8):
        displaced = 0 if are_spots else canvas.uniform(0, 1) * step(cells.depth, 0.05)
        stain += _surroundings(canvas, ellipsoids) * (1 - displaced)
    if canvas.chance(0.2):
        stain += _shared_body(canvas, cells)
    if canvas.chance(0.25):  # debris
        stain += canvas.log_uniform(0.2, 2) * canvas.spots(canvas.log_uniform(0.01, 0.5), canvas.uniform(0.04, 0.16))
    return stain.astype(np.float32), cells.labels
