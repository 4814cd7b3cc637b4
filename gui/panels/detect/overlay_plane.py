"""A pane's part of the overlay: weights or votes in a colour map, and directions as hues with arrows."""

from typing import NamedTuple

import numpy as np
from PySide6.QtGui import QPainter

from voxlume.compute.detect.overlays import UNIT_LENGTH, VotingOverlay
from voxlume.gui.panels.detect.display import cut
from voxlume.gui.views.drawing import colour_table, draw_arrows
from voxlume.gui.views.panes import Pane, place_image
from voxlume.kernels.interface import Array

OVERLAY_ALPHA = np.linspace(0, 2, 256).clip(0, 1)  # by value: the background is clear, and the upper half opaque

# Red, green and blue each grow towards one of three directions, as (down, across). That gives a wheel of hues.
HUE_ANGLES = np.radians((0, 120, 240))
TO_COLOURS = np.array((np.sin(HUE_ANGLES), np.cos(HUE_ANGLES)))

# In pixels
ARROW_SPACING = 14
ARROW_LENGTH = 10  # of a direction that lies in the slice
LEAST_RADIUS_FOR_ARROWS = 14  # a smaller cell would have too few to show that they meet
LEAST_ARROW_WEIGHT = 100  # of 255


class OverlayPlane(NamedTuple):
    """With the rows and columns of its pane."""

    values: Array  # uint8
    directions: Array | None  # (rows, columns, 2): the parts down and across of unit vectors
    corner: Array  # in the volume's voxels
    steps: Array

    @classmethod
    def of(cls, overlay: VotingOverlay, pane: Pane, index: int | None) -> "OverlayPlane":
        """At that index along the pane's normal. For None, it has the highest value along each line of sight."""
        axis = pane.normal
        values, directions = overlay.data, overlay.directions
        if index is None:
            if directions is not None:
                directions = np.take_along_axis(directions, values.argmax(axis, keepdims=True)[..., None], axis)
            values = values.max(axis, keepdims=True)
        in_plane = None if directions is None else cut(directions, axis, index or 0)[..., pane.axes] / UNIT_LENGTH
        return cls(cut(values, axis, index or 0), in_plane, overlay.corner[pane.axes], overlay.steps[pane.axes])

    def colours(self, colour_map: str, opacity: float) -> tuple[Array, Array | None]:
        """RGBA pixels, or else indices with their table of RGBA colours."""
        alpha = (OVERLAY_ALPHA * 255 * opacity).astype(np.uint8)
        if self.directions is None:
            return self.values, np.column_stack((colour_table(colour_map), alpha))
        hues = (127.5 * (1 + self.directions @ TO_COLOURS)).astype(np.uint8)
        return np.dstack((hues, alpha[self.values])), None

    def show_in(self, item: object, colour_map: str, opacity: float) -> None:
        pixels, table = self.colours(colour_map, opacity)
        place_image(item, pixels, self.corner.tolist(), self.steps.tolist(), table)

    def draw_directions(self, painter: QPainter, pane: Pane, radii_on_screen: Array) -> None:
        """Arrows on a lattice of the screen. `radii_on_screen` are a typical cell's, across and down."""
        if self.directions is None or radii_on_screen.min() < LEAST_RADIUS_FOR_ARROWS:
            return
        low, high = pane.corners()
        spacing = ARROW_SPACING / pane.pixels_per_voxel
        lattice = np.mgrid[low[0] : high[0] : spacing[0], low[1] : high[1] : spacing[1]].reshape(2, -1).T
        indices = np.floor((lattice - self.corner + 0.5) / self.steps).astype(int)
        is_inside = ((indices >= 0) & (indices < self.values.shape)).all(axis=1)
        rows, columns = indices[is_inside].T
        votes = self.values[rows, columns] >= LEAST_ARROW_WEIGHT

        places = np.zeros((votes.sum(), 3))
        places[:, pane.axes] = lattice[is_inside][votes]
        middles = pane.to_pixels(places)
        across_and_down = self.directions[rows, columns][votes, ::-1]
        stretch = radii_on_screen / radii_on_screen.max()  # as the pane stretches a cell
        halves = across_and_down * stretch * ARROW_LENGTH / 2
        draw_arrows(painter, middles - halves, middles + halves)
