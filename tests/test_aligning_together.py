"""Many scans on the command line: its inputs, its outputs, and the copied command and script."""

import csv
import json
import shlex
from pathlib import Path

import numpy as np
import pytest

from scan_sets import land_row
from scenes import pose
from voxlume import compute
from voxlume.compute.align.job import ALIGN
from voxlume.compute.align.settings import AlignJobSettings, pose_setting
from voxlume.compute.geometry.pose import move_points, quaternion_of
from voxlume.compute.model.sources import FileSource, JobState
from voxlume.compute.model.wording import without_common_ends
from voxlume.compute.workflow.scripts import as_command, as_python
from voxlume.main import main

KNOWN = land_row(3).turned()
NAMES = ("=a.ply", "b 2.pcd", "c.xyz")


@pytest.fixture(autouse=True)
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scans").mkdir()
    for name, points in zip(NAMES, KNOWN.clouds):
        compute.write_cloud(f"scans/{name}", compute.Cloud(points, fields={"intensity": np.arange(3000.0)}))


@pytest.fixture
def align(capsys):
    """Gives the summary, or after an error its text."""

    def run(words, status=0):
        assert main(["align", *shlex.split(words), "--json"]) == status
        out, err = capsys.readouterr()
        return json.loads(out) if out else err

    return run


def test_a_folder_gives_one_cloud_its_poses_and_its_links(align):
    for index in range(3):
        compute.write_image(f"scans/intensity-{index}.png", np.ones((8, 8), np.uint16))
    Path("scans/notes.txt").write_text("Taken on Monday.")
    summary = align("scans --together -o all.ply --poses poses.txt --links links.csv --moved-scans moved --fixed 1")
    assert summary["trusted"] and summary["fixed"] == NAMES[1] and "notes.txt" in summary["warnings"][0]
    poses = np.loadtxt("poses.txt").reshape(3, 4, 4)
    assert np.array_equal(poses, summary["transforms"]) and np.array_equal(poses[1], np.eye(4))
    assert max(KNOWN.error(scan, 1, poses[scan]) for scan in range(3)) < 1

    merged = compute.read_cloud("all.ply")
    for scan, name in enumerate(("=a-moved.ply", "b 2-moved.pcd", "c-moved.xyz")):
        expected = move_points(KNOWN.clouds[scan], poses[scan])
        for cloud in (merged.take(merged.fields["cloud"] == scan), compute.read_cloud(f"moved/{name}")):
            assert np.allclose(cloud.points, expected, atol=1e-6) and cloud.fields["intensity"][-1] == 2999
    with Path("links.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 3 and all(0 < float(row["residual"]) < 0.003 < float(row["overlap"]) for row in rows)
    assert "'=a.ply" in (rows[0]["source_name"], rows[0]["target_name"])


def test_a_stray_is_named_and_left_out_of_the_merged_cloud(align):
    compute.write_cloud("stray.ply", land_row(1, shape_seed=5).clouds[0])
    summary = align("stray.ply scans --together -o all.ply --poses poses.json --merged-spacing 0.05", status=3)
    assert (
        summary["apart"] == ["stray.ply"]
        and summary["groups"] == [1, 0, 0, 0]
        and "stray.ply" in summary["warnings"][0]
    )
    assert [scan["group"] for scan in json.loads(Path("poses.json").read_text())["scans"]] == [1, 0, 0, 0]
    merged = compute.read_cloud("all.ply")
    assert set(merged.fields["cloud"]) == {1, 2, 3}
    assert 500 < len(merged.points) == len(np.unique(np.floor(merged.points / 0.05), axis=0)) < 2000


def test_the_scans_of_an_e57_file_are_refined_from_their_poses(align):
    pye57 = pytest.importorskip("pye57")
    with pye57.E57("site.e57", "w") as file:
        for index, (points, truth) in enumerate(zip(KNOWN.clouds, KNOWN.poses)):
            rough = pose((0, 0, 0.5 * index), (0.004 * index, 0, 0)) @ truth
            columns = dict(zip(("cartesianX", "cartesianY", "cartesianZ"), points.T))
            file.write_scan_raw(columns, name=f"Hall/{index}", rotation=quaternion_of(rough), translation=rough[:3, 3])
    summary = align("site.e57 --together --no-search -o all.ply")
    assert summary["trusted"] and summary["names"] == [f"site-Hall_{index}.e57" for index in range(3)]
    assert abs(compute.read_cloud("all.ply").points - np.vstack(land_row(3).clouds)).max() < 0.003


def test_two_scans_can_be_aligned_together_and_several_sources_are_still_a_batch(align):
    assert align("scans/c.xyz 'scans/b 2.pcd' --together --poses poses.csv")["joined"] == 2
    assert Path("poses.csv").read_text().startswith("scan,name,group,residual,m00,")
    assert align("scans/c.xyz scans/=a.ply 'scans/b 2.pcd' -o out")["done"] == 2


def test_nothing_is_replaced_unasked_and_no_input_at_all(align):
    align("scans --together --moved-scans moved")
    assert "is an input" in align("scans --together -o scans/c.xyz --overwrite", 1)
    assert "already exists" in align("scans/c.xyz scans/=a.ply --together --moved-scans moved --poses p.txt", 1)
    assert "is an input" in align("scans/c.xyz moved/c-moved.xyz --together --moved-scans moved --overwrite", 1)
    assert not Path("p.txt").exists()


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("scans", 1, "With --together"),
        ("scans/c.xyz --together", 2, "at least 2 scans"),
        ("scans --together --each -o out", 2, "one of the two"),
        ("scans --together --matrix m.txt", 2, "--poses"),
        ("scans/c.xyz scans/=a.ply --poses p.txt", 2, "--together"),
        ("scans --together --moved-scans . -o c-moved.xyz", 1, "would both write"),
        ("scans --together --fixed 3", 2, "from 0 to 2"),
        ("scans --together --scan-pair 1 1", 2, "two different scans"),
        ("scans --together --moved-scans scans/c.xyz", 1, "is an input"),
    ],
)
def test_wrong_usage_is_explained(align, words, status, message):
    assert message in align(words, status)


def test_the_copied_command_and_script_keep_the_corrections(align):
    given = np.linalg.inv(KNOWN.poses[1]) @ KNOWN.poses[2]
    settings = AlignJobSettings(fixed=1, rejected_links=[(0, 2)], given_links=[(2, 1, *pose_setting(given))])
    state = JobState(tuple(FileSource(f"scans/{name}") for name in NAMES), settings)
    summary = align(as_command(ALIGN, state, powershell=False).removeprefix("voxlume align"))
    assert [link["status"] for link in summary["links"]] == ["found", "rejected", "given"] and not summary["warnings"]
    script = {}
    exec(as_python(ALIGN, state), script)
    assert np.allclose(script["transforms"], summary["transforms"], atol=1e-12)


def test_long_names_are_cut_to_what_tells_them_apart():
    assert without_common_ends(["scan_1.ply", "scan_2.ply"]) == ["scan_1", "scan_2"]
    assert without_common_ends([f"2024-05-17_Site north_{own}_final.las" for own in ("A1", "B2")]) == ["A1", "B2"]
    assert without_common_ends(["a.ply", "a.las"]) == ["a.ply", "a.las"] and without_common_ends(["a", "a"]) == [
        "a",
        "a",
    ]
