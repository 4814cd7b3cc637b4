"""Choosing a few of many things, such as the files or the time points that a radius is estimated from."""

import numpy as np


def evenly_spaced(count: int, most: int) -> list[int]:
    """At most so many of the indices below `count`, with the first and the last among them."""
    return sorted(set(np.linspace(0, count - 1, most).round().astype(int).tolist()))
