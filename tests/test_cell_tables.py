"""`voxlume detect`: the table of cells, its gates, and time-lapses."""

import json
import shlex
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile

import experiments
from experiments import column, read_rows
from voxlume import __version__, compute
from voxlume.compute.detect.gates import Gate
from voxlume.compute.detect.polygons import parse_polygon
from voxlume.compute.geometry.polygons import lie_in_polygon
from voxlume.compute.io.tables.table_writer import with_sensible_digits
from voxlume.main import main

OUT = Path("out.csv")
STAIN = "stained.tif --channel 1 --voters learned"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    experiments.save_stained(Path("stained.tif"))
    experiments.save_time_lapse(Path("lapse.tif"))


@pytest.fixture
def detect(capsys):
    def detect(words, status=0):
        assert main(["detect", "-o", str(OUT), "--overwrite", "--json", *shlex.split(words)]) == status
        said = capsys.readouterr()
        return said.err if status else json.loads(said.out)

    return detect


def test_the_share_of_positive_nuclei(detect):
    summary = detect(f"{STAIN} --positive 'mean_0 > 500'")
    assert (summary["count"], summary["positive"], summary["positive_share"]) == (12, 3, 0.25)
    rows = read_rows(OUT)
    assert sorted(column(rows, "mean_0")[column(rows, "positive") == 1]) == [experiments.MARKER[1]] * 3


def test_the_table_holds_what_measure_cells_gives_after_the_released_columns(detect):
    detect(STAIN)
    rows = read_rows(OUT)
    assert ",".join(rows[0]).startswith("z,y,x,z_um,y_um,x_um,score,id,file,channel,t,size,")
    assert {(row["file"], row["channel"], row["t"], row["size_unit"]) for row in rows} == {
        ("stained.tif", "1", "0", "um^2")
    }
    stain = compute.read_volume("stained.tif", channel=1)
    labels = compute.outline_cells(stain, compute.detect_centres(stain, compute.DetectSettings(voters="learned")))
    for name, values in compute.measure_cells(compute.read_volume("stained.tif", channel=None), labels).items():
        if name not in "zyx":
            np.testing.assert_allclose(column(rows, name), values, rtol=1e-5, err_msg=name)
    assert column(rows, "diameter") == pytest.approx(2 * experiments.RADIUS * experiments.PIXEL_SIZE, rel=0.1)


def test_ids_stay_with_their_cells_and_are_the_labels(detect):
    detect(STAIN)
    before = {row["id"]: (row["y"], row["x"]) for row in read_rows(OUT)}
    detect(f"{STAIN} --removed 0 {' '.join(before['2'])} --added 0 110 130 --leave-out 'id = 5' --labels labels.tif")
    *kept, added = read_rows(OUT)
    assert {row["id"]: (row["y"], row["x"]) for row in kept} == {id: before[id] for id in before if id not in "25"}
    assert added["id"] not in before
    labels = tifffile.imread("labels.tif")
    assert len(np.unique(labels)) == len(kept) + 2
    assert all(labels[round(float(row["y"])), round(float(row["x"]))] == int(row["id"]) for row in (*kept, added))


def test_cells_are_left_out_and_counted_in_polygons(detect):
    summary = detect(
        f"{STAIN} --added 0 119 75 --leave-out border --leave-out 'x>120' --polygon '0,0 0,150 32,150 32,0'"
    )
    assert (summary["count"], summary["left_out"], summary["in_polygon_1"]) == (10, 3, 4)
    assert len(read_rows(OUT)) == len(summary["centres"]) == 10


def test_an_equalized_copy_is_measured_on_its_original(detect):
    compute.write_volume("copy.tif", compute.equalize(compute.read_volume("stained.tif", channel=None)))
    detect("copy.tif --channel 1 --voters learned --measure-on stained.tif")
    assert set(column(read_rows(OUT), "max_0")) == set(experiments.MARKER)
    assert "4 time points" in detect("copy.tif --measure-on lapse.tif", status=1)


