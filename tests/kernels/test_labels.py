import numpy as np
import pytest
from scipy.spatial.distance import cdist

from reference import labels as reference
from reference.rings import ring_labels
from voxlume.kernels.interface import NO_INTENSITIES

COUNT = 9  # of which the last has no voxel
SHAPES = [(1, 1, 1), (1, 70, 33), (6, 9, 1), (7, 12, 19)]


def scattered_labels(shape, share):
    rng = np.random.default_rng(1)
    return (rng.integers(1, COUNT, shape) * (rng.random(shape) < share)).astype(np.int32)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("share", [0, 0.02, 1])
def test_boxes_and_moments(kernels, shape, share):
    labels = np.repeat(scattered_labels(shape, share), 3, axis=2)
    corner = (5, 70_000, 100_000)
    on_device = kernels.to_device(labels)
    boxes = kernels.label_boxes(on_device, COUNT)
    assert np.array_equal(kernels.to_host(boxes), reference.label_boxes(labels, COUNT))
    totals = kernels.xp.ones((COUNT, 10), np.int64)
    kernels.add_label_moments(totals, on_device, boxes, corner)
    assert np.array_equal(kernels.to_host(totals), 1 + reference.label_moments(labels, COUNT, corner))


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "i4"])
def test_intensities_leave_out_holes_and_add_up_over_parts(kernels, dtype):
    labels = scattered_labels(SHAPES[-1], 0.5)
    values = np.random.default_rng(2).normal(0, 100, (*labels.shape, 3)).astype(int).astype(dtype)
    if dtype == "f4":
        values.flat[::5] = np.nan
        values.flat[::7] = 3e38
    totals = kernels.to_device(np.tile(NO_INTENSITIES, (COUNT, 3, 1)))
    for part in (slice(0, 3), slice(3, None)):
        own = kernels.to_device(labels[part])
        kernels.add_label_intensities(totals, own, kernels.label_boxes(own, COUNT), kernels.to_device(values[part]))
    assert np.array_equal(kernels.to_host(totals), reference.label_intensities(labels, COUNT, values))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("widths", [(3, 3, 3), (0, 5, 5), (0.7, 2.3, 4.1), (0.3 / 0.1,) * 3, (40, 40, 40)])
def test_rings(kernels, shape, widths):
    labels = scattered_labels(shape, 0.02)
    rings = kernels.to_host(kernels.ring_labels(kernels.to_device(labels), widths))
    assert np.array_equal(rings, ring_labels(labels, widths))


@pytest.mark.parametrize("count", [2, 700])
@pytest.mark.parametrize("extent", [(1, 1, 1), (0, 5, 1), (0, 0, 0)])
def test_the_nearest_other_point(kernels, count, extent):
    points = np.random.default_rng(3).random((count, 3)) * extent
    distances = cdist(points, points) + np.diag(np.full(count, np.inf))
    assert kernels.nearest_other(points) == pytest.approx(distances.min(axis=1), rel=1e-12)
