"""The result on screen as a figure, alone or beside the original."""

from collections.abc import Callable, Sequence

from voxlume.compute.figure.channels import ChannelStyle
from voxlume.compute.figure.pictures import FigureLegends, figure_size, resized, side_by_side, with_legends
from voxlume.compute.io.units import unit_text
from voxlume.compute.model.data import Image, Volume
from voxlume.compute.model.errors import VoxlumeError
from voxlume.gui.panels.equalize.controller import EqualizeController
from voxlume.gui.panels.figure_dialog import FigureSource, PanelFigureSettings
from voxlume.gui.views.panes import Pane, thinned_for
from voxlume.kernels.interface import Array


def _pixel_size(original: Image | Volume) -> tuple[float, str]:
    if isinstance(original, Volume):
        step, unit = original.spacing[2], original.unit
    else:
        step, unit = original.metadata.get("spacing", (None,) * 3)[2], original.metadata.get("unit")
    return (step, unit_text(unit) or "units") if step else (1, "px")


def equalize_figure(controller: EqualizeController, pane: Pane) -> FigureSource:
    """The width is that of one picture."""
    rows, columns = pane.shown_part()
    extent = rows.stop - rows.start, columns.stop - columns.start
    pixel_size, unit = _pixel_size(controller.data.original)
    value_unit = controller.file_channels.value_unit

    def prepare(settings: PanelFigureSettings) -> Callable[[], Array]:
        if controller.loader.with_named_files(controller.settings) is None:
            raise VoxlumeError("There is no figure until the reference has been read.")
        height, width = figure_size(extent, extent[1], settings.width)
        render = controller.renderer(thinned_for((rows, columns), (height, width)))
        executor = controller.worker.executor()

        def picture(pixels: Array, styles: Sequence[ChannelStyle], value_unit: str) -> Array:
            legends = FigureLegends.of_channels(pixel_size * extent[1] / width, unit, styles, value_unit)
            return with_legends(resized(pixels, height, width), legends, settings)

        def draw() -> Array:
            shown = render(executor)
            after = picture(shown.after, shown.after_styles, "")
            if not settings.with_before:
                return after
            return side_by_side([[picture(shown.before, shown.before_styles, value_unit), after]])

        return draw

    options = ["scale_bar", "colour_bar", "with_before"]
    if len(controller.equalized_channels) > 1:
        options.append("names")
    return FigureSource(extent[1], options, prepare)
