"""The public functions."""

from typing import Any

import numpy as np

from voxlume.compute.backends import Backend, begin, host, put
from voxlume.compute.errors import SettingError
from voxlume.compute.points import as_points, require_finite
from voxlume.compute.sampling.sampler import Sampler, Sampling, as_float32
from voxlume.compute.sampling.settings import SampleSettings
from voxlume.kernels.interface import Array


def _steps(ends: Any, name: str) -> Array:
    """The sizes that cumulative ends stand for."""
    values = np.atleast_1d(host(ends))
    if values.ndim != 1 or not values.size or values.dtype.kind not in "iu":
        raise SettingError(f"{name} must be a whole number for each cloud, not {ends!r}.")
    steps = values.astype(np.int64)
    steps[1:] -= steps[:-1].copy()
    if steps.min() < 0:
        raise SettingError(f"{name} cannot be negative, nor fall from one cloud to the next: it is cumulative.")
    return steps


def farthest_point_sample(points: Any, count: Any, *, offsets: Any = None, backend: Backend = "auto") -> Array:
    """The int64 indices of `count` points, each the farthest from those before it, starting with the first.

    For a batch, `offsets` has the end of each cloud in `points`, and `count` the end of each one's picks in the result.
    """
    points = as_points(points, "points", least=0)
    sizes, counts = _steps(len(points) if offsets is None else offsets, "offsets"), _steps(count, "count")
    ends = sizes.cumsum()
    if ends[-1] != len(points):
        raise SettingError(f"offsets must end at the number of points, {len(points)}, not at {ends[-1]}.")
    if len(counts) != len(sizes):
        raise SettingError(f"count needs one cumulative end for each of the {len(sizes)} clouds, not {len(counts)}.")
    if (over := counts > sizes).any():
        cloud = over.argmax()
        raise SettingError(f"count asks for {counts[cloud]} points of cloud {cloud}, which has {sizes[cloud]}.")
    call = begin(backend, points)
    if not counts.any():
        return call.give(np.zeros(0, np.int64))
    points = as_float32(call.kernels.xp, put(call.kernels, points), ends)
    require_finite(call.kernels.xp, points, "points")
    return call.give(call.kernels.farthest_points(points, ends, counts, 0, -1.0)[0])


def sample_cloud(cloud: Any, settings: SampleSettings | None = None, *, backend: Backend = "auto") -> Sampling:
    """Choose evenly spread points of a `Cloud` or an (N, 3) array."""
    points = as_points(cloud, "cloud")
    call = begin(backend, points)
    sampling = Sampler(call.kernels, points).sample(settings or SampleSettings())
    return Sampling(call.give(sampling.indices), call.give(sampling.radii))
