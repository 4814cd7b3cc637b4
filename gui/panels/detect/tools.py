"""Editing centres, measuring a cell and drawing a box with the pointer."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF

from voxlume.compute.model.settings import tidy_number
from voxlume.gui.panels.detect.controller import DetectController
from voxlume.gui.panels.detect.marks import cut_by_pane, radii_on_screen
from voxlume.gui.panels.detect.polygon_tool import POLYGON_HINT, polygon_tool
from voxlume.gui.panels.detect.viewer import DraggedCell, Viewer
from voxlume.gui.panels.header import Mode
from voxlume.gui.views.gestures import GRAB, Gesture, Handler
from voxlume.gui.views.panes import Pane
from voxlume.kernels.interface import Array

EDIT_HINT = "Click to add a cell or split one. Right-click to delete or merge. Drag a dot to move it."
RADIUS_HINT = "Drag from the middle of a typical cell to its edge."
BOX_HINT = "Drag a box to count in; a side view sets its depth. Click to remove it."

GRABBED_SHARE = 0.6  # of a typical radius, so that a centre can still be added nearer to a cell's rim
ALONG_Z = 0.8  # a measured radius is that along z if this share of it lies along z
LAZY_HALF_DEPTH = 32  # slices to each side, for a first box in a volume that is read lazily


def _nearest_on_screen(pane: Pane, at: QPointF, centres: Array, radii: Array) -> Array | None:
    """Of the centres that are within these radii of the pointer, which are in voxels."""
    reach = np.maximum(radii_on_screen(pane, radii), GRAB)
    distances = np.linalg.norm((pane.to_pixels(centres) - (at.x(), at.y())) / reach, axis=1)
    return centres[distances.argmin()] if (distances <= 1).any() else None


class Tools:
    def __init__(self, controller: DetectController, viewer: Viewer, leave_tool: Callable[[], object]) -> None:
        self._controller = controller
        self._viewer = viewer
        self._slices = viewer.slices
        self._leave_tool = leave_tool

    def modes(self) -> list[Mode]:
        return [
            Mode("Edit", "E", "edit", EDIT_HINT, self._edit),
            Mode("Radius", "R", "radius", RADIUS_HINT, self._measure),
            Mode("Box", "B", "box", BOX_HINT, self._draw_box),
            Mode(
                "Polygon",
                "G",
                "box",
                POLYGON_HINT,
                polygon_tool(self._controller, self._viewer, self._leave_tool),
                has_button=False,
            ),
        ]

    def cell_at(self, pane: Pane, at: QPointF) -> Array | None:
        """The centre of the cell that the pointer is in. There is a result."""
        image = self._viewer.outlines.image_in(pane)
        if image is None:
            return self._circle_at(pane, at, share=1)
        label = image.label_at(pane.to_voxels(at))
        return np.asarray(image.result.detection.centres[label - 1]) if label else self._mark_at(pane, at)

    def _mark_at(self, pane: Pane, at: QPointF) -> Array | None:
        """The centre whose mark the pointer is near. Inside one cell, it is never that of another."""
        image = self._viewer.outlines.image_in(pane)
        if image is None:
            return self._circle_at(pane, at, GRABBED_SHARE)
        label = image.label_at(pane.to_voxels(at))
        marked = image.marked[image.marked == label - 1] if label else image.marked
        detection = image.result.detection
        return _nearest_on_screen(pane, at, detection.centres[marked], GRABBED_SHARE * detection.voxel_radii)

    def _circle_at(self, pane: Pane, at: QPointF, share: float) -> Array | None:
        """Without outlines: the nearest centre within that share of a typical radius."""
        assert self._controller.result is not None
        detection = self._controller.result.detection
        centres, _ = cut_by_pane(self._slices, pane, detection.centres, detection.voxel_radii)
        return _nearest_on_screen(pane, at, centres, share * detection.voxel_radii)

    def delete_at_crosshair(self) -> None:
        """It may be off the screen, so the outlines that are drawn cannot tell its cell."""
        if self._controller.result is None:
            return
        pane = self._slices.panes[0]
        nearest = self._circle_at(pane, pane.point(self._slices.crosshair), share=1)
        if self._viewer.outlines.are_drawn:
            self._controller.remove_cell_at(self._slices.crosshair, otherwise=nearest)
        elif nearest is not None:
            self._controller.remove_centre(nearest)

    def _show_dragged(self, now: Gesture, cell: DraggedCell) -> None:
        self._viewer.dragged_cell = None if now.ended else cell
        self._slices.redraw()

    def _edit(self, press: Gesture) -> Handler | None:
        pane = self._slices.pane_at(press.start)
        result = self._controller.result
        if pane is None or result is None:
            return None
        radii = result.detection.voxel_radii
        centre = self.cell_at(pane, press.start) if press.right else self._mark_at(pane, press.start)
        pan = self._slices.default_handler(press)

        def beside_cells(now: Gesture) -> None:
            place = self._slices.place_at(pane, now.at)
            is_inside = ((place >= -0.5) & (place <= self._slices.shape - 0.5)).all()
            if now.dragged:
                pan(now)
            elif now.left and is_inside and self._slices.projected:
                self._controller.add_centre_in_projection(pane.normal, place)
            elif now.left and is_inside:
                self._controller.add_centre(place)

        if centre is None:
            return beside_cells

        def on_a_cell(now: Gesture) -> None:
            if now.dragged and now.left:
                place = centre + pane.to_voxels(now.at) - pane.to_voxels(now.start)
                self._show_dragged(now, DraggedCell(place, radii))
                if now.ended:
                    self._controller.remove_centre(centre, moved_to=place)
            elif now.dragged:
                pan(now)
            elif now.right:
                self._controller.remove_centre(centre)
            else:
                self._slices.go_to(centre)

        return on_a_cell

    def _measure(self, press: Gesture) -> Handler | None:
        pane = self._slices.pane_at(press.start)
        if pane is None or not press.left:
            return None
        middle = self._slices.place_at(pane, press.start)
        spacing = self._slices.spacing

        def handle(now: Gesture) -> None:
            offset = (self._slices.place_at(pane, now.at) - middle) * spacing
            radius = float(np.linalg.norm(offset))
            if radius == 0:
                return
            self._show_dragged(now, DraggedCell(middle, radius / spacing))
            if now.ended:
                name = "radius_z" if abs(offset[0]) > ALONG_Z * radius else "radius"
                self._controller.edit(**{name: tidy_number(radius)})
                self._leave_tool()

        return handle

    def _box_to_start_from(self) -> Array:
        """Its two corners. A pane sets two of the axes, and the third stays as it is here."""
        if self._controller.box is not None:
            return np.reshape(self._controller.box, (2, 3))
        shape = self._slices.shape
        reach = LAZY_HALF_DEPTH if self._controller.volume.lazy else shape.max()
        return np.array((self._slices.crosshair - reach, self._slices.crosshair + reach)).clip(0, shape)

    def _draw_box(self, press: Gesture) -> Handler | None:
        pane = self._slices.pane_at(press.start)
        if pane is None or not press.left:
            return None
        corners = self._box_to_start_from()
        sides = self._slices.shape[pane.axes]

        def handle(now: Gesture) -> None:
            ends = [np.rint(pane.to_voxels(at) + 0.5)[pane.axes] for at in (now.start, now.at)]
            low = np.minimum(*ends).clip(0, sides - 1)
            corners[0, pane.axes] = low
            corners[1, pane.axes] = np.maximum(*ends).clip(low + 1, sides)
            box = tuple(corners.ravel().tolist())
            self._viewer.dragged_box = None if now.ended else box
            self._slices.redraw()
            if now.ended:
                self._controller.set_box(box if now.dragged else self._controller.settings.box)

        return handle
