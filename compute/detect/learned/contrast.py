"""Bringing any image to the gray values that the networks were trained on: bright cells of about 1, on a ground of 0."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from voxlume.compute.io.fill_values import is_measured
from voxlume.compute.runtime.backends import host
from voxlume.kernels.interface import Array

MOST_PROBES = 40_000  # voxels from which the levels are taken
GROUND_SHARE = 0.02  # of the voxels lie below the ground's level...
BRIGHT_SHARE = 0.002  # ...and this share above that of the cells
# Where cells are rarer than that, their level is at least a part of the one above which only this share lies.
RARE_SHARE = 0.0001
RARE_PART = 0.25
MOST_FILL_SHARE = 0.5  # zeros that are fewer than this are a border or a mask, and not the ground

# Of red, green and blue. Haematoxylin and other nuclear stains absorb red, which eosin lets through.
STAIN_WEIGHTS = (0.75, 0.25, 0.0)
LEAST_LIT_GROUND = 0.35  # in a picture by transmitted light, the median is at least this share of the brightest values


class NormalisationRange(NamedTuple):
    """The gray values that become 0 and 1. For dark cells, the second is the lower."""

    ground: float
    cells: float

    @property
    def sign(self) -> int:
        return 1 if self.cells > self.ground else -1


@lru_cache(maxsize=64)
def probe_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Along each axis, how far apart the voxels lie that the levels are taken from."""
    strides = [1] * len(shape)
    while math.prod(-(-side // stride) for side, stride in zip(shape, strides, strict=True)) > MOST_PROBES:
        longest = max(range(len(shape)), key=lambda axis: shape[axis] / strides[axis])
        strides[longest] += 2 + strides[longest] // 16 * 2  # odd, so that they do not follow a sensor's columns
    return tuple(strides)


def probes_of(image: Array) -> Array:
    return image[tuple(slice(None, None, stride) for stride in probe_strides(image.shape))]


def probes_on_host(image: Array) -> Array:
    """float32, with NaN for holes."""
    probes = host(probes_of(image))
    return np.where(is_measured(probes), probes, np.float32(np.nan)).astype(np.float32, copy=False)


def normalisation_ranges(probes: Array, signs: Sequence[int]) -> list[NormalisationRange]:
    """From values on the host, with NaN for holes. A sign is 1 for bright cells and -1 for dark ones."""
    values = np.sort(probes, axis=None)  # NaN comes last
    values = values[: np.count_nonzero(~np.isnan(values))]
    measured = values[values != 0]
    if len(measured) > (1 - MOST_FILL_SHARE) * len(values) and _differ(measured[0], measured[-1]):
        values = measured
    return [_normalisation_range(values[::sign], sign) for sign in signs]


def _normalisation_range(values: Array, sign: int) -> NormalisationRange:
    """The values are sorted from the ground to the cells."""
    if not len(values):
        return NormalisationRange(0, sign)
    shares = (GROUND_SHARE, 1 - BRIGHT_SHARE, 1 - RARE_SHARE, 1)
    ground, bright, rare, brightest = (sign * float(values[round(share * (len(values) - 1))]) for share in shares)
    usual = max(bright, ground + RARE_PART * (rare - ground))
    in_flat_image = ground + max(abs(ground), 1)
    cells = next(level for level in (usual, brightest, in_flat_image) if _differ(ground, level))
    return NormalisationRange(sign * ground, sign * cells)


def _differ(first: float, second: float) -> bool:
    """By more than the rounding of a filter."""
    return not math.isclose(first, second, rel_tol=2e-6, abs_tol=1e-30)


def normalised(xp: Any, image: Array, levels: NormalisationRange) -> Array:
    """float32, with values far beyond the levels compressed. NaN stays NaN."""
    scaled = image - np.float32(levels.ground)
    scaled *= np.float32(1 / (levels.cells - levels.ground))
    compressed: Array = xp.arcsinh(scaled, out=scaled)
    return compressed


def is_stained(gray_probes: Array) -> bool:
    """Whether a colour picture is by transmitted light. In one of fluorescence, most pixels are dark."""
    measured = gray_probes[~np.isnan(gray_probes)]
    if not measured.size:
        return False
    median, brightest = np.quantile(measured, (0.5, 1 - BRIGHT_SHARE))
    return bool(median > LEAST_LIT_GROUND * brightest)


def nuclear_stain(colours: Array, weights: Sequence[float] = STAIN_WEIGHTS) -> Array:
    """The gray in which stained nuclei differ most from the tissue around them. They are dark in it."""
    red, green, blue = (colours[..., channel] * np.float32(weight) for channel, weight in enumerate(weights))
    gray: Array = (red + green + blue).astype(np.float32, copy=False)
    return gray
