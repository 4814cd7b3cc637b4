import json
import subprocess
import sys

import numpy as np
import pytest

from scenes import CAMERA, cells, cloud, photo, pose, room_depth, terrain
from voxlume import compute
from voxlume.compute.geometry.pose import move_points
from voxlume.compute.runtime.backends import why_not_cuda
from voxlume.main import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        assert main([*map(str, words), "--json"]) == status, capsys.readouterr().err
        printed = capsys.readouterr()
        return json.loads(printed.out) if status in (0, 3) else printed.err

    return run


def test_equalize(run, backend):
    compute.write_image("in.png", image := photo((50, 60, 3), np.uint16))
    assert run("equalize", "in.png", "-o", "out.png", "--method", "clahe", "--backend", backend)["backend"] == backend
    expected = compute.equalize(image, compute.EqualizeSettings(method="clahe"))
    assert np.array_equal(compute.read_image("out.png").data, expected)
    assert "--overwrite" in run("equalize", "in.png", "-o", "out.png", status=1)
    assert "clip_limit" in run("equalize", "in.png", "-o", "new.png", "--clip-limit", -1, status=2)


@pytest.mark.parametrize("voters", ["learned", "gradient"])
def test_known_labels_score_the_outlines_too(run, voters):
    image, centres = cells((1, 120, 120), (8, 8, 8))
    distances = np.linalg.norm(np.moveaxis(np.indices(image.shape), 0, -1)[..., None, :] - centres, axis=-1)
    compute.write_volume("in.tif", image)
    compute.write_volume("labels.tif", ((distances.argmin(-1) + 1) * (distances.min(-1) < 8)).astype(np.uint16))
    summary = run("detect", "in.tif", "-o", "out.csv", "--voters", voters, "--known", "labels.tif")
    assert (summary["count"], summary["f1"], summary["outline_f1"]) == (len(centres), 1, 1)


def test_a_recipes_threshold_holds_only_for_its_voters(run, tmp_path):
    compute.write_volume("in.tif", cells((1, 60, 60), (8, 8, 8))[0])
    (tmp_path / "recipe.toml").write_text('format = 1\njob = "detect"\n[settings]\nthreshold = 2.5')
    words = "detect", "in.tif", "-o", "out.csv", "--overwrite", "--recipe", "recipe.toml", "--voters"
    assert run(*words, "gradient")["threshold"] == 2.5
    assert run(*words, "learned")["threshold"] < 1


@pytest.mark.parametrize(
    ("is_terminal", "flags", "tips"), [(True, [], 1), (False, [], 0), (True, ["--voters", "gradient"], 0)]
)
def test_only_a_terminal_is_told_of_the_learned_voters(tmp_path, monkeypatch, capsys, is_terminal, flags, tips):
    compute.write_volume(tmp_path / "in.tif", cells((1, 60, 60), (8, 8, 8))[0])
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    assert main(["detect", str(tmp_path / "in.tif"), "-o", str(tmp_path / "out.csv"), *flags]) == 0
    assert capsys.readouterr().err.count("--voters learned") == tips


def test_detect(run, backend, tmp_path):
    volume, centres = cells((20, 60, 60), (3, 6, 6))
    compute.write_volume("in.tif", compute.Volume(volume, (1, 0.5, 0.5), "um"))
    summary = run("detect", "in.tif", "-o", "out.csv", "--radius", 3, "--votes", "votes.tif", "--backend", backend)
    table = np.loadtxt("out.csv", delimiter=",", skiprows=1, usecols=range(7))
    assert (tmp_path / "out.csv").read_text().startswith("z,y,x,z_um") and summary["count"] == len(table) == len(
        centres
    )
    assert np.allclose(table[:, 3:6], np.multiply(summary["centres"], (1, 0.5, 0.5)))
    assert compute.read_volume("votes.tif").spacing == (1, 0.5, 0.5)
    for name in ("out.xml", "out.napari.csv"):
        run("detect", "in.tif", "-o", name, "--radius", 3)
        assert run("detect", "in.tif", "-o", "again.csv", "--radius", 3, "--known", name, "--overwrite")["f1"] == 1


