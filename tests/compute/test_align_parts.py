"""Confining the fit to a stable region or to classes."""

import json

import numpy as np
import pytest

from scenes import pose, pose_errors, terrain
from voxlume.compute import AlignSettings, Cloud, SettingError, align_clouds, write_cloud
from voxlume.compute.geometry.pose import move_points
from voxlume.main import main

MOTION = pose((0.3, -0.2, 1), (0.01, -0.005, 0.004))
STABLE = (0, 0, -1, 0.35, 1, 1)
SLIDE = (0.006, 0, -0.003)  # of all that lies beyond x = 0.4


@pytest.fixture(scope="module")
def epochs():
    """What has stayed has the class 2, and what has slid the class 5."""
    source, target = (
        Cloud(points, fields={"classification": np.where(points[:, 0] < 0.4, 2, 5).astype(np.uint8)})
        for points in (terrain(15_000, 1), terrain(15_000, 2))
    )
    slid = source.points + np.outer(source.fields["classification"] == 5, SLIDE)
    return Cloud(move_points(slid, np.linalg.inv(MOTION)), fields=source.fields), target


@pytest.mark.parametrize("part", [{"region": STABLE}, {"classes": [2, 6]}], ids=["region", "classes"])
def test_what_has_moved_does_not_pull_the_fit(backend, epochs, part):
    whole, confined = (align_clouds(*epochs, AlignSettings(**each), backend=backend) for each in ({}, part))
    assert pose_errors(whole.transform, MOTION, epochs[0].points)[1] > 0.003
    assert confined.trusted and pose_errors(confined.transform, MOTION, epochs[0].points)[1] < 3e-4


def test_a_cloud_without_classes_is_used_whole(backend, epochs):
    result = align_clouds(epochs[0], epochs[1].points, AlignSettings(classes=[2]), backend=backend)
    assert pose_errors(result.transform, MOTION, epochs[0].points)[1] < 3e-4


def test_a_part_with_no_points_is_named(epochs):
    with pytest.raises(SettingError, match=r"Its classes are: Ground \(2\), High vegetation \(5\)"):
        align_clouds(*epochs, AlignSettings(classes=[6]))
    with pytest.raises(SettingError, match="0 points in the region"):
        align_clouds(*epochs, AlignSettings(region=(5, 5, 5, 6, 6, 6)))
    with pytest.raises(SettingError, match="neither cloud has a classification"):
        align_clouds(epochs[0].points, epochs[1].points, AlignSettings(classes=[2]))


@pytest.mark.parametrize("classes", [[], 2, [2.5], ["ground"], [256]])
def test_classes_are_a_list_of_las_numbers(classes):
    with pytest.raises(SettingError, match="classes must be"):
        AlignSettings(classes=classes)


def test_the_command_moves_the_whole_source(tmp_path, capsys, epochs):
    paths = [str(tmp_path / name) for name in ("source.ply", "target.ply", "moved.npy")]
    for path, cloud in zip(paths, epochs):
        write_cloud(path, cloud)
    assert main(["align", *paths[:2], "--classes", "2", "6", "-o", paths[2], "--json"]) == 0
    assert pose_errors(np.array(json.loads(capsys.readouterr().out)["transform"]), MOTION, epochs[0].points)[1] < 3e-4
    assert len(np.load(paths[2])) == 15_000
