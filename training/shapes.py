"""Generated cells: where they lie, and their shapes. They are warped ellipsoids that press against each other."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from voxlume.kernels.interface import Array
from voxlume.training.canvas import RandomCanvas

SIZE_RANGE = (0.45, 2.1)  # of a cell, in typical radii
MOST_TRIES = 3000  # places for cells in one image
DRAWN_REACH = 1.8  # of a cell's own size, to which distances from it are known


class Ellipsoids(NamedTuple):
    centres: Array  # (N, dimensions)
    frames: Array  # (N, dimensions, dimensions): from an offset in voxels to one in the unit sphere


class CellDistanceMaps(NamedTuple):
    """For each voxel. Distances are in units of a cell's own size, so its edge lies at 1."""

    owner: Array  # the nearest cell, from 1; 0 where none is near
    distance: Array  # from the nearest cell's centre
    lead: Array  # how much further the second nearest is
    depth: Array  # how far inside a cell; negative outside
    cell_count: int

    @property
    def labels(self) -> Array:
        labels: Array = self.owner * (self.depth > 0)
        return labels

    def varying(self, canvas: RandomCanvas, sigma: float) -> Array:
        """A normal number for each cell, at its voxels."""
        return np.asarray(sigma * canvas.noise([self.cell_count + 1])[self.owner])


def _places(canvas: RandomCanvas, density: float) -> Array:
    """Evenly spread, in patches, or in one colony that may be hollow."""
    shape = np.array(canvas.shape)
    margin = canvas.radius / 2
    count = canvas.rng.poisson(density * math.prod((shape + 2 * margin) / (1.6 * canvas.radius)))
    places = canvas.rng.uniform(-margin, shape + margin, (min(count + 1, MOST_TRIES), canvas.ndim))
    if canvas.chance(0.5):
        return places
    if canvas.chance(0.5):
        voxels = tuple(places.astype(int).clip(0, shape - 1).T)
        keep = canvas.field(canvas.uniform(2.5, 7))[voxels] > canvas.uniform(-0.7, 1)
    else:
        from_middle = np.linalg.norm(places - canvas.rng.uniform(0.25, 0.75, canvas.ndim) * shape, axis=1)
        colony = canvas.uniform(2, 8) * canvas.radius
        wall = canvas.uniform(1.5, 3) * canvas.radius if canvas.chance(0.25) else colony
        keep = (from_middle < colony) & (from_middle > colony - wall)
    keep[0] = True
    return np.asarray(places[keep])


def _stretch_along_z(canvas: RandomCanvas) -> Array:
    """A factor for each axis, since the radius along z is known less well."""
    return np.array((canvas.log_uniform(0.62, 1.55), 1, 1)[-canvas.ndim :])


def _frames(canvas: RandomCanvas, count: int, variety: float = 1) -> Array:
    """With less `variety`, the cells differ less from a sphere of the typical radius."""
    rng = canvas.rng
    sizes = rng.lognormal(0, canvas.uniform(0.03, 0.33), count)
    if canvas.chance(0.35):  # a second kind of cell
        sizes[rng.random(count) < canvas.uniform(0.05, 0.3)] *= rng.choice((0.5, 1.9), p=(0.6, 0.4))
    lengths = rng.lognormal(0, canvas.uniform(0.02, 0.27), (count, canvas.ndim))
    if canvas.chance(0.3):  # long nuclei, as of muscle or fibroblasts
        is_long = rng.random(count) < canvas.uniform(0.1, 1.2)
        lengths[is_long, 0] *= rng.uniform(1.5, canvas.uniform(2, 4.5), is_long.sum())
    lengths /= lengths.prod(axis=1, keepdims=True) ** (1 / canvas.ndim)
    semi_axes = canvas.radius * (lengths * sizes.clip(*SIZE_RANGE)[:, None]).clip(0.3, 3) ** variety

    square = (canvas.ndim, canvas.ndim)
    shared_direction = rng.normal(size=square) * (canvas.uniform(1, 6) if canvas.chance(0.3) else 0)
    rotations = np.linalg.qr(rng.normal(size=(count, *square)) + shared_direction)[0]
    frames: Array = rotations.transpose(0, 2, 1) / semi_axes[:, :, None]
    return frames


