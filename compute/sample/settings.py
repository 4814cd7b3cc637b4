"""The settings of farthest point sampling."""

from dataclasses import dataclass
from typing import NamedTuple

from voxlume.compute.clean.settings import CleanSettings
from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.settings import documented, narrowed, setting

DEFAULT_COUNT = 1000
BATCH_FORMATS = ("ply", "pcd", "las", "laz", "xyz", "csv", "npy")
GOALS = ("count", "fraction", "spacing")  # the ways of saying when to stop


class PointSelection(NamedTuple):
    """All that decides which points take part."""

    crop: tuple[float, ...] | None
    cleaning: CleanSettings


@documented
@dataclass(frozen=True, kw_only=True)
class SampleSettings(CleanSettings):
    """When `sample_cloud` stops, and what it cleans away first.

    Give one of `count`, `fraction` and `spacing`. With none, the count is 1000.
    """

    count: int | None = setting(
        None, int, "Count", "How many points to keep; a smaller cloud is kept whole.",
        unit="points", low=1, slider=(1, 1e6), log=True, unset="Not used", replaces=GOALS,
    )  # fmt: skip
    fraction: float | None = setting(
        None, float, "Fraction", "The share of the points to keep.",
        unit="share", positive=True, high=1, slider=(1e-4, 1), log=True, unset="Not used", replaces=GOALS,
    )  # fmt: skip
    spacing: float | None = setting(
        None, float, "Spacing", "Stop when every point is within this distance of a sample.",
        unit="units", low=0, slider=(1e-3, 10), log=True, unset="Not used", replaces=GOALS,
    )  # fmt: skip
    surface: bool = setting(
        False, bool, "Cover the surface", "Sample a mesh's surface, and not its vertices. The samples are chosen among "
        "a million points on it, and have its normals.", replaces=("start",),
    )  # fmt: skip
    order: str = setting(
        "pick", str, "Order",
        "The order of the samples. In pick order the first of them are a sample too; in file order LAZ is much smaller.",
        choices={"pick": "Pick order", "file": "File order"},
    )  # fmt: skip
    pad: bool = setting(
        False, bool, "Pad to the count", "Where a cloud has too few points, repeat its samples until there are as many."
    )
    normalize: str = setting(
        "none", str, "Centre and scale", "Move the samples that are written, as networks want them: their mean to 0 0 0 "
        "and all within 1 of it, or their box into -1 to 1.",
        choices={"none": "No", "sphere": "Into the unit sphere", "cube": "Into the unit cube"},
    )  # fmt: skip
    format: str = setting(
        "input", str, "Format in a batch", "That of the files which a batch writes. One output has that of its name.",
        choices={"input": "As each input", **{suffix: f".{suffix}" for suffix in BATCH_FORMATS}},
    )  # fmt: skip
    start: int = setting(
        0, int, "First point", "The index of the first pick, among the finite points.",
        unit="index", low=0, scope="part", edit=True,
    )  # fmt: skip
    crop: tuple[float, float, float, float, float, float] | None = setting(
        None, float, "Crop", "Sample only inside this box. If the first point is outside or removed, the first that stays is taken.",
        unit="units", parts=("x0", "y0", "z0", "x1", "y1", "z1"), unset="Whole cloud", scope="file",
    )  # fmt: skip

    @property
    def wanted_count(self) -> int | None:
        """None where a fraction or a spacing is the goal."""
        return (self.count or DEFAULT_COUNT) if self.fraction is None and self.spacing is None else None

    @property
    def selection(self) -> PointSelection:
        """The crop box and the cleaning."""
        return PointSelection(self.crop, narrowed(self, CleanSettings))

    def __post_init__(self) -> None:
        super().__post_init__()
        given = [goal for goal in GOALS if getattr(self, goal) is not None]
        if len(given) > 1:
            raise SettingError(f"Give only one of count, fraction and spacing, not {' and '.join(given)}.")
