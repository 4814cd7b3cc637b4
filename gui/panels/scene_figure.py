"""A 3-D view as a figure."""

from collections.abc import Callable

from voxlume.compute.figure.pictures import ColourBar, FigureLegends, figure_size, resized, with_legends
from voxlume.compute.model.errors import DataError
from voxlume.gui.panels.figure_dialog import FigureSource, PanelFigureSettings
from voxlume.gui.views.drawing import colour_table
from voxlume.gui.views.scene import SceneView
from voxlume.gui.widgets.colours import rgb_of
from voxlume.kernels.interface import Array


def _colour_bars(scene: SceneView) -> list[ColourBar]:
    if scene.colour_scale is None:
        return []
    title, low, high = scene.colour_scale
    return [ColourBar(title, colour_table(scene.colour_map), (low, high))]


def scene_figure(scene: SceneView) -> FigureSource:
    """Points have no resolution of their own, so the screen's stands for it."""
    own_width = round(scene.width() * scene.devicePixelRatioF())
    names = [(name, rgb_of(colour)) for name, colour in scene.whole_legend().items()]
    bars = _colour_bars(scene)

    def prepare(settings: PanelFigureSettings) -> Callable[[], Array]:
        if scene.renderer is None:
            raise DataError(scene.problem or "The 3-D view has not started yet.")
        height, width = figure_size((scene.height(), scene.width()), own_width, settings.width)
        pixels = scene.rendered(width, with_axes=settings.overlays)
        legends = FigureLegends(scene.camera.per_pixel * scene.width() / width, scene.unit, names, bars)
        return lambda: with_legends(resized(pixels, height, width), legends, settings)

    options = {"scale_bar": not scene.camera.perspective, "overlays": True, "names": names, "colour_bar": bars}
    return FigureSource(own_width, [name for name, applies in options.items() if applies], prepare)
