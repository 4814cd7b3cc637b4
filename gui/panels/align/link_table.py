"""The table of the links between many scans, and the bar above a pair of them that is open."""

import numpy as np
from PySide6.QtWidgets import QWidget

from voxlume.compute.align.multiway.result import Link
from voxlume.gui.panels.align.controller import AlignController
from voxlume.gui.panels.align.scan_colours import fit_of
from voxlume.gui.panels.align.scan_editing import ScanEditing
from voxlume.gui.widgets.basics import STRETCH, ElidedLabel, arrange, button
from voxlume.gui.widgets.sortable_table import SortableTable


def _state_of(link: Link) -> str:
    if link.status == "found":
        return fit_of(link)
    return "given by you" if link.status == "given" else link.status


class LinkTable(QWidget):
    """It has the links of the selected scans, or with none selected, all."""

    def __init__(self, many: ScanEditing) -> None:
        super().__init__()
        self._many = many
        self._links: list[Link] = []
        self.table = SortableTable("Links")
        self.table.doubleClicked.connect(self._open)
        self.table.selectionModel().selectionChanged.connect(self._enable_buttons)
        self._open_button = button("Open", self._open, "The selected link's pair, with its evidence and tools.")
        self._reject = button(
            "Reject", self._reject_or_restore, "Adjust the poses without the selected links, or with them again."
        )
        buttons = arrange(QWidget(), self._open_button, self._reject, STRETCH, down=True, margins=(6, 6), gap=4)
        arrange(self, self.table, buttons, gap=0, grow=self.table)

    def display(self) -> None:
        selected = set(self._many.selected)
        links = self._links = [link for link in self._many.links if not selected or not selected.isdisjoint(link[:2])]
        names = np.array([f"{index}  {name}" for index, name in enumerate(self._many.names)], str)
        columns = {
            "Link from": names[[link.source for link in links]],
            "To": names[[link.target for link in links]],
            "Overlap, %": np.array([round(100 * link.overlap) for link in links], int),
            "Residual": np.array([link.residual for link in links]),
            "Misfit": np.array([link.misfit for link in links]),
            "Fit": np.array(list(map(_state_of, links)), str),
        }
        self.table.display(columns)
        self._enable_buttons()

    def _selected(self) -> list[Link]:
        rows = self.table.contents.rows
        return [self._links[rows[index.row()]] for index in self.table.selectionModel().selectedRows()]

    def _are_rejected(self) -> bool:
        return {link.status for link in self._selected()} == {"rejected"}

    def _enable_buttons(self) -> None:
        self._open_button.setEnabled(len(self._selected()) == 1)
        self._reject.setEnabled(bool(self._selected()))
        self._reject.setText("Restore" if self._are_rejected() else "Reject")

    def _open(self) -> None:
        for link in self._selected()[:1]:
            self._many.open_pair(link.source, link.target)

    def _reject_or_restore(self) -> None:
        change = self._many.restore if self._are_rejected() else self._many.reject
        change([link[:2] for link in self._selected()])


class OpenPairBar(QWidget):
    """It shows only while a pair of many scans is open."""

    def __init__(self, controller: AlignController) -> None:
        super().__init__()
        self._controller = controller
        many = controller.many
        self.text = ElidedLabel()
        back = button("All scans", many.close_pair, "Go back, and leave the links as they are.")
        give = button("Use as link", many.give_open_pair, "This pose joins the two scans, and is never doubted.")
        self._reject = button(
            "Reject link", lambda: many.reject([controller.settings.scan_pair]), "Adjust the poses without it."
        )
        arrange(self, back, self.text, self._reject, give, margins=(8, 3), grow=self.text)
        self.hide()

    def display(self) -> None:
        pair = self._controller.open_pair
        self.setVisible(pair is not None)
        if pair is None:
            return
        many = self._controller.many
        source, target = (many.names[index] for index in pair)
        link = many.link_between(pair)
        state = "" if link is None else f" Their link: {_state_of(link)}."
        self.text.setText(f"{source} on {target}.{state} The verdict below knows only these two.")
        self._reject.setVisible(many.result is None or (link is not None and link.status != "rejected"))
