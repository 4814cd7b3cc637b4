import numpy as np


def farthest_points(points, count, first=0):
    """The picks, and each one's squared distance to those before it."""
    if (points.astype(np.float32) != points).any():
        points = points.astype(float) - points[0]
    x, y, z = np.ascontiguousarray(points.astype(np.float32).T)
    gaps, picks, picked_at = np.full(len(points), np.inf, np.float32), [], []
    for n in range(count):
        pick = int(gaps.argmax()) if n else first
        picks.append(pick)
        picked_at.append(gaps[pick])
        dx, dy, dz = x - x[pick], y - y[pick], z - z[pick]
        np.minimum(gaps, (dx * dx + dy * dy) + dz * dz, out=gaps)
        gaps[pick] = -1
    return np.array(picks, int), np.array(picked_at)
