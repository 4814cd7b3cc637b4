"""Aligning scans with meshes."""

import json
import shlex

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scenes import box_mesh, pose, pose_errors, scan_of, write_stl
from voxlume.compute import (
    AlignSettings,
    Cloud,
    DataError,
    Mesh,
    SampleSettings,
    align_clouds,
    read_cloud,
    read_mesh,
    write_cloud,
)
from voxlume.compute.align import cloud_pair
from voxlume.compute.align.job import ALIGN
from voxlume.compute.align.settings import AlignJobSettings
from voxlume.compute.geometry.pose import move_points
from voxlume.compute.model.sources import FileSource, JobState, ResultSource
from voxlume.compute.runtime.job import MAIN_OUTPUT
from voxlume.compute.workflow.scripts import as_command, as_python
from voxlume.main import main

PART = box_mesh([((0, 0, 0), (80, 50, 6)), ((0, 0, 6), (8, 50, 35)), ((40, 5, 6), (60, 25, 20))])  # millimetres
MOTION = pose((70, -100, 40), (300, -100, 20))
NOISE = 0.03


@pytest.fixture(scope="module")
def scan():
    """Of the upper side alone."""
    points = scan_of(PART, 30_000, NOISE)
    return move_points(points[points[:, 2] > 1], np.linalg.inv(MOTION))


def test_a_scan_is_aligned_with_the_facets_and_measured_against_them(backend, scan):
    result = align_clouds(scan, PART, backend=backend)
    assert result.trusted and pose_errors(result.transform, MOTION, scan)[1] < 0.01
    assert result.overlap == 1 and result.rmse < 2 * NOISE


def test_a_mesh_can_be_the_source(backend, scan):
    result = align_clouds(PART, scan, backend=backend)
    assert result.trusted and pose_errors(np.linalg.inv(result.transform), MOTION, scan)[1] < 0.02


def test_a_scan_in_metres_is_scaled_onto_a_model_in_millimetres(backend, monkeypatch, scan):
    monkeypatch.setattr(cloud_pair, "MOST_MESH_POINTS", 100_000)  # beside so small a scan, it gets the most
    result = align_clouds(scan / 1000, PART, AlignSettings(motion="similarity"), backend=backend)
    assert result.trusted and result.scale == pytest.approx(1000, rel=2e-4)


@pytest.mark.parametrize(
    ("mesh", "cause"),
    [
        (Mesh(np.eye(3), np.array([[0, 1, 3]])), "not among its 3"),
        (Mesh(np.eye(3), np.array([[0, 1, 1]])), "no area"),
        (Mesh(np.eye(3), np.eye(3)), "whole numbers"),
        (Mesh(np.full((3, 3), np.nan), np.array([[0, 1, 2]])), "NaN"),
    ],
)
def test_a_broken_mesh_is_refused(scan, mesh, cause):
    with pytest.raises(DataError, match=cause):
        align_clouds(scan, mesh)


def test_the_command_takes_a_file_with_faces_as_a_surface(tmp_path, capsys, scan):
    np.save(tmp_path / "scan.npy", scan)
    write_stl(tmp_path / "part.stl", PART)
    assert main(["align", str(tmp_path / "scan.npy"), str(tmp_path / "part.stl"), "--json"]) == 0
    assert pose_errors(np.array(json.loads(capsys.readouterr().out)["transform"]), MOTION, scan)[1] < 0.01


def test_damaged_faces_leave_the_vertices_with_a_warning(tmp_path, capsys, scan):
    np.save(tmp_path / "scan.npy", scan)
    (tmp_path / "part.obj").write_text("".join(f"v {x} {y} {z}\n" for x, y, z in scan) + "f 1 2 999999\n")
    assert main(["align", str(tmp_path / "scan.npy"), str(tmp_path / "part.obj")]) == 0
    assert "Its vertices are used without its faces" in capsys.readouterr().err


@pytest.mark.parametrize("number", range(10))
def test_the_bunnys_scans_align_to_its_mesh_from_any_pose(backend, real_data, number):
    folder = real_data / "sets" / "bunny"
    truth = json.loads((folder / "truth.json").read_text())
    name = f"{number:02}.ply"
    turn = pose(Rotation.random(rng=number).as_rotvec(degrees=True), (1, -2, 3))
    source = move_points(read_cloud(folder / name).points, turn)
    result = align_clouds(source, read_mesh(folder / "mesh.ply"), backend=backend)
    degrees, shift = pose_errors(result.transform, truth["poses"][name] @ np.linalg.inv(turn), source)
    assert result.trusted and degrees <= truth["max_degrees"] and shift <= truth["max_shift"]


def test_copied_python_and_commands_use_the_surface_too(tmp_path, monkeypatch, capsys, scan):
    monkeypatch.chdir(tmp_path)
    write_cloud("scan.ply", Cloud(scan, fields={"classification": np.arange(len(scan)) % 3}))
    write_stl(tmp_path / "part.stl", PART)
    pairs = np.hstack((scan[:3], move_points(scan[:3], MOTION)))
    samples = JobState((FileSource("part.stl"),), SampleSettings(count=20_000, surface=True))
    for target in (FileSource("part.stl"), ResultSource("sample", MAIN_OUTPUT, samples)):
        state = JobState((FileSource("scan.ply"), target), AlignJobSettings(classes=(0, 2), pairs=pairs))
        names = {}
        exec(as_python(ALIGN, state), names)
        assert pose_errors(names["result"].transform, MOTION, scan)[1] < 0.02

        for line in as_command(ALIGN, state, powershell=False).splitlines():
            assert main([*shlex.split(line)[1:], "--json", "--overwrite"]) == 0
        summary = json.loads(capsys.readouterr().out.splitlines()[-1])
        assert np.allclose(summary["transform"], names["result"].transform) and len(summary["pair_residuals"]) == 3


@pytest.mark.parametrize("count", [40, 60])  # with fewer, some direction has hardly a point to hold it
@pytest.mark.parametrize("motion", ["rigid", "none"])
def test_a_few_probe_points_are_refined_against_a_model_but_not_trusted(backend, count, motion):
    probes = scan_of(PART, count, 0.01, seed=count)
    start = pose((0.5, 0, -0.5), (0.3, -0.2, 0.2)) if motion == "rigid" else np.eye(4)
    result = align_clouds(probes, PART, AlignSettings(motion=motion), initial=start, backend=backend)
    assert result.verdict == "low_overlap" and f"{count} points are too few" in result.message
    assert result.overlap == 1 and pose_errors(result.transform, np.eye(4), probes)[1] < 0.1
