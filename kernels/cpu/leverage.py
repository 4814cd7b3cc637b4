"""Sampling a surface by the leverage of its normals; `cuda/leverage.cu` has the rules."""

import numpy as np

from voxlume.kernels.interface import MOST_LEVERAGE_PRODUCT, Surface

WHOLE_WEIGHT = 1 << 32


def sample_by_leverage(surface: Surface, count: int, ridge: float) -> Surface:
    assert 0 < len(surface.points) * count <= MOST_LEVERAGE_PRODUCT
    normals = surface.normals.T.astype(np.float64, order="C")
    scatter = normals @ normals.T / normals.shape[1] + ridge * np.eye(3)
    leverages = (np.linalg.inv(scatter) @ normals * normals).sum(axis=0)
    weight_so_far = ((leverages + ridge) * WHOLE_WEIGHT).astype(np.int64).cumsum()
    marks = (2 * np.arange(count) + 1) * weight_so_far[-1]
    marked = np.searchsorted(2 * count * weight_so_far, marks)
    marked = marked[np.diff(marked, prepend=-1) > 0]  # each once
    return Surface(surface.points.take(marked, axis=0), surface.normals.take(marked, axis=0))
