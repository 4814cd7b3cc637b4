"""Look-up tables for the percentile stretch and for histogram matching.

Each is made from a histogram on the host, where it costs little, and has one output level for each input level.
"""

import numpy as np

from voxlume.kernels.interface import Array


def percentile_levels(counts: Array, low: float, high: float) -> tuple[int, int]:
    """The first level with more than `low` percent of the pixels at or below it, and the first with at least `high`."""
    cumulative = np.cumsum(counts)
    total = cumulative[-1]
    low_level = int(np.searchsorted(cumulative, total * low / 100, side="right"))
    high_level = int(np.searchsorted(cumulative, total * high / 100))
    return min(low_level, counts.size - 1), high_level


def stretch_levels(counts: Array, low: float, high: float) -> tuple[int, int]:
    """The levels that become black and white, for those percentiles. They are equal if all pixels are."""
    black, white = percentile_levels(counts, low, high)
    return (black, white) if white > black else percentile_levels(counts, 0, 100)


def stretch_table(size: int, black: float, white: float, gamma: float) -> Array:
    """Linear between those levels, then raised to the power `gamma`."""
    levels = np.arange(size)
    if white <= black:
        return levels
    brightness = ((levels - black) / (white - black)).clip(0, 1)
    return np.asarray(np.rint(brightness**gamma * (size - 1)))


def match_table(counts: Array, reference_counts: Array, reference_levels: Array) -> Array:
    """Sends each level to the reference's level of the same cumulative share, interpolating between those present."""
    present = np.flatnonzero(reference_counts)
    if not counts.any() or not present.size:
        return np.arange(counts.size)
    reference_cdf = np.cumsum(reference_counts)[present] / reference_counts.sum()
    cdf = np.cumsum(counts) / counts.sum()
    return np.asarray(np.rint(np.interp(cdf, reference_cdf, reference_levels[present])))
