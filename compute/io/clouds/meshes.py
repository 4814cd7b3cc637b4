"""OBJ and STL, as meshes and as clouds of their vertices.

trimesh is not used for OBJ, since it silently misreads relative indices, tabs, a byte-order mark and concave faces.
"""

import codecs
import re
from pathlib import Path

import numpy as np

from voxlume.compute.io.clouds.columns import COLOURS, NORMALS, POINTS, cloud_from_columns
from voxlume.compute.io.clouds.faces import mesh_from_polygons
from voxlume.compute.io.guards import Unreadable, require_bytes, require_memory
from voxlume.compute.model.data import Cloud, Mesh
from voxlume.compute.model.read_options import ReadOptions
from voxlume.kernels.interface import Array

MEMORY_PER_TEXT_BYTE = 4  # bytes allowed for the text, its copies and the numbers parsed from it

# A corner of an OBJ face is vertex/texture/normal. This finds one whose vertex and normal have different numbers.
OBJ_CORNER_WITH_OTHER_NORMAL = re.compile(rb"[ \t](\d+)/\d*/(?!\1\b)\d")

OBJ_VERTEX_OR_FACE = re.compile(rb"(?mi)^[ \t]*([vf])[ \t]+([^\n#]*)")
OBJ_COMMENT = re.compile(rb"#[^\n]*")
OBJ_CONTINUATION = re.compile(rb"\\\n+")

# Binary STL is a title, the number of facets as a uint32, and the facets.
STL_TITLE_BYTES = 80
STL_HEADER_BYTES = STL_TITLE_BYTES + 4
STL_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])
STL_PROBE_BYTES = 1024  # looked at for the keywords that begin and end a text file


def _read_text(path: Path) -> bytes:
    """The whole file, with no byte-order mark and with a line feed at every line's end."""
    require_memory(MEMORY_PER_TEXT_BYTE * path.stat().st_size)
    return path.read_bytes().removeprefix(codecs.BOM_UTF8).replace(b"\r", b"\n")


def _numbers_after(keyword: bytes, text: bytes) -> Array:
    """A row for each line that begins with the keyword. Where lines differ in length, only their first three numbers."""
    lines = re.findall(rb"(?mi)^[ \t]*" + keyword + rb"[ \t]+([^\n#]*)", text)
    if not lines:
        return np.empty((0, 3))
    try:
        rows = np.loadtxt(lines, ndmin=2)
    except ValueError:
        rows = np.loadtxt(lines, ndmin=2, usecols=(0, 1, 2))
    if rows.shape[1] < 3:
        raise Unreadable(f"its {keyword.decode()} lines have fewer than three numbers")
    return rows


def read_obj(path: Path, _: ReadOptions) -> Cloud:
    """The vertices, with colours where each has six numbers, and with normals where each has one."""
    text = _read_text(path)
    vertices = _numbers_after(b"v", text)
    normals = _numbers_after(b"vn", text)
    if not len(vertices):
        raise Unreadable("the cloud is empty: it has no vertex lines")
    names = POINTS + COLOURS if vertices.shape[1] >= 6 else POINTS
    columns = dict(zip(names, vertices.T, strict=False))
    # Normals belong to the corners of faces. They match the vertices only where both are numbered alike.
    if len(normals) == len(vertices) and not OBJ_CORNER_WITH_OTHER_NORMAL.search(text):
        columns.update(zip(NORMALS, normals.T, strict=False))
    return cloud_from_columns(columns)


def read_obj_mesh(path: Path) -> Mesh | None:
    text = _read_text(path)
    lines = OBJ_VERTEX_OR_FACE.findall(OBJ_CONTINUATION.sub(b" ", OBJ_COMMENT.sub(b"", text)))
    is_vertex = np.array([keyword in b"vV" for keyword, _ in lines], bool)
    faces = [numbers for keyword, numbers in lines if keyword in b"fF"]
    if not faces:
        return None
    counts = np.array([len(face.split()) for face in faces])
    numbers = np.array(re.sub(rb"/\S*", b"", b" ".join(faces)).split(), np.int64)
    # Vertices count from 1. A negative number counts back from the last one so far.
    vertices_so_far = np.repeat(np.cumsum(is_vertex)[~is_vertex], counts)
    corners = np.where(numbers < 0, numbers + vertices_so_far, numbers - 1)
    return mesh_from_polygons(_numbers_after(b"v", text)[:, :3], corners, counts)


def read_stl(path: Path, _: ReadOptions) -> Cloud:
    vertices, _corners = _merged(_read_stl_corners(path))
    return cloud_from_columns(dict(zip(POINTS, vertices.T, strict=True)))


def read_stl_mesh(path: Path) -> Mesh | None:
    vertices, corners = _merged(_read_stl_corners(path))
    if len(corners) % 3:
        raise Unreadable("one of its facets does not have three vertices")
    return mesh_from_polygons(vertices, corners, np.full(len(corners) // 3, 3))


def _merged(corners: Array) -> tuple[Array, Array]:
    """Each place once, in the order of first appearance, and each corner's index among those."""
    with np.errstate(invalid="ignore"):
        corners = np.ascontiguousarray(corners + 0)  # turns -0 into 0, since corners are compared by their bytes
    corner_bytes = corners.view(f"V{3 * corners.itemsize}").ravel()
    _, first_appearances, places = np.unique(corner_bytes, return_index=True, return_inverse=True)
    order = np.argsort(first_appearances)
    return corners[first_appearances[order]], np.argsort(order)[places]


def _read_stl_corners(path: Path) -> Array:
    """The three corners of every facet, from text or binary STL."""
    with path.open("rb") as file:
        head = file.read(STL_PROBE_BYTES)
    file_bytes = path.stat().st_size
    facet_count = int.from_bytes(head[STL_TITLE_BYTES:STL_HEADER_BYTES], "little")
    bytes_if_binary = STL_HEADER_BYTES + facet_count * STL_FACET.itemsize

    # Binary files often begin with "solid" too, so that word alone does not settle it.
    begins_with_solid = head.lstrip(codecs.BOM_UTF8 + b" \t\r\n").lower().startswith(b"solid")
    if begins_with_solid and file_bytes != bytes_if_binary and b"\0" not in head:
        text = _read_text(path)
        if b"endsolid" not in text[-STL_PROBE_BYTES:].lower():
            raise Unreadable("it does not end with endsolid. The file is truncated")
        return _numbers_after(b"vertex", text)[:, :3]

    require_bytes(bytes_if_binary, file_bytes)
    facets = np.fromfile(path, STL_FACET, facet_count, offset=STL_HEADER_BYTES)
    return facets["corners"].reshape(-1, 3)
