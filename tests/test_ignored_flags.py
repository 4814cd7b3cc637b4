"""A flag that does not apply is named in a warning, and no other is."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from scenes import CAMERA, cells, photo, pose, room_depth, terrain
from voxlume.compute import Cloud, write_cloud, write_image, write_volume
from voxlume.compute.model.read_options import ReadOptions
from voxlume.compute.model.sources import FileSource, JobState, ResultSource
from voxlume.compute.workflow.jobs import JOBS
from voxlume.compute.workflow.scripts import as_command
from voxlume.main import main

INTRINSICS = f"--intrinsics {' '.join(map(str, CAMERA))}"


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image("gray.png", photo((40, 50)))
    write_image("rgb.png", photo((40, 50, 3)))
    write_image("deep.tif", photo((40, 50, 3), np.uint16))
    write_volume("cells.tif", cells((12, 40, 40), (4, 4, 4))[0])
    photo((2, 10, 10), np.uint16).tofile("voxels.raw")
    for name in ("a.ply", "a.xyz", "a.npy"):
        write_cloud(name, terrain(1500))
    write_cloud("fields.npy", Cloud(terrain(1500), fields={"label": np.arange(1500)}))
    np.savetxt("pose.txt", np.eye(4))
    Path("known.csv").write_text("5;20;20\n")
    Path("frames").mkdir()
    for index in range(2):
        np.save(f"frames/{index}.npy", room_depth(pose((0, index, 0), (0, 0, 0))))
    Path("r.toml").write_text('format = 1\njob = "equalize"\n[settings]\nlow = 3\nper_slice = true\nmethod = "clahe"')


def ignored_in(text):
    return re.findall(r"(--[a-z-]+) is ignored", text)


@pytest.mark.parametrize(
    ("command", "ignored"),
    [
        ("equalize gray.png --clip-limit 2 --black-level 3", "--clip-limit --black-level"),
        ("equalize gray.png --method clahe --clip-limit 3 --ignore-black --black-level 3", ""),
        ("equalize gray.png --method clahe --bins 64 --region 0 0 9 9", "--region --bins"),
        ("equalize gray.png --reference rgb.png", "--reference"),
        ("detect cells.tif --known known.csv --columns z,y,x --decimal comma --known-unit voxels", ""),
        ("detect cells.tif --known-unit um", "--known-unit"),
        ("equalize gray.png --saturation 2 --color luminance --no-per-slice", "--saturation --color --no-per-slice"),
        ("equalize gray.png --saturation 2 --method shared", "--saturation"),
        ("equalize rgb.png --saturation 2 --widen-chroma", "--widen-chroma"),
        ("equalize deep.tif --method clahe --bins 64 --widen-chroma", ""),
        ("equalize cells.tif --per-slice --channel 0 --time 0 --series 0 --axes ZYX", ""),
        ("equalize gray.png --recipe r.toml --clip-limit 3", ""),
        ("equalize gray.png --recipe r.toml --gamma 2", "--gamma"),
        ("equalize cells.tif --raw-type uint16 --raw-offset 4 --big-endian", "--raw-type --raw-offset --big-endian"),
        ("equalize voxels.raw --raw-shape 2 10 10 --raw-type uint16 --big-endian", ""),
        ("equalize cells.tif --columns x,y,z --decimal comma", "--columns --decimal"),
        ("equalize gray.png --series 1", "--series"),
        ("equalize gray.png --rerun", "--rerun"),
        ("detect gray.png --radius 4 --radius-z 2", "--radius-z"),
        ("detect cells.tif --radius 4 --radius-z 3", ""),
        ("sample a.ply --channel 1 --time 1 --axes YX --columns x,y,z", "--channel --time --axes --columns"),
        ("sample a.xyz --columns y,x,z --decimal point", ""),
        ("sample a.npy --columns y,x,z --decimal point", "--decimal"),
        ("sample fields.npy --columns y,x,z,label", "--columns"),
        ("align a.ply a.xyz --columns x,y,z --metric point", ""),
        (f"align a.ply a.ply --max-distance 1 --no-fallback {INTRINSICS}", "--max-distance --no-fallback --intrinsics"),
        ("align a.ply a.ply --initial pose.txt --search", "--search"),
        (f"align frames/0.npy frames/1.npy {INTRINSICS} --max-distance 0.2 --voxel 1", "--voxel"),
        (f"align frames/0.npy frames/1.npy {INTRINSICS} --camera kinect", "--camera"),
        (f"align frames {INTRINSICS} --initial pose.txt --axes YX", "--axes --initial"),
    ],
)
def test_the_flags_that_are_named(command, ignored, capsys):
    words = command.split()
    output = "out.csv" if words[0] == "detect" else "out.npy"
    assert main([*words, "-o", output, "--json", "--backend", "cpu"]) in (0, 3)
    printed = capsys.readouterr()
    assert ignored_in(printed.err) == ignored.split()
    assert ignored_in(" ".join(json.loads(printed.out)["warnings"])) == ignored.split()


def test_the_warning_says_where_the_flag_applies(capsys):
    main(["equalize", "gray.png", "-o", "out.png", "--tiles", "2", "2"])
    assert capsys.readouterr().err == "voxlume: warning: --tiles is ignored: it applies only with --method clahe.\n"


def test_a_scheduler_is_named_where_nothing_is_spread(capsys):
    distributed = pytest.importorskip("distributed")
    options = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster:
        scheduler = ["--scheduler", cluster.scheduler_address, "--backend", "cpu"]
        assert main(["detect", "cells.tif", "--radius", "4", "-o", "out.csv", *scheduler]) == 0
        assert ignored_in(capsys.readouterr().err) == []
        assert main(["sample", "a.ply", "-o", "out.ply", *scheduler]) == 0
        assert ignored_in(capsys.readouterr().err) == ["--scheduler"]


def test_info_names_them_too(capsys):
    assert main(["--backend", "cpu", "info", "a.npy", "--channel", "1", "--columns", "x,y,z"]) == 0
    assert ignored_in(capsys.readouterr().err) == ["--backend", "--channel"]


def test_in_a_batch_a_flag_is_named_once_or_for_the_files_that_ignore_it(capsys):
    assert main(["equalize", "gray.png", "rgb.png", "-o", "out", "--gamma", "2", "--saturation", "2", "--json"]) == 0
    printed = capsys.readouterr()
    assert ignored_in(printed.err) == ["--gamma", "--saturation"]
    assert [ignored_in(row["warnings"]) for row in json.loads(printed.out)["files"]] == [["--saturation"], []]


def state_of(job, *sources, **values):
    sources = [FileSource(source) if isinstance(source, str) else source for source in sources]
    return JobState(tuple(sources), JOBS[job].settings_type(**values))


SAMPLES = ResultSource("sample", "output", state_of("sample", "a.ply"))
EQUALIZED = ResultSource("equalize", "output", state_of("equalize", "gray.png", saturation=2))
GRAY_WITH_OPTIONS = FileSource("gray.png", ReadOptions(raw_type="int8", decimal="comma"))


@pytest.mark.parametrize(
    ("job", "state", "flags"),
    [
        ("equalize", state_of("equalize", GRAY_WITH_OPTIONS, gamma=2, saturation=2, strength=0.5), "--strength"),
        ("equalize", state_of("equalize", "rgb.png", saturation=2, per_slice=True), "--saturation"),
        ("detect", state_of("detect", EQUALIZED, radius=4, radius_z=2), "--radius --measure-on"),
        ("align", state_of("align", SAMPLES, "a.xyz", max_distance=1, reach=4), "--reach"),
    ],
)
def test_a_copied_command_has_only_the_flags_that_apply(job, state, flags, capsys):
    text = as_command(JOBS[job], state, powershell=False)
    assert re.findall(r" (--[a-z-]+)", text) == flags.split()
    for line in text.splitlines():
        assert main(shlex.split(line)[1:]) in (0, 3)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("backend", [["--backend", "cpu"], ["--backend=cpu"]])
def test_the_back_end_may_come_before_the_command(backend, capsys):
    assert main([*backend, "detect", "cells.tif", "--radius", "4", "-o", "out.csv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["backend"] == "cpu"


def test_any_other_flag_before_the_command_is_told_its_place(capsys):
    assert main(["--radius", "4", "detect", "cells.tif", "-o", "out.csv"]) == 2
    assert "voxlume detect ... --radius" in capsys.readouterr().err