def test_a_pixel_size_is_given_with_its_unit(detect):
    detect(STAIN)
    sizes = column(read_rows(OUT), "size")
    assert detect(f"{STAIN} --spacing 1000 500 500 --spacing-unit nm")["unit"] == "nm"
    rows = read_rows(OUT)
    assert column(rows, "size") == pytest.approx(1e6 * sizes) and rows[0]["size_unit"] == "nm^2" and "x_nm" in rows[0]


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--positive 'mean_7 > 1'", "no column mean_7"),
        ("--positive 'size > big'", "is no gate"),
        ("--leave-out 'size < nan'", "is no gate"),
        ("--polygon '1,2 3,4'", "is no polygon"),
        ("--ring-width 900", "ring_width"),
    ],
)
def test_a_wrong_gate_is_named_and_nothing_is_written(detect, flag, cause):
    assert cause in detect(f"{STAIN} {flag}", status=2)
    assert not OUT.exists()


def test_the_channel_that_looks_like_nuclei_is_named(detect):
    (warning,) = detect("stained.tif --no-measure")["warnings"]
    assert "only channel 0 (Marker)" in warning and "nuclei seem to be in channel 1 (Stain)" in warning
    assert "size" not in read_rows(OUT)[0]


@pytest.mark.parametrize(
    ("name", "suggested"),
    [
        ("16bit__hela-cells", 2),
        ("16bit__nup_nuclei", 1),
        ("8bit__dapi_tublin", None),
        ("16bit__cell_dna_mts_actin", None),
    ],
)
def test_the_nuclei_of_real_files(detect, real_data, name, suggested):
    warnings = " ".join(detect(f"{real_data}/experiments/xyc_{name}.tif --no-measure --radius 8")["warnings"])
    assert ("seem to be" not in warnings) if suggested is None else (f"seem to be in channel {suggested}" in warnings)


def test_counts_over_time_with_two_frames_corrected(detect):
    edits = "--removed-at 1 0 18 19 --added-at 3 0 105 130"
    summary = detect(f"lapse.tif --voters learned --all-times {edits} --plot counts.csv")
    assert summary["counts"] == [4, 5, 0, 10] and not summary["warnings"]
    assert summary["radius"] == pytest.approx(experiments.RADIUS * experiments.PIXEL_SIZE, rel=0.1)
    assert np.bincount(column(read_rows(OUT), "t").astype(int)).tolist() == [4, 5, 0, 10]
    assert column(read_rows(Path("counts.csv")), "cells").tolist() == [4, 5, 0, 10]
    assert detect("lapse.tif --voters learned --all-times --time 2")["radius"] == summary["radius"]
    assert "--labels holds one time point" in detect("lapse.tif --all-times --labels labels.tif", status=2)


def test_a_time_lapse_reports_the_threshold_of_each_time_point(detect):
    words = "lapse.tif --voters gradient --polarity bright --radius 3.5 --no-measure"
    alone = [detect(f"{words} --time {time}")["threshold"] for time in range(4)]
    assert len(set(alone)) > 1 and detect(f"{words} --all-times")["thresholds"] == alone
    assert detect(f"{words} --all-times --threshold 2.5")["thresholds"] == [2.5] * 4


def test_a_folder_of_frames_is_a_time_lapse(detect):
    for time, frame in enumerate(tifffile.imread("lapse.tif")):
        experiments.save(Path(f"frames/image_{time}.tif"), frame, "YX")
    summary = detect("frames --voters learned --all-times")
    assert summary["counts"] == [4, 6, 0, 9] and not summary["warnings"]


def test_a_plot_can_be_a_png(detect):
    experiments.save(Path("odd.tif"), experiments.stained(12, 3), "CYX")
    detect("odd.tif --channel 1 --voters learned --plot plot.png")
    picture = compute.read_image("plot.png")
    assert picture.data.shape[:2] == (960, 1350) and picture.data[..., 0].std() > 10


