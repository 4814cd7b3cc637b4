"""Training examples: a normalised image, generated or labelled, with what a network should say of each voxel."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from voxlume.compute.detect.learned import scales
from voxlume.compute.detect.learned.contrast import normalisation_ranges, normalised, probes_of
from voxlume.kernels.interface import Array
from voxlume.training import microscope
from voxlume.training.canvas import RandomCanvas, blurred
from voxlume.training.labelled import LabelledImage, random_part, random_slice
from voxlume.training.specimens import specimen

SHAPES = {2: (128, 128), 3: (40, 64, 64)}
LABELLED_SHARE = {2: 0.5, 3: 0.3}  # of the examples; few volumes are labelled
SOURCE_WEIGHT_POWER = 0.35  # a source is drawn by its number of images to this power, so that small ones count too
EMPTY_SHARE = 0.1  # of the generated examples...
NOISE_ALONE_SHARE = 0.6  # ...and of those, the share that has no tissue either

RADIUS_ERROR = 1.3  # the factor by which a radius that is given or estimated may be off
CORE_WIDTH = 0.5  # of a cell's own size: where the centre score has fallen to 1/e
LEAST_CORE_SIZE = {2: 0.7, 3: 0.45}  # radii: smaller cells get the centre score of one of this size

SIZING_RADII = (1.2, 60)  # pixels: what the sizing network is shown
IN_RANGE_SHARE = 0.3  # of its examples, which are drawn from the range that it is to tell
UNSIZED_RADIUS = 15  # pixels: from here on, it must see no cells; nearer to its range it is not judged
NEGATED_SHARE = 0.3  # of its examples, in which it must see none either


class LabelledImageSampler:
    """Draws labelled images."""

    def __init__(self, cases: Sequence[LabelledImage]) -> None:
        by_source = defaultdict(list)
        for case in cases:
            by_source[case.source].append(case)
        self._sources = list(by_source.values())
        weights = np.array([len(source) for source in self._sources]) ** SOURCE_WEIGHT_POWER
        self._shares = weights / weights.sum()

    def __bool__(self) -> bool:
        return bool(self._sources)

    def draw(self, rng: np.random.Generator) -> LabelledImage:
        source = self._sources[rng.choice(len(self._sources), p=self._shares)]
        return source[int(rng.integers(len(source)))]


def _generated(canvas: RandomCanvas, largest_pixel: float) -> tuple[Array, Array, Array]:
    """Like `random_part`."""
    is_empty = canvas.chance(EMPTY_SHARE)
    if is_empty and canvas.chance(NOISE_ALONE_SHARE):
        image = microscope.noise_alone(canvas, largest_pixel)
        return image, image, np.zeros(canvas.shape, np.int32)
    stain, labels = specimen(canvas, is_empty)
    image = microscope.photographed(canvas, stain, largest_pixel)
    return image, image, labels


def _degraded(canvas: RandomCanvas, image: Array) -> Array:
    """A labelled image, normalised, as a worse microscope or a counterstain would show it."""
    if canvas.chance(0.2):
        image = blurred(image, canvas.uniform(0.04, 0.15) * canvas.radius)
    if canvas.chance(0.25):
        image = image + canvas.uniform(0, 0.08) * canvas.texture(0.2, 3)
    if canvas.chance(0.3):
        image = image + canvas.log_uniform(0.01, 0.12) * canvas.noise()
    return image


def _image_and_labels(
    canvas: RandomCanvas, case: LabelledImage | None, largest_pixel: float, sign: int
) -> tuple[Array, Array]:
    """With a `sign` of -1, the cells come out dark."""
    whole, part, labels = _generated(canvas, largest_pixel) if case is None else random_part(case, canvas)
    (levels,) = normalisation_ranges(probes_of(whole), [sign])
    # The rest of a larger image may be brighter, or nearly empty.
    gain = canvas.log_uniform(0.25, 3) if canvas.chance(0.35) else 1
    levels = levels._replace(cells=levels.ground + (levels.cells - levels.ground) / gain)
    image = np.nan_to_num(normalised(np, part, levels))
    if case is not None:
        image = np.where(np.isnan(part), 0, _degraded(canvas, image / gain) * gain)
    if canvas.chance(0.15):  # something darker elsewhere has set the ground's level
        image += canvas.uniform(0, 0.6)
    if canvas.chance(0.15):
        filled = microscope.filled_region(canvas)
        image[filled] = canvas.rng.choice(
            (0, -canvas.log_uniform(0.1, 4), canvas.log_uniform(0.5, 3)), p=(0.2, 0.55, 0.25)
        )
        labels = np.where(filled, 0, labels)
    return image, labels


def _centre_targets(labels: Array, radius: float) -> Array:
    """(1 + dimensions, *shape): the centre score, and the way to the cell's centroid in radii. Both are 0 outside cells."""
    inside = labels > 0
    _, cell, sizes = np.unique(labels[inside], return_inverse=True, return_counts=True)

    def cell_means(columns: Array) -> Array:
        return np.column_stack([np.bincount(cell, column, len(sizes)) / sizes for column in columns.T])

    places = np.argwhere(inside)
    ways = cell_means(places)[cell] - places
    products = (ways[:, :, None] * ways[:, None, :]).reshape(-1, labels.ndim**2)
    covariances = cell_means(products).reshape(-1, labels.ndim, labels.ndim)
    # The score follows the ellipsoid of the same moments, whose squared semi-axes are dimensions + 2 variances.
    variances, axes = np.linalg.eigh(covariances)
    semi_axes = np.sqrt((labels.ndim + 2) * variances.clip(0)).clip(LEAST_CORE_SIZE[labels.ndim] * radius)
    in_sphere = np.einsum("ni,nij->nj", ways, axes[cell]) / semi_axes[cell]

    targets = np.zeros((1 + labels.ndim, *labels.shape), np.float32)
    targets[0, inside] = np.exp(-(in_sphere**2).sum(axis=1) / CORE_WIDTH**2)
    targets[1:, inside] = (ways.T / radius).clip(-scales.LONGEST_VOTE, scales.LONGEST_VOTE)
    return targets


