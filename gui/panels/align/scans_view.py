"""Many scans in the 3-D view, with the links between them."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from voxlume.compute.align.multiway.result import Link
from voxlume.compute.geometry.pose import translation
from voxlume.gui.panels.align.controller import AlignController
from voxlume.gui.panels.align.display import DisplayScan, shown_of_many
from voxlume.gui.panels.align.scan_colours import GRADE_COLOURS, scan_colour
from voxlume.gui.views.drawing import set_pen
from voxlume.gui.views.layers import PointLayer
from voxlume.gui.views.scene import PIN_RADIUS, SceneView
from voxlume.gui.widgets.colours import CANVAS_TEXT, RIM
from voxlume.kernels.interface import Array

EXTENT_QUANTILES = (0.01, 0.99)  # of a group's points, so that a few strays do not push the next group far off
GROUP_GAP = 0.15  # of the fixed group's width
PIN_SPREAD = 0.9  # of the points' spread: scans of one thing have about one centre, so their pins are moved apart
MOST_LABELLED_PINS = 60  # more numbers would hide the scans
LINK_REACH = 6  # pixels from a link within which a click opens it
DIMMED = 0.3  # the brightness of what is not selected
BEHIND_LINKS = 0.7  # and of all scans, while links are drawn over them


def _side_by_side(probes: Sequence[Array], groups: Array, fixed: int) -> Array:
    """(K, 3) shifts. The other groups share no frame with the fixed scan's, and lie in a row beside it along x."""
    boxes = {
        group: np.quantile(
            np.concatenate([probes[scan] for scan in np.flatnonzero(groups == group).tolist()]),
            EXTENT_QUANTILES,
            axis=0,
        )
        for group in np.unique(groups).tolist()
    }
    fixed_box = boxes.pop(groups[fixed])
    gap = GROUP_GAP * np.ptp(fixed_box, axis=0).max()
    end = fixed_box[1, 0]
    shifts = np.zeros((len(groups), 3))
    for group, box in boxes.items():
        shift = fixed_box.mean(axis=0) - box.mean(axis=0)
        shift[0] = end + gap - box[0, 0]
        shifts[groups == group] = shift
        end = box[1, 0] + shift[0]
    return shifts


def _pins(probes: Sequence[Array], groups: Array) -> Array:
    """(K, 3): each scan's centre, or a place beyond it as seen from the middle of its group."""
    pins = np.array([np.median(points, axis=0) for points in probes])
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        offsets = pins[members] - pins[members].mean(axis=0)
        spread = np.median(np.linalg.norm(offsets, axis=1))
        points = np.concatenate([probes[scan] for scan in members.tolist()])
        wanted = PIN_SPREAD * np.median(np.linalg.norm(points - pins[members].mean(axis=0), axis=1))
        if 0 < spread < wanted:
            pins[members] += offsets * (wanted / spread - 1)
    return pins


