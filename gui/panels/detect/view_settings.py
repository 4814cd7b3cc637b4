"""How the Vote panel shows its volume."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from voxlume.compute.detect.settings import BOX_PARTS, Box
from voxlume.compute.figure.channels import ChannelSettings, ChannelStyle
from voxlume.compute.io.channels import WHITE
from voxlume.compute.model.settings import setting
from voxlume.gui.views.scene_settings import COLOUR_MAPS

WITH_OVERLAY = {"shown": ("weights", "directions", "votes")}


@dataclass(frozen=True, kw_only=True)
class ViewSettings(ChannelSettings):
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
    centres: bool = setting(
        True, bool, "Outlines", "Each cell's outline, with a dot at its centre. A small ring marks a cell that is "
        "counted in a slice nearby. A projection has circles or dots.",
    )  # fmt: skip
    projection: bool = setting(False, bool, "Maximum projection", "The brightest voxel along each line of sight.")
    three_d: bool = setting(False, bool, "3-D", "The volume and its centres in 3-D.")
    box: Box | None = setting(
        None, int, "Box", "Cells are counted inside this box; its ends are exclusive.",
        unit="voxels", low=0, parts=BOX_PARTS, unset="None",
    )  # fmt: skip
    tab: str = setting(
        "scores", str, "Results", "What shows beside the picture.",
        choices={"scores": "Scores", "measurements": "Measure", "time": "Time"},
    )  # fmt: skip

    # Workspaces of format 1 have these. `channel_settings_for` replaces them once the data has been read.
    window: float | None = setting(
        None, float, "Window", "The range from black to white.", positive=True, unset="Automatic"
    )
    level: float | None = setting(None, float, "Level", "The value that is middle gray.", unset="Automatic")
    composite: bool | None = setting(
        None, bool, "All channels in colour", "Otherwise one in gray.", unset="As the channels say"
    )


def channel_settings_for(view: ViewSettings, styles: Sequence[ChannelStyle], channel: int | None) -> dict[str, Any]:
    """The values that show what `window`, `level` and `composite` did. They were for the channel in use, or all colours."""
    values: dict[str, Any] = {"window": None, "level": None, "composite": None}
    in_use = range(len(styles)) if channel is None else [min(channel, len(styles) - 1)]
    if view.window is not None or view.level is not None:
        black, white = styles[in_use[0]].span
        half_window = (view.window or white - black or 1) / 2
        level = (black + white) / 2 if view.level is None else view.level
        values["limits"] = [(own, level - half_window, level + half_window) for own in in_use]
    if view.composite is False and len(styles) > 1 and channel is not None:
        values["hide"] = [(other,) for other in range(len(styles)) if other != channel]
        values["show"] = [(channel,)]
        values["colour"] = [(channel, *WHITE)]
    return values
