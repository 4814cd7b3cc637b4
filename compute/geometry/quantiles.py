"""Quantiles of a few thousand values, where NumPy's own spend longer on their options than a sort takes."""

from typing import Any

from voxlume.kernels.interface import Array


def sorted_quantile(values: Array, share: float) -> Any:
    """Of values that are sorted along the first axis, interpolated as by `np.quantile`."""
    place = share * (len(values) - 1)
    below = values[int(place)]
    above = values[min(int(place) + 1, len(values) - 1)]
    return below + (above - below) * (place % 1)
