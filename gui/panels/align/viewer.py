"""The 3-D view of two scans at any step of their alignment, or of a folder's frames along the camera's track."""

import numpy as np
from PySide6.QtGui import QPainter

from voxlume.compute.align.pipeline import FolderResult, PairResult
from voxlume.compute.align.preview import COLOURED_REACH
from voxlume.compute.geometry.pose import move_points
from voxlume.gui.panels.align.controller import AlignController
from voxlume.gui.views.camera import BEHIND_SENSOR, VIEWS
from voxlume.gui.views.drawing import set_pen
from voxlume.gui.views.layers import PointLayer
from voxlume.gui.views.scene import SceneView
from voxlume.gui.widgets.colours import BLUE, GRAY, ORANGE
from voxlume.kernels.interface import Array

SIDE_COLOURS = {"source": ORANGE, "target": BLUE}


class Viewer:
    """Fills `scene` from the controller."""

    def __init__(self, controller: AlignController) -> None:
        self.scene = SceneView(controller.worker)
        self.layers: list[PointLayer] = []  # the source's and the target's, or the one of a folder
        self._controller = controller

        # While a tool is in use
        self.held_pose: Array | None = None  # the source's
        self.prompt = ""

    def show_data(self, same_files: bool) -> None:
        of_clouds = self._controller.has_clouds
        self.layers = []
        self.scene.layers = []
        self.scene.unit = "" if of_clouds else "m"
        if not same_files:
            self.scene.turn_to(VIEWS["Oblique"] if of_clouds else BEHIND_SENSOR)
        self.scene.redraw()

    def show_new_points(self) -> None:
        controller = self._controller
        if controller.track is not None:
            self.layers = [
                PointLayer(controller.track.local, values=controller.track.frames, span=(0, controller.last_step))
            ]
        elif controller.pair is not None:
            self.layers = [PointLayer(scan.local, surface=scan.surface) for scan in controller.pair.scans]
        self.refresh()
        self.refit()

    def refit(self) -> None:
        """Unless the user has moved the camera."""
        if self.scene.fitted:
            self.scene.fit()

    def refresh(self) -> None:
        self.scene.settings = self._controller.view.settings
        self.scene.layers = [*self.layers]
        self.scene.colour_scale = None
        self.scene.caption = self.prompt
        self.scene.legend = {}
        if isinstance(self._controller.result, FolderResult):
            self._show_frames(self._controller.result)
        elif self.layers:
            self._show_scans()
        self.scene.redraw()

    def _show_frames(self, result: FolderResult) -> None:
        controller = self._controller
        assert controller.track is not None
        self.layers[0].count = int(np.searchsorted(controller.track.frames, controller.step, "right"))
        self.scene.colour_scale = ("frame", 0, controller.last_step)
        self.scene.caption = result.trajectory.frames[controller.step].name

    def _show_scans(self) -> None:
        controller = self._controller
        assert controller.pair is not None
        colouring = controller.view.settings.colour
        for layer, scan, side in zip(self.layers, controller.pair.scans, SIDE_COLOURS, strict=False):
            layer.colour = SIDE_COLOURS[side]
            layer.values = scan.colours if colouring == "file" else None
            layer.span = None
            layer.lifted = False
            if colouring == "sides":
                self.scene.legend[side] = layer.colour
        if len(self.layers) == 2 and controller.has_clouds:
            self.layers[1].box = controller.settings.region
        self.layers[0].pose = controller.shown_pose if self.held_pose is None else self.held_pose

        distances = None if controller.residuals is None else controller.residuals.all_distances
        if colouring == "distance" and distances is not None and isinstance(controller.result, PairResult):
            source, target = self.layers
            source.values = distances
            source.span = (0, COLOURED_REACH * controller.result.alignment.inlier_distance)
            source.lifted = True
            target.colour = GRAY
            self.scene.colour_scale = ("distance", *source.span)

    def draw(self, painter: QPainter) -> None:
        """The camera's track, or the lines between pairs."""
        controller = self._controller
        residuals = controller.residuals
        if isinstance(controller.result, FolderResult):
            positions = controller.result.trajectory.poses[: controller.step + 1, :3, 3]
            set_pen(painter, "white", 2)
            self.scene.draw_lines(painter, positions[:-1], positions[1:])
            self.scene.draw_pin(painter, positions[-1], "camera", "white")
        elif residuals is not None and controller.view.settings.lines and self.held_pose is None:
            set_pen(painter, "white", 1, alpha=170)
            self.scene.draw_lines(painter, move_points(residuals.line_starts, self.layers[0].pose), residuals.line_ends)