def test_sample(run, backend):
    compute.write_cloud("in.ply", points := cloud("surface", 3000))
    summary = run("sample", "in.ply", "-o", "out.pcd", "--fraction", 0.1, "--indices", "i.txt", "--backend", backend)
    assert summary["indices"] == np.loadtxt("i.txt").tolist() == compute.farthest_point_sample(points, 300).tolist()
    assert np.array_equal(compute.read_cloud("out.pcd").points, points[summary["indices"]])


def test_the_exported_matrix_gives_the_exported_cloud(run, backend):
    compute.write_cloud("source.ply", source := move_points(terrain(5000), pose((0, 0, 90), (5e6, 0, 0))))
    compute.write_cloud("target.ply", terrain(5000, 1))
    assert run("align", "source.ply", "target.ply", "-o", "moved.ply", "--matrix", "m.txt", "--backend", backend)[
        "trusted"
    ]
    assert np.array_equal(move_points(source, np.loadtxt("m.txt")), compute.read_cloud("moved.ply").points)
    assert run("align", "source.ply", "target.ply", "--initial", "m.txt")["trusted"]
    assert run("align", "source.ply", "target.ply", "--no-search", status=3)["verdict"] == "low_overlap"


def test_a_folder_of_frames_is_tracked(run, backend, tmp_path):
    (tmp_path / "frames").mkdir()
    for index in range(3):
        compute.write_image(f"frames/{9 + index}.5.png", room_depth(pose((0, index, 0), (0.02 * index, 0, 0))))
    assert "--intrinsics" in run("align", "frames", status=2)
    assert run("align", "frames", "--intrinsics", *CAMERA, "--trajectory", "t.txt", "--backend", backend)["frames"] == 3
    assert np.allclose(np.loadtxt("t.txt")[2], (11.5, 0.04, 0, 0, 0, 0.01745, 0, 1), atol=1e-3)


def test_info_names_the_flag_that_settles_an_ambiguous_file(run):
    np.save("three.npy", np.zeros((3, 20, 30), np.uint16))
    assert "--axes" in run("info", "three.npy", status=1)
    assert run("info", "three.npy", "--axes", "ZYX").items() >= {"kind": "volume", "shape": [3, 20, 30]}.items()


@pytest.mark.skipif(not why_not_cuda(), reason="CUDA works here")
def test_asking_for_cuda_where_there_is_none(run):
    assert "cuda back end cannot run" in run("sample", "a.ply", "-o", "b.ply", "--backend", "cuda", status=1)


def test_jobs_load_neither_qt_nor_a_format_library():
    code = (
        "import sys, voxlume.main; sys.exit(bool({'PySide6', 'tifffile', 'laspy', 'numba', 'dask'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    "words",
    [
        ("equalize", "images/retina.jpg", "--ignore-black", "-o", "out.png"),
        ("detect", "volumes/cells3d/volume.tif", "-o", "out.csv"),
        ("sample", "pairs/kitchen_34_21_low_overlap/source.npy", "--count", "2000", "-o", "out.ply"),
        ("align", "depth/tum_easy/source.png", "depth/tum_easy/target.png", "-o", "out.ply"),
    ],
    ids=lambda words: words[0],
)
def test_real_files(run, backend, real_data, tmp_path, words):
    summary = run(*(real_data / word if "/" in word else word for word in words), "--backend", backend)
    assert summary["backend"] == backend and (tmp_path / words[-1]).stat().st_size > 1000


def test_a_reader_that_leaves_early_causes_no_traceback(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((20, 30), np.uint8))
    command = [sys.executable, "-m", "voxlume.main", "info", tmp_path / "a.npy"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert not process.stderr.read()
