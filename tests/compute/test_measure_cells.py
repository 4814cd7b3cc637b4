import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage.measure import regionprops_table
from skimage.segmentation import clear_border, expand_labels

from voxlume.compute import DataError, Image, SettingError, Volume, measure_cells, read_volume, write_volume
from voxlume.compute.detect.measure import sums


def blobs(shape, seed=0):
    """Irregular labels, and two channels."""
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.standard_normal(shape), 2)
    labels, _ = ndimage.label(ndimage.binary_opening(field > 0.9 * field.std()))
    return labels, rng.integers(0, 60_000, (*shape, 2)).astype(np.uint16)


def assert_same(cells, others):
    assert list(cells) == list(others)
    for name in cells:
        np.testing.assert_allclose(cells[name], others[name], rtol=1e-12, err_msg=name)


@pytest.mark.parametrize(("shape", "spacing"), [((90, 110), (0.5, 0.3)), ((30, 50, 60), (2.0, 0.5, 0.5))])
def test_the_columns_equal_those_of_regionprops(backend, shape, spacing):
    labels, image = blobs(shape)
    cells = measure_cells(image, labels, spacing=spacing, backend=backend)
    properties = "label centroid area equivalent_diameter_area axis_major_length axis_minor_length"
    known = regionprops_table(labels, image, [*properties.split(), "intensity_mean", "intensity_max"], spacing=spacing)
    centroids = np.column_stack([known[f"centroid-{axis}"] for axis in range(len(shape))])
    expected = {
        "id": known["label"],
        **dict(zip("zyx"[-len(shape) :], (centroids / spacing).T)),
        "size": known["area"],
        "diameter": known["equivalent_diameter_area"],
        "elongation": known["axis_major_length"] / known["axis_minor_length"],
        "border": ~np.isin(known["label"], clear_border(labels)),
        "nearest": np.sort(cdist(centroids, centroids))[:, 1],
        "mean_0": known["intensity_mean-0"],
        "max_1": known["intensity_max-1"],
        "sum_1": ndimage.sum_labels(image[..., 1], labels, known["label"]),
    }
    assert len(cells["id"]) > 20 and 0 < cells["border"].mean() < 1
    for name, values in expected.items():
        np.testing.assert_allclose(cells[name], values, rtol=1e-6, err_msg=name)


def test_a_ring_is_the_background_that_the_cell_would_expand_into(backend):
    labels, image = blobs((90, 110))
    spacing = (0.5, 0.31)
    cells = measure_cells(image, labels, spacing=spacing, ring_width=1.3, backend=backend)
    distances = np.round([ndimage.distance_transform_edt(labels != label, spacing) for label in cells["id"]], 9)
    rings = (distances.argmin(axis=0) + 1) * (expand_labels(labels, 1.3, spacing=spacing) > labels)
    np.testing.assert_allclose(cells["ring_mean_1"], ndimage.mean(image[..., 1], rings, cells["id"]))
    assert (measure_cells(7 + 100.0 * labels, labels, backend=backend)["ring_mean_0"] == 7).all()


@pytest.mark.parametrize("shape", [(1, 90, 110), (30, 50, 60)])
def test_parts_and_lazy_volumes_give_the_same(backend, shape, monkeypatch, tmp_path):
    labels, image = blobs(shape[1:] if shape[0] == 1 else shape)
    labels, image = labels.reshape(shape), image.reshape(*shape, 2)
    at_once = measure_cells(image, labels, backend=backend)
    monkeypatch.setattr(sums, "PART_VOXELS", 2000)
    write_volume(tmp_path / "image.tif", image)
    write_volume(tmp_path / "labels.tif", labels.astype(np.uint16))
    lazy = [read_volume(tmp_path / name, channel=None, lazy=True) for name in ("image.tif", "labels.tif")]
    assert_same(measure_cells(*lazy, backend=backend), at_once)


def test_labels_may_have_gaps_and_be_huge(backend):
    labels, image = blobs((60, 70))
    plain = measure_cells(image, labels, ring_width=1, backend=backend)
    for factor in (3, 10**12):
        spread = measure_cells(image, labels.astype(np.int64) * factor, ring_width=1, backend=backend)
        assert_same(spread, plain | {"id": plain["id"] * factor})


def test_thin_lone_and_absent_cells(backend):
    labels = np.zeros((3, 9, 9), int)
    assert {len(values) for values in measure_cells(labels, labels, backend=backend).values()} == {0}
    labels[1, 4, 2:7] = 4
    cells = measure_cells(labels, labels, backend=backend)
    assert cells["elongation"] == pytest.approx([5]) and np.isnan(cells["nearest"]).all() and not cells["border"].any()


def test_holes_and_alpha_are_left_out_and_the_files_spacing_counts(backend):
    labels = np.array([[1, 1, 1, 2]])
    volume = Volume(np.array([[[2, 4, -1, -1]]], np.int16), (None, 3.0, 3.0), metadata={"nodata": -1})
    cells = measure_cells(volume, labels, backend=backend)
    np.testing.assert_equal([cells[name] for name in ("size", "mean_0", "max_0")], [[27, 9], [3, np.nan], [4, np.nan]])
    picture = Image(np.full((1, 4, 4), (1, 2, 3, 255), np.uint8), {"spacing": (None, 2.0, 2.0)})
    cells = measure_cells(picture, labels, backend=backend)
    assert cells["size"].tolist() == [12, 4] and cells["mean_2"].tolist() == [3, 3] and "mean_3" not in cells


@pytest.mark.parametrize(
    ("volume", "labels", "cause"),
    [
        (np.ones((4, 5)), np.ones((5, 4), int), "shape of the labels"),
        (np.ones((2, 4, 5)), np.ones((4, 5), int), "shape of the labels"),
        (np.ones((4, 5)), np.full((4, 5), -1), "whole numbers"),
        (np.ones((4, 5)), np.full((4, 5), 1.5), "whole numbers"),
        (np.ones((4, 5)), np.full((4, 5), np.nan), "whole numbers"),
        (np.ones(4), np.ones(4, int), "labels must have the shape"),
    ],
)
def test_labels_that_do_not_suit_are_refused(volume, labels, cause):
    with pytest.raises(DataError, match=cause):
        measure_cells(volume, labels)


@pytest.mark.parametrize("width", [0.2, 500])
def test_a_ring_width_in_the_wrong_unit_is_refused(width):
    with pytest.raises(SettingError, match="voxels"):
        measure_cells(np.ones((4, 5)), np.ones((4, 5), int), ring_width=width)


def test_floats_on_the_gpu_stay_there_and_give_the_same_every_time(cupy):
    labels, _ = blobs((30, 50, 60))
    image = np.random.default_rng(0).standard_normal(labels.shape, np.float32)
    first, second = (measure_cells(cupy.asarray(image), cupy.asarray(labels)) for _ in range(2))
    assert all(isinstance(first[name], cupy.ndarray) and (first[name] == second[name]).all() for name in first)
    on_cpu = measure_cells(image, labels, backend="cpu")
    np.testing.assert_allclose(first["mean_0"].get(), on_cpu["mean_0"], atol=1e-12)
