"""How the Vote panel shows its volume."""

from dataclasses import dataclass

from voxlume.compute.detect.settings import BOX_PARTS, Box
from voxlume.compute.model.settings import Settings, setting
from voxlume.gui.views.scene_settings import COLOUR_MAPS

WITH_OVERLAY = {"shown": ("weights", "directions", "votes")}


@dataclass(frozen=True, kw_only=True)
class ViewSettings(Settings):
    """Workspaces store these names, which is why the outlines' switch is `centres` and the image alone `volume`."""

    shown: str = setting(
        "volume", str, "Show", "What is blended over the image: how much each voter counts, where it aims, or where "
        "the votes pile up.",
        choices={
            "volume": "The image alone", "weights": "Voters' weights", "directions": "Voters' directions", "votes": "Votes"
        },
    )  # fmt: skip
    iteration: int | None = setting(
        None, int, "Shown pass", "Step through the passes to watch the voters turn and the votes converge.",
        unit="pass", low=1, high=6, unset="The last", only={"shown": ("directions", "votes")},
    )  # fmt: skip
    opacity: float = setting(
        0.6, float, "Opacity", "Of what is blended over the image.", unit="share", low=0, high=1, only=WITH_OVERLAY
    )
    colour_map: str = setting(
        "inferno", str, "Colour map", "Of the weights or the votes.",
        choices=COLOUR_MAPS, only={"shown": ("weights", "votes")},
    )  # fmt: skip
    window: float | None = setting(
        None, float, "Window", "The range of values from black to white.",
        unit="value", positive=True, slider=(1, 255), unset="Automatic",
    )  # fmt: skip
    level: float | None = setting(
        None, float, "Level", "The value that is middle gray.", unit="value", slider=(0, 255), unset="Automatic"
    )
    centres: bool = setting(
        True, bool, "Outlines", "Each cell's outline, with a dot at its centre. A small ring marks a cell that is "
        "counted in a slice nearby. A projection has circles or dots.",
    )  # fmt: skip
    projection: bool = setting(False, bool, "Maximum projection", "The brightest voxel along each line of sight.")
    composite: bool = setting(False, bool, "All channels in colour", "Detection still uses the one channel.")
    three_d: bool = setting(False, bool, "3-D", "The volume and its centres in 3-D.")
    box: Box | None = setting(
        None, int, "Box", "Cells are counted inside this box; its ends are exclusive.",
        unit="voxels", low=0, parts=BOX_PARTS, unset="None",
    )  # fmt: skip
