import numpy as np


def closest_features(queries, features):
    return ((queries[:, None].astype(int) - features) ** 2).sum(axis=2).argmin(axis=1)


def pair_sums(p, q):
    return np.concatenate(([len(p)], p.sum(axis=0), q.sum(axis=0), (q.T @ p).ravel()))
