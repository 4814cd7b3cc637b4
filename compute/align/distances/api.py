"""The public function of signed distances."""

from functools import partial
from typing import Any

from voxlume.compute.align.distances.m3c2 import m3c2
from voxlume.compute.align.distances.result import SurfaceComparison
from voxlume.compute.align.distances.settings import CompareSettings
from voxlume.compute.align.distances.to_mesh import distances_to_mesh
from voxlume.compute.align.units import check_units
from voxlume.compute.geometry.meshes import checked_mesh
from voxlume.compute.geometry.points import as_points, cloud_with_points
from voxlume.compute.model.data import Cloud, Mesh
from voxlume.compute.model.errors import DataError
from voxlume.compute.runtime.backends import Backend, backend_for, kernels_for, located_like

DEFAULTS = CompareSettings()
LEAST_GPU_POINTS = 1500  # in both surfaces and the places together: the CPU is faster with fewer; measured


def _as_cloud(cloud: Any, name: str) -> Cloud:
    points = as_points(cloud.vertices if isinstance(cloud, Mesh) else cloud, name)
    return cloud_with_points(cloud, points)


def compare_surfaces(
    reference: Any,
    compared: Any,
    settings: CompareSettings | None = None,
    *,
    at: Any = None,
    normals: Any = None,
    backend: Backend = "auto",
) -> SurfaceComparison:
    """Measure how far a cloud lies from a reference, with a sign, and where that is more than their noise.

    Between clouds it is M3C2. To a mesh it is the exact distance to the nearest point of any triangle, positive outside.

    Parameters
    ----------
    reference : Cloud, Mesh or array
        (N, 3), all finite.
    compared : Cloud, Mesh or array
        Likewise, in the same frame and unit. Of a mesh, the vertices are taken.
    settings : CompareSettings, optional
        By default the radii and the depth follow from the clouds.
    at : Cloud or array, optional
        (K, 3) places to measure at, in place of the compared points.
    normals : array, optional
        For each place, the direction to measure along, in place of the reference cloud's normal.
    backend : {"auto", "cuda", "cpu"}
        Where to compute.

    Returns
    -------
    SurfaceComparison
        The `.distances`, their `.uncertainty`, and which are `.significant`.

    References
    ----------
    Lague, Brodu and Leroux (2013), Accurate 3D comparison of complex topography with terrestrial laser scanner.

    Examples
    --------
    Ground that has risen by 5 cm:

    >>> ground = np.random.default_rng(0).normal(0, (1, 1, 0.005), (5000, 3))
    >>> result = compare_surfaces(ground, ground + (0, 0, 0.05), at=[[0.0, 0.0, 0.0]])
    >>> round(float(result.distances[0]), 2), result.significant
    (0.05, array([ True]))
    """
    compared = _as_cloud(compared, "the compared cloud")
    places = compared.points if at is None else as_points(at, "at", least=0)
    if normals is not None:
        normals = as_points(normals, "normals", least=0)
        if isinstance(reference, Mesh):
            raise DataError("The distance to a mesh is that to its nearest point, and takes no normals.")
        if len(normals) != len(places):
            raise DataError(f"normals must have a row for each of the {len(places):,} places, not {len(normals):,}.")
    check_units({"reference": reference, "compared cloud": compared})

    if not isinstance(reference, Mesh):
        reference = _as_cloud(reference, "the reference")
        backend = backend_for(backend, [reference.points, compared.points, places], 3 * LEAST_GPU_POINTS)
    kernels = kernels_for(backend)
    if isinstance(reference, Mesh):
        result = distances_to_mesh(kernels, checked_mesh(reference, "the reference"), places)
    else:
        cores = None if at is None else places
        result = m3c2(kernels, reference, compared, settings or DEFAULTS, cores, normals)
    return result.with_arrays(partial(located_like, places))
