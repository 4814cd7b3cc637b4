"""The colour in which each cell is drawn: by where it came from, or by how it compares with the known cells."""

import numpy as np

from voxlume.compute.detect.pipeline import DetectResult
from voxlume.gui.widgets.colours import GREEN, ORANGE, RED
from voxlume.kernels.interface import Array

DETECTED = "#5fe3ff"
ADDED = "#fff04d"  # like that of the detected, it shows on pink and purple stains too
HIT = GREEN
FALSE = RED
MISSED = ORANGE
CELL_COLOURS = (DETECTED, ADDED, HIT, FALSE)


def cell_colours(result: DetectResult) -> Array:
    """For each centre, an index into CELL_COLOURS."""
    index = CELL_COLOURS.index
    if result.score is not None:
        return np.where(result.score.hit, index(HIT), index(FALSE))
    return np.where(np.isfinite(result.detection.scores), index(DETECTED), index(ADDED))


def centres_by_colour(result: DetectResult) -> dict[str, Array]:
    """With the known cells that were missed."""
    indices = cell_colours(result)
    centres = result.detection.centres
    # `compress` is much faster than indexing, and every paint of circles does it.
    found = {colour: centres.compress(indices == index, axis=0) for index, colour in enumerate(CELL_COLOURS)}
    if result.score is not None:
        found[MISSED] = result.score.missed
    return {colour: centres for colour, centres in found.items() if len(centres)}
