"""How a 3-D view draws its points. It imports no Qt, pyqtgraph or vispy, so code without a window can use it."""

from dataclasses import dataclass

from voxlume.compute.model.settings import Settings, setting

# pyqtgraph's name of each colour map, with its label.
COLOUR_MAPS = {"inferno": "Inferno", "viridis": "Viridis", "turbo": "Turbo", "magma": "Magma"}
DIVERGING_MAP = "CET-D1"  # blue, white and red, for values with a sign


@dataclass(frozen=True, kw_only=True)
class SceneSettings(Settings):
    """The settings of every 3-D view. A panel adds its own in a subclass."""

    point_size: float = setting(2.0, float, "Point size", "How large points are drawn.", unit="px", low=1, high=12)
    shading: bool = setting(
        True, bool, "Depth shading", "Eye-dome lighting, which shows a surface in points without colours."
    )
    colour_map: str = setting(
        "viridis", str, "Colour map", "For points that are coloured by a value.", choices=COLOUR_MAPS
    )
