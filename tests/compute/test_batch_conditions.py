"""Batches whose subfolders are conditions: one radius, the pooled table, corrections and the plot."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import experiments
from experiments import column, read_rows
from voxlume.compute import write_image
from voxlume.main import main

BATCH = "detect plate --each --recursive -o out --voters learned"
COUNTS = {("control", "a.tif"): 10, ("control", "b.tif"): 12, ("treated", "a.tif"): 4, ("treated", "b.tif"): 6}


@pytest.fixture(autouse=True)
def plate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return experiments.save_conditions(Path("plate"))


@pytest.fixture
def run(capsys):
    def run(command, status=0):
        assert main([*command.split(), "--json"]) == status
        return json.loads(capsys.readouterr().out)

    return run


def pooled_counts(path="out/cells.csv"):
    return Counter((row["condition"], row["file"]) for row in read_rows(Path(path)))


def test_two_conditions_compared_with_one_file_corrected(run):
    summary = run(f"{BATCH} --plot out/plot.csv")
    assert pooled_counts() == COUNTS and Path("out/treated/b.csv").exists()
    assert len({row["radius"] for row in summary["files"]}) == 1
    files = read_rows(Path("out/summary.csv"))
    assert column(files, "average_size")[2:].min() > 1.3 * column(files, "average_size")[:2].max()

    summary = run(f"{BATCH} --correct plate/control/b.tif --removed 0 18 19 --plot out/plot.csv")
    assert [row["status"] for row in summary["files"]] == ["skipped", "done", "skipped", "skipped"]
    corrected = COUNTS | {("control", "b.tif"): 11}
    assert pooled_counts() == corrected
    plotted = [(row["series"], row["condition"], float(row["cells"])) for row in read_rows(Path("out/plot.csv"))]
    dots = [("files", condition, count) for (condition, _), count in corrected.items()]
    assert plotted == [*dots, ("mean", "control", 10.5), ("mean", "treated", 5)]

    assert run(BATCH)["skipped"] == 4
    assert run(f"{BATCH} --rerun")["done"] == 4 and pooled_counts() == corrected
    assert run(f"{BATCH} --correct plate/control/b.tif")["done"] == 1 and pooled_counts() == COUNTS


def test_a_file_that_is_added_gets_the_same_radius(run, plate):
    (radius,) = {row["radius"] for row in run(BATCH)["files"]}
    for name in "cde":
        experiments.save(plate / f"=treated/deep/{name}.tif", experiments.nuclei(3, 10), "YX")
    summary = run(BATCH)
    assert (summary["done"], summary["skipped"]) == (3, 4) and {row["radius"] for row in summary["files"]} == {radius}
    assert pooled_counts()["'=treated", "deep/c.tif"] == 3


def test_each_file_can_have_its_own_radius(run):
    assert len({row["radius"] for row in run(f"{BATCH} --no-one-radius")["files"]}) > 1


def test_files_without_a_pixel_size_do_not_get_a_radius_in_micrometres(run, plate):
    write_image(plate / "treated/c.png", experiments.nuclei(5))
    (plate / "treated/d.tif").write_bytes(b"no image")
    summary = run(BATCH, status=1)
    assert summary["failed"] == 1 and "cannot be compared" in summary["warnings"][-1]
    assert pooled_counts() == COUNTS | {("treated", "c.png"): 5}
    assert summary["files"][4]["radius"] == pytest.approx(experiments.RADIUS, rel=0.1)


def test_the_pooled_table_takes_no_other_files_name(run, plate):
    (plate / "control/a.tif").rename(plate / "control/cells.tif")
    assert run("detect plate/control --each -o out --voters learned")["pooled"] == str(Path("out/all-cells.csv"))
    assert len(read_rows(Path("out/cells.csv"))) == 10 and pooled_counts("out/all-cells.csv").total() == 22


def test_a_table_that_was_changed_by_hand_is_neither_replaced_nor_misread(run):
    run(BATCH)
    Path("out/control/b.csv").write_text("z;y;x\n0;1,5;2,5\n")
    summary = run(f"{BATCH} --correct plate/control/b.tif --removed 0 18 19", status=1)
    assert Path("out/control/b.csv").read_text().startswith("z;y")
    assert any("leaves it out" in warning for warning in summary["warnings"]) and pooled_counts().total() == 20


def test_other_jobs_keep_the_subfolders_and_links_lead_nowhere_twice(run, plate):
    (plate / "treated/loop").symlink_to(plate.absolute())
    for status in ("done", "skipped"):
        assert run("equalize plate --recursive -o plate/out")[status] == 4
    assert sorted(path.parent.name for path in plate.glob("out/*/*.tif")) == sorted(
        np.repeat(["control", "treated"], 2)
    )


def test_corrections_add_up_and_leave_the_batchs_box_to_all(run):
    batch = f"{BATCH} --box 0 0 0 1 120 118"
    run(batch)
    in_box = pooled_counts()
    assert in_box["control", "a.tif"] == 8
    for x, left in ((19, 7), (47, 6), (47, 6)):
        run(f"{batch} --correct plate/control/a.tif --removed 0 18 {x}")
        assert dict(pooled_counts()) == {**in_box, ("control", "a.tif"): left}


def test_a_corrected_input_that_has_changed_is_named(run, plate):
    run(f"{BATCH} --correct plate/control/a.tif --added 0 105 130")
    assert not run(BATCH)["warnings"]
    experiments.save(plate / "control/a.tif", experiments.nuclei(4), "YX")
    (warning,) = run(f"{BATCH} --overwrite")["warnings"]
    assert "a.tif has changed since it was corrected" in warning


def test_a_batch_replaces_its_own_plot_and_no_other_file(run):
    Path("mine.csv").write_text("mine")
    for _ in range(2):
        run(f"{BATCH} --plot plot.svg")
    assert main(f"{BATCH} --correct plate/control/a.tif --plot mine.csv".split()) == 1
    assert Path("mine.csv").read_text() == "mine"


def test_a_plot_says_how_many_files_it_lacks(run, plate):
    experiments.save(plate / "treated/empty.tif", experiments.nuclei(0), "YX")
    assert "lacks 1 of the 5 files" in run(f"{BATCH} --plot plot.svg --plot-value size")["warnings"][-1]


def test_overwriting_estimates_the_radius_again(run, plate):
    run(BATCH)
    for path in plate.glob("*/*.tif"):
        experiments.save(path, experiments.nuclei(4, 11), "YX")
    assert run(f"{BATCH} --overwrite")["files"][0]["radius"] == pytest.approx(5.5, rel=0.1)


def test_a_lost_result_or_recipe_is_made_again(run):
    run(BATCH)
    assert run(f"{BATCH} --with-recipe")["done"] == 4 and Path("out/control/a.csv.recipe.toml").exists()
    Path("out/control/a.csv").unlink()
    assert run(f"{BATCH} --with-recipe")["done"] == 1 and pooled_counts() == COUNTS


def test_folders_of_frames_are_time_lapses_in_a_batch_too(run):
    summary = run("detect plate/control plate/treated -o out --voters learned --all-times")
    assert [row["counts"] for row in summary["files"]] == [[10, 12], [4, 6]]


def test_an_empty_time_point_has_no_threshold_in_the_summary(run):
    frames = np.stack([experiments.nuclei(4), np.zeros_like(experiments.nuclei(4))])
    experiments.save(Path("lapses/a.tif"), frames, "TYX")
    experiments.save(Path("lapses/b.tif"), frames[::-1], "TYX")
    summary = run("detect lapses/a.tif lapses/b.tif -o out --voters gradient --radius 3.5 --all-times")
    threshold, unknown = summary["files"][0]["thresholds"]
    assert threshold > 0 and unknown is None
    assert read_rows(Path("out/summary.csv"))[0]["thresholds"] == f"{threshold} nan"


def test_radii_that_disagree_are_named_and_the_cells_win_over_their_spots(run):
    experiments.save(Path("pair/a/cells.tif"), experiments.nuclei(5, 11), "YX")
    experiments.save(Path("pair/b/spots.tif"), experiments.nuclei(15, 3), "YX")
    summary = run("detect pair --recursive -o out --voters learned")
    assert [row["radius"] for row in summary["files"]] == pytest.approx([5.5, 5.5], rel=0.1)
    assert "By themselves the files get radii from" in summary["warnings"][0]


def test_files_whose_channels_or_units_differ_are_not_compared_silently(run, capsys):
    channels = experiments.stained(5, 2)[1::-1]
    experiments.save(Path("mixed/a.tif"), channels, "CYX", Labels=["DAPI", "GFP"])
    experiments.save(Path("mixed/b.tif"), channels[::-1], "CYX", Labels=["GFP", "DAPI"])
    command = "detect mixed --each -o out --voters learned --radius 3.5"
    summary = run(command)
    assert "different channels, such as DAPI, GFP and GFP, DAPI" in summary["warnings"][-1]
    assert [row["warnings"].startswith("The nuclei seem to be in channel 1") for row in summary["files"]] == [
        False,
        True,
    ]
    assert main(f"{command} --plot plot.svg --plot-value mean_1".split()) != 0
    assert "cannot be compared" in capsys.readouterr().err
