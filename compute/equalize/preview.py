"""The part of the result that is on screen, and a slice's histograms before and after.

Both come from the pipeline's own stages, so they are exactly what `pipeline.run` gives for those pixels.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from voxlume.compute.equalize.equalizer import Equalizer, Transfer
from voxlume.compute.equalize.histograms import HistogramScope
from voxlume.compute.equalize.picture import Encoding
from voxlume.compute.equalize.pipeline import EqualizeInput, EqualizeStages
from voxlume.compute.equalize.settings import EqualizeJobSettings
from voxlume.compute.equalize.time_lapse import counted_input
from voxlume.compute.io.channel_values import IntensityRescale
from voxlume.compute.runtime.backends import host
from voxlume.compute.runtime.engine import Engine
from voxlume.kernels.interface import Array, Window

PLOTTED_BINS = 256

Span = tuple[float, float]


class Preview(NamedTuple):
    rows_and_columns: tuple[slice, slice]
    before: Array
    after: Array
    before_span: Span  # the values to be shown as black and as white
    after_span: Span
    full_span: Span  # all values of the type, for alpha


class Histogram(NamedTuple):
    edges: Array
    counts: Array  # (channels, bins)
    clipped: float  # the share of values at either end of the type's range
    entropy: float  # in bits
    lowest: float  # these four are of the values that occur, in their real units
    highest: float
    mean: float
    deviation: float


class Curve(NamedTuple):
    values: Array
    heights: Array


class Statistics(NamedTuple):
    before: Histogram
    after: Histogram
    transfer_curve: Curve | None  # the share of the output range that each value gets
    # For a stretch, by plane: the values that become black and white...
    stretch_ends: Mapping[int, Span]
    percentiles: Curve | None  # ...and with one plane, the percentage of the counted pixels at or below each value


def _displayed_levels(equalizer: Equalizer, scope: HistogramScope) -> tuple[int, int]:
    """The used range of 16-bit data, which often fills a small part of its type. Otherwise the whole range."""
    encoding = scope.encoding
    everything = HistogramScope(scope.slices, encoding)
    if encoding.top == 255 or encoding.rule == "binned" or equalizer.is_widened(everything):
        return 0, encoding.top
    low, high = equalizer.used_range(everything)
    return (low, high) if high > low else (0, encoding.top)


def preview(
    data: EqualizeInput,
    settings: EqualizeJobSettings,
    index: int,
    rows_and_columns: tuple[slice, slice],
    engine: Engine,
) -> Preview:
    """Of these rows and columns of slice `index`."""
    data, index = counted_input(data, settings, index)
    stages = EqualizeStages(data, engine)
    equalizer = stages.equalizer
    transfer = stages.transfer(settings, index)
    rows, columns = rows_and_columns
    window = Window(rows.start, columns.start, rows.step)
    after = host(equalizer.render(transfer, equalizer.pixels(index)[rows, columns], window))
    before = data.picture.slices[index][rows, columns]

    encoding = transfer.scope.encoding
    low, high = map(encoding.value_of, _displayed_levels(equalizer, transfer.scope))
    strength = transfer.strength if transfer.tables else 0
    after_span = low + strength * (transfer.output.low - low), high + strength * (transfer.output.high - high)
    return Preview(rows_and_columns, before, after, (low, high), after_span, (encoding.low, encoding.high))


def _histogram(counts: Array, encoding: Encoding, low: int, high: int, scale: IntensityRescale) -> Histogram:
    """From the counts of every level, for plotting the levels `low` to `high`."""
    bin_width = -(-(high - low + 1) // PLOTTED_BINS)
    bin_starts = np.arange(low, high + 1, bin_width)
    binned = np.add.reduceat(counts[:, : high + 1], bin_starts, axis=1)
    edges = encoding.value_of(np.append(bin_starts, bin_starts[-1] + bin_width) - 0.5)

    shares = counts.sum(axis=0) / max(counts.sum(), 1)
    clipped = float(shares[0] + shares[-1])
    present = shares[shares > 0]
    entropy = float(-(present * np.log2(present)).sum())
    levels = np.flatnonzero(shares > 0)
    if not levels.size:
        return Histogram(scale.real(edges), binned, clipped, entropy, *[np.nan] * 4)
    mean_level = float(present @ levels)
    spread = np.sqrt(present @ (levels - mean_level) ** 2)
    lowest, highest, mean, above = scale.real(
        encoding.value_of(np.array((levels[0], levels[-1], mean_level, mean_level + spread)))
    )
    return Histogram(scale.real(edges), binned, clipped, entropy, lowest, highest, mean, above - mean)


def _transfer_curve(transfer: Transfer, low: int, high: int, scale: IntensityRescale) -> Curve:
    """The mean over the channels' tables, and for CLAHE over the tiles'."""
    encoding = transfer.scope.encoding
    levels = np.linspace(low, high, PLOTTED_BINS).astype(int)
    tables = [host(table) for table in transfer.tables.values()]
    entries = levels
    tiling = transfer.tiling
    if tiling is not None:
        tables = [table.reshape(-1, table.shape[-1]).mean(axis=0) for table in tables]
        entries = ((levels - tiling.low) * tiling.bins // tiling.span).clip(0, tiling.bins - 1)
    mapped = np.mean([table[entries] for table in tables], axis=0) / encoding.top
    unchanged = np.linspace(0, 1, PLOTTED_BINS)
    heights = transfer.strength * mapped + (1 - transfer.strength) * unchanged
    return Curve(scale.real(encoding.value_of(levels)), heights)


def _percentiles(equalizer: Equalizer, transfer: Transfer) -> Curve:
    counts = sum(host(equalizer.counts(transfer.scope, plane)) for plane in transfer.tables)
    cumulative = np.cumsum(counts)
    values = transfer.scope.encoding.value_of(np.arange(len(cumulative)))
    return Curve(equalizer.picture.scale.real(values), 100 * cumulative / max(cumulative[-1], 1))


def statistics(
    data: EqualizeInput, settings: EqualizeJobSettings, index: int, step: int, shown: Sequence[bool], engine: Engine
) -> Statistics:
    """Of the counted pixels of slice `index`, taking every `step`th row and column. Only the `shown` channels count."""
    data, index = counted_input(data, settings, index)
    scale = data.picture.scale
    stages = EqualizeStages(data, engine)
    equalizer = stages.equalizer
    transfer = stages.transfer(settings, index)
    scope = transfer.scope

    top, left, height, width = scope.region or (0, 0, *data.picture.shape[:2])
    part = np.s_[top : top + height : step, left : left + width : step]
    before = equalizer.pixels(index)[part]
    after = equalizer.render(transfer, before, Window(top, left, step))
    whole_mask = equalizer.mask(index, scope._replace(region=None))
    mask = None if whole_mask is None else whole_mask[part]

    def counted(values: Array, encoding: Encoding) -> Array:
        levels = encoding.encode(equalizer.xp, values)
        channels = range(data.picture.colours)
        counts = np.array([host(equalizer.count_levels(levels, channel, mask)) for channel in channels])
        return counts if all(shown) else counts * np.array(shown)[:, None]

    low, high = _displayed_levels(equalizer, scope)
    if any(shown) and not all(shown):  # a dim channel then fills the plot
        counts = sum(
            host(equalizer.counts(scope.unrestricted(), channel)) for channel in np.flatnonzero(shown).tolist()
        )
        present = np.flatnonzero(counts)
        if present.size and max(low, present[0]) < min(high, present[-1]):
            low, high = max(low, int(present[0])), min(high, int(present[-1]))
    ends = {}
    for plane in transfer.tables if settings.method == "stretch" else ():
        black, white = scale.real(scope.encoding.value_of(np.array(equalizer.stretch_ends(scope, settings, plane))))
        ends[plane] = float(black), float(white)
    return Statistics(
        _histogram(counted(before, scope.encoding), scope.encoding, low, high, scale),
        _histogram(counted(after, transfer.output), transfer.output, 0, scope.encoding.top, IntensityRescale()),
        _transfer_curve(transfer, low, high, scale)
        if len(transfer.tables) == 1 or (transfer.tables and not ends)
        else None,
        ends,
        _percentiles(equalizer, transfer) if len(ends) == 1 else None,
    )
