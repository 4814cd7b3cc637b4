"""The exact distance from points to a mesh, positive outside it."""

import numpy as np

from voxlume.compute.align.distances.places import blocks_of, centred
from voxlume.compute.align.distances.result import SurfaceComparison
from voxlume.compute.model.data import Mesh
from voxlume.kernels.interface import Array, Kernels

MOST_OPEN_SHARE = 0.1  # of its area: a mesh whose holes add up to less has an outside, whichever way its faces run


def _is_inside_out(kernels: Kernels, corners: Array) -> bool:
    xp = kernels.xp
    first = corners[:, 0]
    area_vectors = xp.cross(corners[:, 1] - first, corners[:, 2] - first)
    areas = xp.sqrt((area_vectors * area_vectors).sum(axis=1))
    sums = xp.column_stack((area_vectors, areas, (first * area_vectors).sum(axis=1))).sum(axis=0, dtype=np.float64)
    *opening, area, volume = sums.tolist()
    return bool(np.linalg.norm(opening) < MOST_OPEN_SHARE * area and volume < 0)


def distances_to_mesh(kernels: Kernels, mesh: Mesh, points: Array) -> SurfaceComparison:
    """On the device. An open mesh is positive on the side from which its corners run anticlockwise."""
    xp = kernels.xp
    low, high = np.transpose([(column.min(), column.max()) for column in mesh.vertices.T])
    centre = (low + high) / 2
    scale = np.float32(2 ** -np.ceil(np.log2((high - low).max() / 2)))  # a power of two, which rounds nothing
    vertices = centred(kernels, mesh.vertices, centre, "the mesh") * scale
    corners = vertices.take(kernels.to_device(mesh.faces), axis=0)
    tree = kernels.triangle_tree(corners)
    side = -1 if _is_inside_out(kernels, corners) else 1

    queries = centred(kernels, points, centre, "the compared cloud")
    queries *= scale
    distances = xp.empty(len(queries), np.float32)
    for block in blocks_of(kernels, queries):
        distances[block] = kernels.mesh_distances(tree, queries.take(block, axis=0))
    distances *= np.float32(side / scale)
    return SurfaceComparison(distances, xp.zeros_like(distances), distances != 0)
