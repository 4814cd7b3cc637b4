"""Clouds as the distance kernels take them: in float32 about a centre, and visited in blocks of neighbours."""

from collections.abc import Iterator

import numpy as np

from voxlume.compute.geometry.points import require_finite
from voxlume.compute.runtime.backends import put
from voxlume.kernels import progress
from voxlume.kernels.interface import Array, Kernels

BLOCK_POINTS = 1 << 20  # bounds the memory beside the result, and the time between two looks at Cancel


def centred(kernels: Kernels, points: Array, centre: Array, name: str) -> Array:
    """On the device. `name` is what an error calls them."""
    xp = kernels.xp
    local: Array = xp.empty(points.shape, np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        xp.subtract(put(kernels, points), xp.asarray(centre), out=local, casting="unsafe")
    require_finite(xp, local, name)
    return local


def blocks_of(kernels: Kernels, points: Array) -> Iterator[Array]:
    """Their indices, of which each comes once."""
    if not len(points):
        return
    order = kernels.spatial_order(points)
    for start in range(0, len(points), BLOCK_POINTS):
        progress.report("Measuring distances", start / len(points))
        yield order[start : start + BLOCK_POINTS]
