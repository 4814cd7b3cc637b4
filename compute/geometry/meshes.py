"""Meshes: checking them, cutting polygons into triangles, and spreading points over a surface."""

from typing import NamedTuple

import numpy as np

from voxlume.compute.model.data import Mesh
from voxlume.compute.model.errors import DataError
from voxlume.compute.runtime.backends import as_array, host
from voxlume.kernels.interface import Array

# The multiples of these spread evenly over a square. They are 1/g and 1/g^2, where g^3 = g + 1.
SQUARE_STEPS = np.array([0.7548776662466927, 0.5698402909980532])
QUICKLY_CHECKED_FACES = 100  # if one of the first has an area, the others need no look


class SurfacePoints(NamedTuple):
    points: Array  # float64
    normals: Array  # float32: their triangles'


def checked_mesh(mesh: Mesh, name: str) -> Mesh:
    """On the host, in float64. `name` is what error messages call it."""
    vertices = host(as_array(mesh.vertices, f"The vertices of {name}")).astype(np.float64, copy=False)
    faces = host(as_array(mesh.faces, f"The faces of {name}"))
    if vertices.ndim != 2 or vertices.shape[1] != 3:
        raise DataError(f"The vertices of {name} must have the shape (N, 3), not {vertices.shape}.")
    if faces.ndim != 2 or faces.shape[1] != 3 or faces.dtype.kind not in "iu" or not len(faces):
        raise DataError(
            f"The faces of {name} must be whole numbers of the shape (M, 3), not {faces.dtype} {faces.shape}."
        )
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise DataError(f"A face of {name} names a vertex that is not among its {len(vertices):,}.")
    if not np.isfinite(vertices).all():
        raise DataError(f"A vertex of {name} is NaN or infinite.")
    checked = Mesh(vertices, faces)
    first_faces = Mesh(vertices, faces[:QUICKLY_CHECKED_FACES])
    if not (area_vectors(first_faces).any() or area_vectors(checked).any()):
        raise DataError(f"The faces of {name} have no area.")
    return checked


def area_vectors(mesh: Mesh) -> Array:
    """Each triangle's normal, as long as the triangle is large."""
    a, b, c = (mesh.vertices[corners] for corners in mesh.faces.T)
    return np.asarray(np.cross(b - a, c - a) / 2)


def area_of(mesh: Mesh) -> float:
    return float(np.linalg.norm(area_vectors(mesh), axis=1).sum())


def surface_points(mesh: Mesh, count: int) -> SurfacePoints:
    """Each triangle gets its share by area. No random numbers are drawn."""
    vectors = area_vectors(mesh)
    areas = np.linalg.norm(vectors, axis=1)
    areas_so_far = np.cumsum(areas)
    triangles = np.searchsorted(areas_so_far, (np.arange(count) + 0.5) / count * areas_so_far[-1])

    # Points of a square, whose one half is folded onto the other
    weights = (np.arange(count)[:, None] * SQUARE_STEPS + 0.5) % 1
    is_folded = weights.sum(axis=1) > 1
    weights[is_folded] = 1 - weights[is_folded]

    a, b, c = (mesh.vertices[corners] for corners in mesh.faces[triangles].T)
    points = a + weights[:, :1] * (b - a) + weights[:, 1:] * (c - a)
    normals = vectors[triangles] / areas[triangles, None]
    return SurfacePoints(points, normals.astype(np.float32))


def triangulate(vertices: Array, corners: Array, counts: Array) -> Array:
    """(M, 3), from polygons whose `corners` follow each other, and which have these `counts` of them."""
    starts = np.cumsum(counts) - counts
    triangles = [np.empty((0, 3), np.int64)]
    for count in np.unique(counts[counts >= 3]):
        polygons = corners[starts[counts == count, None] + np.arange(count)]
        fans = np.stack(np.broadcast_arrays(polygons[:, :1], polygons[:, 1:-1], polygons[:, 2:]), axis=2)
        if count == 3:
            triangles.append(fans[:, 0])
            continue
        # A fan about the first corner covers its polygon, unless some of its triangles face the other way.
        vectors = area_vectors(Mesh(vertices, fans.reshape(-1, 3))).reshape(fans.shape)
        normals = vectors.sum(axis=1)
        is_folded = ((vectors * normals[:, None]).sum(axis=2) < 0).any(axis=1)
        triangles.append(fans[~is_folded].reshape(-1, 3))
        for polygon, normal in zip(polygons[is_folded], normals[is_folded], strict=True):
            triangles.append(polygon[_clip_ears(vertices[polygon], normal)])
    return np.concatenate(triangles)


def _clip_ears(outline: Array, normal: Array) -> Array:
    """(M, 3) indices into a concave outline. The triangles face along the normal."""
    import mapbox_earcut

    seen_along_axis = np.delete(outline - outline[0], abs(normal).argmax(), axis=1)
    ends = np.array([len(outline)], np.uint32)
    triangles: Array = mapbox_earcut.triangulate_float64(np.ascontiguousarray(seen_along_axis), ends).reshape(-1, 3)
    faces_away = area_vectors(Mesh(outline, triangles)) @ normal < 0
    return np.where(faces_away[:, None], triangles[:, ::-1], triangles)
