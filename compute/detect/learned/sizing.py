"""What the sizing network says of a few slices: the cells' radius for each polarity, or their area for a radius.

It tells bright cells within a range of radii from all else, and gives their radius. An image pyramid brings cells of
any size into that range.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from voxlume.compute.detect.filters import resample
from voxlume.compute.detect.learned.contrast import NormalisationRange, normalised
from voxlume.compute.detect.learned.network import network_named
from voxlume.compute.detect.learned.scales import MIDDLE_RADIUS
from voxlume.compute.detect.missing import Measurements
from voxlume.kernels.interface import Array, Kernels

LEAST_LEVEL_SIDE = 12  # pixels: the pyramid ends before it
READ_STRIDE = 2  # pixels: the network works at half the resolution, so the outputs between these add little

# The histogram of radii, in octaves from one pixel
OCTAVES = 12
BINS_PER_OCTAVE = 8
MODE_SIGMA = 0.35  # octaves by which it is smoothed

# A pixel counts by its probability to this power, so that the clear cells decide; tuned.
CERTAINTY_POWER = 8
# A cell counts by its radius to this power. More prefers cell bodies to their nuclei, and less prefers specks; tuned.
SIZE_POWER = 0.3


class SizeEstimate(NamedTuple):
    radius: float  # in pixels
    evidence: float  # comparable between polarities


def size_estimates(kernels: Kernels, slices: Array, polarities: Sequence[NormalisationRange]) -> list[SizeEstimate]:
    """For each polarity, the commonest radius of the cells in the pyramid."""
    from scipy.ndimage import gaussian_filter1d

    xp = kernels.xp
    bin_count = OCTAVES * BINS_PER_OCTAVE
    bins = []
    areas = []
    for level, image in enumerate(_pyramid(kernels, slices)):
        certainties, octaves = _cell_pixels(kernels, image, polarities)
        octaves_from_pixel = octaves + np.float32(level + math.log2(MIDDLE_RADIUS))
        bins.append((octaves_from_pixel * BINS_PER_OCTAVE).clip(0, bin_count - 1).astype(np.uint8))
        areas.append(certainties * np.float32(4**level))

    radii = 2 ** ((np.arange(bin_count) + 0.5) / BINS_PER_OCTAVE)
    all_bins, all_areas = (kernels.to_host(xp.concatenate(parts, axis=1)) for parts in (bins, areas))
    estimates = []
    for own_bins, own_areas in zip(all_bins, all_areas, strict=True):
        cell_counts = np.bincount(own_bins, own_areas, bin_count) / radii**2
        evidence = gaussian_filter1d(cell_counts * radii**SIZE_POWER, MODE_SIGMA * BINS_PER_OCTAVE)
        estimates.append(SizeEstimate(float(radii[evidence.argmax()]), float(evidence.max())))
    return estimates


def cell_areas(
    kernels: Kernels, slices: Array, radii: tuple[float, float], polarities: Sequence[NormalisationRange]
) -> Array:
    """For each polarity, the area that cells of about these radii cover. They are in pixels along y and x."""
    count, height, width = slices.shape
    ry, rx = radii
    shape = count, math.ceil(height * MIDDLE_RADIUS / ry), math.ceil(width * MIDDLE_RADIUS / rx)
    image = Measurements.of(kernels, slices).filtered(kernels, lambda _, values: resample(kernels, values, shape))
    certainties, octaves = _cell_pixels(kernels, image, polarities)
    areas = (certainties * kernels.xp.exp(-(octaves**2))).sum(axis=1)
    return kernels.to_host(areas)


class NucleusEvidence(NamedTuple):
    fit: float  # the correlation of the image with where the network sees cells
    cover: float  # the share of the image that those take up


def nucleus_evidence(kernels: Kernels, plane: Array, levels: NormalisationRange) -> NucleusEvidence:
    """At the level of the pyramid that fits best."""
    best = NucleusEvidence(0, 0)
    for image in _pyramid(kernels, plane):
        certainties = kernels.to_host(_cell_pixels(kernels, image, [levels])[0][0])
        values = kernels.to_host(normalised(kernels.xp, image, levels)[:, ::READ_STRIDE, ::READ_STRIDE])
        values = np.nan_to_num(values).ravel()
        if np.ptp(values) > 0 and np.ptp(certainties) > 0:
            best = max(best, NucleusEvidence(float(np.corrcoef(certainties, values)[0, 1]), float(certainties.mean())))
    return best


def _cell_pixels(kernels: Kernels, image: Array, polarities: Sequence[NormalisationRange]) -> tuple[Array, Array]:
    """A row for each polarity: how much each pixel counts as a cell's, and its radius in octaves from MIDDLE_RADIUS."""
    xp = kernels.xp
    stack = xp.concatenate([normalised(xp, image, levels) for levels in polarities])
    outputs = network_named(kernels, "sizing")(xp.where(xp.isnan(stack), np.float32(0), stack))
    logits, octaves = xp.moveaxis(outputs[:, ::READ_STRIDE, ::READ_STRIDE], -1, 0).reshape(2, len(polarities), -1)
    log_probabilities = -xp.logaddexp(np.float32(0), -logits)
    return xp.exp(CERTAINTY_POWER * log_probabilities), octaves


def _pyramid(kernels: Kernels, slices: Array) -> Iterator[Array]:
    """float32, with NaN in large holes. Each level has half the side of the one before."""
    level = Measurements.of(kernels, slices)
    while True:
        yield level.filtered(kernels, lambda _, values: values.astype(np.float32, copy=False))
        values, measured = level
        count, height, width = values.shape
        halved = count, height // 2, width // 2
        if min(halved[1:]) < LEAST_LEVEL_SIDE:
            return
        measured_share = None if measured is None else resample(kernels, measured, halved)
        level = Measurements(resample(kernels, values, halved), measured_share)
