"""The settings of cell detection."""

from dataclasses import dataclass

from voxlume.compute.detect.gates import Gate
from voxlume.compute.detect.polygons import parse_polygon
from voxlume.compute.model.settings import Settings, Spec, documented, setting, setting_from
from voxlume.kernels.interface import Floats3

AXES = ("z", "y", "x")
Box = tuple[int, int, int, int, int, int]  # z0, y0, x0, z1, y1, x1, with exclusive ends
PlaceInTime = tuple[float, float, float, float]  # t, z, y, x
BOX_PARTS = ("z0", "y0", "x0", "z1", "y1", "x1")
LENGTH_UNITS = {"nm": "nm", "um": "µm", "mm": "mm", "cm": "cm", "m": "m"}  # each with its label
WITH_GRADIENT = {"voters": ("gradient",)}
SPACING = Spec(
    kind=float, label="Voxel size", help="The size of a voxel, in place of the file's.",
    unit="units", positive=True, parts=AXES, unset="From the file", scope="file",
)  # fmt: skip

RING_WIDTH = Spec(
    kind=float, label="Ring width", help="How far the ring reaches from a cell's outline. Otherwise it is 3 pixels.",
    unit="units", positive=True, unset="3 pixels",
)  # fmt: skip


@documented
@dataclass(frozen=True, kw_only=True)
class DetectSettings(Settings):
    """How `detect_centres` finds cells. What is left at None is found from the volume."""

    voters: str = setting(
        "gradient", str, "Voters", "What aims the voters. A small network finds more cells, and needs less tuning. "
        "The gradient suits round things with clear edges. Each has its own scale of scores.",
        choices={"learned": "Learned", "gradient": "Gradient"}, buttons=True, replaces=("threshold",),
    )  # fmt: skip
    radius: float | None = setting(
        None, float, "Cell radius", "A typical cell's radius within a slice, in the units of the spacing.",
        unit="units", positive=True, slider=(1, 60), log=True, unset="Estimate",
    )  # fmt: skip
    radius_z: float | None = setting(
        None, float, "Radius along z", "For cells that are longer or flatter across the slices. Otherwise it is the "
        "cell radius, or estimated with it.", unit="units", positive=True, slider=(1, 60), log=True, unset="Automatic",
    )  # fmt: skip
    polarity: str = setting(
        "auto", str, "Cells are", "Whether cells are brighter or darker than their surroundings.",
        choices={"auto": "Bright or dark (auto)", "bright": "Bright", "dark": "Dark"},
    )  # fmt: skip
    threshold: float | None = setting(
        None, float, "Threshold", "The least score of a cell. The learned voters' scores lie between 0 and 1. For "
        "the gradient's, the automatic threshold lies between the chance peaks and the clear cells.",
        unit="score", low=0, slider=(0, 10), unset="Automatic",
    )  # fmt: skip
    blur: float = setting(
        0.1, float, "Blur", "Smoothing before the gradient is taken. More calms noise; less separates touching cells.",
        unit="radii", low=0, high=1, slider=(0, 0.5), only=WITH_GRADIENT,
    )  # fmt: skip
    cone_angle: float = setting(
        30.0, float, "Cone angle", "Half the opening of each voter's cone. Wider cones forgive cells that are not round.",
        unit="°", low=5, high=80, slider=(10, 60), only=WITH_GRADIENT,
    )  # fmt: skip
    iterations: int = setting(
        1, int, "Passes", "After each pass every voter turns to the strongest vote in its cone, and the cone halves.",
        unit="passes", low=1, high=6, only=WITH_GRADIENT,
    )  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class DetectJobSettings(DetectSettings):
    """What the command line and the panel set beyond those. In Python, these are arguments or calls of their own."""

    spacing: Floats3 | None = setting_from(SPACING, None)
    spacing_unit: str = setting(
        "file", str, "Unit", "The unit of a voxel size that is given.",
        choices={"file": "The file's", **LENGTH_UNITS}, scope="file",
    )  # fmt: skip
    box: Box | None = setting(
        None, int, "Box", "Detect only inside this box; its ends are exclusive.",
        unit="voxels", low=0, parts=BOX_PARTS, unset="Whole volume", scope="file", edit=True,
    )  # fmt: skip
    added: tuple[Floats3, ...] = setting(
        (), float, "Added", "A centre to add.", parts=AXES, many=True, scope="part", edit=True
    )
    removed: tuple[Floats3, ...] = setting(
        (), float, "Removed", "A centre to remove.", parts=AXES, many=True, scope="part", edit=True
    )
    added_at: tuple[PlaceInTime, ...] = setting(
        (), float, "Added", "A centre to add at one time point.", parts=("t", *AXES), many=True, scope="file", edit=True
    )
    removed_at: tuple[PlaceInTime, ...] = setting(
        (), float, "Removed", "A centre to remove at one time point.",
        parts=("t", *AXES), many=True, scope="file", edit=True,
    )  # fmt: skip
    known: str | None = setting(
        None, str, "Known cells", "A list of true centres, or a label volume, to score the result against.",
        unset="None", file=True, scope="part", edit=True,
    )  # fmt: skip
    known_unit: str = setting(
        "auto", str, "Their unit", "The unit of a list of known centres. Otherwise it is the header's, or voxels.",
        choices={"auto": "From the file", "voxels": "Voxels", **LENGTH_UNITS}, scope="file", edit=True,
    )  # fmt: skip

    measure: bool = setting(True, bool, "Measure", "Measure the cells for a table of them. That needs their outlines.")
    ring_width: float | None = setting_from(RING_WIDTH, None)
    measure_on: str | None = setting(
        None, str, "Measure on", "Take the intensities from this file, such as the original of an equalized input.",
        unset="The input", file=True, scope="file", edit=True,
    )  # fmt: skip
    measure_time: int | None = setting(
        None, int, "Its time point", "The time point of that file. Otherwise it is the input's.",
        low=0, unset="The input's", scope="file", edit=True,
    )  # fmt: skip
    positive: tuple[str, ...] = setting(
        (), str, "Gate", "A cell is positive if it passes all these gates, such as 'mean_1 > 500'.",
        many=True, form="GATE",
    )  # fmt: skip
    leave_out: tuple[str, ...] = setting(
        (), str, "Gate", "A cell is left out if it passes any of these gates, such as 'size < 20' or 'border'.",
        many=True, form="GATE",
    )  # fmt: skip
    polygon: tuple[str, ...] = setting(
        (), str, "Polygon", "Count the cells inside these corners, given in pixels as 'y,x y,x y,x'.",
        many=True, form="CORNERS", scope="file", edit=True,
    )  # fmt: skip

    all_times: bool = setting(False, bool, "All time points", "Find the cells of every time point, with one radius.")
    one_radius: bool | None = setting(
        None, bool, "One radius for all files", "In a batch, estimate one radius for all files. That is done with "
        "--recursive or the learned voters, unless it is turned off.", unset="Automatic",
    )  # fmt: skip

    plot_x: str = setting("size", str, "Across", "The column whose histogram is plotted.", form="COLUMN")
    plot_y: str | None = setting(
        None, str, "Up", "A second column, which makes that a scatter plot.", unset="Histogram", form="COLUMN"
    )
    plot_value: str = setting(
        "count", str, "Plot", "What is plotted over time or by condition: count, positive, positive_share, or a "
        "column, of which the mean is taken.", form="NAME",
    )  # fmt: skip

    def __post_init__(self) -> None:
        super().__post_init__()
        for text in (*self.positive, *self.leave_out):
            Gate.parse(text)
        for text in self.polygon:
            parse_polygon(text)

    @property
    def gates(self) -> list[Gate]:
        """Of both kinds."""
        return list(map(Gate.parse, (*self.positive, *self.leave_out)))

    @property
    def has_gates(self) -> bool:
        return bool(self.positive or self.leave_out)


CONE_SETTINGS = ("blur", "cone_angle", "iterations")  # only the gradient's voters have them
PLOT_SETTINGS = ("plot_x", "plot_y", "plot_value")

# The measurements do not depend on the first, and the candidates not on the second.
SETTINGS_AFTER_MEASURING = ("positive", "leave_out", "polygon", "measure", "all_times", "one_radius", *PLOT_SETTINGS)
SETTINGS_AFTER_VOTING = (
    *("threshold", "added", "removed", "added_at", "removed_at", "known", "known_unit"),
    *("spacing_unit", "ring_width", "measure_on", "measure_time", *SETTINGS_AFTER_MEASURING),
)
