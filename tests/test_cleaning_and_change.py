"""Cleaning, training sets and signed distances on the command line, in batches and in copied scripts."""

import csv
import json
import shlex
from pathlib import Path

import numpy as np
import pytest

from scenes import lumpy_mesh, pose, scan_of, terrain, write_stl
from voxlume import compute
from voxlume.compute.align.job import ALIGN
from voxlume.compute.align.settings import AlignJobSettings
from voxlume.compute.geometry.pose import move_points
from voxlume.compute.model.sources import FileSource, JobState
from voxlume.compute.workflow.scripts import as_python
from voxlume.main import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Gives the summary, or after an error its text."""
    monkeypatch.chdir(tmp_path)

    def run(words, statuses=(0,)):
        assert main([*shlex.split(words), "--json"]) in statuses
        out, err = capsys.readouterr()
        return json.loads(out) if out else err

    return run


def write_epoch(name, points):
    """A tenth of it is vegetation above the ground."""
    classes = np.where(np.arange(len(points)) % 10, 2, 5).astype(np.uint8)
    heights = (classes == 5) * np.random.default_rng(0).uniform(0.02, 0.2, len(points))
    compute.write_cloud(name, compute.Cloud(points + heights[:, None] * (0, 0, 1), fields={"classification": classes}))


def test_a_batch_cleans_says_where_it_falls_short_and_makes_a_training_set(run):
    Path("in").mkdir()
    write_epoch("in/large.ply", terrain(1000))
    write_epoch("in/small.las", terrain(100))
    summary = run("sample in --each -o plain --count 128 --classes 2")
    with Path("plain/summary.csv").open() as file:
        large, small = csv.DictReader(file)
    assert (large["removed"], large["missing"], large["warnings"]) == ("100", "", "")
    assert (
        small["missing"] == "38"
        and small["warnings"].startswith("Only 90 of the 128")
        and "small.las" in summary["warnings"][0]
    )

    summary = run("sample in --each -o set --count 128 --classes 2 --pad --normalize sphere --format xyz")
    for row, name in zip(summary["files"], ("large", "small")):
        points = compute.read_cloud(f"set/{name}.xyz").points
        assert points.shape == (128, 3) and np.linalg.norm(points, axis=1).max() == pytest.approx(1)
        assert np.allclose(points[0] / row["scale"] + row["centre"], compute.read_cloud(row["input"]).points[1])
    assert summary["files"][1]["padded"] == 38


def test_the_change_between_two_epochs_is_exported_with_its_figures(run):
    after = terrain(12_000, 1)
    in_pit = np.linalg.norm(after[:, :2] - 0.5, axis=1) < 0.1
    write_epoch("before.ply", terrain(12_000, 2))
    write_epoch("after.ply", after - in_pit[:, None] * (0, 0, 0.02))
    summary = run(
        "align after.ply before.ply --motion none --keep-classes 2 --distances change.las --tolerance 0.005", (0, 3)
    )
    change = compute.read_cloud("change.las")
    distances = change.fields["distance"]
    assert summary["removed"] == [1200, 1200] and len(distances) == 10_800 and "cylinder_depth" in summary["automatic"]
    assert summary["distance_mean"] == pytest.approx(np.nanmean(distances), abs=1e-7)
    assert summary["within_tolerance"] == pytest.approx(1 - in_pit.mean(), abs=0.015)
    middle = np.linalg.norm(change.points[:, :2] - 0.5, axis=1) < 0.06
    assert -0.021 < np.median(distances[middle]) < -0.012 and change.fields["significant"][middle].mean() > 0.95

    sources = (FileSource("after.ply"), FileSource("before.ply"))
    script = {}
    exec(as_python(ALIGN, JobState(sources, AlignJobSettings(keep_classes=[2], motion="none"))), script)
    assert len(script["source"].points) == 10_800 and script["result"].overlap == summary["overlap"]


def test_a_part_is_aligned_to_its_model_and_checked_against_it(run):
    model = lumpy_mesh(3000)
    write_stl(Path("model.stl"), model)
    scan = scan_of(model, 8000, noise=0.001)
    is_swollen = scan[:, 2] > 0.97 * scan[:, 2].max()
    scan[is_swollen] *= 1.03
    compute.write_cloud("scan.ply", move_points(scan, pose((40, 10, -70), (5, 0, 1))))
    summary = run("align scan.ply model.stl --strays --distances check.ply --tolerance 0.005")
    distances = compute.read_cloud("check.ply").fields["distance"]
    assert len(distances) == 8000 and distances[is_swollen].min() > 0.02 and abs(distances[~is_swollen]).max() < 0.006
    assert summary["within_tolerance"] == pytest.approx(1 - is_swollen.mean(), abs=0.002)
    assert "no cloud has that field" in run("align scan.ply model.stl --ranges 'intensity 0 1'", (2,))


def test_many_scans_are_cleaned_before_they_are_merged(run):
    for index in range(3):
        write_epoch(f"{index}.ply", terrain(4000, index))
    run("align 0.ply 1.ply 2.ply --together --keep-classes 2 -o all.ply")
    assert np.bincount(compute.read_cloud("all.ply").fields["classification"]).tolist() == [0, 0, 10_800]
