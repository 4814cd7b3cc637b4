"""The slices on screen as a figure, with the outlines and what else is drawn over them, but no crosshair."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from voxlume.compute.detect.inputs import length_unit_text
from voxlume.compute.detect.pipeline import DetectResult
from voxlume.compute.detect.polygons import parse_polygon
from voxlume.compute.detect.settings import Box
from voxlume.compute.figure.channels import Rgb
from voxlume.compute.figure.pictures import ColourBar, FigureLegends, figure_size, resized, side_by_side, with_legends
from voxlume.gui.panels.detect.cell_colours import (
    CELL_COLOURS,
    DETECTED,
    LEFT_OUT,
    MISSED,
    POLYGON,
    POSITIVE,
    cell_colours,
    centres_by_colour,
    missed_centres,
)
from voxlume.gui.panels.detect.controller import DetectController
from voxlume.gui.panels.detect.display import DisplayVolume, PlaneKey
from voxlume.gui.panels.detect.outline_image import SliceOnScreen, plain_outlines
from voxlume.gui.panels.detect.overlay_plane import OverlayPlane
from voxlume.gui.panels.detect.viewer import Viewer
from voxlume.gui.panels.figure_dialog import FigureSource, PanelFigureSettings
from voxlume.gui.views.drawing import colour_table
from voxlume.gui.views.panes import thinned_for
from voxlume.gui.views.plane_axes import PLANE_AXES
from voxlume.gui.widgets.colours import ORANGE, rgb_of
from voxlume.kernels.interface import Array

OVERLAY_TITLES = {"weights": "weight, relative", "votes": "votes, relative"}  # of their colour bars
PIXELS_PER_LINE_WIDTH = 550  # of the figure's width, for each pixel that a line is thick


class SliceOverlays(NamedTuple):
    """What is drawn over one slice."""

    voting: OverlayPlane | None
    voting_colours: tuple[str, float]  # its colour map and opacity
    cells: DetectResult | None
    are_outlined: bool
    box: Box | None
    polygons: list[Array]


class FigureSlice(NamedTuple):
    key: PlaneKey
    size: tuple[int, int]  # in the figure's pixels
    overlays: SliceOverlays | None

    @property
    def screen(self) -> SliceOnScreen:
        rows, columns = self.key.rows_and_columns
        steps = (rows.stop - rows.start) / self.size[0], (columns.stop - columns.start) / self.size[1]
        return SliceOnScreen(
            self.key.axis, self.key.position or 0, (rows.start - 0.5, columns.start - 0.5), steps, self.size
        )


def _blend_voting(pixels: Array, screen: SliceOnScreen, voting: OverlayPlane, colours: tuple[str, float]) -> Array:
    from PIL import Image

    values, table = voting.colours(*colours)
    top, left = (np.add(screen.top_left, 0.5) - voting.corner) / voting.steps
    down, across = np.divide(screen.steps, voting.steps)
    over = Image.fromarray(np.ascontiguousarray(values if table is None else table[values])).transform(
        screen.shape[::-1], Image.Transform.AFFINE, (across, 0, left, 0, down, top), Image.Resampling.BILINEAR
    )
    return np.array(Image.alpha_composite(Image.fromarray(pixels).convert("RGBA"), over).convert("RGB"))


def _draw_lines(pixels: Array, part: FigureSlice, overlays: SliceOverlays, thickness: int) -> Array:
    """The box, the polygons, and a circle for each cell that has no outline."""
    from PIL import Image, ImageDraw

    screen = part.screen
    axes = list(PLANE_AXES[screen.axis])
    image = Image.fromarray(pixels)
    draw = ImageDraw.Draw(image)

    def in_pixels(places: Array) -> list[float]:
        """From rows and columns to x, y, x, y and so on."""
        flat: list[float] = ((places - screen.top_left) / screen.steps)[:, ::-1].ravel().tolist()
        return flat

    result = overlays.cells
    if result is not None:
        radii = result.detection.voxel_radii
        circles = [] if overlays.are_outlined else list(centres_by_colour(result).items())
        for colour, centres in (*circles, (MISSED, missed_centres(result))):
            depths = (
                np.zeros(len(centres))
                if part.key.position is None
                else (centres[:, screen.axis] - screen.position) / radii[screen.axis]
            )
            for centre, depth in zip(centres[np.abs(depths) < 1], depths[np.abs(depths) < 1], strict=True):
                reach = np.sqrt(1 - depth**2) * radii[axes]
                draw.ellipse(in_pixels(centre[axes] + (-reach, reach)), outline=colour, width=thickness)
    if overlays.box is not None:
        corners = np.sort(np.reshape(overlays.box, (2, 3)), axis=0)[:, axes] - 0.5
        draw.rectangle(in_pixels(corners), outline=ORANGE, width=thickness)
    for corners in overlays.polygons:
        draw.line(in_pixels(np.vstack((corners, corners[:1]))), POLYGON, thickness, "curve")
    return np.array(image)


def _drawn(volume: DisplayVolume, part: FigureSlice, thickness: int) -> Array:
    plane = volume.plane(part.key._replace(rows_and_columns=thinned_for(part.key.rows_and_columns, part.size)))
    pixels = resized(plane.shown, *part.size)
    overlays = part.overlays
    if overlays is None:
        return pixels
    if overlays.voting is not None:
        pixels = _blend_voting(pixels, part.screen, overlays.voting, overlays.voting_colours)
    if overlays.cells is not None and overlays.are_outlined:
        owners = plain_outlines(overlays.cells, part.screen, thickness)
        colours = np.array(list(map(rgb_of, CELL_COLOURS)), np.uint8)[cell_colours(overlays.cells)]
        pixels[owners > 0] = colours[owners[owners > 0] - 1]
    return _draw_lines(pixels, part, overlays, thickness)


def _gate_legend(result: DetectResult) -> list[tuple[str, Rgb]]:
    """What the outlines' colours mean, where gates have set them."""
    classes = {} if result.cells.is_positive is None else {"positive": POSITIVE, "negative": DETECTED}
    if not result.cells.is_kept.all():
        classes["left out"] = LEFT_OUT
    return [(f"○ {name}", rgb_of(colour)) for name, colour in classes.items()]


