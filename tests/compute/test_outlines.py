from dataclasses import replace

import numpy as np
import pytest

from scenes import cells, cells_at
from voxlume.compute import DataError, DetectSettings, Volume, detect_centres, edit_centres, outline_cells
from voxlume.compute.detect.learned import chunks
from voxlume.compute.detect.learned.network import InferenceUNet
from voxlume.compute.detect.outlines import CellOutlines
from voxlume.compute.detect.regions import CandidateRegions
from voxlume.compute.model.lazy import LazyArray

DEPTHS = pytest.mark.parametrize("depth", [1, 30])


def scene(depth, *columns):
    """Cells of radius 9 in a row, which do not add up where they overlap."""
    places = [(depth // 2, 30, x) for x in columns]
    return np.max([cells_at((depth, 60, 110), [place], (9, 9, 9), 0.02) for place in places], axis=0), np.array(places)


def detected(volume, backend="cpu", voters="learned", radius=9):
    return detect_centres(volume, DetectSettings(voters=voters, radius=radius, polarity="bright"), backend=backend)


def at(labels, centres):
    return labels[tuple(np.rint(centres).astype(int).T)].tolist()


def ball(shape, centre, radius):
    return np.linalg.norm(np.moveaxis(np.indices(shape), 0, -1) - centre, axis=-1) <= radius


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


@DEPTHS
@pytest.mark.parametrize("voters", ["learned", "gradient"])
def test_each_centre_has_the_label_after_its_index(backend, depth, voters):
    volume, _ = scene(depth, 25, 55, 85)
    found = detected(volume, backend, voters)
    labels = outline_cells(volume, found, backend=backend)
    assert labels.shape == volume.shape and labels.dtype == np.int32
    assert at(labels, found.centres) == [1, 2, 3]
    for label, centre in enumerate(found.centres, 1):
        assert overlap(labels == label, ball(volume.shape, centre, 9)) > 0.75


def test_the_labels_follow_centres_that_a_caller_has_chosen():
    volume, _ = scene(1, 25, 55, 85)
    found = detected(volume)
    labels = outline_cells(volume, replace(found, centres=found.centres[[2, 0]]), backend="cpu")
    assert at(labels, found.centres) == [2, 0, 1]


@DEPTHS
def test_an_added_centre_splits_a_cell_and_deleting_either_joins_it_again(kernels, depth):
    volume, (first, _) = scene(depth, 25, 85)
    volume = kernels.to_device(volume)
    found = detected(volume, kernels.NAME)

    def outlined(detection):
        return kernels.to_host(outline_cells(volume, detection, backend=kernels.NAME))

    whole = outlined(found)
    cell = whole == at(whole, [first])[0]
    added = np.add(first, (0, 0, 7))
    split = edit_centres(found, added=[added])
    labels = outlined(split)
    assert np.array_equal(labels > 0, whole > 0) and np.array_equal(labels[~cell], whole[~cell])
    assert 0.1 < (labels[cell] == 3).mean() < 0.4 and np.argwhere(labels == 3)[:, 2].min() > first[2] + 2
    for deleted, kept in ((first, added), (added, first)):
        labels = outlined(edit_centres(split, removed=[deleted]))
        assert np.array_equal(labels == at(labels, [kept])[0], cell)


@DEPTHS
def test_a_deleted_cell_joins_one_that_it_touches_and_otherwise_disappears(backend, depth):
    volume, (left, right, alone) = scene(depth, 25, 40, 85)
    found = detected(volume, backend)
    before = outline_cells(volume, found, backend=backend)
    assert len(found.centres) == 3
    after = outline_cells(volume, edit_centres(found, removed=[right, alone]), backend=backend)
    both = np.isin(before, at(before, [left, right]))
    assert after[both].all() and after.max() == 1 and overlap(after == 1, both) > 0.97


def test_the_background_between_merged_cells_joins_them(kernels):
    regions = np.zeros((1, 30, 50), np.int32)
    regions[0, 5:25, 5:25] = 1
    regions[0, 5:25, 25:45] = 2
    whole = regions > 0
    regions[0, 12:18, 24:26] = 0
    found = replace(
        detected(np.zeros(regions.shape)),
        centres=np.array([(0.0, 15, 15), (0, 15, 35)]),
        scores=np.ones(2),
        regions=CandidateRegions(kernels.to_device(regions), 2, regions),
    )
    outlines = CellOutlines(edit_centres(found, removed=[(0, 15, 35)]), regions.shape)
    for box in (np.s_[0:1:1, 5:25:1, 0:50:1], np.s_[0:1:1, 7:16:3, 4:40:2], np.s_[0:1:1, 0:3:1, 0:9:1]):
        assert np.array_equal(kernels.to_host(outlines.labels_in(box)), whole[box])


def test_a_row_of_deleted_cells_joins_the_one_that_stays():
    volume, places = scene(1, 25, 40, 55, 70)
    found = detected(volume)
    assert len(found.centres) == 4
    after = outline_cells(volume, edit_centres(found, removed=places[1:]), backend="cpu")
    before = outline_cells(volume, found, backend="cpu") > 0
    assert after[before].all() and after.max() == 1 and overlap(after == 1, before) > 0.95


def test_a_cell_below_the_threshold_joins_none():
    volume, _ = scene(1, 25, 40)
    found = detected(volume)
    settings = DetectSettings(voters="learned", radius=9, polarity="bright", threshold=found.scores[0])
    labels = outline_cells(volume, detect_centres(volume, settings, backend="cpu"), backend="cpu")
    assert np.array_equal(labels, outline_cells(volume, found, backend="cpu") == 1)


@DEPTHS
def test_a_centre_on_the_background_gets_an_ellipsoid_that_spares_the_cells(kernels, depth):
    volume, (cell,) = scene(depth, 25)
    volume = kernels.to_device(volume)
    found = detected(volume, kernels.NAME)
    added = np.add(cell, (0, 0, 14))
    before, after = (
        kernels.to_host(outline_cells(volume, detection, backend=kernels.NAME))
        for detection in (found, edit_centres(found, added=[added, (0, -500, 0)]))
    )
    assert np.array_equal(after == 1, before == 1)
    assert np.array_equal(after == 2, ball(volume.shape, added, 9) & (before == 0))


def test_any_box_has_the_labels_of_the_whole():
    volume, (cell, _) = scene(30, 25, 85)
    found = edit_centres(detected(volume), added=[np.add(cell, (0, 0, 7)), (10, 20, 55)])
    outlines = CellOutlines(found, volume.shape)
    box = np.s_[3:29:2, 28:29:1, 20:100:3]
    assert np.array_equal(outlines.labels_in(box), outlines.labels()[box])
    assert np.unique(outlines.labels_in(box)).size >= 4


def test_the_network_runs_again_only_for_other_voxels(monkeypatch):
    volume, _ = scene(1, 25, 55)
    found = detected(volume)
    with monkeypatch.context() as patch:
        patch.setattr(InferenceUNet, "__call__", lambda *_: pytest.fail("the network ran"))
        labels = outline_cells(volume.copy(), edit_centres(found, added=[(0, 30, 90)]), backend="cpu")
    moved = outline_cells(np.roll(volume, 3, axis=1), found, backend="cpu")
    assert overlap(moved == 1, np.roll(labels, 3, axis=1) == 1) > 0.9


def test_another_shape_and_a_list_of_centres_are_refused():
    volume, _ = scene(1, 25)
    found = detected(volume)
    with pytest.raises(DataError, match="found in a volume of the shape"):
        outline_cells(volume[:, :40], found)
    with pytest.raises(DataError, match="result of detect_centres"):
        outline_cells(volume, found.centres)


@pytest.mark.parametrize(
    ("shape", "radius", "has_holes"),
    [((1, 700, 500), 11, False), ((1, 90, 250), 3, False), ((16, 30, 330), 6, False), ((1, 300, 700), 11, True)],
)
def test_chunks_give_the_cells_of_one_run(backend, monkeypatch, shape, radius, has_holes):
    volume, _ = cells(shape, (radius / 2, radius, radius), noise=0.6)
    if has_holes:
        volume[:, :29, 100:130] = np.nan
    rounding = 1e-3 if has_holes else 1e-9  # the chunks that have none are resampled without weights
    settings = DetectSettings(voters="learned", radius=radius, radius_z=radius / 2, threshold=0)

    def run(data):
        found = detect_centres(data, settings, backend=backend)
        edited = edit_centres(found, added=found.centres[:5] + np.array((0, 0, 0.7 * radius)))
        return found, outline_cells(data, edited, backend=backend)

    whole, whole_labels = run(volume)
    blocks = []

    def read(box):
        blocks.append(volume[box].size)
        return volume[box]

    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1 << 20)
    chunked, labels = run(Volume(LazyArray(shape, volume.dtype, read)))
    assert sum(blocks) > 2 * volume.size
    np.testing.assert_allclose(chunked.centres, whole.centres, atol=10 * rounding)
    np.testing.assert_allclose(chunked.scores, whole.scores, atol=rounding)
    assert isinstance(labels, LazyArray) and (labels[...] != whole_labels).mean() < rounding / 10
    np.testing.assert_allclose(chunked.votes[:, 5::2, 7::3], whole.votes[:, 5::2, 7::3], atol=10 * rounding)


def test_lazy_regions_are_read_once_for_each_place():
    labels = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
    reads = []
    lazy = LazyArray(labels.shape, labels.dtype, lambda box: reads.append(box) or labels[box])
    regions = CandidateRegions(lazy, 23, labels, corner=(1, 0, 0))
    places = np.array([(2, 1.2, 2.9), (1, 0, 1), (0, 0, 1)])
    assert regions.at(places).tolist() == [19, 1, 0] and regions.at(places[1:]).tolist() == [1, 0]
    assert len(reads) == 1
