"""The count, the histogram of scores, and the list of centres."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtWidgets import QWidget

from voxlume.compute.detect.counting import CellCountInBox, MeasuredVoxelMask, count_in_box
from voxlume.compute.detect.outline_scoring import OutlineScore
from voxlume.compute.detect.pipeline import DetectResult
from voxlume.compute.detect.scoring import MatchScore
from voxlume.compute.detect.settings import Box
from voxlume.compute.model.settings import tidy_number
from voxlume.gui.panels.detect.cell_colours import FALSE, HIT, MISSED
from voxlume.gui.views.plot import Plot
from voxlume.gui.widgets.basics import STRETCH, arrange, format_number, label
from voxlume.gui.widgets.colours import BLUE, GRAY
from voxlume.gui.widgets.table import Table
from voxlume.kernels.interface import Array

COUNTING = "Counting…"

SCORE_BINS = 40
SCORE_DECIMALS = 3
PLOT_HEIGHT = 112  # pixels

# The histogram ends at three times the 90th percentile, so that a few bright specks do not squeeze the cells together.
TYPICAL_QUANTILE = 0.9
MOST_ABOVE_TYPICAL = 3
END_MARGIN = 1.05


def highest_plotted(scores: Array) -> float:
    if not len(scores):
        return 1.0
    return END_MARGIN * float(min(scores.max(), MOST_ABOVE_TYPICAL * np.quantile(scores, TYPICAL_QUANTILE)))


def _density_in_words(count: CellCountInBox, unit: str, is_flat: bool) -> str:
    """For a number that can be read, micrometres become millimetres, and pixels count by the million."""
    size = count.size
    measure = f"{unit}{'²' if is_flat else '³'}"
    if unit == "µm":
        size /= 1000 ** (2 if is_flat else 3)
        measure = measure.replace("µm", "mm")
    elif unit == "px":
        size /= 1e6
        measure = f"million {'pixels' if is_flat else 'voxels'}"
    density = format_number(count.cells / size, 3) if size > 0 else "–"
    return f"{density} per {measure}"


class Results(QWidget):
    def __init__(self, rows: Sequence[QWidget], set_threshold: Callable[[float], object]) -> None:
        super().__init__()
        self.count = label(style="figure")
        self.details = label(style="dim", wrap=True)

        # Against the known cells
        self.classes = {colour: label() for colour in (HIT, FALSE, MISSED)}
        for colour, class_label in self.classes.items():
            class_label.setStyleSheet(f"border: none; border-left: 4px solid {colour}")
        self.accuracy = label(wrap=True)
        classes = arrange(QWidget(), *self.classes.values(), STRETCH, gap=10)
        self._scored = arrange(QWidget(), classes, self.accuracy, down=True, gap=1)
        self._scored.hide()

        self.plot = Plot("Scores", left_axis=False)
        self.plot.setFixedHeight(PLOT_HEIGHT)
        self.plot.legend = {"left out": GRAY, "kept": BLUE}
        self._threshold_line = self.plot.marker(lambda value: set_threshold(tidy_number(max(value, 0))))
        self.table = Table("Centres")

        heading = arrange(QWidget(), self.count, self.details, self._scored, down=True, margins=(12, 8), gap=2)
        controls = arrange(QWidget(), *rows, down=True, margins=(12, 6))
        arrange(self, heading, self.plot, controls, self.table, down=True, gap=0, grow=self.table)

    def clear_results(self) -> None:
        self.count.setText(COUNTING)
        self.details.clear()
        self._scored.hide()
        self.plot.hide_curves()
        self.table.display({})

    def stop_counting(self) -> None:
        if self.count.text() == COUNTING:
            self.count.setText("Not counted")

    def display(self, result: DetectResult, counted_all: bool) -> None:
        detection = result.detection
        count = len(detection.centres)
        self.count.setText(f"{count:,} {'cell' if count == 1 else 'cells'}" if counted_all else COUNTING)
        self._plot_scores(result.candidates.scores, detection.threshold)
        self._scored.setVisible(result.score is not None)
        if result.score is not None:
            self._display_score(result.score, result.outline_score)
        z, y, x = detection.centres.T.round(1)
        places = {"y": y, "x": x} if result.data.is_flat else {"z": z, "y": y, "x": x}
        self.table.display({"cell": np.arange(1, count + 1), **places, "score": detection.scores.round(SCORE_DECIMALS)})

    def display_details(self, result: DetectResult, box: Box | None, measured: MeasuredVoxelMask, unit: str) -> None:
        detection = result.detection
        lines = []
        if len(detection.centres):
            lines.append(f"{detection.polarity.capitalize()}, of radius {format_number(detection.radius, 3)} {unit}")
        count = count_in_box(result, box, measured)
        if box is not None:
            lines.append(f"In the box: {count.cells:,}")
        lines.append(_density_in_words(count, unit, result.data.is_flat))
        if result.settings.added or result.settings.removed:
            lines.append(f"{len(result.settings.added)} added, {len(result.settings.removed)} removed by hand")
        self.details.setText("\n".join(lines))

    def _plot_scores(self, scores: Array, threshold: float) -> None:
        """The heights are square roots, since the chance peaks far outnumber the cells."""
        end = highest_plotted(scores)
        edges = np.linspace(0, end or 1, SCORE_BINS + 1)
        is_kept = scores >= threshold
        tallest = 0.0
        for name, chosen in (("left out", ~is_kept), ("kept", is_kept)):
            counts, _ = np.histogram(scores[chosen].clip(max=end), edges)
            self.plot.draw(name, edges, np.sqrt(counts), self.plot.legend[name])
            tallest = max(tallest, math.sqrt(counts.max()))
        self.plot.set_ranges((0, end), (0, tallest))
        if not self._threshold_line.moving:
            self._threshold_line.setValue(min(threshold, end))

    def _display_score(self, score: MatchScore, outline_score: OutlineScore | None) -> None:
        self.classes[HIT].setText(f"{score.hit.sum()} hits")
        self.classes[FALSE].setText(f"{(~score.hit).sum()} false")
        self.classes[MISSED].setText(f"{len(score.missed)} missed")
        lines = [f"F1 {score.f1:.3f}, precision {score.precision:.2f}, recall {score.recall:.2f}"]
        if outline_score is not None:
            lines.append(f"Outline F1 {outline_score.f1:.3f}")
        self.accuracy.setText("\n".join(lines))
