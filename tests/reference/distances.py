"""Distances to neighbours, within cylinders and to triangles, from all pairs in float64."""

import numpy as np


def neighbour_distances(points: np.ndarray, count: int = 8) -> np.ndarray:
    distances = np.sort(np.linalg.norm(points[:, None].astype(float) - points, axis=2), axis=1)[:, 1 : count + 1]
    return distances.mean(axis=1) if distances.size else np.zeros(len(points))


def cylinder_moments(points, cores, axes, radius, depth) -> np.ndarray:
    rows = []
    for core, axis in zip(cores.astype(float), axes.astype(float)):
        heights = (points - core) @ axis
        inside = heights[(abs(heights) <= depth) & (np.linalg.norm(np.cross(points - core, axis), axis=1) <= radius)]
        rows.append((len(inside), inside.mean(), inside.var()) if len(inside) and axis.any() else (0, 0, 0))
    return np.array(rows)


def mesh_distances(corners: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Of a closed mesh. The sign comes from the winding number, which has nothing in common with the kernels' rule."""
    a, b, c = (corners[:, k].astype(float) - queries[:, None] for k in range(3))
    lengths = [np.linalg.norm(corner, axis=2) for corner in (a, b, c)]
    normals = np.cross(b - a, c - a)
    distances = []
    is_over_face = True
    for start, end in ((a, b), (b, c), (c, a)):
        along = end - start
        shares = (-np.vecdot(start, along) / np.vecdot(along, along).clip(1e-300)).clip(0, 1)
        distances.append(np.linalg.norm(start + shares[..., None] * along, axis=2))
        is_over_face &= np.vecdot(np.cross(start, along), normals) > 0
    heights = abs(np.vecdot(a, normals)) / np.linalg.norm(normals, axis=2).clip(1e-300)
    nearest = np.where(is_over_face, heights, np.min(distances, axis=0)).min(axis=1)

    below = np.prod(lengths, axis=0)
    below += np.vecdot(a, b) * lengths[2] + np.vecdot(b, c) * lengths[0] + np.vecdot(c, a) * lengths[1]
    windings = np.arctan2(np.vecdot(a, np.cross(b, c)), below).sum(axis=1) / (2 * np.pi)
    return np.where(windings > 0.5, -nearest, nearest)
