"""How probes lie on a target at one pose."""

from typing import Any

import numpy as np

from reference.neighbours import squared_distances


def _stiffness(p: np.ndarray, n: np.ndarray, m: np.ndarray) -> np.ndarray:
    product = np.hstack((np.cross(p, n), n)).T @ np.hstack((np.cross(p, m), m))
    return ((product + product.T) / 2)[np.triu_indices(6)]


def overlap_sums(
    probes: np.ndarray,
    normals: np.ndarray,
    target: np.ndarray,
    target_normals: np.ndarray,
    pose: np.ndarray,
    limits: Any,
) -> np.ndarray:
    """`limits` is the kernels' `OverlapLimits`."""
    p = probes @ pose[:3, :3].T
    n = normals @ pose[:3, :3].T
    partners = squared_distances(p + pose[:3, 3], target).argmin(axis=1)
    offsets = p + pose[:3, 3] - target[partners]
    cos = (n * target_normals[partners]).sum(axis=1)
    m = target_normals[partners] * np.sign(cos)[:, None]
    distance = np.linalg.norm(offsets, axis=1)
    height = abs((offsets * m).sum(axis=1))

    coplanar = (height < limits.inlier_height) & (abs(cos) > limits.inlier_cos)
    inlier = coplanar & (distance < limits.inlier_distance)
    near = inlier | (~coplanar & (distance < limits.near_distance))
    conflict = (distance < limits.conflict_distance) & (height > limits.conflict_height)
    conflict &= height > limits.conflict_cos * distance
    return np.concatenate(
        (
            _stiffness(p[inlier], n[inlier], m[inlier]),
            _stiffness(p[inlier], n[inlier], n[inlier]),
            _stiffness(p[conflict], n[conflict], n[conflict]),
            (inlier.sum(), near.sum(), conflict.sum(), height[inlier].sum(), (height[inlier] ** 2).sum()),
            p[inlier].sum(axis=0),
            [(p[inlier] ** 2).sum()],
        )
    )
