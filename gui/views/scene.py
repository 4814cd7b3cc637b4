"""The 3-D view: a widget that shows layers of points and voxels, and moves its camera with the mouse and keys.

The renderer draws the layers into an image. This widget paints that image, and then lines and labels over it.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import (
    QColor,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QShowEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QMenu, QToolButton, QWidget

from voxlume.compute.geometry.pose import move_points
from voxlume.gui import system
from voxlume.gui.notices import unexpected
from voxlume.gui.views.camera import NEAREST_W, VIEWS, Camera
from voxlume.gui.views.drawing import draw_label, set_pen
from voxlume.gui.views.gestures import ARROW_KEYS, Gesture, Gestures, Handler, wheel_notches
from voxlume.gui.views.layers import CUBE_CORNERS, Layer, PointLayer, Projection
from voxlume.gui.views.legends import draw_colour_bar, draw_legend, draw_scale_bar, draw_world_axes
from voxlume.gui.views.picking import PickableCloud, pick_point
from voxlume.gui.views.renderer import Renderer, Style, prepare_opengl, shared_renderer
from voxlume.gui.views.scene_settings import DIVERGING_MAP, SceneSettings
from voxlume.gui.views.slab import Slab, across, lie_in
from voxlume.gui.views.stored_camera import checked_numbers
from voxlume.gui.widgets.basics import action, tool_button
from voxlume.gui.widgets.colours import CANVAS, CANVAS_TEXT, RED
from voxlume.gui.worker.worker import Worker
from voxlume.kernels.interface import Array

REST_DELAY_MS = 200  # without a change, until full detail is drawn; longer than the gaps between a drag's events
MAX_CLICK_DELAY_MS = 300  # a click waits to see if it becomes a double click, but not so long that it feels slow
ZOOM_PER_NOTCH = 1.2  # about four notches of the wheel double the size
ARROW_KEY_DRAG = 20  # pixels of drag that an arrow key stands for, which turn the view by about 7 degrees
WALK_STEP = 40  # pixels at the view's centre, for each press of a key
WALK_KEYS = {Qt.Key.Key_W: (0, 1), Qt.Key.Key_S: (0, -1), Qt.Key.Key_A: (-1, 0), Qt.Key.Key_D: (1, 0)}  # right, ahead
MAX_PAINT_COORDINATE = 1e5  # pixels; far off any screen, yet well within the range that QPainter handles
MOST_RENDERED_SIDE = 8192  # pixels of a figure, which any driver can draw into; a larger one is enlarged
PIN_RADIUS = 6  # pixels; the ring leaves the point inside it visible

# The twelve edges of a cube, as pairs of indices into CUBE_CORNERS.
CUBE_EDGES = np.array([(0, 1), (0, 2), (0, 4), (1, 3), (1, 5), (2, 3), (2, 6), (3, 7), (4, 5), (4, 6), (5, 7), (6, 7)])


class SceneView(QWidget):
    """Shows point clouds and volumes.

    Drag to orbit, right-drag or Shift-drag to pan, wheel to zoom, double-click to set the pivot. The arrow keys drag,
    and Enter clicks in the middle. In perspective, W, A, S and D walk.
    After changing an attribute, call `redraw` or `fit`.

    Attributes:
        layers: What is shown.
        settings: The point size, the shading and the colour map.
        camera: The camera.
        slab: The section, outside which nothing shows.
        diverging: Whether the colour map for values with a sign replaces that of the settings.
        fitted: Whether the camera still frames all layers, and so is fitted again when the widget is resized.
        unit: The world's unit of length, for the scale bar.
        colour_scale: The title and the low and high value of the colour bar, or None for no bar.
        legend: Names with their colours, shown at the top left.
        caption: A text that is shown in place of the legend.
        decorate: Is called at each paint, to draw over the layers.
        clicked: Is called with the pixel of a left click that is not part of a double click.
        hovered: Is called with the pointer's pixel as it moves with no button down, and otherwise with None.
        gestures: Passes clicks and drags to the active tool.
        worker: Runs what is too slow for the GUI thread.
        renderer: None until OpenGL has started, and after it has failed.
        problem: Why nothing can be drawn, or empty.
    """

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self.layers: list[Layer] = []
        self.settings = SceneSettings()
        self.camera = Camera()
        self.slab: Slab | None = None
        self.diverging = False
        self.fitted = True
        self.unit = ""
        self.colour_scale: tuple[str, float, float] | None = None
        self.legend: dict[str, str] = {}
        self.caption = ""
        self.decorate: Callable[[QPainter], None] = lambda _: None
        self.clicked: Callable[[QPointF], None] = lambda _: None
        self.hovered: Callable[[QPointF | None], None] = lambda _: None
        self.gestures = Gestures()
        self.worker = worker
        self.renderer: Renderer | None = None
        self.problem = ""

        self._image = QImage()  # the rendered layers; null when they must be rendered again
        self._moving = False
        self._rest_timer = QTimer(self, singleShot=True, interval=REST_DELAY_MS)
        self._rest_timer.timeout.connect(self._restore_detail)

        self._click_position = QPointF()
        self._click = QTimer(self, singleShot=True)  # runs while a click may still become a double click
        self._click.timeout.connect(self._report_click)

        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMouseTracking(True)
        self.setAccessibleName("3-D view")
        self.setMinimumSize(240, 160)

    # Starting OpenGL

    def showEvent(self, event: QShowEvent) -> None:
        if self.renderer is None and not self.problem:
            self.worker.in_background((self, "OpenGL"), prepare_opengl, self._start_renderer, self._show_failure)

    def _start_renderer(self, opengl: system.OpenGl) -> None:
        if opengl.works:
            try:
                self.renderer = shared_renderer()
                self.problem = ""
            except Exception as error:  # drivers fail in many ways
                self._show_failure(error)
        else:
            self.renderer = None
            self.problem = opengl.text
        self.redraw()

    def _show_failure(self, error: Exception) -> None:
        self.problem = f"The 3-D view has stopped: {error}"
        self.update()

    # The camera

    def fit(self) -> None:
        """Frames all layers, or their part in the section, without turning the camera."""
        self.fitted = True
        probes = self.probes()
        in_slab = probes[lie_in(self.slab, probes)]
        if len(probes):
            self.camera.fit(in_slab if len(in_slab) > 1 else probes, self.width(), self.height())
        self.redraw()

    def probes(self) -> Array:
        """Some points of each layer, in the world."""
        probes = np.concatenate([np.zeros((0, 3)), *(layer.probes() for layer in self.layers)])
        return np.asarray(np.nan_to_num(probes))

    def set_perspective(self, perspective: bool) -> None:
        if perspective != self.camera.perspective:
            self.camera.perspective = perspective
            self._refit_or_redraw()

    def turn_to(self, axes: Array) -> None:
        """Frames all layers from a direction, such as one of `VIEWS`."""
        self.camera.axes = axes
        self.fit()

    def views_button(self) -> QToolButton:
        """A new button with a menu of the standard directions. Their keys are 1, 2, 3 and so on."""
        menu = QMenu(self)
        button = tool_button(action(self, "Standard views", lambda: None, icon_name="cube"))
        for number, (name, axes) in enumerate(VIEWS.items(), start=1):
            menu.addAction(action(self, name, partial(self.turn_to, axes), keys=str(number)))
        button.setMenu(menu)
        button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        return button

    def zoom(self, factor: float, at: QPointF | None = None) -> None:
        """Magnifies by `factor` about a pixel, by default the middle."""
        if at is None:
            at = self._middle()
        right, down = self.from_middle(at)
        self.camera.zoom(factor, right, down)
        self._camera_moved()

    def camera_state(self) -> list[float]:
        """The numbers that a workspace file keeps: those of the camera, and then `fitted` as 0 or 1."""
        return [*self.camera.to_list(), float(self.fitted)]

    def restore_camera(self, camera: object) -> None:
        """Restores what `camera_state` returned. Anything else, such as a damaged workspace may hold, fits the view."""
        numbers = checked_numbers(camera, count=17)
        orbit = None if numbers is None else Camera.from_numbers(numbers[:-1])
        if numbers is None or orbit is None:
            self.fit()
            return
        orbit.perspective = self.camera.perspective
        self.camera = orbit
        self.fitted = bool(numbers[-1])
        self._refit_or_redraw()

    def _camera_moved(self) -> None:
        self.fitted = False
        self.redraw(moving=True)

    def _refit_or_redraw(self) -> None:
        if self.fitted:
            self.fit()
        else:
            self.redraw()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._refit_or_redraw()

    # Between the world and the widget's pixels

    def _middle(self) -> QPointF:
        return QRectF(self.rect()).center()

    def from_middle(self, at: QPointF) -> tuple[float, float]:
        """How far a pixel lies right of and below the middle of the view."""
        return at.x() - self.width() / 2, at.y() - self.height() / 2

    def projection(self) -> Projection:
        return Projection(self.camera.matrix(), across(self.slab))

    def _w_of(self, points: Array) -> Array:
        w_row = self.camera.matrix()[3]
        return np.asarray(points @ w_row[:3] + w_row[3])

    def to_pixels(self, points: Array) -> Array:
        """World points (..., 3) as the widget's x and y (..., 2)."""
        w = np.maximum(self._w_of(points), NEAREST_W)
        right_and_up = move_points(points, self.camera.matrix())[..., :2] / w[..., None]
        right_and_down = right_and_up * (1, -1)
        middle = (self.width() / 2, self.height() / 2)
        return np.asarray(right_and_down + middle)

    def pick(
        self, at: QPointF, layers: Sequence[PointLayer], found: Callable[[int, int], object], key: Hashable = None
    ) -> None:
        """Searches in the background for a point at that pixel.

        If there is one, `found` is called with the index of its layer among `layers` and its index in that layer.
        A later search supersedes it only if both have the same `key`.
        """
        right, down = self.from_middle(at)
        projection = self.projection()
        clouds = [
            PickableCloud(layer.local.points[: layer.count], projection.after(layer.to_world), layer.drawn)
            for layer in layers
        ]
        shown_at_start = [layer for layer in layers if layer in self.layers]

        def report(hit: tuple[int, int] | None) -> None:
            # If a layer was replaced meanwhile, the indices would be taken for those of other data.
            still_shown = all(layer in self.layers for layer in shown_at_start)
            if hit and still_shown:
                found(*hit)

        self.worker.in_background(key or object(), partial(pick_point, clouds, right, -down), report, unexpected)

    # Mouse and keys

    def _default_handler_for(self, gesture: Gesture) -> Handler:
        return self._drag_or_click

    def _drag_or_click(self, gesture: Gesture) -> None:
        if gesture.dragged:
            offset = gesture.at - gesture.before
            self._drag(offset.x(), offset.y(), turning=gesture.left and not gesture.shift)
        elif gesture.left:
            self._click_position = gesture.at
            self._click.start(min(QApplication.doubleClickInterval(), MAX_CLICK_DELAY_MS))

    def _drag(self, right: float, down: float, turning: bool) -> None:
        if turning:
            self.camera.orbit(right, down)
        else:
            self.camera.pan(right, down)
        self._camera_moved()

    def _report_click(self) -> None:
        self.clicked(self._click_position)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._click.isActive():  # this press is no double click, so the click before it counts
            self._click.stop()
            self._report_click()
        self.gestures.press(event, self._default_handler_for)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        is_gesture = self.gestures.move(event)
        self.hovered(None if is_gesture else event.position())

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered(None)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.gestures.move(event, ended=True)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._click.stop()
        clouds = [layer for layer in self.layers if isinstance(layer, PointLayer)]

        def pivot_on(cloud_index: int, point_index: int) -> None:
            cloud = clouds[cloud_index]
            point = move_points(cloud.local.points[point_index], cloud.to_world)
            self.camera.centre = point
            self.camera.pivot = point
            self._camera_moved()

        self.pick(event.position(), clouds, pivot_on)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(ZOOM_PER_NOTCH ** wheel_notches(event), event.position())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.clicked(self._middle())
        elif key in ARROW_KEYS:
            down, right = ARROW_KEYS[key]
            shift = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            self._drag(ARROW_KEY_DRAG * right, ARROW_KEY_DRAG * down, turning=not shift)
        elif key in WALK_KEYS and self.camera.perspective:
            right, ahead = WALK_KEYS[key]
            self.camera.walk(WALK_STEP * right, WALK_STEP * ahead)
            self._camera_moved()
        else:
            event.ignore()

    # Painting

    @property
    def colour_map(self) -> str:
        return DIVERGING_MAP if self.diverging else self.settings.colour_map

    def redraw(self, moving: bool = False) -> None:
        """Renders the layers again. While the view is `moving`, or changes in quick succession, it has less detail."""
        self._moving = moving or self._rest_timer.isActive()
        self._image = QImage()
        self._rest_timer.start()
        self.update()

    def _restore_detail(self) -> None:
        if self._moving:
            self._moving = False
            self._image = QImage()
            self.update()

    def rendered(self, width: int, with_axes: bool) -> Array:
        """The layers alone in full detail, as (H, W, 3) uint8. It is about that wide, as far as the driver can."""
        assert self.renderer is not None
        style = Style(self.settings.point_size, self.settings.shading, self.colour_map, moving=False, for_figure=True)
        ratio = min(width / self.width(), MOST_RENDERED_SIDE / max(self.width(), self.height()))
        image = self.renderer.draw(self.layers, self.projection(), self.width(), self.height(), ratio, style)
        image = image.convertToFormat(QImage.Format.Format_RGBX8888)
        image.setDevicePixelRatio(image.width() / self.width())
        if with_axes:
            with QPainter(image) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                draw_world_axes(painter, QRectF(self.rect()), self.camera.axes)
        return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].copy()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.renderer is not None and self._image.isNull():
            self._render_layers(self.renderer)
        frame = QRectF(self.rect())
        with QPainter(self) as painter:
            if self.renderer is None:
                self._paint_without_renderer(painter, frame)
            else:
                self._paint_scene(painter, frame)

    def _render_layers(self, renderer: Renderer) -> None:
        style = Style(self.settings.point_size, self.settings.shading, self.colour_map, self._moving)
        try:
            self._image = renderer.draw(
                self.layers, self.projection(), self.width(), self.height(), self.devicePixelRatioF(), style
            )
        except Exception as error:  # drivers fail in many ways
            self.renderer = None
            self._show_failure(error)
            self.worker.post(partial(unexpected, error))  # later, since a dialog cannot open during a paint

    def _paint_without_renderer(self, painter: QPainter, frame: QRectF) -> None:
        painter.fillRect(frame, QColor(CANVAS))
        if self.problem:
            set_pen(painter, CANVAS_TEXT)
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(frame.adjusted(60, 0, -60, 0), flags, f"{self.problem}\nEverything else works.")

    def _paint_scene(self, painter: QPainter, frame: QRectF) -> None:
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(frame, self._image)
        self.decorate(painter)
        draw_world_axes(painter, frame, self.camera.axes)
        if not self.camera.perspective:
            draw_scale_bar(painter, frame, self.camera.per_pixel, self.unit)
        if self.colour_scale:
            title, low, high = self.colour_scale
            draw_colour_bar(painter, frame, self.colour_map, title, low, high)
        if self.caption:
            draw_legend(painter, frame, {self.caption: CANVAS_TEXT})
        else:
            draw_legend(painter, frame, self.whole_legend())

    def whole_legend(self) -> dict[str, str]:
        """It also explains the removed points, where they show."""
        clouds = (layer for layer in self.layers if isinstance(layer, PointLayer))
        shows_removed = any(layer.stays is not None and layer.shows_removed for layer in clouds)
        return {**self.legend, "removed": RED} if shows_removed else self.legend

    # For `decorate` to draw with, in the world's coordinates

    def draw_lines(self, painter: QPainter, starts: Array, ends: Array) -> None:
        """Lines between (N, 3) points, with the painter's pen. Those that reach behind the eye are left out."""
        lines = np.hstack((self._to_paintable_pixels(starts), self._to_paintable_pixels(ends)))
        lines = lines[np.minimum(self._w_of(starts), self._w_of(ends)) >= NEAREST_W]
        painter.drawLines([QLineF(*line) for line in lines.tolist()])

    def draw_box(self, painter: QPainter, low: Sequence[float], high: Sequence[float]) -> None:
        """The edges of the axis-aligned box between two corners, with the painter's pen."""
        corners = np.where(CUBE_CORNERS, high, low)
        starts, ends = corners[CUBE_EDGES.T]
        self.draw_lines(painter, starts, ends)

    def draw_pin(self, painter: QPainter, point: Array, text: str, colour: str, text_colour: str = "") -> None:
        """A ring around a point, with the text beside it."""
        if self._w_of(point) < NEAREST_W:
            return
        x, y = self._to_paintable_pixels(point).tolist()
        centre = QPointF(x, y)
        set_pen(painter, colour, width=2)
        painter.drawEllipse(centre, PIN_RADIUS, PIN_RADIUS)
        if text:
            draw_label(painter, centre + QPointF(PIN_RADIUS + 4, 0), text, text_colour or colour, anchor=(0, 0.5))

    def _to_paintable_pixels(self, points: Array) -> Array:
        return self.to_pixels(points).clip(-MAX_PAINT_COORDINATE, MAX_PAINT_COORDINATE)