def scatter(canvas: RandomCanvas, density: float) -> Ellipsoids:
    """Places are tried in turn, `density` of them in a cell's volume. One that overlaps an earlier cell too far is dropped."""
    centres = _places(canvas, density)
    frames = _frames(canvas, len(centres)) / _stretch_along_z(canvas)
    first, second = KDTree(centres).query_pairs(4.5 * canvas.radius, output_type="ndarray").T
    offsets = centres[first] - centres[second]
    own_distances = [np.linalg.norm(np.einsum("nij,nj->ni", frames[cell], offsets), axis=1) for cell in (first, second)]
    separation = 1 / (1 / own_distances[0] + 1 / own_distances[1])  # 1 where they touch
    clashes = separation < canvas.uniform(0.62, 1.15)
    keep = np.ones(len(centres), bool)
    for earlier, later in sorted(zip(first[clashes].tolist(), second[clashes].tolist(), strict=True)):
        keep[later] &= not keep[earlier]
    return Ellipsoids(centres[keep], frames[keep])


def pack(canvas: RandomCanvas) -> Ellipsoids:
    """Cells that fill a tissue or a colony, and flatten where they meet. They lie on a shaken, turned lattice."""
    spacing = canvas.uniform(1.75, 2.3) * canvas.radius
    reach = math.ceil(math.hypot(*canvas.shape) / 2 / spacing)
    lattice = np.indices((2 * reach + 1,) * canvas.ndim).reshape(canvas.ndim, -1).T - float(reach)
    if canvas.chance(0.7):  # rows are offset, as in the densest packing
        lattice[:, 1:] += 0.5 * (lattice[:, :1] % 2)
        lattice[:, 0] *= 0.87
    lattice += canvas.rng.normal(0, canvas.uniform(0.04, 0.2), lattice.shape)
    turn = np.linalg.qr(canvas.noise((canvas.ndim,) * 2))[0] if canvas.chance(0.7) else np.eye(canvas.ndim)
    stretch = _stretch_along_z(canvas)
    offsets = spacing * lattice @ turn * stretch
    keep = (np.abs(offsets) < np.divide(canvas.shape, 2) + canvas.radius).all(axis=1)
    keep &= canvas.rng.random(len(offsets)) > canvas.uniform(-0.2, 0.3)
    if canvas.chance(0.4):
        keep &= np.linalg.norm(offsets, axis=1) < canvas.uniform(3, 8) * canvas.radius
    centres = offsets[keep] + np.divide(canvas.shape, 2)
    return Ellipsoids(centres, _frames(canvas, len(centres), variety=0.5) / (canvas.uniform(1, 1.15) * stretch))


def no_ellipsoids(canvas: RandomCanvas) -> Ellipsoids:
    return Ellipsoids(np.zeros((0, canvas.ndim)), np.zeros((0, canvas.ndim, canvas.ndim)))


def draw(canvas: RandomCanvas, ellipsoids: Ellipsoids, size: float = 1) -> CellDistanceMaps:
    """With `size`, each is drawn that many times larger."""
    lobes = canvas.uniform(0, 0.15) * size
    dents = canvas.uniform(0, 0.06) * size if canvas.chance(0.4) else 0
    warp = [lobes * canvas.field(1.3 * size) + dents * canvas.field(0.5 * size) for _ in canvas.shape]
    places = canvas.coordinates() + canvas.radius * np.stack(warp, axis=-1)

    owner = np.zeros(canvas.shape, np.int32)
    nearest = np.full(canvas.shape, DRAWN_REACH, np.float32)
    second = np.full(canvas.shape, 2 * DRAWN_REACH, np.float32)
    for label, (centre, frame) in enumerate(zip(ellipsoids.centres, ellipsoids.frames / size, strict=True), 1):
        half_sides = DRAWN_REACH * np.linalg.norm(np.linalg.inv(frame), axis=1) + 1
        box = tuple(
            map(slice, (centre - half_sides).clip(0).astype(int), (centre + half_sides).clip(0).astype(int) + 1)
        )
        in_sphere = (places[box] - centre.astype(np.float32)) @ frame.T.astype(np.float32)
        distance = np.sqrt(np.einsum("...i,...i", in_sphere, in_sphere))
        earlier = np.where(owner[box] > 0, nearest[box], second[box])
        second[box] = np.minimum(second[box], np.maximum(distance, earlier))
        owner[box][distance < nearest[box]] = label
        nearest[box] = np.minimum(nearest[box], distance)
    lead = second - nearest
    gap = max(canvas.uniform(-0.05, 0.08), -1e-3)
    return CellDistanceMaps(owner, nearest, lead, np.minimum(1 - nearest, lead / 2 - gap), len(ellipsoids.centres))
