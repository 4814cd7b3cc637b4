"""Samples as networks want them: of one count, centred and scaled. It runs on the host."""

from typing import NamedTuple

import numpy as np

from voxlume.compute.model.errors import SettingError
from voxlume.compute.runtime.backends import host, located_like
from voxlume.compute.sample.sampler import Sampling
from voxlume.kernels.interface import Array

MOST_PADDED = 100_000_000  # samples


class Normalization(NamedTuple):
    """A point p becomes `(p - centre) * scale`."""

    centre: Array
    scale: float

    @classmethod
    def of(cls, points: Array, into: str) -> "Normalization":
        points = host(points).astype(np.float64)
        if into == "sphere":
            centre = points.mean(axis=0)
            reach = np.linalg.norm(points - centre, axis=1).max()
        else:
            centre = (points.min(axis=0) + points.max(axis=0)) / 2
            reach = abs(points - centre).max()
        return cls(centre, float(1 / (reach or 1)))

    @property
    def matrix(self) -> Array:
        matrix = np.diag((self.scale, self.scale, self.scale, 1))
        matrix[:3, 3] = -self.scale * self.centre
        return matrix


def padded(sampling: Sampling, count: int) -> Sampling:
    """The samples begin again from the first, and the radius stays at its last."""
    if len(sampling.indices) >= count:
        return sampling
    if count > MOST_PADDED:
        raise SettingError(f"Samples are padded to at most {MOST_PADDED:,}, not to {count:,}.")
    indices = np.resize(host(sampling.indices), count)
    radii = np.pad(host(sampling.radii), (0, count - len(sampling.radii)), mode="edge")
    return Sampling(located_like(sampling.indices, indices), located_like(sampling.radii, radii))
