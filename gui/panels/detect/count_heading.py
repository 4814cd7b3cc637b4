"""The count in words: how many cells there are, how many are positive, and how they compare with the known ones."""

from collections.abc import Iterator, Mapping
from typing import Any

from PySide6.QtWidgets import QLabel, QWidget

from voxlume.compute.detect.cell_table import POLYGON_PREFIX
from voxlume.compute.detect.counting import CellCountInBox, MeasuredVoxelMask, count_in_box
from voxlume.compute.detect.edits import edits_at
from voxlume.compute.detect.outline_scoring import OutlineScore
from voxlume.compute.detect.pipeline import DetectResult
from voxlume.compute.detect.scoring import MatchScore
from voxlume.compute.detect.settings import AXES, Box, DetectJobSettings
from voxlume.gui.panels.detect.cell_colours import FALSE, HIT, MISSED, POSITIVE
from voxlume.gui.panels.detect.gate_edits import gates_of
from voxlume.gui.widgets.basics import STRETCH, arrange, format_number, label

COUNTING = "Counting…"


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


def _leaves_out_by_place(settings: DetectJobSettings) -> bool:
    """Then the cells are not those of the whole area, and have no density in it."""
    return any(
        gate.column in (*AXES, "border") or gate.column.startswith(POLYGON_PREFIX)
        for gate in gates_of(settings, "leave_out")
    )


def _share_in_words(part: int, whole: int) -> str:
    """Such as "38 of 166 positive (23%)". A share that would round to none or all gets more digits."""
    text = f"{part:,} of {whole:,} positive"
    if not whole:
        return text
    percent = 100 * part / whole
    is_near_an_end = 0 < percent < 1 or 99 < percent < 100
    return f"{text} ({percent:.{2 if is_near_an_end else 0}f}%)"


def _marked_label(colour: str) -> QLabel:
    widget = label()
    widget.setStyleSheet(f"border: none; border-left: 4px solid {colour}")
    return widget


class CellCountHeading(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.count = label(style="figure")
        self.positive = _marked_label(POSITIVE)
        self.details = label(style="dim", wrap=True)

        # Against the known cells
        self.classes = {colour: _marked_label(colour) for colour in (HIT, FALSE, MISSED)}
        self.accuracy = label(wrap=True)
        classes = arrange(QWidget(), *self.classes.values(), STRETCH, gap=10)
        self._scored = arrange(QWidget(), classes, self.accuracy, down=True, gap=1)
        arrange(self, self.count, self.positive, self.details, self._scored, down=True, margins=(12, 7), gap=2)
        self.positive.hide()
        self._scored.hide()

    def clear_results(self, same_files: bool) -> None:
        """For another time point the lines stay, so that what lies below them does not jump."""
        self.count.setText(COUNTING)
        self.positive.setText("–")
        self.details.setText("\n" * self.details.text().count("\n") if same_files else "")
        self._scored.hide()

    def stop_counting(self) -> None:
        if self.count.text() == COUNTING:
            self.count.setText("Not counted")

    def display(
        self, result: DetectResult, counted_all: bool, box: Box | None, measured: MeasuredVoxelMask, unit: str
    ) -> None:
        counts = result.cells.counts()
        count = counts["count"]
        awaits_gates = result.settings.leave_out and not result.cells.is_measured
        self.count.setText(
            f"{count:,} {'cell' if count == 1 else 'cells'}" if counted_all and not awaits_gates else COUNTING
        )
        self.positive.setVisible(bool(result.settings.positive))
        self.positive.setText(_share_in_words(counts["positive"], count) if "positive" in counts else "–")
        self.details.setText("\n".join(_details(result, counts, box, measured, unit)))
        self._scored.setVisible(result.score is not None)
        if result.score is not None:
            self._display_score(result.score, result.outline_score)

    def _display_score(self, score: MatchScore, outline_score: OutlineScore | None) -> None:
        self.classes[HIT].setText(f"{score.hit.sum()} hits")
        self.classes[FALSE].setText(f"{(~score.hit).sum()} false")
        self.classes[MISSED].setText(f"{len(score.missed)} missed")
        lines = [f"F1 {score.f1:.3f}, precision {score.precision:.2f}, recall {score.recall:.2f}"]
        if outline_score is not None:
            lines.append(f"Outline F1 {outline_score.f1:.3f}")
        self.accuracy.setText("\n".join(lines))


def _details(
    result: DetectResult, counts: Mapping[str, Any], box: Box | None, measured: MeasuredVoxelMask, unit: str
) -> Iterator[str]:
    detection = result.detection
    cells = result.cells
    if len(detection.centres):
        yield f"{detection.polarity.capitalize()}, of radius {format_number(detection.radius, 3)} {unit}"
    in_box = count_in_box(result, box, measured)
    if box is not None:
        yield f"In the box: {in_box.cells:,}"
    if not _leaves_out_by_place(result.settings):
        yield _density_in_words(in_box, unit, result.data.is_flat)
    for number in range(1, len(result.settings.polygon) + 1):
        inside = counts[f"in_{POLYGON_PREFIX}{number}"]
        if cells.is_positive is not None:
            is_inside = cells.columns[f"{POLYGON_PREFIX}{number}"]
            inside = _share_in_words(int((cells.is_positive & is_inside).sum()), inside)
        yield f"In polygon {number}: {inside}"
    if result.settings.leave_out:
        yield f"{counts.get('left_out', 0):,} left out by gates"
    added, removed = edits_at(result.settings, result.data.stack.time)
    if len(added) or len(removed):
        yield f"{len(added)} added, {len(removed)} removed by hand"
