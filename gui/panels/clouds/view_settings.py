"""How clouds are looked at."""

from dataclasses import dataclass

from voxlume.compute.model.settings import setting
from voxlume.gui.views.scene_settings import SceneSettings


@dataclass(frozen=True, kw_only=True)
class CloudViewSettings(SceneSettings):
    perspective: bool = setting(
        False, bool, "Perspective", "Zoom in to go inside, and walk with W, A, S and D. It has no scale bar."
    )
    section: tuple[float, float, float, float, float] | None = setting(
        None, float, "Section", "Shows only a slab. For one in any other direction, draw a line with the Section tool.",
        parts=("nx", "ny", "nz", "position", "thickness"), unset="None",
    )  # fmt: skip
    limits: tuple[float, float] | None = setting(
        None, float, "Colour limits", "The values at the ends of the colour scale.",
        parts=("low", "high"), unset="Automatic",
    )  # fmt: skip
    removed: bool = setting(True, bool, "Show the removed points", "In red.")
