"""No row of a text file vanishes, and tables past the limits are refused."""

import tracemalloc

import numpy as np
import pytest

from voxlume.compute import FileError, read_cloud, write_cloud
from voxlume.compute.io.tables import limits, lines
from voxlume.compute.io.tables.centres import read_centres
from voxlume.compute.io.tables.matrices import read_matrix
from voxlume.compute.io.tables.table_reader import read_table
from voxlume.compute.model.notes import collecting_notes

POINTS = [[1, 2, 3], [4, 5, 6], [7, 8, 9]]


@pytest.fixture
def read(tmp_path):
    """Gives what was read from the text, and the warnings."""

    def read(text, name="a.csv", reader=read_cloud):
        (tmp_path / name).write_text(text, encoding="utf-8")
        with collecting_notes() as collector:
            value = reader(str(tmp_path / name))
        return value, " ".join(map(str, collector.warnings))

    return read


@pytest.mark.parametrize("reader", [read_cloud, read_centres])
@pytest.mark.parametrize("gap", [",", ";", "\t", " "])
@pytest.mark.parametrize("header", ["x,y,z\n", "Yard\nx,y,z\n", ""])
@pytest.mark.parametrize("row", ["1.5,2.5,#DIV/0!", "1.5,2.5,3.o", "#REF!,#REF!,#REF!", "1.5,#WERT!,#WERT!"])
def test_a_bad_first_row_is_refused_by_its_line(read, reader, gap, header, row):
    with pytest.raises(FileError, match=f"line {header.count(chr(10)) + 1} has"):
        read(f"{header}{row}\n4,5,6\n7,8,9\n".replace(",", gap), reader=reader)


@pytest.mark.parametrize(
    ("above", "line"),
    [
        ("x y z\n1.5 2.5", 2),
        ("x y z\n? ? ?", 2),
        ("x y z\n1 2 3 oops", 2),
        ("1.5 2.5", 1),
        ("l.5 2.5 3.5", 1),
        ("1.5;2.5;3.5", 1),
        ("#1.5 2.5 3.5", 1),
    ],
)
def test_a_line_that_may_be_a_row_is_named_in_a_warning(read, above, line):
    cloud, warnings = read(f"{above}\n1 2 3\n4 5 6\n7 8 9\n", "a.xyz")
    assert cloud.points.tolist() == POINTS and f"line {line} (" in warnings


@pytest.mark.parametrize(
    "above",
    [
        "Scan of 2024",
        "Site 7,,\n,,\nx,y,z",
        "x,y,z\n(m),(m),(m)",
        "x,y,z\nm,m,m",
        "x,y,z\n-----",
        "//X,Y,Z\n3",
        "# 1 2 3",
    ],
)
def test_titles_units_and_counts_are_no_cause_for_a_warning(read, above):
    cloud, warnings = read(f"{above}\n1,2,3\n# checked, 2 times\n4,5,6\n7,8,9\n")
    assert cloud.points.tolist() == POINTS and not warnings


@pytest.mark.parametrize("gap", [",", "\t", " "])
@pytest.mark.parametrize("header", ["name,x,y,z\n", "#,x,y,z\n", ""])
@pytest.mark.parametrize("names", [("A", "#2", "C"), ("#1", "B", "%c"), ("#1", "#2", "#3"), ("A", "B", "//c")])
def test_a_name_is_no_comment(read, gap, header, names):
    rows = "".join(f"{name},{x},{y},{z}\n# a remark\n" for name, (x, y, z) in zip(names, POINTS))
    cloud, warnings = read((header + rows).replace(",", gap))
    assert cloud.points.tolist() == POINTS and not warnings
    assert [tuple(values) for values in cloud.fields.values()] == [names]


def test_a_row_that_was_commented_out_is_left_out_with_a_warning(read):
    cloud, warnings = read("id,x,y,z\n1,1,2,3\n#2,0,0,0\n3,4,5,6\n4,7,8,9\n")
    assert cloud.points.tolist() == POINTS and "line 3 ('#2,0,0,0')" in warnings


@pytest.mark.parametrize("row", ["0,0,", "NA,NA,NA", "nan,0,0"])
@pytest.mark.parametrize(
    "text", ["x,y,z\n{}\n1,2,3\n4,5,6\n7,8,9", "1,2,3\n{}\n4,5,6\n7,8,9", "{}\n1,2,3\n4,5,6\n7,8,9"]
)
def test_rows_without_a_coordinate_are_counted(read, text, row):
    cloud, warnings = read(text.format(row))
    assert cloud.points.tolist() == POINTS and "1 of its 4 rows" in warnings


def test_a_row_cut_to_one_number_is_no_count(read):
    assert read("2\n1 2 3\n4 5 6\n1\n7 8 9\n", "a.pts")[0].points.tolist() == POINTS
    with pytest.raises(FileError, match="truncated"):
        read("2\n1 2 3\n4 5 6\n7", "a.pts")
    assert "damaged row" in read("1\n1 2 3\n4 5 6\n7 8 9\n", "a.xyz")[1]


def test_a_matrix_with_a_bad_first_row_is_not_read_from_the_other_three(read):
    with pytest.raises(FileError, match="line 1 has '#NUM!'"):
        read("1 0 0 #NUM!\n0 1 0 0\n0 0 1 0\n0 0 0 1\n", "m.txt", read_matrix)


