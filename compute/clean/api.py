"""The public function of cleaning."""

from typing import Any

from voxlume.compute.clean.cleaner import Cleaner
from voxlume.compute.clean.settings import CleanSettings
from voxlume.compute.geometry.points import as_points, cloud_with_points, require_finite
from voxlume.compute.runtime.backends import Backend, backend_for, kernels_for, located_like, put
from voxlume.kernels.interface import Array

DEFAULTS = CleanSettings()
LEAST_GPU_POINTS = 6000  # the CPU is faster with fewer; measured


def clean_cloud(cloud: Any, settings: CleanSettings | None = None, *, backend: Backend = "auto") -> Array:
    """Find the points that stay once strays, other classes, and values outside some ranges are removed.

    Parameters
    ----------
    cloud : Cloud or array
        (N, 3), all finite. Classes and the ranges of fields need a `Cloud` that has those.
    settings : CleanSettings, optional
        By default nothing is removed.
    backend : {"auto", "cuda", "cpu"}
        Where to compute.

    Returns
    -------
    array of int64
        The indices that stay, in rising order. `cloud.take(indices)` is the clean cloud.

    References
    ----------
    Strays are found by the statistical filter of Rusu and others (2008), with a lower bound on its limit.

    Examples
    --------
    >>> floor = np.indices((10, 10, 1)).reshape(3, -1).T
    >>> stay = clean_cloud(np.vstack(([4, 4, 30], floor)), CleanSettings(strays=True))
    >>> len(stay), stay[:3]
    (100, array([1, 2, 3]))
    """
    points = as_points(cloud, "cloud", least=0)
    kernels = kernels_for(backend_for(backend, [points], 3 * LEAST_GPU_POINTS))
    require_finite(kernels.xp, put(kernels, points), "the cloud")
    checked = cloud_with_points(cloud, points)
    stays = Cleaner(kernels, checked, "the cloud", cache=None).stays(settings or DEFAULTS)
    return located_like(points, kernels.xp.flatnonzero(stays))
