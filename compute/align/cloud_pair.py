"""Two clouds or meshes, and the points of them that are fitted."""

from typing import NamedTuple

import numpy as np

from voxlume.compute.align.scan import ScanPoints, extent_of
from voxlume.compute.geometry.meshes import area_of, surface_points
from voxlume.compute.geometry.points import PROBES
from voxlume.compute.model.data import Cloud, Mesh
from voxlume.compute.model.notes import NO_NOTES, Notes
from voxlume.kernels.interface import Array

LEAST_POINTS = 3  # that can hold a pose

# A mesh stands for points on its surface. They lie this many to the smaller scan's radius, so that a voxel has a few.
MESH_POINTS_IN_RADIUS = 75
MOST_MESH_POINTS = 1_000_000


class CloudPair(NamedTuple):
    source: Cloud  # of a mesh, its vertices
    target: Cloud | None  # None while the panel waits for it
    meshes: tuple[Mesh | None, Mesh | None] = (None, None)  # the source's and the target's surface
    notes: Notes = NO_NOTES

    @property
    def shapes(self) -> list[Array | Mesh]:
        """What is aligned: the source's points or its surface, and the target's if there is one."""
        clouds = (self.source, self.target)
        return [mesh or cloud.points for cloud, mesh in zip(clouds, self.meshes, strict=True) if cloud is not None]


def _radius_of(shape: Array | Mesh) -> float:
    return extent_of(surface_points(shape, PROBES).points if isinstance(shape, Mesh) else shape).radius


def scan_points(data: CloudPair) -> list[ScanPoints]:
    """The source's and the target's."""
    scans = []
    for shape in data.shapes:
        if isinstance(shape, Mesh):
            spacing = min(filter(None, map(_radius_of, data.shapes))) / MESH_POINTS_IN_RADIUS
            count = int(np.clip(area_of(shape) / spacing**2, PROBES, MOST_MESH_POINTS))
            scans.append(ScanPoints(*surface_points(shape, count)))
        else:
            scans.append(ScanPoints(shape))
    return scans
