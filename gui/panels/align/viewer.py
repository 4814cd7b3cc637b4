"""The 3-D view of two scans at any step of their alignment, of many scans, or of a folder's frames along their track."""

import numpy as np
from PySide6.QtGui import QPainter

from voxlume.compute.align.pipeline import FolderResult, PairResult
from voxlume.compute.align.preview import COLOURED_REACH
from voxlume.compute.geometry.pose import move_points
from voxlume.gui.panels.align.controller import AlignController
from voxlume.gui.panels.align.display import DisplayTrack
from voxlume.gui.panels.align.scans_view import ScansView
from voxlume.gui.views.camera import BEHIND_SENSOR, VIEWS
from voxlume.gui.views.drawing import set_pen
from voxlume.gui.views.layers import PointLayer
from voxlume.gui.views.scene import SceneView
from voxlume.gui.widgets.colours import BLUE, GRAY, GREEN, ORANGE
from voxlume.kernels.interface import Array

SIDE_COLOURS = {"source": ORANGE, "target": BLUE}


class Viewer:
    """Fills `scene` from the controller."""

    def __init__(self, controller: AlignController) -> None:
        self.scene = SceneView(controller.worker)
        self.layers: list[PointLayer] = []  # the source's and the target's, or the one of a folder
        self.many = ScansView(controller, self.scene)
        self._camera_of_many: list[float] = []  # as it was when one of their pairs was opened
        self._controller = controller

        # While a tool is in use
        self.held_pose: Array | None = None  # the source's
        self.prompt = ""

    def show_data(self, same_files: bool) -> None:
        of_clouds = self._controller.has_clouds
        self.layers = []
        self.scene.layers = []
        self.scene.unit = "" if of_clouds else "m"
        if self.many.layers and self._controller.open_pair is not None:
            self._camera_of_many = self.scene.camera_state()
        self.many.show_data()
        self.refresh()
        is_back_from_pair = self._controller.shows_many and self._controller.many.result is not None
        if is_back_from_pair and self._camera_of_many:
            self.scene.restore_camera(self._camera_of_many)
        elif not same_files:
            self.scene.turn_to(VIEWS["Oblique"] if of_clouds else BEHIND_SENSOR)
        self.scene.redraw()

    def show_new_points(self) -> None:
        controller = self._controller
        if controller.track is not None:
            self.layers = [PointLayer(controller.track.local, values=controller.track.frames)]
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
        if self._controller.shows_many:
            self.many.refresh()
        elif self._controller.track is not None and self.layers:
            self._show_frames(self._controller.track)
        elif self.layers:
            self._show_scans()
        self.scene.redraw()

    def _show_frames(self, track: DisplayTrack) -> None:
        controller = self._controller
        frames = controller.data.frames
        self.layers[0].count = int(np.searchsorted(track.frames, controller.step, "right"))
        self.layers[0].span = (0, len(frames) - 1)
        self.scene.colour_scale = ("frame", *self.layers[0].span)
        self.scene.caption = frames[controller.step].name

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
        if controller.shows_many:
            self.many.draw(painter)
        elif controller.track is not None:
            self._draw_track(painter, controller.track.positions[: controller.step + 1])
        elif residuals is not None and controller.view.settings.lines and self.held_pose is None:
            set_pen(painter, "white", 1, alpha=170)
            self.scene.draw_lines(painter, move_points(residuals.line_starts, self.layers[0].pose), residuals.line_ends)

    def _draw_track(self, painter: QPainter, positions: Array) -> None:
        """With the links between key frames, which cross it where it closes a loop."""
        result = self._controller.result
        links = result.trajectory.links if isinstance(result, FolderResult) else ()
        ends = np.array([link[:2] for link in links if max(link[:2]) < len(positions)], int).reshape(-1, 2)
        set_pen(painter, GREEN, 1, alpha=170)
        self.scene.draw_lines(painter, *positions[ends.T])
        set_pen(painter, "white", 2)
        self.scene.draw_lines(painter, positions[:-1], positions[1:])
        self.scene.draw_pin(painter, positions[-1], "camera", "white")