def voter_example(rng: np.random.Generator, sampler: LabelledImageSampler, dimensions: int) -> Array:
    """The channels are the image, the weight, the centre score and the way to the centre."""
    radius = scales.GRID_RADIUS[dimensions]
    canvas = RandomCanvas(rng, SHAPES[dimensions], radius * RADIUS_ERROR ** rng.uniform(-1, 1))
    case = sampler.draw(rng) if sampler and canvas.chance(LABELLED_SHARE[dimensions]) else None
    image, labels = _image_and_labels(canvas, case, largest_pixel=radius / scales.LEAST_RADIUS, sign=1)
    return np.concatenate(([image, labels > 0], _centre_targets(labels, radius))).astype(np.float16)


def sizing_example(rng: np.random.Generator, sampler: LabelledImageSampler) -> Array:
    """The channels are the image, where bright cells of a size in range are, where that is judged, and their size."""
    smallest, largest = scales.SIZED_RADII
    canvas = RandomCanvas(rng, SHAPES[2], 1)
    canvas.radius = canvas.log_uniform(*(scales.SIZED_RADII if canvas.chance(IN_RANGE_SHARE) else SIZING_RADII))
    case = sampler.draw(rng) if sampler and canvas.chance(LABELLED_SHARE[2]) else None
    if case is not None and case.labels.ndim == 3:
        case = random_slice(case, rng)
    sign = -1 if canvas.chance(NEGATED_SHARE) else 1
    image, labels = _image_and_labels(canvas, case, largest_pixel=max(canvas.radius / 8, 1), sign=sign)

    is_wanted = sign > 0 and smallest <= canvas.radius <= largest
    is_clearly_unwanted = sign < 0 or canvas.radius > UNSIZED_RADIUS
    is_judged = (labels == 0) | is_wanted | is_clearly_unwanted
    octaves = np.full(canvas.shape, math.log2(canvas.radius / scales.MIDDLE_RADIUS))
    return np.stack((image, (labels > 0) & is_wanted, is_judged, octaves)).astype(np.float16)
