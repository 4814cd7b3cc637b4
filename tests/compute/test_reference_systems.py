"""Degrees are no lengths, and feet are no metres."""

import json

import numpy as np
import pytest
from scipy.spatial import KDTree

from las_files import UTM, UTM_WKT, key_directory, write_las
from scenes import cloud, terrain
from voxlume.compute import (
    DataError,
    DataLossWarning,
    FileWarning,
    SampleSettings,
    align_clouds,
    farthest_point_sample,
    read_cloud,
    sample_cloud,
    write_cloud,
)
from voxlume.compute.align.units import check_units
from voxlume.compute.geometry.reference_system import is_geographic
from voxlume.compute.io.clouds.reference_systems import declared_system
from voxlume.main import main

DEGREE = 0.0174532925199433
WGS84 = f'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],UNIT["degree",{DEGREE}]]'
WGS84_WKT2 = f"""GEOGCRS["WGS 84", DATUM["WGS 84", ELLIPSOID["WGS 84",6378137,298.257223563,LENGTHUNIT["metre",1]]],
    CS[ellipsoidal,2], AXIS["latitude (Lat)",north,ANGLEUNIT["degree",{DEGREE}]], AXIS["longitude (Lon)",east]]"""
HEIGHT_IN_FEET = 'VERT_CS["NAVD88",VERT_DATUM["NAVD88",2005],UNIT["foot",0.3048]]'
METRES_AND_FEET = f'COMPD_CS["both",{UTM_WKT},{HEIGHT_IN_FEET}]'

GROUND = cloud("cube", 4000) * np.array([500.0, 500, 15])
METRES_PER_DEGREE = np.array([78_847, 111_132, 1])  # at 45° north
IN_DEGREES = GROUND / METRES_PER_DEGREE + (8, 45, 0)
DEGREE_SCALE = (1e-8, 1e-8, 0.001)


@pytest.mark.parametrize(
    ("declaration", "horizontal", "vertical"),
    [
        (WGS84, DEGREE, None),
        (WGS84_WKT2, DEGREE, None),
        (
            f'GEODCRS["a",CS[ellipsoidal,2],AXIS["lat",north],AXIS["lon",east],ANGLEUNIT["degree",{DEGREE}]]',
            DEGREE,
            None,
        ),
        ('GEODCRS["geocentric",CS[Cartesian,3],AXIS["(X)",geocentricX],LENGTHUNIT["metre",1]]', 1, None),
        (UTM_WKT, 1, None),
        (
            f'PROJCRS["a",BASEGEOGCRS["b",ANGLEUNIT["degree",{DEGREE}]],AXIS["E",east,LENGTHUNIT["foot",0.3048]]]',
            0.3048,
            None,
        ),
        (f"BOUNDCRS[SOURCECRS[{UTM_WKT}],TARGETCRS[{WGS84_WKT2}]]", 1, None),
        (METRES_AND_FEET, 1, 0.3048),
        (f'COMPOUNDCRS["a",{WGS84_WKT2},VERTCRS["b",AXIS["H",up,LENGTHUNIT["foot",0.3048]]]]', DEGREE, 0.3048),
        (f'{UTM_WKT},VERTCS["NAVD_1988",UNIT["Foot_US",0.3048]]', 1, 0.3048),
        ('PROJCS["GEOGCS[ in a name",UNIT["metre",none]', None, None),
        ("A[" * 5000, None, None),
        ({1024: 2, 2048: 4326}, DEGREE, None),
        ({2048: 4269, 4099: 9002}, DEGREE, 0.3048),
        ({1024: 1, 2048: 4269, 2054: 9102, 3072: 26910, 3076: 9001, 4096: 6360}, 1, 1200 / 3937),
    ],
    ids=lambda value: str(value)[:20],
)
def test_units_are_found_however_they_are_declared(declaration, horizontal, vertical):
    is_wkt = isinstance(declaration, str)
    system = declared_system(declaration, {}) if is_wkt else declared_system("", {34735: key_directory(declaration)})
    sizes = [unit and unit.size for unit in (system.horizontal, system.vertical)]
    assert sizes == pytest.approx([horizontal, vertical])
    assert horizontal is None or system.horizontal.is_angle == (horizontal == DEGREE)


