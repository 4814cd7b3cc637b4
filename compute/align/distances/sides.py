"""Which side of a reference cloud is the positive one."""

import numpy as np

from voxlume.compute.geometry.cloud_metadata import sensor_poses_of
from voxlume.compute.model.data import Cloud
from voxlume.compute.runtime.backends import put
from voxlume.kernels.interface import Array, Kernels

DIRECTIONS = {"x": (1, 0, 0), "y": (0, 1, 0), "up": (0, 0, 1)}


class PositiveSide:
    """Its `rule` is the setting `orientation`, with "normals", "scanner" or "up" in place of "auto"."""

    def __init__(self, kernels: Kernels, rule: str, reference: Cloud, compared: Cloud, centre: Array) -> None:
        self._kernels = kernels
        stated = [pose for cloud in (reference, compared) for pose in sensor_poses_of(cloud) if pose.stated]
        of_reference = [pose for pose in sensor_poses_of(reference) if pose.stated]
        scanners = np.reshape([pose.matrix[:3, 3] - centre for pose in of_reference or stated], (-1, 3))
        has_normals = reference.normals is not None and bool(reference.normals.any())
        self.rule = rule
        if rule == "auto":
            self.rule = "normals" if has_normals else "scanner" if len(scanners) else "up"
        self._scanners = kernels.to_device(scanners.astype(np.float32))
        self._normals = (
            put(kernels, reference.normals) if self.rule == "normals" and reference.normals is not None else None
        )

    def directions(self, cores: Array, partners: Array) -> Array:
        """A vector towards it, for cores about the reference's centre, with the indices of their nearest points there."""
        kernels = self._kernels
        if self._normals is not None:
            return self._normals.take(partners, axis=0)
        if self.rule == "scanner":
            nearest, _ = kernels.nearest(kernels.point_tree(self._scanners), cores)
            return self._scanners.take(nearest, axis=0) - cores
        if self.rule in DIRECTIONS:
            return kernels.to_device(np.array(DIRECTIONS[self.rule], np.float32))
        return cores if self.rule == "outwards" else -cores