def test_a_plot_keeps_its_text_and_comes_with_its_recipe(detect):
    experiments.save(Path("odd.tif"), experiments.stained(12, 3), "CYX", Labels=["$a_1$ <b>", "DAPI", "c"])
    flags = "--positive 'mean_0 > 500' --plot-x mean_0 --plot-y size --added 0 110 130"
    summary = detect(f"odd.tif --channel 1 --voters learned {flags} --plot plot.svg --with-recipe")
    texts = {element.text for element in ElementTree.parse("plot.svg").iterfind(".//{*}text")}
    assert {"mean $a_1$ <b>", "size (µm²)", "positive", "negative"} <= texts

    recipe = tomllib.loads(Path("plot.svg.recipe.toml").read_text())
    assert recipe["voxlume"] == __version__ and recipe["automatic"]["radius"] == summary["radius"]
    assert recipe["export"]["edits"] == {"added": [[0, 110, 130]]}
    again = detect("odd.tif --recipe out.csv.recipe.toml")
    assert (again["count"], again["positive"]) == (12, 3)


def test_a_gate_is_written_as_it_is_read():
    for text in ("border", "size < 20", "mean_1 >= -1.5e-07", "polygon_1 = 0"):
        assert str(Gate.parse(text.replace(" ", ""))) == text
    assert Gate.parse("size > 1").passed_by({"size": np.array([np.nan, 1, 2])}).tolist() == [False, False, True]


def test_polygons_that_share_an_edge_share_no_cell():
    y, x = np.mgrid[1:10, 1:10].reshape(2, -1).astype(float)
    halves = [lie_in_polygon(y, x, parse_polygon(text)) for text in ("0,0 0,10 10,10", "0,0 10,10 10,0")]
    assert (halves[0] ^ halves[1]).all() and halves[0][x > y].all()


def test_sensible_digits():
    values = with_sensible_digits(np.array([1 / 3, 123456.789012, 2e-9 / 3, 0, 5e9 + 1, 1e-300, np.nan]))
    assert list(map(str, values.tolist())) == [
        "0.333333",
        "123456.789",
        "6.66667e-10",
        "0.0",
        "5000000001.0",
        "1e-300",
        "nan",
    ]


def test_an_undeclared_fill_value_is_left_out_of_every_channel(detect):
    channels = experiments.stained(12, 3).astype(np.float32)
    channels[:, :, :10] = -9999
    experiments.save(Path("filled.tif"), channels, "CYX")
    warnings = detect("filled.tif --channel 1 --voters learned")["warnings"]
    assert sum("-9999" in warning for warning in warnings) == 1
    assert all(column(read_rows(OUT), f"ring_mean_{channel}").min() >= 100 for channel in range(3))


def test_a_gate_on_a_polygon_that_is_not_drawn_is_ignored_with_a_warning(detect):
    summary = detect(f"{STAIN} --leave-out 'polygon_1 = 0'")
    assert summary["count"] == 12 and "until that polygon is drawn" in summary["warnings"][0]


def test_without_measuring_the_table_is_the_released_one(detect):
    summary = detect(f"{STAIN} --no-measure --added-at 3 0 100 100")
    table = np.loadtxt(OUT, delimiter=",", skiprows=1)
    assert table.shape == (12, 7) and table[:, :3].tolist() == summary["centres"] and "added" not in summary


def test_cells_that_lack_a_gates_value_are_named(detect):
    channels = experiments.stained(12, 3).astype(np.float32)
    channels[0, 60:] = np.nan
    experiments.save(Path("holes.tif"), channels, "CYX")
    summary = detect("holes.tif --channel 1 --voters learned --positive 'mean_0 > 0'")
    assert summary["positive"] == 10 and summary["warnings"][0].startswith("2 of the cells have no mean_0")
    assert np.isnan(column(read_rows(OUT), "sum_0")).sum() == 2


def test_a_plot_over_time_is_in_the_files_own_unit(detect):
    detect("lapse.tif --voters learned --all-times --plot counts.csv")
    assert column(read_rows(Path("counts.csv")), "time (s)").tolist() == [0, 30, 60, 90]
