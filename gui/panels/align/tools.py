"""Giving a start by hand, with pairs of points or by moving the source, and marking the stable region."""

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from voxlume.compute.align.control_points import pairs_needed
from voxlume.compute.geometry.pose import move_points, translation
from voxlume.gui.panels.align.controller import AlignController
from voxlume.gui.panels.align.display import DisplayPair
from voxlume.gui.panels.align.viewer import Viewer
from voxlume.gui.panels.clouds.tools import MEASURE, CloudTools
from voxlume.gui.panels.header import Mode
from voxlume.gui.views.box_tool import BOX_HINT, BoxTool
from voxlume.gui.views.camera import DRAG_PIXELS_PER_RADIAN, rotation_from_vector
from voxlume.gui.views.drawing import set_pen
from voxlume.gui.views.gestures import Gesture, Handler
from voxlume.gui.widgets.basics import format_number
from voxlume.kernels.interface import Array

PAIRS = "Pick pairs"
NUDGE = "Nudge"
REGION = "Stable region"
LASSO_SETTINGS = ("lassos", "target_lassos")
PAIRS_HINT = "Click the same place on both scans, or type or paste coordinates in the table. Esc shows the result."
NUDGE_HINT = "Drag to move the source, Shift-drag to turn it. It is refined from where you let go."

EXTENT_QUANTILES = (0.01, 0.99)  # of a scan's points, so that a few strays do not push the scans far apart
MOST_DRAWN_PAIRS = 50  # more would hide the scans
APART = 0.55  # of the two scans' widths together: half would have them touch


