"""The settings of cleaning."""

from dataclasses import dataclass

from voxlume.compute.clean.lassos import Lasso
from voxlume.compute.clean.ranges import FieldRange
from voxlume.compute.geometry.classes import MOST_CLASS
from voxlume.compute.model.settings import Settings, Spec, documented, setting, setting_from

KEPT_CLASSES = Spec(
    kind=int, label="Keep classes", help="Keep only the points of these LAS classes, such as 2 for ground.",
    many=True, low=0, high=MOST_CLASS, form="CLASS", unset="All", scope="file",
)  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class CleanRules(Settings):
    """The rules that Sample and Align share. Each has its own name for the classes."""

    strays: bool = setting(
        False, bool, "Remove stray points", "Those that lie far from their eight nearest neighbours."
    )
    stray_factor: float | None = setting(
        None, float, "Stray beyond", "A point is a stray if its mean distance to those is more than this many times the "
        "usual one. Unless set: two standard deviations above the mean, and at least 3.",
        unit="times", low=1, slider=(1.2, 50), log=True, unset="Automatic", only={"strays": (True,)},
    )  # fmt: skip
    ranges: tuple[str, ...] = setting(
        (), str, "Range", "Keep the points whose field, or x, y or z, lies between two limits, such as 'z -inf 12.5'. "
        "Give the flag for each.", many=True, form="'FIELD LOW HIGH'", scope="file",
    )  # fmt: skip
    lassos: tuple[str, ...] = setting(
        (), str, "Lasso", "An outline that was drawn in the window, whose inside is removed or kept.",
        many=True, form="TEXT", scope="part", edit=True,
    )  # fmt: skip

    def __post_init__(self) -> None:
        super().__post_init__()
        for text in self.ranges:
            FieldRange.parse(text)
        for text in self.lassos:
            Lasso.parse(text)


@documented
@dataclass(frozen=True, kw_only=True)
class CleanSettings(CleanRules):
    """What `clean_cloud` removes. The classes and ranges come first, then the strays among the rest, and then the lassos."""

    classes: tuple[int, ...] | None = setting_from(KEPT_CLASSES, None)

    @property
    def removes_any(self) -> bool:
        """Whether any rule is set."""
        return bool(self.strays or self.classes or self.ranges or self.lassos)
