"""The settings of signed distances."""

from dataclasses import dataclass

from voxlume.compute.model.settings import Settings, documented, setting, setting_from, specs

ORIENTATIONS = {
    "auto": "As the file says, or up",
    "up": "Up",
    "x": "Along x",
    "y": "Along y",
    "outwards": "Outwards",
    "inwards": "Inwards",
}


@documented
@dataclass(frozen=True, kw_only=True)
class CompareSettings(Settings):
    """How `compare_surfaces` measures between two clouds. The distance to a mesh needs none of them."""

    normal_radius: float | None = setting(
        None, float, "Normal radius", "The reference's points within this give the direction to measure along. "
        "Unless set: about 80 points, or more where they are rough.",
        unit="units", positive=True, slider=(1e-3, 10), log=True, unset="Automatic", scope="file",
    )  # fmt: skip
    cylinder_radius: float | None = setting(
        None, float, "Cylinder radius", "Each cloud is averaged within this of that direction. Unless set: about 25 points.",
        unit="units", positive=True, slider=(1e-3, 10), log=True, unset="Automatic", scope="file",
    )  # fmt: skip
    max_depth: float | None = setting(
        None, float, "Cylinder depth", "How far the cylinder reaches each way, and so the largest change that is measured. "
        "Unless set: half as much again as the deepest change that is found.",
        unit="units", positive=True, slider=(1e-3, 10), log=True, unset="Automatic", scope="file",
    )  # fmt: skip
    orientation: str = setting(
        "auto", str, "Positive side", "Which side of the reference counts as positive. By default that of its own normals, "
        "or else of the scanner, or else up. Outwards and inwards are from its centre.", choices=ORIENTATIONS,
    )  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class DistanceSettings(Settings):
    """Those of the command line and the panel, where `max_depth` is the far limit of depth frames."""

    normal_radius: float | None = setting_from(specs(CompareSettings)["normal_radius"], None)
    cylinder_radius: float | None = setting_from(specs(CompareSettings)["cylinder_radius"], None)
    cylinder_depth: float | None = setting_from(specs(CompareSettings)["max_depth"], None)
    orientation: str = setting_from(specs(CompareSettings)["orientation"], "auto")
    tolerance: float | None = setting(
        None, float, "Tolerance", "The share of the distances within this, to either side, is reported. "
        "Unless set: twice their robust deviation.",
        unit="units", positive=True, slider=(1e-3, 10), log=True, unset="Automatic", scope="file",
    )  # fmt: skip

    @property
    def comparing(self) -> CompareSettings:
        return CompareSettings(
            normal_radius=self.normal_radius,
            cylinder_radius=self.cylinder_radius,
            max_depth=self.cylinder_depth,
            orientation=self.orientation,
        )
