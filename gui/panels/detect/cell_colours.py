"""The colour in which each cell is drawn: by its gates, by how it compares with the known cells, or by its origin."""

import numpy as np

from voxlume.compute.detect.charts import LEFT_OUT_COLOUR, POSITIVE_COLOUR
from voxlume.compute.detect.pipeline import DetectResult
from voxlume.gui.widgets.colours import GREEN, ORANGE, RED
from voxlume.kernels.interface import Array

DETECTED = "#5fe3ff"
ADDED = "#fff04d"  # like that of the detected, it shows on pink and purple stains too
HIT = GREEN
FALSE = RED
MISSED = ORANGE
POSITIVE = POSITIVE_COLOUR
LEFT_OUT = LEFT_OUT_COLOUR
POLYGON = "#ff7ad9"
SELECTED = "#ffffff"
CELL_COLOURS = (DETECTED, ADDED, HIT, FALSE, POSITIVE, LEFT_OUT, SELECTED)


def cell_colours(result: DetectResult) -> Array:
    """For each centre, an index into CELL_COLOURS."""

    cells = result.cells
    if cells.is_positive is not None:
        holds, if_so, if_not = cells.is_positive, POSITIVE, DETECTED
    elif result.score is not None:
        holds, if_so, if_not = result.score.hit, HIT, FALSE
    else:
        holds, if_so, if_not = np.isfinite(result.detection.scores), DETECTED, ADDED
    # A look-up takes a fifth of the time of `np.where`, and every move of a gate does it.
    colours = np.array([CELL_COLOURS.index(colour) for colour in (if_not, if_so)], np.uint8).take(holds)
    colours[~cells.is_kept] = CELL_COLOURS.index(LEFT_OUT)
    return colours


def centres_by_colour(result: DetectResult) -> dict[str, Array]:
    indices = cell_colours(result)
    centres = result.detection.centres
    # `compress` is much faster than indexing, and every paint of circles does it.
    found = {colour: centres.compress(indices == index, axis=0) for index, colour in enumerate(CELL_COLOURS)}
    return {colour: centres for colour, centres in found.items() if len(centres)}


def missed_centres(result: DetectResult) -> Array:
    """Those of the known cells."""
    return np.zeros((0, 3)) if result.score is None else result.score.missed
