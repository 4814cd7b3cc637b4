"""Contrast-limited adaptive equalization, in OpenCV's float32 arithmetic.

For 8-bit images the four tables around a cell are packed into one 32-bit word for each level. A row then takes one
look-up a pixel, and the blend that follows is plain arithmetic that the compiler vectorises.
"""

import numpy as np

from voxlume.kernels.cpu.histogram import count_into
from voxlume.kernels.cpu.pixels import levels_of, map_levels
from voxlume.kernels.cpu.runtime import in_parallel, inline, kernel
from voxlume.kernels.interface import UNIT_GAIN, Array, Tiling, Window

f32 = np.float32
TASK_PIXELS = 1 << 16  # small tiles are counted several to a task, to pay for handing it out
TASK_BINS = 1 << 18  # and likewise their tables


def _mirrored(start: int, stop: int, length: int) -> Array | slice:
    """Indices from `start` to `stop`, reflected at the end as by OpenCV's BORDER_REFLECT_101."""
    if stop <= length:
        return slice(start, stop)
    period = max(2 * length - 2, 1)
    folded = np.arange(start, stop) % period
    return np.minimum(folded, period - folded)


def _tile(image: Array, tiling: Tiling, row: int, column: int) -> Array:
    rows = _mirrored(row * tiling.tile_height, (row + 1) * tiling.tile_height, image.shape[0])
    columns = _mirrored(column * tiling.tile_width, (column + 1) * tiling.tile_width, image.shape[1])
    if isinstance(columns, slice):
        return image[:, columns][rows]
    return image[rows].take(columns, axis=1)


def _binning(tiling: Tiling) -> tuple[Array, Array]:
    """For each 16-bit level: its bin, and the share of that bin which lies above it."""
    offset = (np.arange(65536) - tiling.low).astype(f32)
    bins_per_level = f32(tiling.bins / tiling.span)
    bins = ((offset + f32(0.5)) * bins_per_level).astype(np.int32).clip(0, tiling.bins - 1)
    above = (bins + 1).astype(f32) - (offset + f32(1)) * bins_per_level
    return bins.astype(np.uint16), above.clip(0, 1)


