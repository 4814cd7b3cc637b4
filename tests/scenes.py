"""Synthetic inputs with known answers, for the tests and the benchmarks."""

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from voxlume.compute import Mesh

CAMERA = (525.0, 525.0, 319.5, 239.5)


def photo(shape, dtype=np.uint8, seed=0):
    """Smooth shading with a little noise, using half of the type's range."""
    rng = np.random.default_rng(seed)
    y, x = np.ogrid[0 : 1 : shape[0] * 1j, 0 : 1 : shape[1] * 1j]
    shade = np.sin(7 * x + 1).astype(np.float32) * np.cos(5 * y).astype(np.float32) * 0.2 + 0.45
    if len(shape) == 3:
        shade = shade[..., None] * np.linspace(1.1, 0.8, shape[2], dtype=np.float32)
    values = shade + 0.02 * rng.standard_normal(shape, np.float32)
    if np.dtype(dtype).kind == "f":
        return values.astype(dtype)
    return (np.iinfo(dtype).min + values * (np.iinfo(dtype).max - np.iinfo(dtype).min)).astype(dtype)


def cells_at(shape, centres, radii, noise=0.08, seed=0):
    volume = noise * np.random.default_rng(seed).standard_normal(shape, np.float32)
    for centre in centres:
        box = tuple(slice(max(int(c - 2 * r), 0), min(int(c + 2 * r) + 2, n)) for c, r, n in zip(centre, radii, shape))
        distance = np.sqrt(sum(((axis - c) / r) ** 2 for axis, c, r in zip(np.ogrid[box], centre, radii)))
        volume[box] += 1 / (1 + np.exp(10 * (distance - 1)))
    return 200 + 1000 * volume


def cells(shape, radii, noise=0.08, seed=0):
    """Blobs on a shaken lattice, and their centres."""
    axes = [np.arange(1.8 * r, n - 1.5 * r, 3.4 * r) if n > 1 else [0.0] for n, r in zip(shape, radii)]
    centres = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 3)
    centres += np.random.default_rng(seed).uniform(-0.35, 0.35, centres.shape) * radii * (np.array(shape) > 1)
    return cells_at(shape, centres, radii, noise, seed), centres


def lattice(*sides):
    return np.indices((*sides, 1, 1)[:3]).reshape(3, -1).T.astype(np.float32)