@pytest.mark.parametrize("block", [1 << 21, 30])
def test_a_quoted_note_may_have_several_lines(read, monkeypatch, block):
    monkeypatch.setattr(lines, "BLOCK_CHARACTERS", block)
    cloud, _ = read('x,y,z,note\n1,2,3,ok\n4,5,6,"two\n\n# lines"\n7,8,9,6"\n')
    assert cloud.points.tolist() == POINTS and cloud.fields["note"].tolist() == ["ok", "two\n\n# lines", '6"']


def test_ditto_marks_do_not_join_rows(read):
    cloud, _ = read('x,y,z,note\n1,2,3,wall\n4,5,6,"\n7,8,9,"\n')
    assert cloud.points.tolist() == POINTS and cloud.fields["note"].tolist() == ["wall", '"', '"']


def test_a_column_may_have_its_first_note_far_down(read):
    cloud, _ = read("x,y,z,note,weight\n" + "1,2,3,,\n" * 3000 + "4,5,6,check,2.5\n")
    assert cloud.fields["note"][-2:].tolist() == ["", "check"] and cloud.fields["weight"][-1] == 2.5


def test_one_long_note_takes_little_memory(read):
    note = "n" * 20_000
    tracemalloc.start()
    cloud, _ = read(f"x,y,z,note\n0,0,0,{note}\n" + "1,2,3,ok\n" * 10_000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert cloud.fields["note"][:2].tolist() == [note, "ok"] and peak < 20e6


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1," * limits.MAX_COLUMNS + "1", "4,097 columns"),
        ("1,2,3," + "n" * (limits.MAX_CELL_CHARACTERS + 1), "field of more than"),
        ("1 " * limits.MAX_LINE_CHARACTERS, "line of more than"),
    ],
    ids=["columns", "field", "line"],
)
def test_a_table_past_a_limit_is_refused(read, row, cause):
    with pytest.raises(FileError, match=cause):
        read(f"{row}\n{row}\n")


def test_a_table_at_the_limit_is_read(read):
    names = ",".join(f"f{number}" for number in range(3, limits.MAX_COLUMNS))
    cloud, _ = read(f"x,y,z,{names}\n" + ",".join(map(str, np.arange(limits.MAX_COLUMNS))))
    assert cloud.fields["f4095"].tolist() == [4095]


@pytest.mark.parametrize("below", ["Total,12,15,18", "Mean,4,5,6\nSD,3,3,3\nMin,1,2,3\nMax,7,8,9"])
def test_totals_below_the_table_are_left_out_with_a_warning(read, below):
    cloud, warnings = read(f"name,x,y,z\na,1,2,3\nb,4,5,6\nc,7,8,9\n{below}\n")
    assert cloud.points.tolist() == POINTS and "totals" in warnings


def test_a_point_may_be_named_like_a_total(read):
    cloud, warnings = read("name,x,y,z\na,1,2,3\nb,4,5,6\nTotal,7,8,1\n")
    assert len(cloud.points) == 3 and not warnings


@pytest.mark.parametrize("labels", [["mean"] * 5, ["max", "mean", "a", "max", "mean"]])
def test_a_label_that_other_rows_have_too_is_no_statistic(read, labels):
    rows = [f"{x},{x},0,{label}" for x, label in zip([1, 3, 2, 2, 2], labels, strict=True)]
    cloud, warnings = read("x,y,z,channel\n" + "\n".join(rows))
    assert cloud.fields["channel"].tolist() == labels and not warnings


def test_longitude_and_latitude_are_a_header_among_blanks_too(read):
    cloud, _ = read("lat lon alt\n45.5 8.25 300\n45.6 8.5 310\n", "a.xyz")
    assert cloud.points[0].tolist() == [8.25, 45.5, 300]


@pytest.mark.parametrize(("cell", "cause"), [("about 1", "line 1 has 'about 1'"), ("", "missing")])
def test_a_matrix_with_a_bad_first_cell_is_refused_for_that(read, cell, cause):
    with pytest.raises(FileError, match=cause):
        read(f"{cell},0,0,5\n0,1,0,0\n0,0,1,0\n0,0,0,1\n", "m.csv", read_matrix)


def test_the_only_rows_with_a_note_are_no_titles(read):
    cloud, warnings = read("x,y,z,note\n1,2,3,wall\n1,2,3,kerb\n" + "4,5,6,\n" * 3 + "7,8,9,12\n")
    assert cloud.fields["note"].tolist() == ["wall", "kerb", "", "", "", "12"] and not warnings


def test_a_column_with_one_long_note_is_written_as_numpy(read, tmp_path):
    cloud, _ = read("x,y,z,note\n0,0,0," + "n" * 500 + "\n1,2,3,ok" * 9)
    write_cloud(tmp_path / "a.npy", cloud)
    assert read_cloud(tmp_path / "a.npy").fields["note"].tolist() == ["n" * 500] + ["ok"] * 9


@pytest.mark.parametrize("first", ["7", str(2**60)])
@pytest.mark.parametrize("last", ["2.5", "1e-3", "nan", str(10**19)])
def test_a_column_of_whole_numbers_may_end_in_another_number(tmp_path, first, last):
    (tmp_path / "a.txt").write_text(f"0.5 1 {first}\n" * 3000 + f"0.5 1 {last}\n")
    _, ones, column = read_table(tmp_path / "a.txt").columns
    assert ones.dtype == np.float64 and ones.tolist() == [1] * 3001
    assert np.array_equal(column, [float(first)] * 3000 + [float(last)], equal_nan=True)
