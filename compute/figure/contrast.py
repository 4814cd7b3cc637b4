"""From image values to the bytes that a screen shows."""

import math
from collections.abc import Sequence

import numpy as np

from voxlume.compute.io.fill_values import is_measured
from voxlume.kernels.interface import Array

Span = tuple[float, float]  # the values that are shown as black and as white

PROBE_SHAPE = (8, 128, 128)  # the most voxels along z, y and x that are looked at; a lazy volume gives so few at once
CONTRAST_QUANTILES = (0.002, 0.999)  # shown as black and white; cells may fill very little of a volume
MOST_SPANS_BEYOND = 20  # a slider ends this far from the first span, so that a hot pixel leaves it usable


def thinned(voxels: Array, most: Sequence[int] = PROBE_SHAPE) -> Array:
    """Every few voxels, so that at most so many are left along the first axes."""
    steps = [math.ceil(side / count) for side, count in zip(voxels.shape, most, strict=False)]
    return voxels[tuple(slice(None, None, step) for step in steps)]


def automatic_span(probes: Array) -> tuple[Span, Span]:
    """The values that are shown at first, and about the range of all but far outliers."""
    values = probes[is_measured(probes)].astype(float)
    if not values.size:
        return (0, 1), (0, 1)
    lowest, highest = float(values.min()), float(values.max())
    # Few values have no quantile that an extreme one does not pull along, unless it is one of the values.
    black = float(np.quantile(values, CONTRAST_QUANTILES[0], method="higher"))
    white = float(np.quantile(values, CONTRAST_QUANTILES[1], method="lower"))
    if white <= black:
        return (lowest, highest), (lowest, highest)
    reach = MOST_SPANS_BEYOND * (white - black)
    return (black, white), (max(lowest, black - reach), min(highest, white + reach))


def to_bytes(values: Array, span: Span) -> Array:
    """Maps the span linearly onto 0 to 255, as contiguous uint8. Values outside are clipped, and NaN is black."""
    if values.dtype == np.uint8 and span == (0, 255):
        return np.ascontiguousarray(values)
    low, high = span
    # float32 holds values of up to 16 bits exactly, in half the memory.
    float_type: type = np.float32 if values.itemsize <= 2 else np.float64
    with np.errstate(all="ignore"):
        gain = float_type(255 / (high - low or 1))
        scaled = (values.astype(float_type) - float_type(low)) * gain
        scaled += float_type(0.5)  # so that the cast below rounds
    # Unlike clip, fmax replaces NaN.
    np.fmax(scaled, 0, out=scaled)
    np.fmin(scaled, 255, out=scaled)
    return np.asarray(scaled.astype(np.uint8, order="C"))
