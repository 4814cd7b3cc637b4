import numpy as np

from reference.neighbours import squared_distances


def refine_system(source, source_normals, target, target_normals, pairing):
    """AtA, Atb and the pairs of one step at the identity. Metric 0 is point to plane, 1 point to point, 2 generalized."""
    matrix, vector, pairs = np.zeros((6, 6)), np.zeros(6), 0
    for p, n, squared in zip(source.astype(float), source_normals, squared_distances(source, target)):
        offset, m = p - target[squared.argmin()], target_normals[squared.argmin()].astype(float)
        error = offset @ offset if pairing.metric == 1 else (m @ offset) ** 2
        if squared.min() >= pairing.max_distance**2 or abs(n @ m) < pairing.min_cos or error >= pairing.width**2:
            continue
        covariance = 2 * np.eye(3) - 0.999 * (np.outer(n, n) + np.outer(m, m))
        information = (np.outer(m, m), np.eye(3) / 2, np.linalg.inv(covariance))[pairing.metric]
        jacobian, weight = np.hstack((np.cross(p, np.eye(3)), np.eye(3))), (1 - error / pairing.width**2) ** 2
        matrix += weight * jacobian.T @ information @ jacobian
        vector -= weight * jacobian.T @ information @ offset
        pairs += 1
    return matrix, vector, pairs
