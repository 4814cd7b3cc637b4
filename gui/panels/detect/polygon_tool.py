"""Drawing a polygon to count in: corner by corner, or in one drag."""

from collections.abc import Callable

import numpy as np

from voxlume.compute.detect.polygons import LEAST_CORNERS, parse_polygon, polygon_text
from voxlume.compute.geometry.polygons import lie_in_polygon
from voxlume.gui.panels.detect.controller import DetectController
from voxlume.gui.panels.detect.gate_edits import without_polygon
from voxlume.gui.panels.detect.viewer import Viewer
from voxlume.gui.views.gestures import GRAB, Gesture, Handler, Tool

POLYGON_HINT = (
    "Click its corners and then the first again, or draw round the cells in one drag. Right-click to remove one."
)
DRAGGED_STEP = 8  # pixels between the corners of a drag


def polygon_tool(controller: DetectController, viewer: Viewer, leave_tool: Callable[[], object]) -> Tool:
    pane = viewer.slices.panes[0]

    def pixels_from(corner: int, now: Gesture) -> float:
        offset = pane.point((0, *viewer.open_polygon[corner])) - now.at
        return float(np.hypot(offset.x(), offset.y()))

    def close() -> None:
        corners = np.array(viewer.open_polygon)
        viewer.open_polygon = []
        if len(corners) >= LEAST_CORNERS:
            controller.edit(polygon=(*controller.settings.polygon, polygon_text(corners)))
            leave_tool()

    def draw(now: Gesture) -> None:
        corners = viewer.open_polygon
        if now.dragged and not corners:
            corners.append(pane.to_voxels(now.start)[1:])
        is_back_at_start = len(corners) >= LEAST_CORNERS and pixels_from(0, now) <= GRAB
        is_on_the_last = bool(corners) and pixels_from(-1, now) < (DRAGGED_STEP if now.dragged else GRAB / 2)
        if not is_on_the_last and not (now.clicked and is_back_at_start):
            corners.append(pane.to_voxels(now.at)[1:])
        # A double click lands on the last corner again.
        if now.ended and (now.dragged or is_back_at_start or (is_on_the_last and len(corners) >= LEAST_CORNERS)):
            close()
        viewer.slices.redraw()

    def remove(now: Gesture) -> None:
        if not now.clicked:
            return
        if viewer.open_polygon:
            viewer.open_polygon.pop()
        else:
            _, y, x = pane.to_voxels(now.at)[:, None]
            polygons = controller.settings.polygon
            hit = [index for index, text in enumerate(polygons) if lie_in_polygon(y, x, parse_polygon(text))[0]]
            if hit:
                controller.edit(**without_polygon(controller.settings, hit[-1]))
        viewer.slices.redraw()

    def press(gesture: Gesture) -> Handler | None:
        if viewer.slices.pane_at(gesture.start) is not pane:
            return None
        return draw if gesture.left else remove if gesture.right else None

    return press
