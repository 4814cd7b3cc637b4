import numpy as np

from reference.vote import offsets, overlap


def voters(volume, gains, drift):
    edged = np.pad(volume.astype(float), 1, mode="edge")
    z = edged[2:, 1:-1, 1:-1] - edged[:-2, 1:-1, 1:-1] - drift[:, None, None]
    y, x = edged[1:-1, 2:, 1:-1] - edged[1:-1, :-2, 1:-1], edged[1:-1, 1:-1, 2:] - edged[1:-1, 1:-1, :-2]
    gradient = np.stack((z, y, x), axis=-1) * gains
    return gradient / np.sqrt(np.linalg.norm(gradient, axis=-1, keepdims=True)).clip(1e-30)


def turn_voters(voters, votes, radius, cos_phi, scale):
    weights, turned, best = np.linalg.norm(voters, axis=-1), voters.copy(), np.zeros(votes.shape)
    for d in offsets(votes.shape, radius):
        v, p = overlap(votes.shape, d)
        unit = np.multiply(d, scale) / np.linalg.norm(np.multiply(d, scale))
        better = (voters[v] @ unit >= cos_phi * weights[v]) & (votes[p] > best[v])
        best[v][better], turned[v][better] = votes[p][better], weights[v][better, None] * unit
    return turned
