"""The cells' outlines in the three slices: asking for their images, showing them, and telling which cell is where."""

from voxlume.compute.detect.cell_table import CellTable
from voxlume.compute.detect.outlines import CellOutlines
from voxlume.gui.panels.detect.cell_colours import CELL_COLOURS, SELECTED, cell_colours
from voxlume.gui.panels.detect.controller import DetectController
from voxlume.gui.panels.detect.outline_image import COLOUR_TABLE, OutlineImage, SliceOnScreen
from voxlume.gui.views.panes import Pane, place_image
from voxlume.gui.views.slices import SliceView
from voxlume.kernels.interface import Array


class OutlineLayer:
    """An image stays until the next has come, so that nothing flickers under a slider."""

    def __init__(self, controller: DetectController, slices: SliceView) -> None:
        self._controller = controller
        self._slices = slices
        self._items = [pane.new_image() for pane in slices.panes]
        self._images: dict[int, OutlineImage] = {}  # by their axis
        self._asked: dict[int, SliceOnScreen] = {}  # likewise, for...
        self._outlines: CellOutlines | None = None  # ...these outlines
        self._coloured: tuple[CellTable, int | None] | None = None  # the gates and the selection that the items show
        self.selected: int | None = None  # the index of a cell that stands out

    @property
    def are_drawn(self) -> bool:
        result = self._controller.result
        view = self._controller.view.settings
        return result is not None and result.outlines is not None and view.centres and not self._slices.projected

    def _is_of_the_result(self, image: OutlineImage) -> bool:
        result = self._controller.result
        return result is not None and image.result.outlines is result.outlines

    def image_in(self, pane: Pane) -> OutlineImage | None:
        """That of the result in the slice which the pane shows, if it has come."""
        image = self._images.get(pane.normal)
        if image is None or not self._is_of_the_result(image):
            return None
        return image if image.plane.position == self._slices.crosshair[pane.normal] else None

    def refresh(self) -> bool:
        """Ask for what has changed. True if the outlines have got new colours, which repaints the view."""
        result = self._controller.result
        if result is None or not self.are_drawn:
            self._asked = {}
            self._images = {}
            for item in self._items:
                item.clear()
            return False
        if result.outlines is not self._outlines:
            self._outlines = result.outlines
            self._asked = {}
        recoloured = []
        if self._coloured is None or self._coloured[0] is not result.cells or self._coloured[1] != self.selected:
            self._coloured = result.cells, self.selected
            recoloured = list(filter(self._is_of_the_result, self._images.values()))
        for image in recoloured:
            self._show(image)
        for pane in self._slices.shown:
            screen = self._screen_plane(pane)
            if self._asked.get(pane.normal) != screen:
                self._asked[pane.normal] = screen
                self._controller.draw_outlines(screen, self._show)
        return bool(recoloured)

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
            place_image(
                self._items[plane.axis], image.pixels(self._colours(image)), first_voxel, plane.steps, COLOUR_TABLE
            )

    def _colours(self, image: OutlineImage) -> Array:
        if not self._is_of_the_result(image):
            return cell_colours(image.result)
        assert self._controller.result is not None
        colours = cell_colours(self._controller.result)
        if self.selected is not None:
            colours[self.selected] = CELL_COLOURS.index(SELECTED)
        return colours
