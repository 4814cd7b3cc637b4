"""A plot as plain values, which the window draws and the writers store."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from voxlume.kernels.interface import Array

# They show on a dark ground and on paper.
BLUE = "#4aa8ff"
ORANGE = "#ffa62e"
GRAY = "#8793a5"


class ChartSeries(NamedTuple):
    name: str
    kind: Literal["line", "histogram", "points", "level"]  # a level is a short bar at each point, such as a mean
    x: Array  # of a histogram, the edges of its bins
    y: Array
    colour: str
    labels: Sequence[str] = ()  # of each point, such as its file


class Chart(NamedTuple):
    x_title: str
    y_title: str
    series: Sequence[ChartSeries]
    x_marks: Sequence[float] = ()  # where lines cross it, such as thresholds
    y_marks: Sequence[float] = ()
    categories: Sequence[str] = ()  # the names of the places 0, 1, ... along x, where that is no quantity
    log: bool = False  # both axes are logarithmic