@pytest.fixture(params=["wkt", "keys", "columns"])
def geographic(request, tmp_path):
    if request.param == "columns":
        np.savetxt(tmp_path / "a.csv", IN_DEGREES[:, [1, 0, 2]], delimiter=",", header="Lat,Lon,Alt", comments="")
        return tmp_path / "a.csv"
    declaration = {"wkt": WGS84} if request.param == "wkt" else {"keys": {1024: 2, 2048: 4326}, "point_format": 1}
    return write_las(tmp_path / "a.las", IN_DEGREES, DEGREE_SCALE, **declaration)


def largest_hole(points, indices):
    return KDTree(points[indices]).query(points)[0].max()


def test_longitude_and_latitude_are_sampled_in_metres(geographic, backend):
    own = read_cloud(geographic)
    with pytest.warns(FileWarning, match="measured in metres"):
        sampling = sample_cloud(own, SampleSettings(spacing=20), backend=backend)
        assert np.array_equal(farthest_point_sample(own, 50, backend=backend), sampling.indices[:50])
    assert largest_hole(GROUND, sampling.indices) == pytest.approx(sampling.radii[-1], abs=0.01)
    assert 19.5 < sampling.radii[-1] <= 20


def test_the_command_says_so_and_crops_in_degrees(geographic, tmp_path, capsys):
    crop = ["--crop", "8", "45", "0", "8.003", "46", "99"]
    assert main(["sample", str(geographic), "-o", str(tmp_path / "b.las"), "--spacing", "20", *crop, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert "metres" in report["warnings"][0] and 19 < report["covering_radius"] <= 20
    samples = read_cloud(tmp_path / "b.las").points
    assert samples[:, 0].max() <= 8.003 and abs(samples - IN_DEGREES[report["indices"]])[:, :2].max() < 1e-8


def test_longitude_and_latitude_are_not_aligned(geographic, capsys):
    with pytest.raises(DataError, match="target is in geographic coordinates"):
        align_clouds(GROUND, read_cloud(geographic))
    assert main(["align", str(geographic), str(geographic)]) == 1 and "degrees" in capsys.readouterr().err


def test_a_mislabelled_cloud_is_aligned_in_local_coordinates(geographic):
    own = read_cloud(geographic, local_coordinates=True)
    check_units({"source": own, "target": own})
    assert not is_geographic(own) and np.array_equal(own.points, read_cloud(geographic).points)


def test_degrees_are_not_rounded_to_float32(geographic, tmp_path):
    with pytest.warns(DataLossWarning, match="reference system.*8 bytes"):
        write_cloud(tmp_path / "b.pcd", own := read_cloud(geographic))
    assert np.array_equal(read_cloud(tmp_path / "b.pcd").points, own.points)


def test_projected_columns_come_before_geographic_ones(tmp_path):
    (tmp_path / "a.csv").write_text("lat,lon,northing,easting,height\n45,8,2,1,3\n")
    own = read_cloud(tmp_path / "a.csv")
    assert own.points.tolist() == [[1, 2, 3]] and "reference_system" not in own.metadata


def test_projected_points_that_are_labelled_geographic_stay_lengths(tmp_path):
    with pytest.warns(FileWarning, match="too large for degrees"):
        sampling = sample_cloud(read_cloud(write_las(tmp_path / "a.las", GROUND + UTM, wkt=WGS84)))
    assert largest_hole(GROUND, sampling.indices) == pytest.approx(sampling.radii[-1], abs=0.01)


def test_heights_in_feet_are_sampled_in_metres(tmp_path):
    cube = cloud("cube", 4000) * np.float64(100)
    own = read_cloud(write_las(tmp_path / "a.las", cube / (1, 1, 0.3048), wkt=METRES_AND_FEET))
    with pytest.warns(FileWarning, match="foot.*metre"):
        sampling = sample_cloud(own, SampleSettings(count=200))
    assert largest_hole(cube, sampling.indices) == pytest.approx(sampling.radii[-1], abs=0.01)


@pytest.mark.parametrize(
    ("wkt", "words"),
    [(METRES_AND_FEET, "but z in the unit foot"), ('LOCAL_CS["a",UNIT["foot",0.3048]]', "source is in the unit foot")],
)
def test_align_names_mixed_units(tmp_path, capsys, wkt, words):
    paths = [
        str(write_las(tmp_path / f"{seed}.las", terrain(3000, seed), wkt=each))
        for seed, each in enumerate((wkt, UTM_WKT))
    ]
    assert main(["align", *paths]) == 0 and words in capsys.readouterr().err
