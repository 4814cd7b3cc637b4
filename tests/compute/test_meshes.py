"""Reading meshes, and spreading points over them."""

import struct

import numpy as np
import pytest

from scenes import box_mesh, write_stl
from voxlume.compute import FileError, Mesh, read_cloud, read_mesh
from voxlume.compute.geometry.meshes import area_of, area_vectors, surface_points

# An L of area 3 whose fan would fold over, a square of area 1 above it, and a triangle of area 0.5 above that
VERTICES = [(2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0), (0, 0, 0), (2, 0, 0)]
VERTICES += [(0, 0, 5), (1, 0, 5), (1, 1, 5), (0, 1, 5), (0, 0, 9), (1, 0, 9), (0, 1, 9)]
POLYGONS = [[0, 1, 2, 3, 4, 5], [6, 7, 8, 9], [10, 11, 12]]
TRIANGLES = [[6, 7, 8], [6, 8, 9], [10, 11, 12]]
PLY_FORMATS = ("ascii", "binary_little_endian", "binary_big_endian")


def obj_text(corner="{}", relative=False):
    lines = []
    for polygon in POLYGONS:
        lines += ["o part", "usemtl steel", *(f"v {x} {y} {z}" for x, y, z in np.take(VERTICES, polygon, axis=0))]
        numbers = range(-len(polygon), 0) if relative else np.add(polygon, 1)
        lines += ["vt 0 0", "vn 0 0 1", "f " + " ".join(map(corner.format, numbers))]
    return "\n".join(lines) + "\n"


def ply_bytes(file_format, faces, name="vertex_indices"):
    """Each face has a flag before its corners, and a colour after them."""
    header = f"ply\nformat {file_format} 1.0\nelement vertex {len(VERTICES)}\n"
    header += "".join(f"property double {axis}\n" for axis in "xyz")
    header += f"element face {len(faces)}\nproperty uchar flag\nproperty list uchar int {name}\nproperty uchar red\n"
    header += "end_header\n"
    records = [("3d", vertex) for vertex in VERTICES] + [(f"2B{len(f)}iB", (1, len(f), *f, 200)) for f in faces]
    if file_format == "ascii":
        return (header + "".join(" ".join(map(str, values)) + "\n" for _, values in records)).encode()
    order = "<" if "little" in file_format else ">"
    return header.encode() + b"".join(struct.pack(order + layout, *values) for layout, values in records)


def assert_is_the_surface(path, area):
    mesh = read_mesh(path)
    assert np.array_equal(mesh.vertices, VERTICES) and np.array_equal(read_cloud(path).points, VERTICES)
    assert area_of(mesh) == pytest.approx(area)
    assert (area_vectors(mesh)[:, 2] >= 0).all()


@pytest.mark.parametrize(
    "data",
    [
        obj_text().encode(),
        obj_text(relative=True).encode(),
        obj_text("{}/1/1").encode(),
        obj_text("{}//1").replace("\nf", "\n# C:\\scans\\\nf").encode(),
        obj_text().replace(" ", "\t").replace("\n", " # é\r\n  ").encode("latin-1"),
        obj_text().replace("f 1 2", "f 1 \\\n2").replace("o part\nusemtl steel\n", "").encode("utf-8-sig"),
    ],
    ids=["plain", "relative", "textured", "normals", "tabs and comments", "continued"],
)
def test_obj_as_programs_save_it(tmp_path, data):
    (tmp_path / "part.obj").write_bytes(data)
    assert_is_the_surface(tmp_path / "part.obj", 4.5)


@pytest.mark.parametrize("file_format", PLY_FORMATS)
@pytest.mark.parametrize(("faces", "area"), [(TRIANGLES, 1.5), (POLYGONS, 4.5), (POLYGONS[:1], 3)])
@pytest.mark.parametrize(("name", "end"), [("vertex_indices", b""), ("vertex_index", b"\n")])
def test_ply_as_programs_save_it(tmp_path, file_format, faces, area, name, end):
    (tmp_path / "part.ply").write_bytes(ply_bytes(file_format, faces, name) + end)
    assert_is_the_surface(tmp_path / "part.ply", area)


def test_stl_corners_are_merged_into_vertices(tmp_path):
    box = box_mesh([((0, 0, 0), (1, 2, 3))])
    write_stl(tmp_path / "box.stl", box)
    mesh = read_mesh(tmp_path / "box.stl")
    assert np.array_equal(mesh.vertices, read_cloud(tmp_path / "box.stl").points) and len(mesh.vertices) == 8
    assert np.array_equal(mesh.vertices[mesh.faces], box.vertices[box.faces])


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        *((f"{kind}.ply", ply_bytes(kind, TRIANGLES)[:-12], "truncated") for kind in PLY_FORMATS),
        ("a.ply", ply_bytes("ascii", [[0, 1, 13]]), "not among its 13"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 0 1 2\n", "not among its 3"),
        ("a.ply", ply_bytes("ascii", []), "no faces"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n", "no faces"),
        ("a.xyz", b"0 0 0\n", "no faces"),
    ],
    ids=range(8),
)
def test_a_file_without_a_whole_surface_is_refused(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(FileError, match=cause):
        read_mesh(tmp_path / name)


def test_vertices_that_are_not_finite_go_with_their_faces(tmp_path):
    (tmp_path / "a.obj").write_text("v nan 0 0\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\nf 2 3 4\n")
    mesh = read_mesh(tmp_path / "a.obj")
    assert mesh.vertices.tolist() == [[0, 0, 0], [1, 0, 0], [0, 1, 0]] and mesh.faces.tolist() == [[0, 1, 2]]


def test_surface_points_lie_in_the_triangles_and_share_them_by_area():
    vertices = np.array([(0, 0, 0), (3, 0, 0), (0, 2, 0), (0, 0, 1), (1, 0, 1), (0, 0, 3.0)])
    points, normals = surface_points(Mesh(vertices, np.array([[0, 0, 1], [0, 1, 2], [3, 4, 5]])), 4000)
    on_first = points[:3000]
    assert not on_first[:, 2].any() and on_first.min() >= 0 and (on_first @ (1 / 3, 1 / 2, 0)).max() <= 1
    assert np.allclose(on_first.mean(axis=0), vertices[:3].mean(axis=0), atol=0.005)
    assert np.array_equal(normals, [(0, 0, 1)] * 3000 + [(0, -1, 0)] * 1000)
