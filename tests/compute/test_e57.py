import numpy as np
import pytest

from las_files import UTM_WKT, declared_systems
from voxlume.compute import DataLossWarning, FileWarning, read_cloud, write_cloud

pye57 = pytest.importorskip("pye57")
libe57 = pye57.libe57

pytestmark = pytest.mark.filterwarnings("error")
AXES = {"cartesianX": [1.0, 0.0, 0.0], "cartesianY": [0.0, 1.0, 0.0], "cartesianZ": [0.0, 0.0, 1.0]}
QUARTER_TURN = {"translation": {"z": 30, "y": 20, "x": 10}, "rotation": {"x": 0, "y": 0, "z": 0.5**0.5, "w": 0.5**0.5}}


def node_of(file, value):
    if not isinstance(value, dict):
        return libe57.FloatNode(file, float(value))
    node = libe57.StructureNode(file)
    for name, child in value.items():
        node.set(name, node_of(file, child))
    return node


def write_e57(path, *scans, wkt="", photographs=0):
    """A scan is its fields, with its other nodes under "nodes". Whole numbers are declared with 16 bits."""
    file = libe57.ImageFile(str(path), "w")
    file.extensionsAdd("", libe57.E57_V1_0_URI)
    file.extensionsAdd("nor", "http://www.libe57.org/E57_NOR_surface_normals.txt")
    file.root().set("coordinateMetadata", libe57.StringNode(file, wkt))
    for name in ("data3D", "images2D"):
        file.root().set(name, libe57.VectorNode(file, True))
    for _ in range(photographs):
        file.root()["images2D"].append(libe57.StructureNode(file))
    for scan in scans:
        fields = {name: np.array(values, "d") for name, values in scan.items() if name != "nodes"}
        prototype = libe57.StructureNode(file)
        buffers = libe57.VectorSourceDestBuffer()
        for name, values in fields.items():
            is_whole = isinstance(scan[name][0], int)
            prototype.set(name, libe57.IntegerNode(file, 0, 0, 65535) if is_whole else libe57.FloatNode(file, 0.0))
            buffers.append(libe57.SourceDestBuffer(file, name, values, len(values), True, True))
        points = libe57.CompressedVectorNode(file, prototype, libe57.VectorNode(file, True))
        node = node_of(file, scan.get("nodes", {}))
        node.set("points", points)
        file.root()["data3D"].append(node)
        writer = points.writer(buffers)
        writer.write(len(values))
        writer.close()
    file.close()
    return path


def test_a_pose_is_read_by_name_and_turns_the_normals(tmp_path):
    normals = dict(zip(("nor:normalX", "nor:normalY", "nor:normalZ"), AXES.values()))
    own = read_cloud(write_e57(tmp_path / "a.e57", AXES | normals | {"nodes": {"pose": QUARTER_TURN}}))
    turned = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])
    assert np.allclose(own.points - (10, 20, 30), turned) and np.allclose(own.normals, turned) and not own.fields
    write_cloud(tmp_path / "a.pcd", own)
    viewpoint = (tmp_path / "a.pcd").read_bytes().split(b"VIEWPOINT")[1].split()[:7]
    assert list(map(float, viewpoint)) == pytest.approx([10, 20, 30, 0.5**0.5, 0, 0, 0.5**0.5])


def test_spherical_points_without_a_range_are_left_out(tmp_path):
    scan = {
        "sphericalRange": [2.0, 9.0, 3.0, 0.0],
        "sphericalAzimuth": [np.pi / 2, 0.0, 0.0, 0.0],
        "sphericalElevation": [0.0, 0.0, np.pi / 2, 0.0],
        "sphericalInvalidState": [0, 1, 0, 2],
        "intensity": [0.25, 0.0, 0.5, 0.0],
        "isIntensityInvalid": [0, 0, 1, 0],
        "nodes": {"pose": {"translation": {"x": 1, "y": 0, "z": 0}}},
    }
    own = read_cloud(write_e57(tmp_path / "a.e57", scan))
    assert np.allclose(own.points, [[1, 2, 0], [1, 0, 3]]) and list(own.fields) == ["intensity"]
    assert np.array_equal(own.fields["intensity"], [0.25, np.nan], equal_nan=True)


