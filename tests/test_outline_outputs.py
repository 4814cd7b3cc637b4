"""The labels and outlines that `voxlume detect` writes."""

import json

import numpy as np
import pytest
import roifile
import tifffile

from scenes import cells
from voxlume import compute
from voxlume.compute.detect import outlines
from voxlume.compute.detect.learned import chunks
from voxlume.compute.detect.measure import sums
from voxlume.compute.io import inputs
from voxlume.main import main


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def detect(*flags):
    return main(["detect", "in.tif", "-o", "out.csv", *map(str, flags)])


@pytest.mark.parametrize("voters", ["learned", "gradient"])
def test_labels_are_those_of_the_function_and_keep_the_voxel_size(backend, voters):
    volume = compute.Volume(cells((20, 60, 60), (3, 6, 6))[0], (1, 0.5, 0.5), "um")
    compute.write_volume("in.tif", volume)
    assert detect("--voters", voters, "--radius", 3, "--labels", "labels.tif", "--backend", backend) == 0
    found = compute.detect_centres(volume, compute.DetectSettings(voters=voters, radius=3), backend=backend)
    labels = compute.read_volume("labels.tif")
    assert np.array_equal(labels.data, compute.outline_cells(volume, found, backend=backend))
    assert (labels.data.max(), labels.spacing, labels.unit) == (len(found.centres), volume.spacing, "um")


def test_labels_of_a_box_lie_at_their_place_in_the_whole_image():
    image, centres = cells((1, 120, 150), (8, 8, 8))
    compute.write_volume("in.tif", image)
    assert detect("--voters", "learned", "--box", 0, 55, 55, 1, 120, 150, "--labels", "labels.tif") == 0
    labels = tifffile.imread("labels.tif")
    _, y, x = np.rint(centres).astype(int).T
    assert labels.shape == (120, 150) and np.array_equal(labels[y, x] > 0, (y > 55) & (x > 55))


def test_rois_and_geojson_are_numbered_like_the_rows_of_the_centres(tmp_path):
    compute.write_volume("in.tif", cells((1, 90, 120), (8, 8, 8))[0])
    assert detect("--voters", "learned", "--rois", "rois.zip", "--geojson", "cells.geojson") == 0
    x_and_y = np.loadtxt("out.csv", delimiter=",", skiprows=1, usecols=(2, 1))
    rois = roifile.roiread("rois.zip")
    features = json.loads((tmp_path / "cells.geojson").read_text())["features"]
    for rings in ([roi.coordinates() for roi in rois], [feature["geometry"]["coordinates"][0] for feature in features]):
        middles = [(np.min(ring, axis=0) + np.max(ring, axis=0)) / 2 for ring in rings]
        np.testing.assert_allclose(middles, x_and_y + 0.5, atol=1)


def test_rois_of_a_volume_are_refused_before_the_work(capsys, tmp_path):
    compute.write_volume("in.tif", np.zeros((5, 30, 30), np.uint8))
    assert detect("--rois", "rois.zip") == 1
    assert "--labels" in capsys.readouterr().err and [path.name for path in tmp_path.iterdir()] == ["in.tif"]


def test_a_run_in_chunks_writes_the_same_labels_and_never_holds_them_all(monkeypatch):
    image = cells((1, 2000, 2000), (40, 40, 40))[0].clip(0).astype(np.uint16)
    compute.write_volume("in.tif", image)
    flags = "--voters", "learned", "--radius", 40, "--backend", "cpu", "--overwrite", "--labels"
    assert detect(*flags, "whole.tif") == 0
    monkeypatch.setattr(inputs, "MOST_EAGER_BYTES", 0)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1 << 20)
    monkeypatch.setattr(outlines, "PART_VOXELS", 1 << 16)
    monkeypatch.setattr(sums, "PART_VOXELS", 1 << 16)
    labels_in = outlines.CellOutlines.labels_in
    sizes = []

    def measured_labels_in(self, box):
        labels = labels_in(self, box)
        sizes.append(labels.size)
        return labels

    monkeypatch.setattr(outlines.CellOutlines, "labels_in", measured_labels_in)
    assert detect(*flags, "chunked.tif") == 0
    assert max(sizes) < image.size / 50
    assert np.array_equal(tifffile.imread("chunked.tif"), tifffile.imread("whole.tif"))
