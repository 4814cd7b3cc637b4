"""The public functions of sampling."""

from dataclasses import replace
from itertools import accumulate
from operator import gt, sub
from typing import Any

import numpy as np

from voxlume.compute.geometry.meshes import checked_mesh
from voxlume.compute.geometry.origin import as_float32
from voxlume.compute.geometry.points import as_points, cloud_with_points, require_finite
from voxlume.compute.geometry.pose import move_points
from voxlume.compute.geometry.reference_system import in_one_unit
from voxlume.compute.model.data import Cloud, Mesh
from voxlume.compute.model.errors import FileWarning, SettingError
from voxlume.compute.model.notes import warn
from voxlume.compute.runtime.backends import Backend, backend_for, host, kernels_for, located_like, put
from voxlume.compute.runtime.executor import direct_executor
from voxlume.compute.sample import pipeline
from voxlume.compute.sample.sampler import Sampling
from voxlume.compute.sample.settings import SampleSettings
from voxlume.kernels.interface import Array

DEFAULTS = SampleSettings()
LEAST_GPU_POINTS = 10_000  # the CPU is faster with fewer; measured


def _sizes_from(ends: Any, name: str) -> list[int]:
    """The sizes that cumulative ends stand for. They are a list, which for a few numbers is quicker than NumPy."""
    values = host(ends)
    if values.ndim > 1 or not values.size or values.dtype.kind not in "iu":
        raise SettingError(f"{name} must be a whole number for each cloud, not {ends!r}.")
    bounds = [0, *values.ravel().tolist()]
    sizes = list(map(sub, bounds[1:], bounds))
    if min(sizes) < 0:
        raise SettingError(f"{name} cannot be negative, nor fall from one cloud to the next: it is cumulative.")
    return sizes


def farthest_point_sample(points: Any, count: Any, *, offsets: Any = None, backend: Backend = "auto") -> Array:
    """Pick the first point, and then again and again the point that is farthest from all picked before.

    Distances are float32, and a tie goes to the lowest index, so both back ends give the same picks.

    Parameters
    ----------
    points : array or Cloud
        (N, 3), all finite. For a batch, the clouds follow each other.
    count : int or array of int
        How many to pick. For a batch, the end of each cloud's picks in the result.
    offsets : array of int, optional
        For a batch, the end of each cloud in `points`.
    backend : {"auto", "cuda", "cpu"}
        Where to compute.

    Returns
    -------
    array of int64
        The picks in order, counted from the start of `points`.

    References
    ----------
    The greedy rule is that of DGL's `farthest_point_sampler`, with a fixed first point:
    https://www.dgl.ai/dgl_docs/_modules/dgl/geometry/fps.html

    Examples
    --------
    >>> line = np.array([[x, 0, 0] for x in range(9)])
    >>> farthest_point_sample(line, 3)
    array([0, 8, 4])
    >>> farthest_point_sample(line, [2, 4], offsets=[5, 9])
    array([0, 4, 5, 8])
    """
    cloud = points
    points = as_points(cloud, "points", least=0)
    sizes = _sizes_from(len(points) if offsets is None else offsets, "offsets")
    counts = _sizes_from(count, "count")
    if sum(sizes) != len(points):
        raise SettingError(f"offsets must end at the number of points, {len(points)}, not at {sum(sizes)}.")
    if len(counts) != len(sizes):
        raise SettingError(f"count needs one cumulative end for each of the {len(sizes)} clouds, not {len(counts)}.")
    too_many = list(map(gt, counts, sizes))
    if any(too_many):
        index = too_many.index(True)
        raise SettingError(f"count asks for {counts[index]} points of cloud {index}, which has {sizes[index]}.")

    kernels = kernels_for(backend_for(backend, [points], 3 * LEAST_GPU_POINTS))
    if not any(counts):
        return located_like(points, np.zeros(0, np.int64))
    ends = np.array(list(accumulate(sizes)))
    if measuring := pipeline.describe_measuring(cloud):
        warn(measuring, FileWarning, stacklevel=2)
    coordinates = as_float32(kernels.xp, in_one_unit(kernels.xp, put(kernels, points), cloud), ends)
    picks, _ = kernels.farthest_points(coordinates, ends, np.array(counts), 0, -1.0)
    require_finite(kernels.xp, coordinates, "points")  # afterwards, so that a GPU is not kept waiting for it
    return located_like(points, picks)


def sample_cloud(cloud: Any, settings: SampleSettings | None = None, *, backend: Backend = "auto") -> Sampling:
    """Choose evenly spread points of a cloud by farthest point sampling, up to a count, a fraction or a spacing.

    Parameters
    ----------
    cloud : Cloud, Mesh or array
        (N, 3), all finite. A cloud in longitude and latitude is measured in metres, with a `FileWarning`.
        Of a mesh the vertices are sampled, or with the setting `surface` its surface.
    settings : SampleSettings, optional
        By default 1000 points are picked, and nothing is cleaned away. The indices count all the cloud's points.
    backend : {"auto", "cuda", "cpu"}
        Where to compute.

    Returns
    -------
    Sampling
        The picks' `.indices` in order, and in `.radii` the covering radius after each.

    See Also
    --------
    farthest_point_sample : The same picks, for batches of clouds.

    Examples
    --------
    >>> line = Cloud(np.array([[x, 0.0, 0.0] for x in range(9)]))
    >>> sampling = sample_cloud(line, SampleSettings(spacing=2))
    >>> sampling.radii
    array([8., 4., 2.])
    >>> line.take(sampling.indices).points[:, 0]
    array([0., 8., 4.])
    """
    if isinstance(cloud, Mesh):
        mesh = checked_mesh(cloud, "the mesh")
        data = pipeline.SampleInput([Cloud(mesh.vertices)], {0: pipeline.MeshSurface(mesh)})
    else:
        points = as_points(cloud, "cloud")
        data = pipeline.SampleInput([cloud_with_points(cloud, points)])
        backend = backend_for(backend, [points], 3 * LEAST_GPU_POINTS)
    result = pipeline.run(data, settings or DEFAULTS, direct_executor(backend))
    for warning in result.notes.warnings:
        warn(warning.text, FileWarning, stacklevel=2)
    (sampling,) = result.ordered()
    if not data.surfaces and not result.normalizations():
        return sampling
    points = host(result.data.clouds[0].points[sampling.indices])
    for normalization in result.normalizations():
        points = move_points(points, normalization.matrix)
    return replace(sampling, points=located_like(sampling.indices, points))
