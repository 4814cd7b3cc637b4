"""The tables that are cheap enough to make on the host."""

import numpy as np

from voxlume.kernels.interface import Array


def percentile_levels(counts: Array, low: float, high: float) -> tuple[int, int]:
    """The first level with more than `low` percent of the pixels at or below it, and the first with at least `high`."""
    below = np.cumsum(counts)
    first = np.searchsorted(below, below[-1] * low / 100, side="right")
    return min(int(first), counts.size - 1), int(np.searchsorted(below, below[-1] * high / 100))


def stretch_table(counts: Array, low: float, high: float, gamma: float) -> Array:
    levels = np.arange(counts.size)
    black, white = percentile_levels(counts, low, high)
    if white <= black:  # nearly all pixels have one value
        black, white = percentile_levels(counts, 0, 100)
    if white <= black:
        return levels
    return np.asarray(np.rint(((levels - black) / (white - black)).clip(0, 1) ** gamma * (counts.size - 1)))


def match_table(counts: Array, reference_counts: Array, reference_levels: Array) -> Array:
    """Sends each level to the reference's level of the same cumulative share, interpolating between those present."""
    present = np.flatnonzero(reference_counts)
    if not counts.any() or not present.size:
        return np.arange(counts.size)
    shares = np.cumsum(reference_counts)[present] / reference_counts.sum()
    return np.asarray(np.rint(np.interp(np.cumsum(counts) / counts.sum(), shares, reference_levels[present])))
