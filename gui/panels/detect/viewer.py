"""The slices and the 3-D view of the volume, with the overlay, the outlines and the marks over them."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QStackedWidget

from voxlume.compute.detect.polygons import parse_polygon
from voxlume.compute.detect.settings import Box
from voxlume.compute.figure.channels import ChannelStyle
from voxlume.gui.panels.detect import marks
from voxlume.gui.panels.detect.cell_colours import MISSED, SELECTED, centres_by_colour, missed_centres
from voxlume.gui.panels.detect.controller import DetectController
from voxlume.gui.panels.detect.display import Plane, PlaneKey
from voxlume.gui.panels.detect.outline_layer import OutlineLayer
from voxlume.gui.panels.detect.overlay_plane import OverlayPlane
from voxlume.gui.views.camera import BEHIND_SENSOR
from voxlume.gui.views.drawing import set_pen
from voxlume.gui.views.layers import LocalPoints, PointLayer, VolumeLayer
from voxlume.gui.views.panes import Pane, place_window
from voxlume.gui.views.scene import SceneView
from voxlume.gui.views.scene_settings import SceneSettings
from voxlume.gui.views.slices import SliceView
from voxlume.gui.widgets.colours import GRAY, ORANGE
from voxlume.kernels.interface import Array

# In 3-D, more centres than this are drawn smaller, so that they do not hide the volume.
MOST_LARGE_POINTS = 2000
SMALL_POINT_SIZE = 0.4


class DraggedCell(NamedTuple):
    centre: Array
    radii: Array


class Viewer(QStackedWidget):
    def __init__(self, controller: DetectController) -> None:
        super().__init__()
        self._controller = controller
        self.slices = SliceView()
        self.outlines = OutlineLayer(controller, self.slices)
        self.slices.decorate = self._draw_marks
        self.slices.moved.connect(self.refresh)
        self.slices.stepped.connect(self.refresh)
        self.scene = SceneView(controller.worker)
        self.scene.decorate = self._draw_boxes
        self.scene.settings = SceneSettings(point_size=9, shading=False)
        self.scene.camera.axes = BEHIND_SENSOR
        self.addWidget(self.slices)
        self.addWidget(self.scene)

        # While a tool is dragged
        self.dragged_cell: DraggedCell | None = None
        self.dragged_box: Box | None = None
        self.open_polygon: list[Array] = []  # its (y, x) corners so far

        self._forget_volume()
        controller.overlay_changed.connect(self._follow_overlay)
        controller.aim_changed.connect(self.slices.redraw)

    def _forget_volume(self) -> None:
        self.planes: dict[int, Plane] = {}  # by their axis
        self._asked_planes: dict[int, PlaneKey] = {}
        self.overlay_planes: dict[int, OverlayPlane] = {}
        self._overlay_keys: dict[int, Hashable] = {}
        self._asked_overview: tuple[ChannelStyle, ...] | None = None
        self._overview: VolumeLayer | None = None

    def show_data(self, same_files: bool) -> None:
        self._forget_volume()
        self.outlines.selected = None
        self.outlines.refresh()
        shape = self._controller.volume.shape
        if not same_files:
            for item in self.slices.bases:
                item.clear()
            self.slices.crosshair = np.array(shape) // 2
            self.slices.fitted = True
            self.scene.fitted = True
        self.slices.crosshair = np.minimum(self.slices.crosshair, np.subtract(shape, 1))
        self.slices.set_extent(shape, self._controller.spacing)
        self.slices.lay_out()

    @property
    def _is_projected(self) -> bool:
        return self._controller.view.settings.projection and not self._controller.data.is_flat

    def refresh(self) -> None:
        """Ask for what has changed."""
        controller = self._controller
        if controller.data is None or tuple(self.slices.shape) != controller.volume.shape:
            return
        z = self.slices.crosshair[0]
        controller.look_at(np.column_stack(((z, z), self.slices.panes[0].corners())))
        if controller.view.settings.three_d and not controller.data.is_flat:
            self.setCurrentWidget(self.scene)
            self._refresh_scene()
        else:
            self.setCurrentWidget(self.slices)
            self._refresh_slices()

    # The slices

    def _refresh_slices(self) -> None:
        styles = self._controller.channels.styles
        volume = self._controller.volume
        self.slices.projected = self._is_projected
        planes_are_coming = False
        for pane in self.slices.shown:
            axis = pane.normal
            position = None if self.slices.projected else int(self.slices.crosshair[axis])
            key = PlaneKey(axis, position, pane.visible(), styles)
            if self._asked_planes.get(axis) != key:
                self._asked_planes[axis] = key
                self._controller.read_plane(key, self._show_plane)
            if axis in self.planes and self.planes[axis].key == key:
                self._show_overlay(pane, position)
            else:
                planes_are_coming = True
        is_repainted = self.outlines.refresh()
        awaits_planes = planes_are_coming and not volume.lazy  # then one paint, when they come, serves all
        if not is_repainted and not awaits_planes:
            self.slices.redraw()

    def _show_plane(self, plane: Plane) -> None:
        axis = plane.key.axis
        self.planes[axis] = plane
        self._show_overlay(self.slices.panes[axis], plane.key.position)
        self.slices.redraw()
        place_window(self.slices.bases[axis], plane.shown, plane.key.rows_and_columns)

    def _follow_overlay(self) -> None:
        self._overlay_keys = {}
        self.refresh()

    def _show_overlay(self, pane: Pane, position: int | None) -> None:
        axis = pane.normal
        item = self.slices.overlays[axis]
        found = self._controller.found
        overlay = None if found is None else found.overlay
        if overlay is None:
            item.hide()
            return
        index = None if position is None else int((position - overlay.corner[axis] + 0.5) // overlay.steps[axis])
        item.setVisible(index is None or 0 <= index < overlay.data.shape[axis])
        view = self._controller.view.settings
        key = index, view.colour_map, view.opacity
        if item.isVisible() and self._overlay_keys.get(axis) != key:
            self._overlay_keys[axis] = key
            self.overlay_planes[axis] = OverlayPlane.of(overlay, pane, index)
            self.overlay_planes[axis].show_in(item, view.colour_map, view.opacity)

    def _draw_marks(self, painter: QPainter, pane: Pane) -> None:
        controller = self._controller
        overlay = self.overlay_planes.get(pane.normal)
        if controller.result is not None and overlay is not None and self.slices.overlays[pane.normal].isVisible():
            overlay.draw_directions(painter, pane, marks.radii_on_screen(pane, controller.result.detection.voxel_radii))
        if controller.result is not None and controller.view.settings.centres:
            marks.draw_cells(painter, self.slices, pane, controller.result, self.outlines.are_drawn)
        box = self.dragged_box or controller.box
        if box is not None:
            marks.draw_box(painter, self.slices, pane, box)
        if pane.normal == 0:
            for number, text in enumerate(controller.settings.polygon, start=1):
                marks.draw_polygon(painter, pane, parse_polygon(text), number)
            if self.open_polygon:
                marks.draw_polygon(painter, pane, np.array(self.open_polygon), None)
        if controller.result is not None and self.outlines.selected is not None and not self.outlines.are_drawn:
            detection = controller.result.detection
            set_pen(painter, SELECTED, 2.5)
            marks.draw_circles(
                painter, self.slices, pane, detection.centres[[self.outlines.selected]], detection.voxel_radii
            )
        if self.dragged_cell is not None:
            set_pen(painter, "white", 2)
            marks.draw_circles(painter, self.slices, pane, self.dragged_cell.centre[None], self.dragged_cell.radii)
        if controller.aim is not None:
            marks.draw_aim(painter, pane, controller.aim)

    # The 3-D view, whose world has x, y, z in the spacing's units

    def _refresh_scene(self) -> None:
        if self._asked_overview != self._controller.channels.styles:
            self._asked_overview = self._controller.channels.styles
            self._controller.read_overview(self._show_overview)
        self._show_layers()

    def _show_overview(self, voxels: Array) -> None:
        self._overview = VolumeLayer(voxels, np.ones(3))
        self._show_layers()

    def _in_world(self, places: Array) -> Array:
        return np.asarray(places * self.slices.spacing)[..., ::-1]

    def _show_layers(self) -> None:
        if self._overview is None:
            return
        self._overview.size = self._in_world(self.slices.shape)
        self.scene.layers = [self._overview]
        result = self._controller.result
        if result is not None and self._controller.view.settings.centres:
            for colour, centres in (*centres_by_colour(result).items(), (MISSED, missed_centres(result))):
                size = 1 if len(centres) < MOST_LARGE_POINTS else SMALL_POINT_SIZE
                if len(centres):
                    self.scene.layers.append(
                        PointLayer(LocalPoints.of(self._in_world(centres + 0.5)), colour, size=size)
                    )
        self.scene.unit = self.slices.unit
        if self.scene.fitted:
            self.scene.fit()
        else:
            self.scene.redraw()

    def _draw_boxes(self, painter: QPainter) -> None:
        whole = (0, 0, 0, *self.slices.shape)
        for box, colour in ((whole, GRAY), (self._controller.box, ORANGE)):
            if box is not None:
                set_pen(painter, colour, 1, alpha=170)
                self.scene.draw_box(painter, *self._in_world(np.reshape(box, (2, 3))))
