"""The cells' outlines in the three slices: asking for their images, showing them, and telling which cell is where."""

from voxlume.compute.detect.pipeline import DetectResult
from voxlume.gui.panels.detect.controller import DetectController
from voxlume.gui.panels.detect.outline_image import COLOUR_TABLE, OutlineImage, SliceOnScreen
from voxlume.gui.views.panes import Pane, place_image
from voxlume.gui.views.slices import SliceView


class OutlineLayer:
    """An image stays until the next has come, so that nothing flickers under a slider."""

    def __init__(self, controller: DetectController, slices: SliceView) -> None:
        self._controller = controller
        self._slices = slices
        self._items = [pane.new_image() for pane in slices.panes]
        self._images: dict[int, OutlineImage] = {}  # by their axis
        self._asked: dict[int, SliceOnScreen] = {}  # likewise, for...
        self._result: DetectResult | None = None  # ...this result

    @property
    def are_drawn(self) -> bool:
        result = self._controller.result
        view = self._controller.view.settings
        return result is not None and result.outlines is not None and view.centres and not self._slices.projected

    def image_in(self, pane: Pane) -> OutlineImage | None:
        """That of the result in the slice which the pane shows, if it has come."""
        image = self._images.get(pane.normal)
        if image is None or image.result is not self._controller.result:
            return None
        return image if image.plane.position == self._slices.crosshair[pane.normal] else None

    def refresh(self) -> None:
        """Ask for what has changed."""
        if self._controller.result is not self._result or not self.are_drawn:
            self._result = self._controller.result
            self._asked = {}
        if not self.are_drawn:
            self._images = {}
            for item in self._items:
                item.clear()
            return
        for pane in self._slices.shown:
            screen = self._screen_plane(pane)
            if self._asked.get(pane.normal) != screen:
                self._asked[pane.normal] = screen
                self._controller.draw_outlines(screen, self._show)

    def _screen_plane(self, pane: Pane) -> SliceOnScreen:
        top, left = pane.corners()[0].tolist()
        down, across = (1 / pane.pixels_per_voxel).tolist()
        shape = int(pane.geometry().height()), int(pane.geometry().width())
        return SliceOnScreen(pane.normal, int(self._slices.crosshair[pane.normal]), (top, left), (down, across), shape)

    def _show(self, image: OutlineImage) -> None:
        if self.are_drawn:
            plane = image.plane
            self._images[plane.axis] = image
            first_voxel = [corner + 0.5 for corner in plane.top_left]
            place_image(self._items[plane.axis], image.pixels, first_voxel, plane.steps, COLOUR_TABLE)
