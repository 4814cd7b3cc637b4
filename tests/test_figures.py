"""`voxlume figure`, and the channels, real units and time-lapses of `voxlume equalize`."""

from pathlib import Path

import numpy as np
import pytest
import tifffile

import experiments
from voxlume import compute
from voxlume.main import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    experiments.save_stained(Path("stained.tif"))


def figure(flags):
    assert main(["figure", "stained.tif", "-o", "figure.png", "--overwrite", *flags.split()]) == 0
    return compute.read_image("figure.png").data


def test_a_figure_of_three_channels_with_a_scale_bar():
    colours = "--colour 0 255 0 0 --colour 1 0 0 255 --colour 2 0 255 0"
    limits = "--limits 0 100 900 --limits 1 0 2550 --limits 2 0 1000"
    plain = figure(f"{colours} {limits} --no-scale-bar --no-names")
    marker, stain, fibres = experiments.stained(12, 3)
    assert np.abs(plain - np.dstack(((marker - 100) / 800 * 255, fibres * 0.255, stain / 10))).max() <= 0.51

    large = figure(f"{colours} {limits} --width 600 --no-names")
    assert large.shape == (480, 600, 3) and np.array_equal(large[:400:4, ::4], plain[:100])
    assert (large == 255).all(axis=2).sum(axis=1).max() == 4 * 10 / experiments.PIXEL_SIZE  # 10 µm
    assert not figure(f"{colours} --hide 0 --hide 2 --no-scale-bar --no-names")[..., :2].any()


@pytest.mark.parametrize("flags", ["--hide 3", "--limits 0 5 5", "--slice 1", "--width 32000", "--colour 0 300 0 0"])
def test_a_figure_that_cannot_be_drawn_is_refused(flags):
    assert main(["figure", "stained.tif", "-o", "figure.png", *flags.split()]) == 2


def test_a_figure_never_replaces_its_input():
    assert main(["figure", "stained.tif", "-o", "stained.tif", "--overwrite"]) == 1


@pytest.mark.parametrize("part", ["", "--channel 2"])
def test_a_channel_is_stretched_between_its_own_limits(part):
    assert main(f"equalize stained.tif -o out.tif --method stretch --limits 2 200 400 {part}".split()) == 0
    channels = tifffile.imread("out.tif").reshape(-1, 120, 150)
    expected = ((experiments.stained(12, 3)[2] - 200.0) / 200).clip(0, 1) * 65535
    assert np.abs(channels[-1] - expected).max() <= 0.5
    assert part or set(channels[0].ravel().tolist()) == {0, 65535}


@pytest.mark.parametrize(("axes", "name"), [("TYX", "out.tif"), ("TZCYX", "out.tif"), ("TZCYX", "out.ome.tif")])
def test_a_time_lapse_is_written_with_one_table_or_one_for_each_frame(backend, axes, name):
    frame = np.random.default_rng(0).integers(0, 1000, (2, 3, 20, 30)[5 - len(axes) :], np.uint16)
    lapse = np.stack([frame * gain for gain in (4, 2, 1)])
    experiments.save(Path("lapse.tif"), lapse, axes, finterval=2, tunit="min")
    time_points = [compute.read_volume("lapse.tif", channel=None, time=time).data for time in range(3)]

    def written(*flags):
        assert (
            main(["equalize", "lapse.tif", "-o", name, "--overwrite", "--all-times", "--backend", backend, *flags]) == 0
        )
        volumes = [compute.read_volume(name, channel=None, time=time) for time in range(3)]
        assert (volumes[0].times, volumes[0].spacing[2], volumes[0].metadata["frame_interval"]) == (3, 0.5, 120)
        return np.concatenate([volume.data for volume in volumes])

    assert np.array_equal(written(), compute.equalize(compute.Volume(np.concatenate(time_points))))
    assert np.array_equal(
        written("--per-frame"), np.concatenate([compute.equalize(compute.Volume(time_points[2]))] * 3)
    )


def test_the_picture_is_darkened_behind_the_names_alone():
    bright = "--limits 0 -2000 0 --limits 1 -2000 0 --limits 2 -2000 0 --width 600 --no-scale-bar"
    plain, named = figure(f"{bright} --no-names"), figure(bright)
    assert named[10, 10].max() < plain[10, 10].max() / 3
    assert np.array_equal(named[150:], plain[150:]) and np.array_equal(named[:, 200:], plain[:, 200:])
