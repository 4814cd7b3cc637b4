import numpy as np


def icp_system(source_points, source_normals, target_points, target_normals, pose, intrinsics, max_distance, min_cos):
    (fx, fy, cx, cy), (height, width) = intrinsics, target_points.shape[:2]
    ata, atb, pairs = np.zeros((6, 6)), np.zeros(6), 0
    for p, n in zip(source_points.reshape(-1, 3).astype(float), source_normals.reshape(-1, 3).astype(float)):
        if not np.isfinite([p, n]).all():
            continue
        p, n = pose[:3, :3] @ p + pose[:3, 3], pose[:3, :3] @ n
        if p[2] <= 0:
            continue
        u, v = fx * p[0] / p[2] + cx, fy * p[1] / p[2] + cy
        if not (0 <= u < width - 1 and 0 <= v < height - 1):
            continue
        x, y = int(u), int(v)
        weights = np.outer([y + 1 - v, v - y], [x + 1 - u, u - x])[..., None]
        q, m = ((weights * image[y : y + 2, x : x + 2]).sum(axis=(0, 1)) for image in (target_points, target_normals))
        if not np.isfinite([q, m]).all() or (p - q) @ (p - q) > max_distance**2 or abs(n @ m) < min_cos:
            continue
        row = np.append(np.cross(p, m), m)
        ata, atb, pairs = ata + np.outer(row, row), atb - row * (m @ (p - q)), pairs + 1
    return ata, atb, pairs
