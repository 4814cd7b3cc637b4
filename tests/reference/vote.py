import itertools

import numpy as np


def offsets(shape, radius):
    """Those in the ellipsoid, but not zero, that can join two voxels of the volume."""
    a, b, c = (max(r, 1) for r in radius)
    for d in itertools.product(*(range(-min(r, n - 1), min(r, n - 1) + 1) for r, n in zip(radius, shape))):
        if any(d) and (d[0] * b * c) ** 2 + (d[1] * a * c) ** 2 + (d[2] * a * b) ** 2 <= (a * b * c) ** 2:
            yield d


def overlap(shape, d):
    """The voxels v and p with p = v + d."""
    voters = tuple(slice(max(-k, 0), n - max(k, 0)) for k, n in zip(d, shape))
    return voters, tuple(slice(max(k, 0), n + min(k, 0)) for k, n in zip(d, shape))


def vote(gradient, radius, cos_phi, scale=(1, 1, 1)):
    gradient = gradient.astype(float)
    weights = np.linalg.norm(gradient, axis=-1)
    votes = np.zeros(weights.shape)
    for d in offsets(votes.shape, radius):
        v, p = overlap(votes.shape, d)
        scaled = np.multiply(d, scale)
        votes[p] += weights[v] * (gradient[v] @ scaled >= cos_phi * weights[v] * np.linalg.norm(scaled))
    return votes
