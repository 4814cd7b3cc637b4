"""Small synthetic experiments, whose answers are known."""

import csv

import numpy as np
import tifffile

from scenes import cells_at

RADIUS = 7  # pixels
PIXEL_SIZE = 0.5  # µm
MARKER = (100, 900)  # in the nuclei that are negative, and in those that are positive
NAMES = ["Marker", "Stain", "Fibres"]


def places(count):
    """On a lattice in an image of 120 by 150, as (z, y, x)."""
    return np.array([(0, 18 + 28 * (index // 5), 19 + 28 * (index % 5)) for index in range(count)], float)


def nuclei(count, radius=RADIUS, seed=0):
    return cells_at((1, 120, 150), places(count), (radius,) * 3, seed=seed)[0].clip(0).astype(np.uint16)


def stained(count, positive, seed=0):
    """(C, Y, X) in the order of NAMES. The first `positive` nuclei have the marker."""
    y, x = np.mgrid[:120, :150]
    marker = np.full(y.shape, MARKER[0])
    for _, own_y, own_x in places(positive):
        marker[np.hypot(y - own_y, x - own_x) < RADIUS + 2] = MARKER[1]
    fibres = 300 + 200 * np.sin(x / 2 + y / 5)
    return np.stack((marker, nuclei(count, seed=seed), fibres)).astype(np.uint16)


def save(path, data, axes, **metadata):
    path.parent.mkdir(parents=True, exist_ok=True)
    resolution = (1 / PIXEL_SIZE,) * 2
    tifffile.imwrite(path, data, imagej=True, resolution=resolution, metadata={"axes": axes, "unit": "um", **metadata})
    return path


def save_stained(path, count=12, positive=3, seed=0):
    return save(path, stained(count, positive, seed), "CYX", Labels=NAMES)


def save_time_lapse(path, counts=(4, 6, 0, 9)):
    return save(path, np.stack([nuclei(count, seed=count) for count in counts]), "TYX", finterval=30)


def save_conditions(folder):
    for condition, counts, radius in (("control", (10, 12), RADIUS), ("treated", (4, 6), RADIUS + 2)):
        for name, count in zip("ab", counts):
            save(folder / condition / f"{name}.tif", nuclei(count, radius, seed=count), "YX")
    return folder


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def column(rows, name):
    return np.array([float(row[name]) for row in rows])
