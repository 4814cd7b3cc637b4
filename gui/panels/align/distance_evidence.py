"""The histogram of the signed distances, in which the colours' limits are dragged, beside their statistics."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from voxlume.compute.align.distances.measuring import Distances
from voxlume.compute.model.settings import tidy_number
from voxlume.gui.panels.align.distance_map import ShownDistances
from voxlume.gui.views.plot import Plot, style_marker
from voxlume.gui.widgets.basics import arrange, format_number, label
from voxlume.gui.widgets.colours import BLUE, GRAY, RED

BINS = 120
REACH = 2  # automatic limits, to which the histogram extends on either side
LEAST_LIMIT = 0.005  # of that reach
DIGITS = 3


def describe_distances(distances: Distances, unit: str) -> str:
    statistics = distances.statistics
    if not statistics.measured:
        return "No distance could be measured. Try a larger cylinder."

    def length(value: float) -> str:
        return f"{format_number(value, DIGITS)} {unit}".strip()

    def percentiles(*shares: int) -> str:
        return ",   ".join(f"P{share} {format_number(statistics.percentiles[share], DIGITS)}" for share in shares)

    lines = [
        f"Mean {length(statistics.mean)}, deviation {length(statistics.deviation)}",
        f"Median {length(statistics.percentiles[50])}",
        percentiles(5, 25, 75, 95),
        f"{statistics.share_within(distances.tolerance):.1%} within ±{length(distances.tolerance)}",
    ]
    if distances.comparison.cylinder_radius is not None:  # to a mesh every point has an exact distance
        lines.append(f"{statistics.measured:.1%} measured, and {statistics.significant:.1%} of those significant")
    return "\n".join(lines)


class DistanceEvidence(QWidget):
    def __init__(self, set_limit: Callable[[float], object]) -> None:
        super().__init__()
        self._set_limit = set_limit
        self._reach = 1.0
        self.plot = Plot(
            "Signed distance, with logarithmic counts",
            left_axis=False,
            x_title="signed distance",
            y_title="log10(1 + points)",
        )
        self.markers = [self.plot.marker(self._drag_limit) for _ in range(2)]
        for marker, colour in zip(self.markers, (BLUE, RED), strict=True):
            style_marker(marker, colour)
        self.statistics = label()
        self.statistics.setContentsMargins(10, 0, 10, 0)
        self.statistics.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        arrange(self, self.plot, self.statistics, gap=0, grow=self.plot)

    def _drag_limit(self, distance: float) -> None:
        self._set_limit(min(tidy_number(max(abs(distance), LEAST_LIMIT * self._reach)), self._reach))

    def display(self, shown: ShownDistances, limit: float, unit: str) -> None:
        self._reach = max(REACH * shown.automatic_limit, limit)
        ordered = shown.distances.statistics.ordered
        edges = np.linspace(-self._reach, self._reach, BINS + 1, dtype=np.float32)
        counts = np.diff(ordered.searchsorted(edges))
        heights = np.log10(1 + counts)
        self.plot.legend = {f"{1 - counts.sum() / (len(ordered) or 1):.1%} off the scale": GRAY} if len(ordered) else {}
        self.plot.draw("distances", edges, heights, GRAY)
        self.plot.set_ranges((-self._reach, self._reach), (0, heights.max()))
        for marker, position in zip(self.markers, (-limit, limit), strict=True):
            marker.setValue(position)
        self.statistics.setText(describe_distances(shown.distances, unit))

    def clear(self) -> None:
        self.plot.legend = {}
        self.plot.hide_curves()
        self.statistics.clear()
