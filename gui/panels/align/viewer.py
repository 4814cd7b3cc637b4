"""The 3-D view of two scans at any step of their alignment, of many scans, or of a folder's frames along their track."""

from itertools import compress

import numpy as np
from PySide6.QtGui import QPainter

from voxlume.compute.align.pipeline import FolderResult, PairResult
from voxlume.compute.align.preview import COLOURED_REACH
from voxlume.compute.geometry.pose import move_points
from voxlume.compute.geometry.reference_system import unit_of_coordinates
from voxlume.compute.model.settings import specs
from voxlume.gui.panels.align.controller import AlignController
from voxlume.gui.panels.align.display import DisplayTrack
from voxlume.gui.panels.align.distance_map import ShownDistances
from voxlume.gui.panels.align.scans_view import ScansView
from voxlume.gui.panels.align.view_settings import ViewSettings
from voxlume.gui.panels.clouds.class_colours import class_legend
from voxlume.gui.views.camera import BEHIND_SENSOR, VIEWS
from voxlume.gui.views.drawing import set_pen
from voxlume.gui.views.layers import PointLayer
from voxlume.gui.views.scene import SceneView
from voxlume.gui.widgets.colours import BLUE, GRAY, GREEN, ORANGE
from voxlume.gui.widgets.range_row import RangeRow
from voxlume.kernels.interface import Array

SIDE_COLOURS = {"source": ORANGE, "target": BLUE}
NOT_MEASURED = "#b8a23f"  # ochre, which the signed distances never are
NOT_SIGNIFICANT = "#6b727d"  # darker than any colour of the signed distances


class Viewer:
    """Fills `scene` from the controller."""

    def __init__(self, controller: AlignController) -> None:
        self.scene = SceneView(controller.worker)
        self.layers: list[PointLayer] = []  # the source's and the target's, or the one of a folder
        self.many = ScansView(controller, self.scene)
        self._camera_of_many: list[float] = []  # as it was when one of their pairs was opened
        self.limits = RangeRow(specs(ViewSettings)["limits"])  # for the sidebar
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
        if self._controller.shows_many:
            self.scene.unit = unit_of_coordinates(self._controller.data.scans[0].cloud)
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
            track = controller.track
            self.layers = [PointLayer(track.local, values=track.frames, cloud=track.cloud)]
        elif controller.pair is not None:
            self.layers = [PointLayer(scan.local, surface=scan.surface) for scan in controller.pair.scans]
            if controller.has_clouds:
                self.scene.unit = unit_of_coordinates(controller.pair.scans[-1].cloud)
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
        self.scene.diverging = False
        self.scene.caption = self.prompt
        self.scene.legend = {}
        if self._controller.shows_many:
            self.many.refresh()
        elif self._controller.track is not None and self.layers:
            self._show_frames(self._controller.track)
        elif self.layers:
            self._show_scans()
        if self._controller.view.settings.colour == "classes":
            self.scene.legend = class_legend(self._controller.contents.classes)
        self.scene.redraw()

    def _show_frames(self, track: DisplayTrack) -> None:
        controller = self._controller
        frames = controller.data.frames
        self.layers[0].count = int(np.searchsorted(track.frames, controller.step, "right"))
        self._show_colour_scale("frame", (0, len(frames) - 1))
        self.scene.caption = frames[controller.step].name

    def _show_scans(self) -> None:
        controller = self._controller
        assert controller.pair is not None
        view = controller.view.settings
        colouring = view.colour
        for layer, scan, side, shows in zip(
            self.layers, controller.pair.scans, SIDE_COLOURS, view.shows_sides, strict=False
        ):
            layer.colour = SIDE_COLOURS[side]
            layer.values = scan.colours.get(colouring)
            layer.cloud = scan.cloud
            layer.shows_removed = view.removed and colouring != "signed"  # whose red means another thing
            layer.span = None
            layer.infinite_colour = ""
            layer.lifted = False
            if colouring == "sides" and shows:
                self.scene.legend[side] = layer.colour
        for layer, stays in zip(self.layers, controller.cleaned.stays, strict=False):
            layer.stays = stays
        if self.held_pose is None:
            self.scene.layers = list(compress(self.layers, view.shows_sides))
        if len(self.layers) == 2 and controller.has_clouds:
            self.layers[1].box = controller.settings.region
        self.layers[0].pose = controller.shown_pose if self.held_pose is None else self.held_pose

        distances = None if controller.residuals is None else controller.residuals.all_distances
        if colouring == "distance" and distances is not None and isinstance(controller.result, PairResult):
            source, target = self.layers
            source.values = distances
            source.lifted = True
            target.colour = GRAY
            self._show_colour_scale("distance", (0, COLOURED_REACH * controller.result.alignment.inlier_distance))
        elif controller.distance_map.shown is not None and not (controller.shows_final_pose and self.held_pose is None):
            self.scene.caption = self.prompt or "The signed distances show at the final pose"
        elif controller.distance_map.shown is not None:
            self._show_signed_distances(controller.distance_map.shown, controller.distance_map.limit)

    def _show_colour_scale(self, title: str, automatic: tuple[float, float]) -> None:
        """That of the first layer."""
        self.limits.adapt(automatic)
        low, high = self.layers[0].span = self._controller.view.settings.limits or automatic
        self.scene.colour_scale = (title, low, high)

    def _show_signed_distances(self, shown: ShownDistances, limit: float) -> None:
        source, target = self.layers
        source.values = shown.values
        source.cloud = shown.cloud
        source.span = (-limit, limit)
        source.colour = NOT_SIGNIFICANT
        source.infinite_colour = NOT_MEASURED
        source.lifted = True
        target.colour = GRAY
        self.scene.diverging = True
        self.scene.colour_scale = (f"distance in {self.scene.unit}" if self.scene.unit else "distance", -limit, limit)
        if shown.distances.comparison.cylinder_radius is not None:
            self.scene.legend["gray: not significant"] = GRAY
        if shown.distances.statistics.measured < 1:
            self.scene.legend["not measured"] = NOT_MEASURED

    def draw(self, painter: QPainter) -> None:
        """The camera's track, or the lines between pairs."""
        controller = self._controller
        residuals = controller.residuals
        if controller.shows_many:
            self.many.draw(painter)
        elif controller.track is not None:
            self._draw_track(painter, controller.track.positions[: controller.step + 1])
        elif residuals is not None and self._shows_lines():
            set_pen(painter, "white", 1, alpha=170)
            self.scene.draw_lines(painter, move_points(residuals.line_starts, self.layers[0].pose), residuals.line_ends)

    def _shows_lines(self) -> bool:
        """Only between two whole scans that both show."""
        view = self._controller.view.settings
        shows_both = len(self.scene.layers) == 2 and self.scene.slab is None
        return bool(view.lines and view.colour != "signed" and shows_both and self.held_pose is None)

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
