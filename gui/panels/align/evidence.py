"""The plots behind the verdict."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtWidgets import QSizePolicy, QWidget

from voxlume.compute.align.frame_folder import Trajectory
from voxlume.compute.align.preview import COLOURED_REACH
from voxlume.compute.align.result import Alignment
from voxlume.gui.views.plot import Plot
from voxlume.gui.widgets.basics import arrange
from voxlume.gui.widgets.colours import BLUE, GRAY, GREEN
from voxlume.kernels.interface import Array

DISTANCE_BINS = 40
ROOM_ABOVE = 1.05  # times a curve's highest value


def _draw_steps(plot: Plot, values: Sequence[float], colour: str, first_step: int) -> None:
    steps = np.arange(len(values)) + first_step
    plot.draw("steps", steps, np.array(values, float), colour)
    plot.set_ranges((steps[0], steps[-1]), (0, ROOM_ABOVE * max(values)))


class Evidence(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.error = Plot("Error of the pairs", x_title="step", y_title="RMS error")
        self.pairs = Plot("Pairs")
        self.distances = Plot(
            "Distance to the target", left_axis=False, x_title="distance to the target", y_title="points"
        )
        self._step_markers = [self.error.marker(), self.pairs.marker()]
        self._inlier_marker = self.distances.marker()
        for plot in (self.error, self.pairs, self.distances):  # so that they stay equally wide
            plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
        arrange(self, self.error, self.pairs, self.distances, gap=0)

    def clear_results(self, for_pair: bool) -> None:
        """A folder of frames has its overlap in place of the pairs, and no distances."""
        self.pairs.title = "Pairs" if for_pair else "Overlap"
        self.pairs.axis_titles = "step", self.pairs.title.lower()
        self.distances.setVisible(for_pair)
        self._show_steps(True)
        for plot in (self.error, self.pairs, self.distances):
            plot.hide_curves()

    def _show_steps(self, has_steps: bool) -> None:
        self.error.setVisible(has_steps)
        self.pairs.setVisible(has_steps)

    def display_alignment(self, alignment: Alignment) -> None:
        self._show_steps(len(alignment.history) > 1)
        _draw_steps(self.error, [step.rmse for step in alignment.history], BLUE, first_step=0)
        _draw_steps(self.pairs, [step.pairs for step in alignment.history], GREEN, first_step=0)

    def display_trajectory(self, trajectory: Trajectory) -> None:
        _draw_steps(self.error, [step.rmse for step in trajectory.steps], BLUE, first_step=1)
        _draw_steps(self.pairs, [step.overlap for step in trajectory.steps], GREEN, first_step=1)

    def mark(self, step: int) -> None:
        for marker in self._step_markers:
            marker.setValue(step)

    def display_distances(self, distances: Array, inlier_distance: float) -> None:
        end = COLOURED_REACH * inlier_distance
        counts, edges = np.histogram(distances[distances <= end], DISTANCE_BINS, (0, end or 1))
        self.distances.legend = {f"{(distances > end).mean():.0%} off the scale": GRAY}
        self.distances.draw("distances", edges, counts, BLUE)
        self.distances.set_ranges((0, edges[-1]), (0, counts.max()))
        self._inlier_marker.setValue(inlier_distance)
