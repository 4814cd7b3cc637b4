"""How the Align panel's scans are looked at."""

from dataclasses import dataclass

from voxlume.compute.model.settings import setting
from voxlume.gui.panels.clouds.view_settings import CloudViewSettings

COLOURINGS = {
    "sides": "Source and target",
    "signed": "Signed distance",
    "distance": "Distance to the target",
    "file": "The files' colours",
    "classes": "Class",
}
DISTANCE_COLOURINGS = ("signed", "distance")  # those of the source alone, which the target would speckle
COLOURINGS_OF_MANY = {"sides": "Scan", "file": COLOURINGS["file"], "classes": COLOURINGS["classes"]}


@dataclass(frozen=True, kw_only=True)
class ViewSettings(CloudViewSettings):
    colour: str = setting("sides", str, "Colour by", "What the points' colours show.", choices=COLOURINGS)
    signed_limit: float | None = setting(
        None, float, "Colour limit", "The distance, to either side, at which the colours end. Or drag it in the histogram.",
        unit="units", positive=True, unset="Automatic",
    )  # fmt: skip
    source: bool = setting(True, bool, "Show the source", "It is still aligned and exported.")
    target: bool = setting(True, bool, "Show the target", "It is still aligned and exported.")
    target_under_map: bool = setting(False, bool, "Show the target", "In gray, under the source's distances.")
    lines: bool = setting(True, bool, "Lines between pairs", "From some source points to their nearest in the target.")
    links: bool = setting(True, bool, "Links between scans", "Coloured by how well they fit. A click opens one.")
    hidden: tuple[int, ...] | None = setting(
        None, int, "Hidden scans", "By their indices. They are still aligned and exported.", many=True, unset="None"
    )

    @property
    def shows_sides(self) -> tuple[bool, bool]:
        """The source, and the target."""
        return self.source, self.target_under_map if self.colour in DISTANCE_COLOURINGS else self.target
