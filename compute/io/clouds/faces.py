"""What the readers of meshes share. They give None for a file that has no faces."""

import numpy as np

from voxlume.compute.geometry.meshes import area_vectors, triangulate
from voxlume.compute.io.guards import Unreadable
from voxlume.compute.model.data import Mesh
from voxlume.kernels.interface import Array


def mesh_from_polygons(vertices: Array, corners: Array, counts: Array) -> Mesh | None:
    """The polygons' `corners` follow each other. Vertices that are not finite are left out, with their faces."""
    if len(corners) and (corners.min() < 0 or corners.max() >= len(vertices)):
        raise Unreadable(f"one of its faces names a vertex that is not among its {len(vertices):,}")
    with np.errstate(invalid="ignore"):
        vertices = vertices.astype(np.float64)
        faces = triangulate(vertices, corners.astype(np.int64), counts)
    is_finite: Array = np.asarray(np.isfinite(vertices).all(axis=1))
    new_indices = np.cumsum(is_finite) - 1
    mesh = Mesh(vertices[is_finite], new_indices[faces[is_finite[faces].all(axis=1)]])
    return mesh if area_vectors(mesh).any() else None