class Tools:
    def __init__(self, controller: AlignController, viewer: Viewer) -> None:
        self.shared = CloudTools(controller, viewer.scene, self._lasso_poses)
        self._controller = controller
        self._viewer = viewer
        self._scene = viewer.scene
        self._mode = ""
        self._box_tool = BoxTool(self._scene, lambda box: controller.edit(region=box))
        self._scene.clicked = self._click

    def modes(self) -> list[Mode]:
        return [
            Mode(PAIRS, "K", "pairs", PAIRS_HINT),
            Mode(NUDGE, "N", "move", NUDGE_HINT, self._nudge),
            Mode(REGION, "C", "box", BOX_HINT, self._mark_region),
            *self.shared.modes(),
        ]

    def _lasso_poses(self) -> dict[str, Array]:
        """A lasso is for the clouds that show, and not for a mesh."""
        sides = zip(LASSO_SETTINGS, self._viewer.layers, strict=False)
        return {name: layer.pose for name, layer in sides if layer in self._scene.layers and layer.surface is None}

    def begin(self, mode: str) -> None:
        was_picking = self._mode == PAIRS
        self._mode = mode
        self._controller.forget_half_pair()
        self.shared.forget_points()
        is_picking = mode == PAIRS and len(self._viewer.layers) == 2
        self._viewer.held_pose = self._pose_beside_target() if is_picking else None
        self.update_prompt()
        self._viewer.refresh()
        if is_picking or was_picking:
            self._scene.fit()
        if mode == REGION and self._controller.pair is not None:
            self._look_along_an_axis(self._controller.pair)

    def _look_along_an_axis(self, pair: DisplayPair) -> None:
        self._controller.view.edit(perspective=False)
        self._box_tool.look_along_an_axis(pair.scans[-1].cloud.points)

    def _mark_region(self, press: Gesture) -> Handler | None:
        pair = self._controller.pair
        if not press.left or pair is None:
            return None
        self._look_along_an_axis(pair)
        return self._box_tool.handler(self._controller.settings.region or pair.bounds)

    def _pose_beside_target(self) -> Array:
        """With the source to its left on screen."""
        source, target = self._viewer.layers
        axes = self._scene.camera.axes
        source_box = np.quantile(source.probes() @ axes.T, EXTENT_QUANTILES, axis=0)
        target_box = np.quantile(target.probes() @ axes.T, EXTENT_QUANTILES, axis=0)
        shift = target_box.mean(axis=0) - source_box.mean(axis=0)
        shift[0] -= APART * (np.ptp(source_box[:, 0]) + np.ptp(target_box[:, 0]))
        return np.asarray(translation(shift @ axes) @ source.pose)

    def update_prompt(self) -> None:
        is_picking = self._mode == PAIRS and len(self._viewer.layers) == 2
        self._viewer.prompt = self._prompt() if is_picking else ""

    def _prompt(self) -> str:
        count = len(self._controller.settings.pairs)
        needed = pairs_needed(self._controller.motion)
        half_pair = self._controller.half_pair
        if half_pair is not None:
            return f"Pair {count + 1}: click the same place on the {'source' if half_pair.side else 'target'}"
        if count < needed:
            return f"Pair {count + 1} of {needed}: click a place on either scan"
        return "Click for another pair. Esc shows the result"

    def _click(self, at: QPointF) -> None:
        if self._mode == MEASURE:
            self.shared.measurement.click(at)
        elif self._controller.shows_many:
            self._viewer.many.click(at)
        elif self._mode == PAIRS:
            self._scene.pick(at, self._viewer.layers, self._take_point)

    def _take_point(self, side: int, index: int) -> None:
        if self._mode == PAIRS:
            self._controller.pick_point(side, index)
            self.update_prompt()
            self._viewer.refresh()

    def _nudge(self, press: Gesture) -> Handler | None:
        if not press.left or len(self._viewer.layers) != 2:
            return None
        source = self._viewer.layers[0]
        camera = self._scene.camera

        def handle(now: Gesture) -> None:
            offset = now.at - now.before
            motion = np.eye(4)
            if now.shift:
                motion[:3, :3] = self._turn_for_drag(offset)
            else:
                motion[:3, 3] = camera.along_screen(offset.x(), offset.y())
            middle = move_points(np.zeros(3), source.to_world)
            source.pose = translation(middle) @ motion @ translation(-middle) @ source.pose
            self._viewer.held_pose = None if now.ended else source.pose
            self._scene.redraw(moving=True)
            if now.ended and now.dragged:
                self._controller.start_from(source.pose)

        return handle

    def _turn_for_drag(self, offset: QPointF) -> Array:
        """Only such a one as the motion allows, since the fit goes on from the start and could not undo another."""
        if self._controller.motion == "shift":
            return np.eye(3)
        if self._controller.motion == "level":
            return rotation_from_vector(np.array([0, 0, offset.x() / DRAG_PIXELS_PER_RADIAN]))
        return self._scene.camera.drag_rotation(offset.x(), offset.y())

    def draw(self, painter: QPainter) -> None:
        if self._controller.has_clouds and not self._controller.shows_many:
            self._box_tool.draw(painter, self._controller.settings.region)
        self._draw_pairs(painter)
        self.shared.draw(painter)

    def _draw_pairs(self, painter: QPainter) -> None:
        """Numbered, with a line for each. Outside the tool their points lie together, and are labelled once."""
        controller = self._controller
        if len(self._viewer.layers) != 2:
            return
        source_pose = self._viewer.layers[0].pose
        on_source, on_target = np.hsplit(np.reshape(controller.settings.pairs, (-1, 6))[:MOST_DRAWN_PAIRS], 2)
        on_source = move_points(on_source, source_pose)
        residuals = controller.pair_residuals
        set_pen(painter, "white", 1, dashed=True, alpha=150)
        self._scene.draw_lines(painter, on_source, on_target)
        for index in range(len(on_target)):
            number = str(index + 1)
            if self._mode == PAIRS:
                self._scene.draw_pin(painter, on_source[index], number, "white")
            elif residuals is not None:
                number += f": {format_number(residuals[index], 2)}"
            self._scene.draw_pin(painter, on_target[index], number, "white")

        if controller.half_pair is not None:
            side, point = controller.half_pair
            place = move_points(point, self._viewer.layers[side].pose)
            self._scene.draw_pin(painter, place, str(len(controller.settings.pairs) + 1), "white")