def coloured(values, white=None):
    scan = AXES | {f"color{name}": values for name in ("Red", "Green", "Blue")}
    if white is None:
        return scan
    ends = {"Minimum": 0, "Maximum": white}
    limits = {f"color{name}{end}": value for name in ("Red", "Green", "Blue") for end, value in ends.items()}
    return scan | {"nodes": {"colorLimits": limits}}


@pytest.mark.parametrize(
    ("values", "white", "expected"),
    [
        ([0, 51, 255], 255, [0, 51, 255]),
        ([0, 51, 255], None, [0, 51, 255]),
        ([0, 51, 255], 0, [0, 51, 255]),
        ([0, 3, 15], 15, [0, 51, 255]),
        ([0.0, 0.2, 1.0], 1, [0, 51, 255]),
        ([0.0, 0.2, 1.0], None, [0, 51, 255]),
        ([0, 819, 4095], 4095, [0, 13107, 65535]),
        ([0, 1234, 65535], 65535, [0, 1234, 65535]),
        ([0, 1234, 65535], 255, [0, 1234, 65535]),
    ],
)
def test_colours_follow_their_limits(tmp_path, values, white, expected):
    assert read_cloud(write_e57(tmp_path / "a.e57", coloured(values, white))).colors.T.tolist() == [expected] * 3


def test_what_only_some_scans_have_is_kept(tmp_path):
    first = coloured([0, 51, 255], 255) | {"cartesianInvalidState": [2, 0, 0], "isColorInvalid": [0, 0, 1]}
    second = AXES | {"timeStamp": [1.5, 2.5, 3.5], "nodes": {"pose": QUARTER_TURN}}
    own = read_cloud(write_e57(tmp_path / "a.e57", first, second, coloured([0, 1234, 65535], 65535), wkt=UTM_WKT))
    assert own.fields["scan"].tolist() == [0, 0, 1, 1, 1, 2, 2, 2]
    assert own.fields["timeStamp"].tolist() == [0, 0, 1.5, 2.5, 3.5, 0, 0, 0]
    assert own.colors[:, 0].tolist() == [51 * 257, 0, 0, 0, 0, 0, 1234, 65535]
    with pytest.warns(DataLossWarning, match="sensor pose is dropped"):
        write_cloud(tmp_path / "a.las", own)
    assert declared_systems(tmp_path / "a.las") == [UTM_WKT]


def test_photographs_are_named(tmp_path):
    with pytest.warns(FileWarning, match="2 photograph"):
        read_cloud(write_e57(tmp_path / "a.e57", AXES, photographs=2))


def test_a_scan_of_several_blocks_agrees_with_pye57(tmp_path):
    rng = np.random.default_rng(0)
    fields = {name: rng.random(300_000) for name in (*AXES, "intensity")} | {"rowIndex": np.arange(300_000) % 999}
    with pye57.E57(path := str(tmp_path / "a.e57"), "w") as file:
        file.write_scan_raw(
            fields | {"columnIndex": fields["rowIndex"]}, rotation=np.full(4, 0.5), translation=np.ones(3)
        )
    with pye57.E57(path) as file:
        theirs = file.read_scan(0, intensity=True, row_column=True, ignore_missing_fields=True)
    own = read_cloud(path)
    assert np.allclose(own.points.T, [theirs[name] for name in AXES], rtol=0, atol=1e-12)
    assert all(np.array_equal(own.fields[name], theirs[name]) for name in ("intensity", "rowIndex"))


@pytest.mark.parametrize(("red", "blue"), [([0, 1234, 65535], [0, 100, 200]), ([0.0, 51.0, 255.0], [0.0, 0.0, 1.0])])
def test_without_limits_a_dark_colour_has_the_depth_of_the_others(tmp_path, red, blue):
    colours = read_cloud(write_e57(tmp_path / "a.e57", coloured(red) | {"colorBlue": blue})).colors
    assert colours.T.tolist() == [red, red, blue]
