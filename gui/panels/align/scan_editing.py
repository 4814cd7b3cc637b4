"""What the user does with many scans: selecting and hiding them, and opening, rejecting and giving their links."""

from collections.abc import Collection, Sequence
from typing import Any

from PySide6.QtCore import QObject, Signal

from voxlume.compute.align.multiway.adjustment import Pair
from voxlume.compute.align.multiway.loading import ManyScans
from voxlume.compute.align.multiway.pipeline import LinkSearch, ManyScansResult
from voxlume.compute.align.multiway.result import Link
from voxlume.compute.align.settings import SCALING_MOTIONS, pose_setting
from voxlume.compute.geometry.pose import MOST_SCALE_ERROR, scale_of
from voxlume.compute.model.wording import without_common_ends
from voxlume.gui.panels.controller import Controller
from voxlume.kernels.interface import Array

NO_START = {"pose": None, "pairs": (), "region": None, "lassos": (), "target_lassos": ()}


def _ends_of(row: Sequence[float]) -> Pair:
    """Of a row that begins with two scans' indices."""
    return int(min(row[:2])), int(max(row[:2]))


def _without(rows: Sequence[Sequence[float]], pairs: Collection[Pair]) -> list[Sequence[float]]:
    return [row for row in rows if _ends_of(row) not in pairs]


class ScanEditing(QObject):
    """It changes the controller's settings, so all of that is undone and stored as any edit is."""

    selection_changed = Signal()  # of scans
    link_selection_changed = Signal()

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self.result: ManyScansResult | None = None  # the last one, which stays while one of its pairs is open
        self.selected: tuple[int, ...] = ()
        self.selected_links: set[Pair] = set()
        self._controller = controller

    def forget_unless_of(self, data: object) -> None:
        if self.result is None or self.result.data is not data:
            self.result = None
            self.selected = ()
            self.selected_links = set()

    @property
    def search(self) -> LinkSearch | None:
        return None if self.result is None else self.result.search

    @property
    def names(self) -> list[str]:
        data = self._controller.data
        return data.names if isinstance(data, ManyScans) else []

    @property
    def labels(self) -> list[str]:
        """Each scan's index, and what tells its name from the others."""
        return [f"{index}  {name}" for index, name in enumerate(without_common_ends(self.names))]

    # Scans

    def select(self, scans: Collection[int]) -> None:
        if set(scans) != set(self.selected):
            self.selected = tuple(sorted(scans))
            self.selection_changed.emit()

    @property
    def hidden(self) -> set[int]:
        return set(self._controller.view.settings.hidden or ())

    def set_visible(self, scans: Collection[int], is_visible: bool) -> None:
        hidden = self.hidden - set(scans) if is_visible else self.hidden | set(scans)
        self._controller.view.edit(hidden=tuple(hidden) or None)

    def fix(self, scan: int) -> None:
        self._controller.edit(fixed=scan)

    # Links

    def links_of_selected_scans(self) -> list[Link]:
        """With no scan selected, all."""
        links = [] if self.result is None else self.result.all_links
        return [link for link in links if not self.selected or not set(self.selected).isdisjoint(link.ends)]

    def select_links(self, pairs: Collection[Pair]) -> None:
        self.selected_links = set(pairs)
        self.link_selection_changed.emit()

    def reject(self, pairs: Collection[Pair]) -> None:
        self._edit_set(rejected_links=[*_without(self._controller.settings.rejected_links, pairs), *pairs])

    def restore(self, pairs: Collection[Pair]) -> None:
        self._edit_set(rejected_links=_without(self._controller.settings.rejected_links, pairs))

    # One pair

    def open_pair(self, source: int, target: int) -> None:
        """It starts from what is known of their poses, and otherwise is searched for."""
        pose = None if self.result is None else self.result.pose_between(source, target)
        start = NO_START | {"pose": None if pose is None else pose_setting(pose)}
        self.selected_links = {_ends_of((source, target))}
        self._controller.edit(scan_pair=(source, target), **start)

    def close_pair(self) -> None:
        self._edit_set(scan_pair=None)

    def reject_open_pair(self) -> None:
        self.reject([_ends_of(self._controller.settings.scan_pair)])

    def link_open_pair(self, transform: Array) -> None:
        settings = self._controller.settings
        if abs(scale_of(transform) - 1) > MOST_SCALE_ERROR or settings.motion == "similarity":
            self._controller.notices.say("setting", "A link cannot scale. Choose a motion without a scale.", "warning")
            return
        pair = [_ends_of(settings.scan_pair)]
        given = [*_without(settings.given_links, pair), (*settings.scan_pair, *pose_setting(transform))]
        self._edit_set(given_links=given, rejected_links=_without(settings.rejected_links, pair))

    def _edit_set(self, **values: Any) -> None:
        """An open pair is closed, and the settings that were changed for it end with it."""
        settings = self._controller.settings
        if settings.scan_pair is not None:
            values |= {"scan_pair": None, **NO_START}
            if self.search is not None:
                values |= vars(self.search.settings) | vars(self.search.cleaning)
            elif settings.motion in SCALING_MOTIONS:  # a workspace has reopened at the pair
                values["motion"] = "rigid"
        self._controller.edit(**values)
