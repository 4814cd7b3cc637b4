"""PLY as a mesh. trimesh reads triangles, which is what scanners write.

It refuses binary faces that differ in size, folds concave ones over, and takes a truncated text file for a whole one.
So any file that does not give it one triangle for each face is read here, a record at a time.
"""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from voxlume.compute.io.clouds.columns import POINTS, find_roles
from voxlume.compute.io.clouds.faces import mesh_from_polygons
from voxlume.compute.io.clouds.ply import Element, read_header, read_lists, read_vertices, skip_element
from voxlume.compute.io.guards import Unreadable
from voxlume.compute.model.data import Mesh
from voxlume.kernels.interface import Array

CORNER_LISTS = ("vertex_indices", "vertex_index")


def read_ply_mesh(path: Path) -> Mesh | None:
    with path.open("rb") as file:
        byte_order, elements = read_header(file)
        counts = {element.name: element.record_count for element in elements}
        if not counts.get("face") or not counts.get("vertex"):
            return None
        triangles = _read_triangles(path, counts["face"])
        vertices = None
        polygons = None if triangles is None else (triangles.ravel(), np.full(len(triangles), 3))
        for element in elements:
            if element.name == "vertex":
                vertices = _coordinates(read_vertices(file, element, byte_order))
            elif element.name == "face" and polygons is None:
                polygons = _read_polygons(file, element, byte_order)
            else:
                skip_element(file, element, byte_order)
            if vertices is not None and polygons is not None:
                return mesh_from_polygons(vertices, *polygons)
    return None


def _coordinates(columns: dict[str, Array]) -> Array:
    roles = find_roles(columns)
    return np.column_stack([columns[roles[axis]] for axis in POINTS])


def _read_triangles(path: Path, face_count: int) -> Array | None:
    from trimesh.exchange.ply import load_ply

    try:
        with path.open("rb") as file:
            faces = np.asarray(load_ply(file, fix_texture=False, skip_materials=True)["faces"])
    except Exception:  # it raises many types, and none names the cause
        return None
    return faces if faces.shape == (face_count, 3) else None


def _read_polygons(file: BinaryIO, faces: Element, byte_order: str) -> tuple[Array, Array]:
    """All their corners, and how many each has."""
    name = next((words[-1] for words in faces.properties if words[-1] in CORNER_LISTS), None)
    if name is None:
        raise Unreadable(f"its faces have no list named {CORNER_LISTS[0]}")
    polygons = [lists[name] for lists in read_lists(file, faces, byte_order)]
    corners = np.array([corner for polygon in polygons for corner in polygon], np.int64)
    return corners, np.array(list(map(len, polygons)))
