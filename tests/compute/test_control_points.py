"""Pairs of points as a start, and their residuals."""

import json

import numpy as np
import pytest

from scenes import cloud, pose, terrain
from voxlume.compute import FileError
from voxlume.compute.align.control_points import pose_from_pairs
from voxlume.compute.geometry.pose import move_points
from voxlume.compute.io.tables.control_points import read_control_points
from voxlume.main import main

MOTION = pose((70, -100, 40), (3, -1, 2))


@pytest.mark.parametrize(
    ("motion", "count", "truth"),
    [
        ("rigid", 3, MOTION),
        ("none", 3, MOTION),
        ("similarity", 3, MOTION @ np.diag((25.4, 25.4, 25.4, 1))),
        ("level", 2, pose((0, 0, -130), (3, -1, 2))),
        ("shift", 1, pose((0, 0, 0), (3, -1, 2))),
    ],
)
def test_each_motion_needs_its_number_of_pairs(motion, count, truth):
    points = cloud("cube", count).astype(float) + 5e6
    pairs = np.hstack((points, move_points(points, truth)))
    assert abs(move_points(points, pose_from_pairs(pairs, motion)) - pairs[:, 3:]).max() < 1e-6
    assert np.allclose(pose_from_pairs(pairs, motion)[:3, :3], truth[:3, :3], atol=1e-5)
    assert pose_from_pairs(pairs[1:], motion) is None


def test_pairs_on_a_line_or_above_each_other_leave_the_turn_open():
    assert pose_from_pairs(np.tile(cloud("line", 4), 2), "rigid") is None
    assert pose_from_pairs([(1, 1, 0, 1, 1, 0), (1, 1, 5, 1, 1, 5)], "level") is None


@pytest.mark.parametrize(
    "text",
    [
        "1.5 2 3 4 5 6\n7 8 9 10 11 12\n",
        "P1;1,5;2;3;4;5;6\nP2;7;8;9;10;11;12\n",
        "target_e,target_n,target_h,source_e,source_n,source_h\n4,5,6,1.5,2,3\n10,11,12,7,8,9\n",
        "Ref 1,Ref 2,Ref 3,Src 1,Src 2,Src 3\n4,5,6,1.5,2,3\n10,11,12,7,8,9\n",
        "id,x,y,z,E,N,H\n1,1.5,2,3,4,5,6\n2,7,8,9,10,11,12\n",
        "target_x,target_y,target_z,source_x,source_y,source_z,weight\n4,5,6,1.5,2,3,1\n10,11,12,7,8,9,1\n",
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    (tmp_path / "pairs.csv").write_text(text)
    assert read_control_points(tmp_path / "pairs.csv") == [[1.5, 2, 3, 4, 5, 6], [7, 8, 9, 10, 11, 12]]


@pytest.mark.parametrize(
    ("text", "cause"), [("1,1,2,3,4,5,6\n2,7,8,9,10,11,12\n", "7 columns"), ("1,2,3,4,5,6\n1,2,3,4,nan,6\n", "pair 2")]
)
def test_an_unclear_table_is_refused(tmp_path, text, cause):
    (tmp_path / "pairs.csv").write_text(text)
    with pytest.raises(FileError, match=cause):
        read_control_points(tmp_path / "pairs.csv")


def test_the_command_starts_from_control_points_and_shows_the_wrong_one(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    target = terrain(8000)
    source = move_points(target, np.linalg.inv(MOTION))
    pairs = np.hstack((source[:5], target[:5]))
    pairs[3, 3] += 0.03
    np.save("source.npy", source)
    np.save("target.npy", target)
    np.savetxt("pairs.txt", pairs)

    assert main(["align", "source.npy", "target.npy", "--control-points", "pairs.txt", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["pair_residuals"] == pytest.approx((0, 0, 0, 0.03, 0), abs=1e-5)
    assert main(["align", "source.npy", "target.npy", "--pairs", *(f"{number:f}" for number in pairs[0])]) == 0
    assert "The pairs give no starting pose" in capsys.readouterr().err
