"""How the Align panel's scans are looked at."""

from dataclasses import dataclass

from voxlume.compute.model.settings import setting
from voxlume.gui.views.scene_settings import SceneSettings

COLOURINGS = {"sides": "Source and target", "distance": "Distance to the target", "file": "The files' colours"}
COLOURINGS_OF_MANY = {"sides": "Scan", "file": COLOURINGS["file"]}


@dataclass(frozen=True, kw_only=True)
class ViewSettings(SceneSettings):
    colour: str = setting("sides", str, "Colour by", "What the points' colours show.", choices=COLOURINGS)
    lines: bool = setting(True, bool, "Lines between pairs", "From some source points to their nearest in the target.")
    links: bool = setting(True, bool, "Links between scans", "Coloured by how well they fit. A click opens one.")
    hidden: tuple[int, ...] | None = setting(
        None, int, "Hidden scans", "By their indices. They are still aligned and exported.", many=True, unset="None"
    )