def cloud(kind, size, seed=0):
    rng = np.random.default_rng(seed)
    points = rng.random((size, 3), np.float32)
    if kind == "surface":
        directions = rng.standard_normal((size, 3))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        points = directions * (1 + 0.2 * np.sin(5 * directions[:, :1]) * np.cos(4 * directions[:, 1:2]))
    elif kind == "lidar":  # 64 beams over a floor inside a wavy wall; lost returns lie at the origin
        tilt, turn = np.radians(np.arange(size) % 64 * 0.42 - 24.9), np.linspace(0, 2 * np.pi, size)
        reach = np.minimum(1.7 / np.maximum(-np.sin(tilt), 1e-3), 40 + 25 * np.sin(5 * turn)) + rng.normal(
            0, 0.02, size
        )
        points = (
            np.column_stack((np.cos(tilt) * np.cos(turn), np.cos(tilt) * np.sin(turn), np.sin(tilt))) * reach[:, None]
        )
        points[rng.random(size) < 0.02] = 0
    elif kind == "strip":
        points = lattice(2, -(-size // 2))
    elif kind == "ribbon":
        points = lattice(-(-size // 7), 7)
    elif kind in ("grid", "lattice"):
        points = (
            lattice(*[int(size ** (1 / 2)) + 1] * 2) if kind == "grid" else lattice(*[int(size ** (1 / 3)) + 1] * 3)
        )
    elif kind == "duplicates":
        points = points[rng.integers(0, size // 20 + 1, size)]
    elif kind in ("plane", "line"):
        points[:, 1 if kind == "line" else 2 :] = 0.25
    elif kind == "outlier":
        points[size // 3] = 1e9
    return np.ascontiguousarray(points[:size], np.float32)


CLOUD_KINDS = (
    "surface",
    "cube",
    "lidar",
    "strip",
    "ribbon",
    "grid",
    "lattice",
    "duplicates",
    "plane",
    "line",
    "outlier",
)


def pose(degrees, shift):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec(degrees, degrees=True).as_matrix(), shift
    return matrix


def room_depth(camera_pose, shape=(480, 640), intrinsics=CAMERA, noise=0.001, seed=0):
    """Millimetres to the corner of a room with a ball in it, from a camera at `camera_pose` in the room."""
    (fx, fy, cx, cy), (y, x) = intrinsics, np.indices(shape)
    rays = np.stack(((x - cx) / fx, (y - cy) / fy, np.ones(shape)), axis=-1) @ camera_pose[:3, :3].T
    eye, depth = camera_pose[:3, 3], np.full(shape, np.inf)
    for normal, distance in (((0.6, 0, 0.8), 2.0), ((-0.8, 0, 0.6), 1.7), ((0, 0.96, 0.28), 1.1)):
        towards = rays @ normal
        depth = np.minimum(depth, np.where(towards > 0, (distance - eye @ normal) / towards.clip(1e-9), np.inf))
    ball, a = np.array([0.1, 0.2, 1.6]) - eye, (rays**2).sum(axis=-1)
    root = (rays @ ball) ** 2 - a * (ball @ ball - 0.3**2)
    depth = np.minimum(depth, np.where(root > 0, (rays @ ball - np.sqrt(root.clip(0))) / a, np.inf))
    return np.rint(1000 * (depth + np.random.default_rng(seed).normal(0, noise, shape))).astype(np.uint16)


def terrain(size, seed=0, shape_seed=0, span=(0, 1)):
    """Rolling ground without any symmetry. `seed` chooses the points on it, and `span` their range of x."""
    hills, rng = np.random.default_rng(100 + shape_seed), np.random.default_rng(seed)
    x, y = rng.uniform(*span, size), rng.random(size)
    z = rng.normal(0, 2e-4, size)
    for cx, cy, height, width in hills.uniform((0, 0, -0.1, 0.03), (1, 1, 0.1, 0.1), (60, 4)):
        z += height * np.exp(-((x - cx) ** 2 + (y - cy) ** 2) / (2 * width**2))
    return np.column_stack((x, y, z))


def pose_errors(transform, truth, points):
    """In degrees, and as the mean distance of the points from where they belong."""
    turn = Rotation.from_matrix(transform[:3, :3] @ truth[:3, :3].T).magnitude()
    change = transform - truth
    return float(np.degrees(turn)), float(np.linalg.norm(points @ change[:3, :3].T + change[:3, 3], axis=1).mean())


def box_mesh(boxes):
    """Twelve triangles for each box, which is a low and a high corner."""
    corners = np.indices((2, 2, 2)).reshape(3, -1).T
    squares = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
    triangles = np.vstack((squares[:, :3], squares[:, [0, 2, 3]]))
    vertices = np.vstack([np.where(corners, high, low) for low, high in boxes]).astype(float)
    return Mesh(vertices, np.vstack([triangles + 8 * index for index in range(len(boxes))]))


def write_stl(path, mesh):
    facets = np.zeros(len(mesh.faces), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])
    facets["corners"] = mesh.vertices[mesh.faces]
    path.write_bytes(bytes(80) + len(facets).to_bytes(4, "little") + facets.tobytes())


def scan_of(mesh, count, noise=0.0, seed=0):
    """Random points on all of its surface."""
    rng = np.random.default_rng(seed)
    triangles = mesh.vertices[mesh.faces]
    areas = np.linalg.norm(np.cross(*(triangles[:, 1:] - triangles[:, :1]).transpose(1, 0, 2)), axis=1)
    chosen = triangles[rng.choice(len(areas), count, p=areas / areas.sum())]
    return np.einsum("ij,ijk->ik", rng.dirichlet((1, 1, 1), count), chosen) + rng.normal(0, noise, (count, 3))


def lumpy_mesh(triangles, roughness=0.0, seed=0):
    """Closed, with about that many triangles that face outwards. `roughness` gives it sharp spikes and saddles."""
    count = triangles // 2 + 2
    heights = 1 - (2 * np.arange(count) + 1) / count
    turns = np.arange(count) * np.pi * (3 - 5**0.5)
    directions = np.column_stack(
        (np.sqrt(1 - heights**2) * np.cos(turns), np.sqrt(1 - heights**2) * np.sin(turns), heights)
    )
    faces = ConvexHull(directions).simplices
    is_inward = np.linalg.det(directions[faces]) < 0
    faces[is_inward] = faces[is_inward, ::-1]
    radii = 1 + 0.2 * np.sin(5 * directions[:, :1]) * np.cos(4 * directions[:, 1:2] + 1) + 0.1 * directions[:, 2:] ** 3
    return Mesh(directions * radii * (1 - roughness * np.random.default_rng(seed).random((count, 1))), faces)


def rolling_ground(size, noise=0.02, spacing=0.1, seed=0):
    """A square of it, in metres, whose size follows from the points' spacing."""
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(0, spacing * size**0.5, (2, size))
    return np.column_stack((x, y, np.sin(x / 3) * np.cos(y / 4) + 0.1 * x + rng.normal(0, noise, size)))
