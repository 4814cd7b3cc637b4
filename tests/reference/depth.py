import numpy as np


def _shifted(image, dy, dx):
    """image[y + dy, x + dx], NaN outside."""
    reach = max(abs(dy), abs(dx))
    padded = np.pad(image, [(reach, reach)] * 2 + [(0, 0)] * (image.ndim - 2), constant_values=np.nan)
    return padded[reach + dy : reach + dy + image.shape[0], reach + dx : reach + dx + image.shape[1]]


def depth_pyramid(raw, intrinsics, scale, radius, sigma_space, sigma_depth, levels):
    """(points, normals) for each level. Holes are NaN throughout."""
    metres, edge = np.where((raw > 0) & (raw != 65535), raw / scale, np.nan), 3 * sigma_depth
    depth, inner = metres.copy(), np.zeros(raw.shape, bool)
    inner[1:-1, 1:-1] = True
    for dy, dx in ((0, 1), (1, 0), (1, 1), (1, -1)):
        a, b = _shifted(metres, -dy, -dx), _shifted(metres, dy, dx)
        depth = np.where(np.isnan(depth) & inner & (abs(a - b) < edge), (a + b) / 2, depth)
    total, weights = np.zeros(raw.shape), np.zeros(raw.shape)
    for dy in range(-radius, radius + 1):
        for dx in range(-radius, radius + 1):
            other = _shifted(depth, dy, dx)
            bell = np.nan_to_num(1 - (other - depth) ** 2 / (32 * sigma_depth**2)).clip(0) ** 16
            weight = bell * np.exp(-(dy * dy + dx * dx) / (2 * sigma_space**2))
            total, weights = total + weight * np.nan_to_num(other), weights + weight
    depth = total / np.where(weights > 0, weights, np.nan)
    fx, fy, cx, cy = intrinsics
    for _ in range(levels):
        y, x = np.indices(depth.shape)
        points = np.stack(((x - cx) / fx * depth, (y - cy) / fy * depth, depth), axis=-1)
        left, right, up, down = around = [_shifted(points, *d) for d in ((0, -1), (0, 1), (-1, 0), (1, 0))]
        normals = np.cross(down - up, right - left)
        normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
        normals[~np.all([abs(other[..., 2] - depth) < edge for other in around], axis=0)] = np.nan
        yield points, normals
        height, width = depth.shape[0] // 2, depth.shape[1] // 2
        four = np.stack([depth[dy::2, dx::2][:height, :width] for dy in (0, 1) for dx in (0, 1)])
        near = four - np.fmin.reduce(four) < edge
        depth = np.where(near, four, 0).sum(axis=0) / np.where(near.any(axis=0), near.sum(axis=0), np.nan)
        fx, fy, cx, cy = fx / 2, fy / 2, (cx - 0.5) / 2, (cy - 0.5) / 2
