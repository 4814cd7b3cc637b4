import numpy as np
from scipy import ndimage

from reference.vote import offsets


def peaks(votes, first_votes, voters, radius, scale):
    """For votes without ties."""
    maxima = votes == ndimage.maximum_filter(votes, 3, mode="nearest")
    around = np.array(list(offsets(votes.shape, radius)), int).reshape(-1, 3)
    rows = []
    for at in np.argwhere(maxima):
        inside = around[((at + around >= 0) & (at + around < votes.shape)).all(axis=1)]
        others, own = tuple((at + inside).T), float(votes[tuple(at)])
        if (
            not len(inside)
            or (maxima[others] & (votes[others] > own) & (np.linalg.norm(inside * scale, axis=1) <= 1)).any()
        ):
            continue
        position = at.astype(float)
        for axis, step in enumerate(np.eye(3, dtype=int)):
            if 0 < at[axis] < votes.shape[axis] - 1:
                a, b, _ = np.polyfit([-1, 0, 1], [votes[tuple(at - step)], own, votes[tuple(at + step)]], 2)
                position[axis] -= b / (2 * a)
        rows.append([*position, own, first_votes[tuple(at)], np.linalg.norm(voters[others], axis=1).sum(), len(inside)])
    return np.array(rows).reshape(-1, 7)