class ScansView:
    """Fills the scene while the controller `shows_many`."""

    def __init__(self, controller: AlignController, scene: SceneView) -> None:
        self.layers: list[PointLayer] = []
        self.pins = np.zeros((0, 3))  # none before the scans are placed
        self._scans: Sequence[DisplayScan] = ()
        self._controller = controller
        self._many = controller.many
        self._scene = scene

    def show_data(self) -> None:
        loaded = self._controller.loader.loaded
        self._scans = loaded.display if loaded is not None and self._controller.shows_many else ()
        self.layers = [
            PointLayer(scan.local, scan_colour(index), surface=scan.surface, cloud=scan.cloud)
            for index, scan in enumerate(self._scans)
        ]
        self.place()

    def place(self) -> None:
        """At the result's poses. Until there is one, the scans lie as in their files."""
        result = self._many.result
        if result is None or not self.layers:
            self.pins = np.zeros((0, 3))
            return
        for layer, transform in zip(self.layers, result.transforms, strict=True):
            layer.pose = transform
        shown = shown_of_many(self._controller.data)
        for layer, cleaned in zip(self.layers, result.search.cleaned, strict=True):
            layer.stays = None if cleaned.stays is None else cleaned.stays[shown]
        groups = result.alignment.groups
        shifts = _side_by_side([layer.probes() for layer in self.layers], groups, result.fixed)
        for layer, shift in zip(self.layers, shifts, strict=True):
            layer.pose = translation(shift) @ layer.pose
        self.pins = _pins([layer.probes() for layer in self.layers], groups)

    def refresh(self) -> None:
        settings = self._controller.view.settings
        selected = self._many.selected
        brightness = BEHIND_LINKS if settings.links and not selected else 1
        for index, (layer, scan) in enumerate(zip(self.layers, self._scans, strict=True)):
            layer.values = scan.colours.get(settings.colour)
            layer.shows_removed = settings.removed
            layer.brightness = DIMMED if selected and index not in selected else brightness
        hidden = self._many.hidden
        self._scene.layers = [layer for index, layer in enumerate(self.layers) if index not in hidden]
        grades = {link.grade for link in self._shown_links()}
        self._scene.legend = {f"link: {grade}": colour for grade, colour in GRADE_COLOURS.items() if grade in grades}

    def _shown_links(self) -> list[Link]:
        """Those between visible scans, and of these only the selected scans' if any are."""
        if not self._controller.view.settings.links or not len(self.pins):
            return []
        hidden = self._many.hidden
        return [link for link in self._many.links_of_selected_scans() if hidden.isdisjoint(link.ends)]

    def _ends_of(self, links: Sequence[Link]) -> Array:
        """(2, L, 3)"""
        return np.asarray(self.pins[np.array([link.ends for link in links], int).reshape(-1, 2).T])

    def draw(self, painter: QPainter) -> None:
        if not self._controller.view.settings.links:
            return
        links = self._shown_links()
        set_pen(painter, RIM, 4)
        self._scene.draw_lines(painter, *self._ends_of([link for link in links if link.is_used]))
        set_pen(painter, "white", 7)
        self._scene.draw_lines(
            painter, *self._ends_of([link for link in links if link.ends in self._many.selected_links])
        )
        for grade, colour in GRADE_COLOURS.items():
            set_pen(painter, colour, 3 if grade == "bad" else 2, dashed=grade == "not used")
            self._scene.draw_lines(painter, *self._ends_of([link for link in links if link.grade == grade]))
        hidden = self._many.hidden
        for index, pin in enumerate(self.pins):
            if index not in hidden:
                self._scene.draw_pin(painter, pin, self._pin_text(index), scan_colour(index), CANVAS_TEXT)

    def _pin_text(self, scan: int) -> str:
        result = self._many.result
        if result is not None and result.alignment.is_apart[scan]:
            return f"{scan}, apart"
        return str(scan) if len(self.pins) <= MOST_LABELLED_PINS or scan in self._many.selected else ""

    def click(self, at: QPointF) -> None:
        """On a pin it selects that scan, on a link it opens that pair, and elsewhere it selects nothing."""
        pointer = np.array(at.toTuple())
        hidden = self._many.hidden
        to_pins = np.linalg.norm(self._scene.to_pixels(self.pins) - pointer, axis=1)
        pins = [scan for scan in np.argsort(to_pins).tolist() if to_pins[scan] <= PIN_RADIUS + 1 and scan not in hidden]
        links = self._shown_links()
        to_links = _distances_to_segments(pointer, *self._scene.to_pixels(self._ends_of(links)))
        if pins and self._controller.view.settings.links:
            self._many.select(pins[:1])
        elif links and to_links.min() <= LINK_REACH:
            link = links[to_links.argmin()]
            self._many.open_pair(link.source, link.target)
        else:
            self._many.select(())


def _distances_to_segments(point: Array, starts: Array, ends: Array) -> Array:
    along = ends - starts
    shares = ((point - starts) * along).sum(axis=1) / (along * along).sum(axis=1).clip(1)
    return np.asarray(np.linalg.norm(starts + shares.clip(0, 1)[:, None] * along - point, axis=1))
