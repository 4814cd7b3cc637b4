import json

import numpy as np
import pytest
import tifffile

from voxlume.compute import DataError
from voxlume.compute.detect.learned.scales import GRID_RADIUS, LONGEST_VOTE
from voxlume.training.canvas import RandomCanvas
from voxlume.training.examples import SHAPES, LabelledImageSampler, _centre_targets, sizing_example, voter_example
from voxlume.training.labelled import random_part, read_labelled


@pytest.fixture
def labelled_folder(tmp_path):
    """One dark disc of radius 12 pixels in each of two sources."""
    y, x = np.mgrid[:90, :110]
    labels = (np.hypot(y - 40, x - 60) < 12).astype(np.uint16)
    for source in ("first", "second"):
        folder = tmp_path / source / "disc"
        folder.mkdir(parents=True)
        tifffile.imwrite(folder / "labels.tif", labels)
        tifffile.imwrite(folder / "image.tif", 200 - 150 * labels)
        truth = {"radius": 6, "radius_z": None, "spacing": [0.5, 0.5], "polarity": "dark"}
        (folder / "truth.json").write_text(json.dumps(truth))
    return tmp_path


def test_a_source_can_be_left_out(labelled_folder):
    (case,) = read_labelled(labelled_folder, ["first"])
    assert (case.source, case.radii, case.sign) == ("second", (12, 12), -1)


def test_a_mistyped_source_is_not_silently_trained_on(labelled_folder):
    with pytest.raises(DataError, match="no source named frist"):
        read_labelled(labelled_folder, ["frist"])


@pytest.mark.parametrize("seed", range(5))
def test_a_turned_part_keeps_its_labels_on_its_cells(labelled_folder, seed):
    canvas = RandomCanvas(np.random.default_rng(seed), SHAPES[2], GRID_RADIUS[2])
    whole, part, labels = random_part(read_labelled(labelled_folder)[0], canvas)
    is_bright = part > (whole.min() + whole.max()) / 2
    assert (is_bright & (labels > 0)).sum() > 0.85 * (is_bright | (labels > 0)).sum()


def test_each_voxel_of_a_cell_points_to_its_centroid():
    labels = np.zeros((30, 40), int)
    labels[2:13, 4:11] = 7
    labels[13:20, 4:25] = 2
    score, *way = _centre_targets(labels, radius=8)
    ends = np.indices(labels.shape) + 8 * np.array(way)
    for label, centroid in ((7, (7, 7)), (2, (16, 14))):
        assert abs(ends[:, labels == label].T - centroid).max() < 1e-5
        assert score[centroid] == 1
    assert not score[labels == 0].any()


@pytest.mark.parametrize(("dimensions", "count"), [(2, 20), (3, 5)])
def test_generated_examples_hold_cells_and_finite_targets(dimensions, count):
    examples = np.array(
        [voter_example(np.random.default_rng(seed), LabelledImageSampler([]), dimensions) for seed in range(count)]
    )
    assert examples.shape == (count, 3 + dimensions, *SHAPES[dimensions])
    assert np.isfinite(examples).all()
    assert 0 < examples[:, 1].mean() < 1
    assert abs(examples[:, 3:]).max() <= LONGEST_VOTE


def test_a_seed_decides_an_example(labelled_folder):
    sampler = LabelledImageSampler(read_labelled(labelled_folder))

    def examples():
        return np.array([sizing_example(np.random.default_rng(seed), sampler) for seed in range(10)])

    first = examples()
    assert np.array_equal(first, examples())
    assert not np.array_equal(first[0], first[1])
