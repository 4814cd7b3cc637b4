"""Scoring the peaks of the learned votes, from 0 to 1.

A peak's *certainty* is the network's centre score, lowered where it has few votes. It depends on the peak's
surroundings alone. Its *score* is that certainty, lowered where it is much fainter than the volume's clear cells, as
haze and things out of focus are.

The numbers here are tuned.
"""

from typing import NamedTuple

import numpy as np

from voxlume.kernels.interface import Array

# Radii, by the number of dimensions: with fewer votes than a cell of this size, the certainty falls with their root.
# In 3-D, a cell of half the typical radius spans so few voxels of the grid that it loses many of its votes.
FULL_VOTE_RADIUS = {2: 0.5, 3: 0.35}
LEAST_CERTAINTY = 0.1  # of a candidate

CLEAR_CERTAINTY = 0.6  # peaks from here on show how bright a typical cell is
FULL_BRIGHTNESS = 0.4  # of a typical cell's: below it, the score falls with the root of the brightness...
LEAST_BRIGHTNESS_FACTOR = 0.55  # ...but no further than this, so that a certain cell stays however faint it is

AUTOMATIC_THRESHOLD = 0.4


def logistic(logits: Array) -> Array:
    """On the host or the device. In this form it cannot overflow."""
    shares: Array = 0.5 + 0.5 * np.tanh(logits / 2)
    return shares


def certainties(centre_logits: Array, votes: Array, dimensions: int) -> Array:
    """`votes` are shares of a typical cell's."""
    full_vote = FULL_VOTE_RADIUS[dimensions] ** dimensions
    return np.asarray(logistic(centre_logits) * np.sqrt(np.minimum(votes / full_vote, 1)))


class LearnedPeaks(NamedTuple):
    """The peaks that may be cells, on the host."""

    positions: Array  # (N, 3), in the source's voxels
    on_grid: Array  # (N, 3), in the whole grid's voxels
    indices: Array  # the flat index of each in the whole grid, which tells it from all others
    certainty: Array
    brightness: Array  # in the normalised image

    def in_grid_order(self, is_kept: Array | None = None) -> "LearnedPeaks":
        """By their indices, so that the order does not depend on how they were found."""
        order = np.argsort(self.indices)
        if is_kept is not None:
            order = order[is_kept[order]]
        return LearnedPeaks(*(column.take(order, axis=0) for column in self))

    def scores(self) -> Array:
        """For the peaks of a whole volume."""
        clear_brightness = self.brightness[self.certainty >= CLEAR_CERTAINTY]
        typical = float(np.median(clear_brightness)) if clear_brightness.size else 0.0
        if typical <= 0:
            return self.certainty
        shares = self.brightness / (FULL_BRIGHTNESS * typical)
        return np.asarray(self.certainty * np.sqrt(shares.clip(LEAST_BRIGHTNESS_FACTOR**2, 1)))
