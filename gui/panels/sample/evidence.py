"""How well the samples cover the cloud: by their count, and beside other ways of sampling."""

from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtWidgets import QWidget

from voxlume.compute.sample.compare import Coverage
from voxlume.compute.sample.preview import METHODS, RadiusCurve
from voxlume.gui.views.plot import Plot
from voxlume.gui.widgets.basics import arrange, button
from voxlume.gui.widgets.colours import BLUE
from voxlume.gui.widgets.table import Table

MOST_CURVES = 16  # more could not be told apart
ROOM_AT_THE_END = 1.2  # times the largest count, so that the marker shows there
TABLE_WIDTH_IN_LINES = 27


class Evidence(QWidget):
    def __init__(self, compare: Callable[[], object]) -> None:
        super().__init__()
        self.plot = Plot("Covering radius by count", log=True, x_title="samples", y_title="covering radius")
        self._marker = self.plot.marker()
        self.table = Table("Comparison")
        self.table.setMinimumWidth(TABLE_WIDTH_IN_LINES * self.fontMetrics().height())
        self.compare = button("Compare with random and voxel grid", compare)
        comparison = arrange(QWidget(), self.table, self.compare, down=True, margins=(8, 4))
        arrange(self, self.plot, comparison, gap=0, grow=self.plot)

    def display_curves(self, curves: Sequence[RadiusCurve]) -> None:
        self.plot.hide_curves()
        for number, curve in enumerate(curves[:MOST_CURVES]):
            self.plot.draw(f"cloud {number}", curve.counts, curve.radii, BLUE)
        most = max(curve.counts[-1] for curve in curves)
        radii = np.concatenate([curve.radii for curve in curves])
        largest = radii.max() or 1
        smallest = radii[radii > 0].min(initial=largest)  # a logarithmic axis has no zero
        self.plot.set_ranges((1, ROOM_AT_THE_END * most), (smallest, largest))

    def mark(self, count: int) -> None:
        self._marker.setValue(np.log10(count))

    def display_comparison(self, coverages: Sequence[Coverage], can_ask: bool) -> None:
        """Without coverages, the table has dashes."""
        rows = np.array(coverages) if coverages else np.full((len(METHODS), len(Coverage._fields)), np.nan)
        samples, radii, gaps = rows.T
        self.table.display(
            {"": list(METHODS.values()), "Samples": samples, "Covering radius": radii, "Smallest gap": gaps}
        )
        self.compare.setVisible(can_ask)