def tile_histograms(image: Array, tiling: Tiling, mask: Array | None = None) -> Array:
    counts = np.zeros((tiling.rows, tiling.columns, tiling.bins), np.int64)
    bin_of = _binning(tiling)[0] if image.itemsize == 2 else None

    def count_tiles(start: int, stop: int) -> None:
        for tile in range(start, stop):
            row, column = divmod(tile, tiling.columns)
            levels = levels_of(_tile(image, tiling, row, column))
            if mask is not None:
                levels = levels[_tile(mask, tiling, row, column)]
            if bin_of is not None:
                levels = bin_of.take(levels)
            count_into(counts[row, column], levels)

    in_parallel(count_tiles, tiling.rows * tiling.columns, TASK_PIXELS // (tiling.tile_height * tiling.tile_width))
    return counts


@kernel
def _tables(counts: Array, areas: Array, clip_limit: float, top: int, tables: Array) -> None:
    """For each tile: clip the counts, spread the excess once, and sum."""
    bins = counts.shape[1]
    for tile in range(len(counts)):
        area = areas[tile]
        limit = max(1, int(min(clip_limit * area / bins, area))) if clip_limit > 0 else area
        excess = 0
        for i in range(bins):
            excess += counts[tile, i] - min(counts[tile, i], limit)
        # Every bin gets an equal share of the excess, and every `stride`-th bin one of the rest.
        share = excess // bins
        rest = excess % bins
        stride = bins // max(rest, 1)
        below = 0
        for i in range(bins):
            below += min(counts[tile, i], limit) + share
            if area == 0:  # nothing is counted here: a straight ramp
                level = f32(i + 1) * (f32(top) / f32(bins))
            else:
                level = f32(below + min(i // stride + 1, rest)) * (f32(top) / f32(area))
            tables[tile, i] = min(np.rint(level), top)


def clahe_tables(counts: Array, clip_limit: float, top: int) -> Array:
    flat = counts.reshape(-1, counts.shape[2])
    tables = np.empty(flat.shape, np.uint16)

    def fill_tables(start: int, stop: int) -> None:
        _tables(flat[start:stop], flat[start:stop].sum(axis=1), float(clip_limit), top, tables[start:stop])

    in_parallel(fill_tables, len(flat), TASK_BINS // flat.shape[1])
    return tables.reshape(counts.shape)


def _positions(first: int, step: int, count: int, tile: int, tiles: int) -> tuple[Array, Array]:
    """For each row or column: its cell, which lies between tiles `cell - 1` and `cell`, and the latter's weight."""
    pixels = (first + step * np.arange(count)).astype(f32)
    position = pixels * (f32(1) / f32(tile)) - f32(0.5)  # in tiles, from the centre of the first
    before = np.floor(position)
    return np.minimum(before + 1, tiles).astype(np.uint32), position - before


@inline
def _mix(first: f32, second: f32, weight: f32) -> f32:
    return first * (f32(1) - weight) + second * weight


@kernel
def _blend_bytes(
    corners: Array,
    levels: Array,
    cell_y: Array,
    weight_y: Array,
    cell_x: Array,
    weight_x: Array,
    out: Array,
    words: Array,
) -> None:
    """`words` has room for a row."""
    for y in range(len(levels)):
        cells = corners[cell_y[y]]
        row = levels[y]
        out_row = out[y]
        weight = weight_y[y]
        for x in range(words.size):
            words[x] = cells[cell_x[x], row[x]]
        for x in range(words.size):
            word = words[x]
            upper = _mix(f32(np.int32(word & 255)), f32(np.int32(word >> 8 & 255)), weight_x[x])
            lower = _mix(f32(np.int32(word >> 16 & 255)), f32(np.int32(word >> 24)), weight_x[x])
            out_row[x] = np.int32(np.rint(_mix(upper, lower, weight)))


@inline
def _within(table: Array, index: int, above: f32) -> f32:
    """The table's value part of the way through a bin, which keeps 16-bit ramps smooth."""
    end = f32(table[index])
    start = f32(table[index - 1]) if index else f32(0)
    return end - above * (end - start)


@kernel
def _blend_words(
    tables: Array,
    bin_of: Array,
    above_of: Array,
    levels: Array,
    cell_y: Array,
    weight_y: Array,
    cell_x: Array,
    weight_x: Array,
    out: Array,
) -> None:
    for y in range(len(levels)):
        top = tables[max(cell_y[y] - 1, 0)]
        bottom = tables[min(cell_y[y], len(tables) - 1)]
        for x in range(levels.shape[1]):
            left = max(cell_x[x] - 1, 0)
            right = min(cell_x[x], len(top) - 1)
            index = bin_of[levels[y, x]]
            above = above_of[levels[y, x]]
            upper = _mix(_within(top[left], index, above), _within(top[right], index, above), weight_x[x])
            lower = _mix(_within(bottom[left], index, above), _within(bottom[right], index, above), weight_x[x])
            out[y, x] = min(np.rint(_mix(upper, lower, weight_y[y])), 65535)


def _packed_corners(tables: Array) -> Array:
    """For each cell and level, the four tables' values in one word: from the upper left in the lowest byte."""
    edged = np.pad(tables, ((1, 1), (1, 1), (0, 0)), mode="edge").astype(np.uint32)
    return edged[:-1, :-1] | edged[:-1, 1:] << 8 | edged[1:, :-1] << 16 | edged[1:, 1:] << 24


def clahe_remap(image: Array, tables: Array, tiling: Tiling, window: Window, gain: int = UNIT_GAIN) -> Array:
    cell_y, weight_y = _positions(window.top, window.step, image.shape[0], tiling.tile_height, tiling.rows)
    cell_x, weight_x = _positions(window.left, window.step, image.shape[1], tiling.tile_width, tiling.columns)
    if image.itemsize == 2:
        bin_of, above_of = _binning(tiling)

        def transfer(levels: Array, top: int, out: Array) -> None:
            _blend_words(tables, bin_of, above_of, levels, cell_y[top:], weight_y[top:], cell_x, weight_x, out)
    else:
        corners = _packed_corners(tables)

        def transfer(levels: Array, top: int, out: Array) -> None:
            words = np.empty(levels.shape[1], np.uint32)
            _blend_bytes(corners, levels, cell_y[top:], weight_y[top:], cell_x, weight_x, out, words)

    return map_levels(image, gain, transfer)
