"""The table of the links between many scans, and the bar above a pair of them that is open."""

import numpy as np
from PySide6.QtWidgets import QWidget

from voxlume.compute.align.multiway.result import Link
from voxlume.compute.align.pipeline import PairResult
from voxlume.gui.panels.align.controller import AlignController
from voxlume.gui.panels.align.scan_editing import ScanEditing
from voxlume.gui.widgets.basics import STRETCH, ElidedLabel, arrange, button
from voxlume.gui.widgets.sortable_table import SortableTable


def _state_of(link: Link) -> str:
    if link.status == "given":
        return f"given by you, {link.grade}"
    return link.grade if link.is_used else link.status


class LinkTable(QWidget):
    """It has the links of the selected scans, or with none selected, all."""

    def __init__(self, many: ScanEditing) -> None:
        super().__init__()
        self._many = many
        self._links: list[Link] = []
        self.table = SortableTable("Links")
        self.table.doubleClicked.connect(self._open)
        self.table.selectionModel().selectionChanged.connect(self._take_selection)
        self._open_button = button("Open", self._open, "The selected link's pair, with its evidence and tools.")
        self._reject = button(
            "Reject", self._reject_or_restore, "Adjust the poses without the selected links, or with them again."
        )
        buttons = arrange(QWidget(), self._open_button, self._reject, STRETCH, down=True, margins=(6, 6), gap=4)
        arrange(self, self.table, buttons, gap=0, grow=self.table)

    def display(self) -> None:
        links = self._links = self._many.links_of_selected_scans()
        selected = self._many.selected_links
        names = np.array(self._many.labels, str)
        columns = {
            "Link from": names[[link.source for link in links]],
            "To": names[[link.target for link in links]],
            "Overlap, %": np.array([round(100 * link.overlap) for link in links], int),
            "Residual": np.array([link.residual for link in links]),
            "Misfit": np.array([link.misfit for link in links]),
            "Fit": np.array(list(map(_state_of, links)), str),
        }
        self.table.display(columns)
        self.table.select(next((index for index, link in enumerate(links) if link.ends in selected), None))
        self._take_selection()

    def _selected(self) -> list[Link]:
        rows = self.table.contents.rows
        return [self._links[rows[index.row()]] for index in self.table.selectionModel().selectedRows()]

    def _are_rejected(self) -> bool:
        return {link.status for link in self._selected()} == {"rejected"}

    def _take_selection(self) -> None:
        if self._links:
            self._many.select_links([link.ends for link in self._selected()])
        self._open_button.setEnabled(len(self._selected()) == 1)
        self._reject.setEnabled(bool(self._selected()))
        self._reject.setText("Restore" if self._are_rejected() else "Reject")

    def _open(self) -> None:
        for link in self._selected()[:1]:
            self._many.open_pair(link.source, link.target)

    def _reject_or_restore(self) -> None:
        change = self._many.restore if self._are_rejected() else self._many.reject
        change([link.ends for link in self._selected()])


class OpenPairBar(QWidget):
    """It shows only while a pair of many scans is open."""

    def __init__(self, controller: AlignController) -> None:
        super().__init__()
        self._controller = controller
        many = controller.many
        self.text = ElidedLabel()
        back = button("All scans", many.close_pair, "Go back, and leave the links as they are (Esc).")
        give = button(
            "Use as link",
            controller.link_open_pair,
            "The pose that shows joins the two scans, and other links give way to it.",
        )
        self._reject = button("Reject link", many.reject_open_pair, "Adjust the poses without it.")
        arrange(self, back, self.text, self._reject, give, margins=(8, 3), grow=self.text)
        self.hide()

    def display(self) -> None:
        pair = self._controller.open_pair
        self.setVisible(pair is not None)
        if pair is None:
            return
        many = self._controller.many
        source, target = (many.labels[index] for index in pair)
        link = None if many.result is None else many.result.link_between(*pair)
        text = f"{source}  on  {target}."
        if link is not None:
            text += f" Their link is {_state_of(link)}."
        result = self._controller.result
        if (
            link is not None
            and link.fits
            and link.status == "found"
            and isinstance(result, PairResult)
            and not result.alignment.trusted
        ):
            text += " Alone they are in doubt, but the other scans agree."
        self.text.setText(text)
        self._reject.setVisible(many.result is None or (link is not None and link.status != "rejected"))
