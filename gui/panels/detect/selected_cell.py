"""The selected cell, which the picture, the table and the plot all mark, and which each of them can choose."""

import numpy as np
from PySide6.QtCore import QPointF

from voxlume.gui.panels.detect.controller import DetectController
from voxlume.gui.panels.detect.results import Results
from voxlume.gui.panels.detect.tools import Tools
from voxlume.gui.panels.detect.viewer import Viewer
from voxlume.gui.views.panes import Pane


class SelectedCell:
    """It goes by its id, so that it stays selected whatever the threshold and the edits do to the others."""

    def __init__(self, controller: DetectController, viewer: Viewer, results: Results, tools: Tools) -> None:
        self._controller = controller
        self._viewer = viewer
        self._results = results
        self._tools = tools
        self.clear()
        results.cell_chosen.connect(self._go_to)
        viewer.slices.clicked.connect(self._select_at)

    def clear(self) -> None:
        self._time = 0
        self._id: int | None = None
        self._is_awaited = False  # the crosshair is to go to it, once its time point's cells have come

    @property
    def _shown_time(self) -> int:
        return int(self._controller.state.sources[0].options.time)

    def _select_at(self, pane: Pane, at: QPointF) -> None:
        result = self._controller.result
        self.clear()
        centre = None if result is None else self._tools.cell_at(pane, at)
        if result is not None and centre is not None:
            row = (result.detection.centres == centre).all(axis=1).argmax()
            self._time = self._shown_time
            self._id = int(result.cells.columns["id"][row])
        self.mark(scroll=True)
        self._viewer.refresh()

    def _go_to(self, time: int, cell_id: int) -> None:
        self._time = time
        self._id = cell_id
        self._is_awaited = True
        self._controller.view.edit(three_d=False)
        if time != self._shown_time:
            self._controller.inputs.choose_part("time", time)
        self.mark(scroll=True)

    def _row(self) -> int | None:
        """In the table of the result on screen."""
        controller = self._controller
        shows_its_time = self._time == self._shown_time and controller.loader.has(controller.state.sources)
        if self._id is None or controller.result is None or not shows_its_time:
            return None
        rows = np.flatnonzero(controller.result.cells.columns["id"] == self._id)
        return int(rows[0]) if rows.size else None

    def mark(self, scroll: bool = False) -> None:
        """After any of the three has been filled anew."""
        row = self._row()
        self._viewer.outlines.selected = row
        self._results.mark(self._time, self._id, row, scroll)
        if row is not None and self._is_awaited and self._controller.result is not None:
            self._is_awaited = False
            self._viewer.slices.go_to(self._controller.result.detection.centres[row])
