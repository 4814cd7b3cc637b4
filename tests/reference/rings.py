import numpy as np


def ring_labels(labels, widths):
    """Every voxel against every labelled one. A width of 0 allows no offset along its axis."""
    labelled = np.argwhere(labels)
    rings = np.zeros_like(labels)
    for voxel in np.argwhere(labels == 0) if len(labelled) else ():
        distances = (((labelled - voxel) / np.maximum(widths, 1e-9)) ** 2).sum(axis=1).round(9)
        if distances.min() <= 1:
            rings[tuple(voxel)] = labels[tuple(labelled[distances == distances.min()].T)].min()
    return rings
