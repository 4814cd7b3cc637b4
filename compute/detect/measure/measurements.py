"""The columns of measurements, from labels and the channels that they lie on."""

import math

import numpy as np

from voxlume.compute.detect.cell_table import Columns
from voxlume.compute.detect.measure import shapes
from voxlume.compute.detect.measure.sums import CellSums, LabelledCells, cell_sums, touch_the_border
from voxlume.compute.model.errors import SettingError
from voxlume.compute.runtime.executor import Executor
from voxlume.kernels.interface import Array, Floats3

RING_PIXELS = 3  # a ring's width, unless one is given
MOST_RING_VOXELS = 64  # along any axis; the time and the margins grow with it


def ring_widths(ring_width: float | None, spacing: Floats3, is_flat: bool) -> Floats3:
    """In voxels along z, y and x."""
    width = RING_PIXELS * spacing[2] if ring_width is None else ring_width
    z, y, x = (width / step for step in spacing)
    if is_flat:
        z = 0
    if ring_width is not None and not 1 - 1e-9 <= max(z, y, x) <= MOST_RING_VOXELS:
        raise SettingError(
            f"ring_width {width:g} is {max(z, y, x):.3g} voxels, but must be from 1 to {MOST_RING_VOXELS}. "
            "It is in the units of the voxel size."
        )
    return min(z, MOST_RING_VOXELS), min(y, MOST_RING_VOXELS), x


def measure(
    cells: LabelledCells, channels: Array, spacing: Floats3, ring_width: float | None, executor: Executor
) -> Columns:
    """On the host, with a row for each label. One that has no voxel has the size 0, and NaN for what it lacks."""
    is_flat = cells.shape[0] == 1
    sums = cell_sums(cells, channels, ring_widths(ring_width, spacing, is_flat), executor)
    with np.errstate(invalid="ignore", divide="ignore"):
        centroids = shapes.centroids(sums.moments)
        sizes = sums.moments[:, 0] * float(math.prod(spacing[1:] if is_flat else spacing))
        return {
            **dict(zip("zyx", np.ascontiguousarray(centroids.T), strict=True)),
            "size": sizes,
            "diameter": shapes.equivalent_diameters(sizes, is_flat),
            "elongation": shapes.elongations(sums.moments, spacing, is_flat),
            "border": touch_the_border(cells),
            "nearest": _distances_to_nearest(centroids * spacing, executor),
            **_intensity_columns(sums),
        }


def _distances_to_nearest(places: Array, executor: Executor) -> Array:
    distances = np.full(len(places), np.nan)
    has_place = ~np.isnan(places[:, 0])
    if np.count_nonzero(has_place) > 1:
        points = places.compress(has_place, axis=0)
        distances[has_place] = executor.compute(lambda engine: engine.kernels.nearest_other(points))
    return distances


def _intensity_columns(sums: CellSums) -> Columns:
    columns = {}
    for channel in range(sums.intensities.shape[1]):
        counts, totals, maxima = np.ascontiguousarray(sums.intensities[:, channel].T)
        ring_counts, ring_totals, _ = sums.ring_intensities[:, channel].T
        columns[f"mean_{channel}"] = totals / counts
        columns[f"sum_{channel}"] = np.where(counts > 0, totals, np.nan)
        columns[f"max_{channel}"] = np.where(counts > 0, maxima, np.nan)
        columns[f"ring_mean_{channel}"] = ring_totals / ring_counts
    return columns
