"""Two clouds or meshes, and the points of them that are fitted."""

from typing import NamedTuple

import numpy as np

from voxlume.compute.align.scan import ScanPoints, extent_of
from voxlume.compute.align.settings import AlignSettings
from voxlume.compute.geometry.classes import class_name, classes_in, classes_of
from voxlume.compute.geometry.meshes import area_of, surface_points
from voxlume.compute.geometry.points import PROBES, is_in_box
from voxlume.compute.model.data import Cloud, Mesh
from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.notes import NO_NOTES, Notes
from voxlume.compute.runtime.backends import host, located_like
from voxlume.kernels.interface import Array

LEAST_POINTS = 3  # that can hold a pose

# A mesh stands for points on its surface. They lie this many to the smaller scan's radius, so that a voxel has a few.
MESH_POINTS_IN_RADIUS = 75
MOST_MESH_POINTS = 1_000_000
SHOWN_MESH_POINTS = 300_000  # about one for each pixel that a mesh covers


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


def points_of_mesh(mesh: Mesh) -> Array:
    """Those that stand for it where points are coloured, picked or compared: some on its surface, and its vertices."""
    return np.concatenate((surface_points(mesh, SHOWN_MESH_POINTS).points, mesh.vertices))


def _radius_of(shape: Array | Mesh) -> float:
    return extent_of(surface_points(shape, PROBES).points if isinstance(shape, Mesh) else shape).radius


def fitted_points(data: CloudPair, settings: AlignSettings) -> tuple[ScanPoints, ScanPoints]:
    """The source's and the target's."""
    assert data.target is not None
    source_shape, target_shape = shapes = data.shapes
    if settings.classes is not None:
        source_shape = _of_classes(source_shape, data.source, "source", settings.classes)
        target_shape = _of_classes(target_shape, data.target, "target", settings.classes)
        if source_shape is shapes[0] and target_shape is shapes[1]:
            raise SettingError("Classes are chosen, but neither cloud has a classification.")
    source = _as_points(source_shape, target_shape)
    target = _as_points(target_shape, source_shape)
    return source, target if settings.region is None else _in_region(target, settings.region)


def points_to_fit(cloud: Cloud, mesh: Mesh | None, name: str, classes: tuple[int, ...] | None) -> Array:
    """Of one scan by itself."""
    if mesh is not None:
        return _as_points(mesh, mesh).points
    points = cloud.points if classes is None else _of_classes(cloud.points, cloud, name, classes)
    assert not isinstance(points, Mesh)
    return points


def _as_points(shape: Array | Mesh, other: Array | Mesh) -> ScanPoints:
    if not isinstance(shape, Mesh):
        return ScanPoints(shape)
    radius = _radius_of(shape)
    spacing = min(radius, _radius_of(other) or radius) / MESH_POINTS_IN_RADIUS
    count = int(np.clip(area_of(shape) / spacing**2, PROBES, MOST_MESH_POINTS))
    return ScanPoints(*surface_points(shape, count))


def _of_classes(shape: Array | Mesh, cloud: Cloud, name: str, wanted: tuple[int, ...]) -> Array | Mesh:
    classes = classes_of(cloud)
    if isinstance(shape, Mesh) or classes is None:
        return shape
    chosen = np.flatnonzero(np.isin(host(classes), wanted))
    if len(chosen) < LEAST_POINTS:
        present = ", ".join(map(class_name, classes_in(cloud)))
        raise SettingError(f"The {name} has {len(chosen)} points of the chosen classes. Its classes are: {present}.")
    return shape[located_like(shape, chosen)]


def _in_region(target: ScanPoints, region: tuple[float, ...]) -> ScanPoints:
    is_inside = is_in_box(target.points, region)
    points = target.points[is_inside]
    if len(points) < LEAST_POINTS:
        raise SettingError(f"The target has {len(points)} points in the region {region}, which is too few to fit to.")
    return ScanPoints(points, None if target.facet_normals is None else target.facet_normals[is_inside])
