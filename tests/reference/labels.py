import numpy as np


def label_boxes(labels, count):
    boxes = np.tile([2**31 - 1] * 3 + [0] * 3, (count, 1))
    for label in np.unique(labels[labels > 0]):
        voxels = np.argwhere(labels == label)
        boxes[label - 1] = *voxels.min(axis=0), *voxels.max(axis=0) + 1
    return boxes


def label_moments(labels, count, corner):
    rows = []
    for label in range(1, count + 1):
        z, y, x = (np.argwhere(labels == label) + corner).T
        rows.append([len(z), *(term.sum() for term in (z, y, x, z * z, y * y, x * x, z * y, z * x, y * x))])
    return np.array(rows)


def label_intensities(labels, count, values):
    rows = np.zeros((count, values.shape[3], 3))
    for index, channel in np.ndindex(rows.shape[:2]):
        own = values[..., channel][labels == index + 1].astype(float)
        own = own[np.abs(own) < 1e30]
        rows[index, channel] = len(own), own.sum(), own.max(initial=-np.inf)
    return rows