def slices_figure(controller: DetectController, viewer: Viewer) -> FigureSource:
    """The width is that of the XY slice."""
    slices = viewer.slices
    view = controller.view.settings
    styles = controller.channels.styles
    rows, columns = slices.panes[0].shown_part()
    own_width = columns.stop - columns.start

    def overlays_in(axis: int) -> SliceOverlays:
        return SliceOverlays(
            viewer.overlay_planes.get(axis) if slices.overlays[axis].isVisible() else None,
            (view.colour_map, view.opacity),
            controller.result if view.centres else None,
            viewer.outlines.are_drawn,
            controller.box,
            list(map(parse_polygon, controller.settings.polygon)) if axis == 0 else [],
        )

    def prepare(settings: PanelFigureSettings) -> Callable[[], Array]:
        has_side_views = settings.side_views and not controller.data.is_flat
        parts = slices.panes[1].shown_part()[0] if has_side_views else slice(0, 1, 1), rows, columns
        lengths = [(part.stop - part.start) * step for part, step in zip(parts, slices.spacing, strict=True)]
        height, width = figure_size(lengths[1:], own_width, settings.width)
        sides = figure_size(lengths[::2], own_width, settings.width)[0], height, width

        def part_across(axis: int) -> FigureSlice:
            down, across = PLANE_AXES[axis]
            position = None if slices.projected else int(slices.crosshair[axis])
            key = PlaneKey(axis, position, (parts[down], parts[across]), styles)
            return FigureSlice(key, (sides[down], sides[across]), overlays_in(axis) if settings.overlays else None)

        layout = [[part_across(0), part_across(2)], [part_across(1)]] if has_side_views else [[part_across(0)]]
        unit = length_unit_text(controller.data, controller.settings)
        legends = FigureLegends.of_channels(lengths[2] / width, unit, styles, controller.volume.channels.value_unit)
        if settings.overlays and view.shown in OVERLAY_TITLES and slices.overlays[0].isVisible():
            bar = ColourBar(OVERLAY_TITLES[view.shown], colour_table(view.colour_map), (0, 1))
            legends = legends._replace(colour_bars=[*legends.colour_bars, bar])
        if settings.overlays and view.centres and controller.result is not None:
            legends = legends._replace(names=[*legends.names, *_gate_legend(controller.result)])
        draw_part = partial(_drawn, controller.volume, thickness=max(round(width / PIXELS_PER_LINE_WIDTH), 1))

        def draw() -> Array:
            pictures = [list(map(draw_part, row)) for row in layout]
            pictures[0][0] = with_legends(pictures[0][0], legends, settings)
            return side_by_side(pictures)

        return draw

    applies = {"names": len(styles) > 1 or controller.settings.has_gates, "side_views": not controller.data.is_flat}
    options = ["scale_bar", "colour_bar", "overlays", *(name for name in applies if applies[name])]
    return FigureSource(own_width, options, prepare)
