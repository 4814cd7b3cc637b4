"""Measuring cells, beside scikit-image."""

from functools import partial

import numpy as np
from measure import peer, row, table

from voxlume.compute import measure_cells

SIDE = 512
CELLS = 20_000
PITCH = 18  # voxels from cell to cell
RADII = (4, 8)
CHANNELS = 2

# What both have. Voxlume also measures the rings, the borders and the neighbours.
PROPERTIES = (
    "label", "centroid", "area", "equivalent_diameter_area", "axis_major_length", "axis_minor_length",
    "intensity_mean", "intensity_max",
)  # fmt: skip


def labelled_ellipsoids():
    rng = np.random.default_rng(0)
    labels = np.zeros((SIDE,) * 3, np.int32)
    offsets = np.indices((PITCH,) * 3).transpose(1, 2, 3, 0) - (PITCH - 1) / 2
    corners = rng.permutation(np.argwhere(np.ones((SIDE // PITCH,) * 3)))[:CELLS] * PITCH
    for label, (z, y, x) in enumerate(corners, start=1):
        is_inside = np.linalg.norm(offsets / rng.uniform(*RADII, 3), axis=-1) <= 1
        labels[z : z + PITCH, y : y + PITCH, x : x + PITCH] = label * is_inside
    return labels, rng.integers(0, 4096, (*labels.shape, CHANNELS), np.uint16)


def run(bench):
    table("Measuring cells", "work", "ms", "`regionprops_table`, ms", "× faster")
    labels, image = labelled_ellipsoids()
    ms = bench.ms(partial(measure_cells, bench.put(image), bench.put(labels), backend=bench.backend))
    skimage = None if bench.gpu or bench.quick else peer("skimage.measure")
    peer_ms = skimage and bench.ms(partial(skimage.regionprops_table, labels, image, PROPERTIES), warm=False)
    row(f"{CELLS:,} cells in {SIDE}³, {CHANNELS} channels", ms, peer_ms, peer_ms and peer_ms / ms)
