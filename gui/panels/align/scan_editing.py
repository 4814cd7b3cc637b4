"""What the user does with many scans: selecting and hiding them, and opening, rejecting and giving their links."""

from collections.abc import Collection, Sequence

import numpy as np
from PySide6.QtCore import QObject, Signal

from voxlume.compute.align.multiway.loading import ManyScans
from voxlume.compute.align.multiway.pipeline import ManyScansResult, Search
from voxlume.compute.align.multiway.result import Link
from voxlume.compute.align.pipeline import PairResult
from voxlume.compute.align.settings import pose_setting
from voxlume.gui.panels.controller import Controller

Ends = Sequence[float]  # it begins with two scans' indices
CLOSED_PAIR = {"scan_pair": None, "pose": None, "pairs": (), "region": None}


def _is_same_pair(first: Ends, second: Ends) -> bool:
    return set(first[:2]) == set(second[:2])


class ScanEditing(QObject):
    """It changes the controller's settings, so all of that is undone and stored as any edit is."""

    selection_changed = Signal()

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self.result: ManyScansResult | None = None  # the last one, which stays while one of its pairs is open
        self.selected: tuple[int, ...] = ()
        self._controller = controller

    def forget_unless_of(self, data: object) -> None:
        if self.result is None or self.result.data is not data:
            self.result = None
            self.selected = ()

    @property
    def search(self) -> Search | None:
        return None if self.result is None else self.result.search

    @property
    def names(self) -> list[str]:
        data = self._controller.data
        return data.names if isinstance(data, ManyScans) else []

    @property
    def links(self) -> list[Link]:
        return [] if self.result is None else self.result.all_links

    def link_between(self, ends: Ends) -> Link | None:
        return next((link for link in self.links if _is_same_pair(link[:2], ends)), None)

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

    def reject(self, pairs: Sequence[Ends]) -> None:
        """A link that was given is dropped too."""
        settings = self._controller.settings
        new = [(int(min(ends[:2])), int(max(ends[:2]))) for ends in pairs]
        rejected = [*self._without(settings.rejected_links, pairs), *new]
        self._edit_links(rejected_links=rejected, given_links=self._without(settings.given_links, pairs))

    def restore(self, pairs: Sequence[Ends]) -> None:
        self._edit_links(rejected_links=self._without(self._controller.settings.rejected_links, pairs))

    def give_open_pair(self) -> None:
        """Its result becomes their link, as it is."""
        controller = self._controller
        if not (controller.require_result() and isinstance(controller.result, PairResult)):
            return
        alignment = controller.result.alignment
        if controller.settings.motion == "similarity" or alignment.scale != 1:
            controller.notices.say("setting", "A link cannot scale. Choose a motion without a scale.", "warning")
            return
        ends = controller.settings.scan_pair
        given = [*self._without(controller.settings.given_links, [ends]), (*ends, *pose_setting(alignment.transform))]
        self._edit_links(given_links=given, rejected_links=self._without(controller.settings.rejected_links, [ends]))

    @staticmethod
    def _without(rows: Sequence[Ends], pairs: Sequence[Ends]) -> list[Ends]:
        return [row for row in rows if not any(_is_same_pair(row, ends) for ends in pairs)]

    def _edit_links(self, **values: object) -> None:
        """An open pair is closed, so that the new adjustment shows."""
        self._controller.edit(**values, **CLOSED_PAIR)

    # One pair

    def open_pair(self, source: int, target: int) -> None:
        """It starts from their link, or else from their poses if they are in one group. Otherwise it is searched for."""
        link = self.link_between((source, target))
        pose = None
        if link is not None and link.status != "rejected":
            pose = link.transform if link.source == source else np.linalg.inv(link.transform)
        elif self.result is not None and len(set(self.result.alignment.groups[[source, target]])) == 1:
            transforms = self.result.alignment.transforms
            pose = np.linalg.inv(transforms[target]) @ transforms[source]
        start = None if pose is None else pose_setting(pose)
        self._controller.edit(**{**CLOSED_PAIR, "scan_pair": (source, target), "pose": start})

    def close_pair(self) -> None:
        self._controller.edit(**CLOSED_PAIR)
