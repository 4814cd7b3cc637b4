import numpy as np


def squared_distances(queries, points):
    dx, dy, dz = np.moveaxis((points[None] - queries[:, None]).astype(np.float32), 2, 0)
    return (dx * dx + dy * dy) + dz * dz


def surface_normals(points, queries, count=20):
    """Each query's normal, how well its neighbours define one (0 to 1), and the distance of the farthest."""
    normals, clarity, reaches = [], [], []
    for squared in squared_distances(queries, points):
        limit = np.sort(squared)[:count][-1]
        spreads, axes = np.linalg.eigh(np.cov(points[squared <= limit * np.float32(1.0001)].T.astype(float), bias=True))
        normals.append(axes[:, 0])
        clarity.append((spreads[1] - 2 * spreads[0]) / (spreads[2] or 1))
        reaches.append(np.sqrt(limit))
    return np.array(normals), np.array(clarity), np.array(reaches)


def shape_features(points, normals, radius):
    """Four angles, in eight soft bins, for an inner and an outer ring; then blended with the near neighbours'."""
    squared, own = squared_distances(points, points), np.zeros((len(points), 2, 4, 8))
    for i, j in np.argwhere((squared > 0) & (squared < np.float32(radius * radius))):
        d, n, m = (points[j] - points[i]) / np.sqrt(squared[i, j]), normals[i], normals[j]
        angles = np.array(
            [abs(n @ d), abs(m @ d), np.sqrt(max(1 - abs(n @ m), 0)), 0.5 + 2 * (np.cross(n, m) @ d) * (n @ m)]
        )
        own[i, int(squared[i, j] > 0.36 * radius**2)] += (
            1 - abs(angles.clip(0, 0.9999)[:, None] * 7 - np.arange(8))
        ).clip(0)
    own = (own / np.maximum(own.sum(axis=3, keepdims=True), 1)).reshape(len(points), -1)
    near = squared < radius**2 / 4
    return 255 * np.sqrt((own + near @ own / near.sum(axis=1, keepdims=True)) / 2)
