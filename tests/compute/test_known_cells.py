"""Known cells are placed rightly, whatever their unit, and follow the box, the channel and the time point."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile

from scenes import cells_at
from voxlume.compute import FileError, Volume
from voxlume.compute.detect.job import DETECT
from voxlume.compute.detect.known import read_known_cells
from voxlume.compute.detect.settings import DetectJobSettings
from voxlume.compute.io.pixel_layout import layout_of
from voxlume.compute.io.tables.centres import CentreList, read_centre_list, read_centres, write_centres
from voxlume.compute.io.tables.stack_order import StackOrder
from voxlume.compute.model.notes import collecting_notes
from voxlume.compute.model.read_options import ReadOptions
from voxlume.compute.model.sources import SentData
from voxlume.main import main

SHAPE = (12, 40, 80)
SPACING = (1.0, 0.5, 0.25)
CENTRES = np.array([[(4, 10, 20), (7, 28, 60)], [(7, 12, 56), (5, 26, 22)]])  # for each time point


@pytest.fixture(scope="module")
def hyperstack(tmp_path_factory):
    """Two time points and two channels."""
    frames = np.array([cells_at(SHAPE, centres, (2, 4, 8)) for centres in CENTRES])
    path = tmp_path_factory.mktemp("known") / "cells.tif"
    metadata = {"axes": "TZCYX", "spacing": 1.0, "unit": "um"}
    tifffile.imwrite(path, np.stack((frames, frames), axis=2), imagej=True, resolution=(4, 2), metadata=metadata)
    return path


@pytest.fixture
def detect(hyperstack, tmp_path, monkeypatch, capsys):
    """Gives the summary, or None for a failure, and what was said."""
    monkeypatch.chdir(tmp_path)

    def detect(*words, volume=hyperstack, output="out.csv"):
        flags = ["--radius", "2", "--backend", "cpu", "--json", "--overwrite"]
        status = main(["detect", str(volume), "-o", output, *flags, *map(str, words)])
        printed = capsys.readouterr()
        return None if status else json.loads(printed.out), printed.err

    return detect


def placed(path, text, volume=None, stack=StackOrder(slices=12), **settings):  # noqa: B008
    path.write_text(text, encoding="utf-8")
    volume = volume or Volume(np.zeros(SHAPE), SPACING, "um")
    known = read_known_cells(str(path), volume.data.shape, stack)
    return known.in_voxels(volume, DetectJobSettings(**settings)).round(6).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "z_um,y_um,x_um\n4,5,5",
        "x (µm);y (µm);z (µm)\n5,0;5,0;4,0",
        "X [um] Y [um] Z [um]\n5 5 4",
        "x/μm,y/μm,z/μm\n5,5,4",
        "x in microns,y in microns,z in microns\n5,5,4",
        "x [nm],y [mm],z [micrometres]\n5000,0.005,4",
        "x (Âµm),y (Âµm),z (Âµm)\n5,5,4",
        "Image\tCentroid X µm\tCentroid Y µm\tCentroid Z µm\tArea µm^2\na b.tif\t5\t5\t4\t9",
        "x,y,z\num,um,um\n5,5,4",
        "LABEL,POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME\nLabel,X,Y,Z,T,Frame\nLabel,X,Y,Z,T,Frame\n"
        ",(micron),(micron),(micron),(sec),\nID1,5,5,4,0.0,0",
        "\nPosition\n ==================== \nPosition X,Position Y,Position Z,Unit,Category,Time,ID,\n5,5,4,µm,Spot,1,0,",
        "X (µm),Y (µm),Slice\n5,5,5",
        "x (µm),y (µm),z (µm),x (pixels),y (pixels),z (pixels)\n0,0,0,20,10,4",
        "z,y,x,z_um,y_um,x_um,score\n4,10,20,0,0,0,nan",
        "z_physical,y_physical,x_physical\n4,5,5",
    ],
)
def test_a_unit_in_the_list_is_heeded(tmp_path, text):
    assert placed(tmp_path / "a.csv", text) == [[4, 10, 20]]


def test_a_unit_that_is_no_length_is_refused(tmp_path):
    with pytest.raises(FileError, match="deg"):
        placed(tmp_path / "a.csv", "x (deg),y (deg)\n5,5")


@pytest.mark.parametrize(
    "text",
    [
        "t,z,y,x\n0,1,1,1\n1,4,10,20",
        "z,y,x,frame\n1,1,1,0\n4,10,20,1",
        "index,axis-0,axis-1,axis-2,axis-3\n0,0,1,1,1\n1,1,4,10,20",
        "index,axis-0,axis-1,axis-2,axis-3,axis-4\n0,0,1,1,1,1\n1,1,4,0,10,20",
        " ,X,Y,Ch,Slice,Frame\n1,1,1,1,2,1\n2,20,10,1,5,2",
        "Position X,Position Y,Position Z,Unit,Time\n1,1,1,um,1\n5,5,4,um,2",
        "Label,Quality,X,Y,Z,T,Frame\n,(quality),(pixel),(pixel),(pixel),(sec),\na,1,1,1,1,0,0\nb,1,20,10,4,2.5,1",
        "Type,Slice,X,Y,Value,C-pos,Z-pos,T-pos\n1,3,1,1,0,1,2,1\n1,33,20,10,0,1,5,2",
    ],
)
def test_only_the_centres_of_the_time_point_count(tmp_path, text):
    assert placed(tmp_path / "a.csv", text, stack=StackOrder(2, 12, 2, time=1, axes="TZCYX")) == [[4, 10, 20]]


@pytest.mark.parametrize("text", ["index,axis-0,axis-1,axis-2\n0,0,1,1\n1,1,10,20", "X,Y,Slice\n1,1,1\n20,10,2"])
def test_the_first_axis_of_a_flat_time_lapse_is_time(tmp_path, text):
    stack = StackOrder(times=2, time=1, axes="TYX")
    assert placed(tmp_path / "a.csv", text, Volume(np.zeros((1, 40, 80))), stack) == [[0, 10, 20]]


def test_times_in_seconds_are_not_taken_for_time_points(tmp_path):
    with pytest.raises(FileError, match="does not count time points"):
        placed(tmp_path / "a.csv", "t (s),z,y,x\n0,1,1,1\n1,4,10,20", stack=StackOrder(1, 12, 2))


def test_a_list_in_micrometres_needs_the_spacing(detect, tmp_path):
    np.save("plain.npy", cells_at(SHAPE, CENTRES[0], (2, 4, 8)))
    np.savetxt("known.csv", CENTRES[0] * SPACING, delimiter=",", header="z_um,y_um,x_um", comments="")
    summary, said = detect("--known", "known.csv", volume="plain.npy")
    assert summary is None and "in um" in said and "--spacing" in said
    assert detect("--known", "known.csv", "--spacing", *SPACING, volume="plain.npy")[0]["f1"] == 1


@pytest.mark.parametrize(("unit", "factor", "sign"), [("um", 1, "fits the cells far better"), ("nm", 1000, "outside")])
def test_a_list_that_does_not_fit_names_the_flag(detect, unit, factor, sign):
    np.savetxt("known.csv", CENTRES[0] * SPACING * factor, delimiter=",")
    _, said = detect("--known", "known.csv")
    assert sign in said and "--known-unit" in said
    summary, said = detect("--known", "known.csv", "--known-unit", unit)
    assert summary["f1"] == 1 and "known.csv" not in said


def test_a_list_can_be_in_metres(detect):
    np.savetxt("known.csv", CENTRES[0] * SPACING, delimiter=",")
    summary, _ = detect("--known", "known.csv", "--known-unit", "m", "--spacing", *SPACING, "--spacing-unit", "m")
    assert summary["f1"] == 1


@pytest.mark.parametrize("known", ["known.csv", "labels.tif"])
@pytest.mark.parametrize("time", [0, 1])
def test_known_cells_follow_the_box_and_the_time_point(detect, known, time):
    rows = [(t, *centre) for t, centres in enumerate(CENTRES) for centre in centres]
    np.savetxt("known.csv", rows, delimiter=",", header="t,z,y,x", comments="")
    labels = np.zeros((2, *SHAPE), np.uint8)
    for label, (t, z, y, x) in enumerate(rows, 1):
        labels[t, z - 1 : z + 2, y - 2 : y + 3, x - 4 : x + 5] = label
    tifffile.imwrite("labels.tif", labels, imagej=True, metadata={"axes": "TZYX"})
    whole, _ = detect("--known", known, "--time", time)
    half, _ = detect("--known", known, "--time", time, "--box", 0, 0, 0, 12, 40, 40)
    assert (whole["count"], whole["f1"], half["count"], half["f1"]) == (2, 1, 1, 1)


@pytest.mark.parametrize(("channel", "time"), [(0, 0), (1, 0), (1, 1)])
def test_cell_counter_gets_and_gives_the_stack_index(detect, channel, time):
    detect("--channel", channel, "--time", time, output="out.xml")
    written = sorted(int(element.text) for element in ElementTree.parse("out.xml").iter("MarkerZ"))
    assert written == sorted((time * 12 + CENTRES[time, :, 0]) * 2 + channel + 1)
    assert detect("--known", "out.xml", "--time", time)[0]["f1"] == 1
    summary, said = detect("--known", "out.xml", "--time", 1 - time)
    assert summary["recall"] == 0 and f"The 0 at time point {1 - time}" in said


@pytest.mark.parametrize(
    ("dtype", "channel", "index"), [("u1", None, 4), ("u1", 2, 4), ("u2", 2, 12), ("u2", None, 10)]
)
def test_only_8_bit_colours_share_a_plane(dtype, channel, index):
    assert StackOrder.of(layout_of(np.zeros((5, 6, 7, 3), dtype), "ZYXS"), channel, 0).stack_index(3) == index


def test_a_sent_volume_keeps_its_channels_in_the_stack_index():
    data = DETECT.load([SentData("a.tif", Volume(np.zeros((5, 6, 7, 2)), channels=2), ReadOptions(channel=1))])
    assert data.stack.stack_index(3) == 8


def marker_file(path, *indices, head='<?xml version="1.0" encoding="UTF-8"?>'):
    centres = np.array([(index - 1, 2, 3) for index in indices])
    write_centres(str(path), CentreList(centres, np.ones(len(centres)), (1, 1, 1), None, "a.tif", False), False)
    path.write_bytes(head.encode() + b"\n" + path.read_bytes().partition(b"\n")[2])
    return str(path)


def test_marker_files_with_slice_numbers_from_voxlume_still_read(tmp_path):
    path = marker_file(tmp_path / "a.xml", 5, head="<?xml version='1.0' encoding='UTF-8'?>")
    assert read_centre_list(path, stack=StackOrder(2, 12)).coordinates.tolist() == [[4, 2, 3]]


def test_markers_from_a_single_channel_are_named_in_a_warning(tmp_path):
    with collecting_notes() as collector:
        read_centre_list(marker_file(tmp_path / "a.xml", 5, 8), stack=StackOrder(2, 12))
    assert "stack of one channel" in str(*collector.warnings)


def test_deeply_nested_xml_is_refused(tmp_path):
    (tmp_path / "a.xml").write_text("<CellCounter_Marker_File>" + "<a>" * 1_000_000)
    with pytest.raises(FileError, match="nested more than 32"):
        read_centres(str(tmp_path / "a.xml"))


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.napari.csv", "a.xml"])
@pytest.mark.parametrize("unit", [None, "um", "pixel", 'a, "b"'])
@pytest.mark.parametrize(("count", "flat"), [(0, False), (0, True), (1, True), (5, False)])
def test_our_own_lists_read_back(tmp_path, name, unit, count, flat):
    centres = np.random.default_rng(0).uniform(0, 50, (count, 3)) * (not flat, 1, 1)
    write_centres(str(tmp_path / name), CentreList(centres, np.full(count, np.nan), SPACING, unit, "a", flat), False)
    assert np.array_equal(read_centres(str(tmp_path / name)), centres.round() if name == "a.xml" else centres)


def test_a_list_without_z_for_a_volume_is_named_in_a_warning(detect):
    np.savetxt("known.csv", CENTRES[0, :, 1:], delimiter=",", header="y,x", comments="")
    assert "first slice" in detect("--known", "known.csv")[1]


@pytest.mark.parametrize("header", ["Z (slice),Y (row),X (col)", "z [index],y [index],x [index]"])
def test_slices_rows_and_columns_are_voxels(tmp_path, header):
    (tmp_path / "cells.csv").write_text(f"{header}\n1,2,3\n4,5,6\n")
    assert read_centres(str(tmp_path / "cells.csv")).tolist() == [[1, 2, 3], [4, 5, 6]]


def test_a_lists_own_z_comes_before_columns_like_cell_counters(tmp_path):
    assert placed(tmp_path / "a.csv", "type,slice,value,z,y,x\n1,9,0,4,10,20") == [[4, 10, 20]]
